package browser

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/draw"
	"image/png"
	"strings"
	"time"

	"github.com/chromedp/cdproto/cdp"
	cdpinput "github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp/kb"

	"github.com/toolpost/toolpost/internal/gesture"
	"github.com/toolpost/toolpost/tools/computer"
)

// input is the state of the mouse and the keyboard, which each event must carry.
// With the methods in this file, the current tab is a [computer.Page].
type input struct {
	pointer   image.Point
	held      computer.Button
	clicks    int64 // in quick succession, in one place
	clicked   time.Time
	modifiers kb.Modifier
	// target is the tab that the current call's first event went to.
	target *tab
}

func (b *chromium) screenshot(ctx context.Context) ([]byte, error) {
	shot, err := toFront(ctx, b, page.CaptureScreenshot, page.CaptureScreenshotParams{OptimizeForSpeed: new(true)})
	return shot.Data, err
}

func (b *chromium) Capture(ctx context.Context) (*image.RGBA, error) {
	file, err := b.screenshot(ctx)
	if err != nil {
		return nil, err
	}
	decoded, err := png.Decode(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	picture := image.NewRGBA(decoded.Bounds())
	draw.Draw(picture, picture.Rect, decoded, image.Point{}, draw.Src)
	return picture, nil
}

func (b *chromium) Settle(ctx context.Context) (address, notes string, err error) {
	if address, err = b.settle(ctx); err != nil || b.openDialog() != nil {
		return address, "", err
	}
	return address, strings.Join(b.takeNotes(), "\n"), nil
}

func (b *chromium) Pointer(context.Context) (image.Point, error) { return b.pointer, nil }

// dispatch sends an input event. All of a call's events go to one tab, so that what
// was approved for a page does not land in a window that it opens meanwhile.
func dispatch[P any](ctx context.Context, b *chromium, command cdp.Command[P, cdp.Empty], event P) (err error) {
	if b.target == nil {
		if b.target, err = b.front(ctx); err != nil {
			return err
		}
	}
	if err = tell(ctx, b, b.target.session, command, event); err != nil && b.target != b.current() && !errors.Is(err, errCrashed) {
		return nil // The tab has closed itself.
	}
	return unlessInterrupted(err)
}

func (b *chromium) withState(e cdpinput.DispatchMouseEventParams) cdpinput.DispatchMouseEventParams {
	e.X, e.Y, e.Modifiers = float64(b.pointer.X), float64(b.pointer.Y), int64(b.modifiers)
	return e
}

func (b *chromium) mouse(ctx context.Context, e cdpinput.DispatchMouseEventParams) error {
	return dispatch(ctx, b, cdpinput.DispatchMouseEvent, b.withState(e))
}

func (b *chromium) Move(ctx context.Context, to image.Point) error {
	b.pointer, b.clicks = to, 0
	return b.mouse(ctx, cdpinput.DispatchMouseEventParams{Type: cdpinput.DispatchMouseEventTypeMouseMoved, Button: cdpinput.MouseButton(b.held)})
}

func (b *chromium) Button(ctx context.Context, button computer.Button, down bool) error {
	kind := cdpinput.DispatchMouseEventTypeMouseReleased
	if b.held = ""; down {
		if time.Since(b.clicked) > 500*time.Millisecond {
			b.clicks = 0
		}
		kind, b.held, b.clicks = cdpinput.DispatchMouseEventTypeMousePressed, button, b.clicks+1
	}
	defer func() { b.clicked = time.Now() }()
	return b.mouse(ctx, cdpinput.DispatchMouseEventParams{Type: kind, Button: cdpinput.MouseButton(button), ClickCount: max(b.clicks, 1)})
}

func (b *chromium) Wheel(ctx context.Context, by image.Point) error {
	// The generated type leaves out a delta of zero, and Chromium needs both.
	type wheelEvent struct {
		cdpinput.DispatchMouseEventParams
		DeltaX int `json:"deltaX"`
		DeltaY int `json:"deltaY"`
	}
	e := wheelEvent{b.withState(cdpinput.DispatchMouseEventParams{Type: cdpinput.DispatchMouseEventTypeMouseWheel}), by.X * gesture.Notch, by.Y * gesture.Notch}
	return dispatch(ctx, b, cdp.Command[wheelEvent, cdp.Empty]{Method: cdpinput.DispatchMouseEvent.Method}, e)
}

// lookUp returns a key of the US layout, or a bare one for any other character.
func lookUp(key computer.Key) (*kb.Key, error) {
	if r := []rune(key); len(r) == 1 {
		if k := kb.Keys[r[0]]; k != nil && r[0] < 0x7f {
			return k, nil
		}
		return &kb.Key{Key: string(key), Text: string(key), Print: true}, nil
	}
	for _, k := range kb.Keys {
		if k.Key == string(key) {
			return k, nil
		}
	}
	return nil, fmt.Errorf("the browser has no key %s", key)
}

func (b *chromium) Key(ctx context.Context, key computer.Key, down bool) error {
	if b.modifiers&kb.ModifierShift != 0 && len(key) == 1 {
		key = computer.Key(strings.ToUpper(string(key)))
	}
	k, err := lookUp(key)
	if err != nil {
		return err
	}
	modifier := map[computer.Key]kb.Modifier{"Alt": kb.ModifierAlt, "Control": kb.ModifierCtrl, "Meta": kb.ModifierMeta, "Shift": kb.ModifierShift}[key]
	e := cdpinput.DispatchKeyEventParams{Type: kb.KeyUp, Key: k.Key, Code: k.Code, WindowsVirtualKeyCode: k.Windows}
	if b.modifiers &^= modifier; down {
		e.Type, b.modifiers = kb.KeyDown, b.modifiers|modifier
		if k.Print && b.modifiers&^kb.ModifierShift == 0 {
			e.Text = k.Text
		} else if key == "a" && (b.modifiers == kb.ModifierCtrl || b.modifiers == kb.ModifierMeta) {
			e.Commands = []string{"selectAll"} // On macOS the menu would do it, and there is none.
		}
	}
	if e.Modifiers = int64(b.modifiers); k.Shift {
		e.Modifiers |= int64(kb.ModifierShift)
	}
	return dispatch(ctx, b, cdpinput.DispatchKeyEvent, e)
}

// Type presses Enter and Tab for line ends and tabs, as a keyboard would.
func (b *chromium) Type(ctx context.Context, text string) error {
	for text != "" {
		i := strings.IndexAny(text, "\n\t")
		if i < 0 {
			return b.insert(ctx, text)
		} else if err := b.insert(ctx, text[:i]); err != nil {
			return err
		} else if err := computer.Hold(ctx, b, map[byte]string{'\n': "Enter", '\t': "Tab"}[text[i]], nil); err != nil {
			return err
		}
		text = text[i+1:]
	}
	return nil
}

// insert enters text at once, but presses a key for a last plain character, since
// many pages listen only for keys.
func (b *chromium) insert(ctx context.Context, text string) error {
	var last computer.Key
	if n := len(text) - 1; n >= 0 && text[n] >= ' ' && text[n] < 0x7f {
		text, last = text[:n], computer.Key(text[n:])
	}
	var err error
	if text != "" {
		err = dispatch(ctx, b, cdpinput.InsertText, cdpinput.InsertTextParams{Text: text})
	}
	if err != nil || last == "" {
		return err
	}
	return errors.Join(b.Key(ctx, last, true), b.Key(ctx, last, false))
}
