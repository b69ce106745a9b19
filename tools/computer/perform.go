package computer

import (
	"cmp"
	"context"
	"errors"
	"image"
	"strings"
	"time"

	"github.com/toolpost/toolpost/internal/gesture"
)

// point maps a position in a screenshot to the screen.
func (c *computer) point(x, y *int) image.Point {
	p := rescale(image.Pt(*x, *y), c.shown, c.real)
	return image.Pt(min(p.X, c.real.X-1), min(p.Y, c.real.Y-1))
}

func (c *computer) perform(ctx context.Context, s Screen, step gesture.Step) error {
	if step.X != nil && !looks(step) {
		if err := s.Move(ctx, c.point(step.X, step.Y)); err != nil {
			return err
		}
	}
	button := cmp.Or(Button(step.Button), Left)
	switch step.Action {
	case "click":
		return Click(ctx, s, button, 1)
	case "double_click":
		return Click(ctx, s, button, 2)
	case "triple_click":
		return Click(ctx, s, button, 3)
	case "mouse_down", "mouse_up":
		return s.Button(ctx, button, step.Action == "mouse_down")
	case "drag":
		return drag(ctx, s, button, c.point(step.X, step.Y), c.point(step.ToX, step.ToY))
	case "scroll":
		return s.Wheel(ctx, image.Pt(step.Right, step.Down))
	case "type":
		return s.Type(ctx, strings.ReplaceAll(step.Text, "\r\n", "\n"))
	case "key": // The caller holds the keys down meanwhile.
		return Sleep(ctx, time.Duration(step.Seconds*float64(time.Second)))
	case "wait":
		return Sleep(ctx, time.Duration(cmp.Or(step.Seconds, 1)*float64(time.Second)))
	case "navigate", "back", "forward":
		page, ok := s.(Page)
		if !ok {
			return errors.New("this screen cannot navigate")
		} else if step.Action == "navigate" {
			return page.Navigate(ctx, step.URL)
		}
		return page.Travel(ctx, map[string]int{"back": -1, "forward": 1}[step.Action])
	}
	return nil
}

// Click presses and releases a button some times, where the mouse is.
func Click(ctx context.Context, s Screen, button Button, times int) error {
	for i := range 2 * times {
		if err := s.Button(ctx, button, i%2 == 0); err != nil {
			return err
		}
	}
	return nil
}

// drag goes by small moves, as programs take one jump for a click.
func drag(ctx context.Context, s Screen, button Button, from, to image.Point) error {
	const moves = 10
	err := s.Button(ctx, button, true)
	for i := 1; i <= moves && err == nil; i++ {
		err = cmp.Or(s.Move(ctx, from.Add(to.Sub(from).Mul(i).Div(moves))), Sleep(ctx, 10*time.Millisecond))
	}
	release, cancel := outlast(ctx)
	defer cancel()
	return cmp.Or(err, s.Button(release, button, false))
}

// outlast returns a context that ends a second after ctx: time to let go of keys
// and buttons, but not to wait for ever on a screen that has stopped answering.
func outlast(ctx context.Context) (context.Context, context.CancelFunc) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, cancel) })
	return later, func() { stop(); cancel() }
}

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
