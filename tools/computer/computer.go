package computer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"slices"
	"strings"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/gesture"
)

// Options set up the tool.
type Options struct {
	// MaxSize bounds a screenshot. The default, 1280 by 800, is one that no
	// provider scales down again, which would put the model's positions off.
	MaxSize image.Point
	// Browser says that the device's screens are [Page] values.
	Browser bool
}

const description = `Sees a screen of %d by %d pixels, and works its mouse and keyboard. Each call returns a screenshot, unless nothing changed. Take a screenshot before you act.
click, double_click, triple_click, mouse_down, mouse_up: at x,y, with an optional button, and keys to hold.
move: to x,y. drag: from x,y to to_x,to_y. scroll: at x,y, by notches down or right; negative is up or left.
type: text. key: keys, such as Enter or ctrl+s. wait: seconds. cursor: says where the mouse is.
zoom: enlarges the area from x,y to to_x,to_y; positions still refer to the whole screen.
`

type computer struct {
	device  Device
	browser bool
	// real is the screen's size, and shown that of its screenshots.
	real, shown image.Point
	last        lastShot
}

// New returns the computer tool for a device. Looking needs no approval, and all
// else does. A screen may show anything, so its results are untrusted and private.
func New(device Device, opts Options) *toolpost.Tool {
	c := &computer{device: device, browser: opts.Browser, real: device.Size()}
	if c.shown = fit(c.real, cmp.Or(opts.MaxSize, image.Pt(1280, 800))); c.shown.X > c.real.X {
		c.shown = c.real
	}
	text := fmt.Sprintf(description, c.shown.X, c.shown.Y)
	if c.browser {
		text += "navigate: to url. back, forward."
	} else {
		text += "Do not use navigate, back or forward here."
	}
	tool := toolpost.Func("computer", text, c.call, toolpost.Mutating)
	tool.Screen = &toolpost.Screen{Width: c.shown.X, Height: c.shown.Y, Browser: c.browser}
	tool.Group, tool.Flow = "screen", toolpost.Untrusted|toolpost.Private|toolpost.Sends
	tool.NeedsApproval, tool.Chained = true, true
	tool.Looks = func(call toolpost.Call) bool {
		return !slices.ContainsFunc(steps(call), func(s gesture.Step) bool { return !looks(s) })
	}
	tool.Destination = func(call toolpost.Call) string {
		if tool.Looks(call) {
			return ""
		}
		return tool.Group
	}
	tool.Check = func(_ context.Context, call toolpost.Call) error {
		for _, step := range steps(call) {
			if err := c.check(step); err != nil {
				return fmt.Errorf("%s: %w", step.Action, err)
			}
		}
		return nil
	}
	return tool
}

func steps(call toolpost.Call) []gesture.Step {
	in, _ := toolpost.Arguments[gesture.Arguments](call) // Arguments that cannot be read fail in the handler.
	return in.Steps()
}

// looks leaves out scrolling and moving, since a wheel can change a value and a
// move can be part of a drag.
func looks(s gesture.Step) bool {
	return s.Keys == "" && slices.Contains([]string{"screenshot", "zoom", "wait", "cursor"}, s.Action)
}

func (c *computer) check(s gesture.Step) error {
	for _, p := range [][2]*int{{s.X, s.Y}, {s.ToX, s.ToY}} {
		switch x, y := p[0], p[1]; {
		case (x == nil) != (y == nil):
			return errors.New("a position needs both of its coordinates")
		case x != nil && (*x < 0 || *y < 0 || *x > c.shown.X || *y > c.shown.Y):
			return fmt.Errorf("(%d, %d) is off the screen, which is %d by %d", *x, *y, c.shown.X, c.shown.Y)
		}
	}
	switch {
	case s.Action == "move" && s.X == nil:
		return errors.New("give x and y")
	case (s.Action == "drag" || s.Action == "zoom") && (s.X == nil || s.ToX == nil):
		return errors.New("give x, y, to_x and to_y")
	case s.Action == "zoom" && c.area(s).Empty():
		return errors.New("the area is empty")
	case s.Action == "scroll" && s.Right == 0 && s.Down == 0:
		return errors.New("give the notches in down or right")
	case s.Action == "type" && s.Text == "":
		return errors.New("give the text")
	case s.Action == "key" && s.Keys == "":
		return errors.New("give the keys")
	case !c.browser && slices.Contains([]string{"navigate", "back", "forward"}, s.Action):
		return errors.New("this screen is not a browser's; use the mouse and the keyboard")
	case s.Keys != "":
		_, err := ParseChord(s.Keys)
		return err
	}
	return nil
}

func (c *computer) call(ctx context.Context, in gesture.Arguments) (out toolpost.Output, err error) {
	err = c.device.Use(ctx, func(s Screen) error {
		steps := in.Steps()
		for i, step := range steps {
			if err := Hold(ctx, s, step.Keys, func() error { return c.perform(ctx, s, step) }); err != nil && i > 0 {
				return fmt.Errorf("the first %d actions were done, and then %s failed: %w", i, step.Action, err)
			} else if err != nil {
				return err
			}
		}
		var lines []string
		acted := slices.ContainsFunc(steps, func(s gesture.Step) bool { return !looks(s) })
		if page, ok := s.(Page); ok {
			address, notes, err := page.Settle(ctx)
			if err != nil {
				return err
			}
			lines, acted = append(lines, gesture.AddressLabel+address, notes), false
		}
		last := steps[len(steps)-1]
		if last.Action == "cursor" {
			at, err := s.Pointer(ctx)
			at = rescale(at, c.real, c.shown)
			out.Text = strings.Join(append(lines, fmt.Sprintf("The mouse is at (%d, %d).", at.X, at.Y)), "\n")
			return err
		}
		picture, err := capture(ctx, s, acted)
		if err != nil {
			return err
		}
		if out.Media, err = c.show(picture, last, toolpost.ScopeOf(ctx).View()); out.Media == nil {
			lines = append(lines, gesture.Unchanged)
		} else {
			lines = append(lines, "Done.")
		}
		out.Text = strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
		return err
	})
	return out, err
}
