package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/tools/computer"
)

const description = `Uses a web browser. Use it for pages that need scripts, a login or forms. A new page comes as an outline in which each control has a ref, as in [7 button "Save"]; after that you get only what changed.
navigate: url. back. snapshot: the outline again. read: only the text, of the page or a ref. screenshot.
click, hover: ref. type: ref, text (replaces the content), submit. select: ref, text (the option). key: text, such as Enter or ctrl+a.
scroll: text (down, up, top, bottom) or ref. wait: until text shows, or seconds.
tabs: lists them, or switches to tab. close: the current tab. accept, dismiss: a dialog, with text for a prompt.`

type arguments struct {
	Action  string  `json:"action" enum:"navigate,back,snapshot,read,screenshot,click,hover,type,select,key,scroll,wait,tabs,close,accept,dismiss"`
	URL     string  `json:"url,omitzero"`
	Ref     int     `json:"ref,omitzero"`
	Text    string  `json:"text,omitzero"`
	Submit  bool    `json:"submit,omitzero" desc:"Press Enter after typing"`
	Find    string  `json:"find,omitzero" desc:"With any action: return only the lines of the whole page that hold this text"`
	From    int     `json:"from,omitzero" min:"0" desc:"The line to start at, on a long page"`
	Tab     int     `json:"tab,omitzero"`
	Seconds float64 `json:"seconds,omitzero" min:"0" max:"30"`
}

func (in arguments) is(actions ...string) bool { return slices.Contains(actions, in.Action) }

// acts reports whether the action enters something into a page, or can lose what was entered.
func (in arguments) acts() bool {
	return in.is("click", "type", "select", "key", "close", "accept", "dismiss")
}

func (in arguments) Check() error {
	switch {
	case in.is("navigate"):
		return checkURL(in.URL)
	case in.is("click", "hover", "type", "select") && in.Ref == 0:
		return fmt.Errorf("%s needs the ref of an element, from the outline", in.Action)
	case in.is("scroll") && !slices.Contains([]string{"", "down", "up", "top", "bottom"}, in.Text):
		return errors.New("scroll takes down, up, top or bottom as its text")
	case in.is("key"):
		_, err := computer.ParseChord(in.Text)
		return err
	}
	return nil
}

func (v *visit) call(ctx context.Context, in arguments) (out toolpost.Output, err error) {
	err = v.use(ctx, func(b *chromium) error {
		if view := toolpost.ScopeOf(ctx).View(); view != v.view {
			v.view, v.shown = view, nil
		}
		switch {
		case b.openDialog() != nil && !in.is("accept", "dismiss", "close"):
			return errDialog
		case b.current() == nil && !in.is("navigate"):
			return toolpost.Hint(errors.New("no page is open"), "navigate to one")
		case in.is("tabs") && in.Tab == 0:
			out.Text = b.listTabs(ctx)
			return nil
		case in.is("screenshot"):
			file, err := b.screenshot(ctx)
			out = toolpost.Output{Text: b.address(ctx), Media: []toolpost.Media{{Type: "image/png", Name: "screenshot.png", Data: file}}}
			return err
		}
		var f *frame
		var err error
		if in.Ref != 0 {
			if f, err = b.locate(ctx, in.Ref); err != nil {
				return err
			}
		}
		if !in.is("snapshot", "read") {
			if err := v.act(ctx, f, in); err != nil {
				return err
			} else if _, err := b.settle(ctx); err != nil {
				return err
			}
		}
		var text string
		if b.openDialog() == nil { // Otherwise the notes tell of it.
			text, err = v.report(ctx, f, in)
		}
		out.Text = strings.TrimSpace(strings.Join(append(b.takeNotes(), text), "\n"))
		return unlessInterrupted(err)
	})
	return out, err
}

// act carries out an action. f holds its ref, if it has one.
func (v *visit) act(ctx context.Context, f *frame, in arguments) (err error) {
	b := v.browser
	switch in.Action {
	case "navigate":
		return b.Navigate(ctx, in.URL)
	case "back":
		return b.Travel(ctx, -1)
	case "tabs":
		return b.switchTo(ctx, in.Tab)
	case "close":
		return b.closeTab(ctx)
	case "accept", "dismiss":
		return b.answer(ctx, in.is("accept"), in.Text)
	case "wait":
		return v.wait(ctx, in)
	case "click", "hover":
		at, err := b.aim(ctx, f, in.Ref)
		if err != nil {
			return err
		} else if err := b.Move(ctx, at); err != nil || in.is("hover") {
			return err
		}
		return computer.Click(ctx, b, computer.Left, 1)
	case "type":
		return b.fill(ctx, f, in)
	case "select":
		_, err = b.evaluate(ctx, f, true, "select", in.Ref, in.Text)
	case "scroll":
		if f == nil {
			t, err := b.front(ctx)
			if err != nil {
				return err
			}
			f = &t.frame
		}
		_, err = b.evaluate(ctx, f, true, "scroll", in.Ref, in.Text)
	case "key":
		if f != nil {
			if _, err := b.evaluate(ctx, f, true, "focus", in.Ref); err != nil {
				return err
			}
		}
		return computer.Hold(ctx, b, in.Text, nil)
	}
	return unlessInterrupted(err)
}

func (b *chromium) fill(ctx context.Context, f *frame, in arguments) error {
	typed, err := run[bool](ctx, b, f, "prepare", in.Ref, in.Text)
	if typed && in.Text == "" {
		err = computer.Hold(ctx, b, "Delete", nil)
	} else if typed {
		err = b.insert(ctx, in.Text)
	}
	if err != nil || !in.Submit {
		return err
	}
	return computer.Hold(ctx, b, "Enter", nil)
}

func (v *visit) wait(ctx context.Context, in arguments) error {
	limit := time.Duration(in.Seconds * float64(time.Second))
	if in.Text == "" {
		return computer.Sleep(ctx, cmp.Or(limit, time.Second))
	}
	limit = cmp.Or(limit, 10*time.Second)
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); {
		if o, err := v.readTab(ctx, false); isFatal(ctx, err) {
			return err
		} else if err == nil && len(o.matches(in.Text, 0)) > 0 {
			return nil
		} else if err := computer.Sleep(ctx, 2*quiet); err != nil {
			return err
		}
	}
	return toolpost.Hint(fmt.Errorf("%q did not show within %v", in.Text, limit), "take a snapshot to see what did")
}

// readTab returns the current tab's outline. It tries again if the page moves on meanwhile.
func (v *visit) readTab(ctx context.Context, plain bool) (o *outline, err error) {
	for range 3 {
		var t *tab
		if t, err = v.browser.front(ctx); err == nil {
			o, err = v.read(ctx, &t.frame, 0, plain, new(maxFrames))
		}
		if err == nil || isFatal(ctx, err) {
			break
		}
		_ = computer.Sleep(ctx, quiet) // The next try notices the end of ctx.
	}
	return o, err
}

// report describes the page after an action: in full if it is new to the caller
// or was asked for, and otherwise by what has changed.
func (v *visit) report(ctx context.Context, f *frame, in arguments) (string, error) {
	var o *outline
	var err error
	part := f != nil && in.is("snapshot", "read")
	if part {
		o, err = v.read(ctx, f, in.Ref, in.is("read"), new(maxFrames))
	} else {
		o, err = v.readTab(ctx, in.is("read"))
	}
	if err != nil {
		return "", err
	}
	before, more := v.shown, "snapshot"
	if in.is("read") {
		more = "read"
	} else if !part {
		v.shown = o
	}
	switch {
	case in.Find != "":
		return o.heading() + "\n" + o.search(in.Find, max(in.From-1, 0), more), nil
	case in.From > 0 || part:
		return o.heading() + "\n" + o.page(max(in.From-1, 0), more), nil
	case before == nil || before.ID != o.ID || in.is("navigate", "snapshot", "read", "tabs"):
		return o.heading() + "\n" + o.page(o.start(), more), nil
	}
	var parts []string
	if o.heading() != before.heading() {
		parts = append(parts, o.heading())
	}
	if changes := o.changes(before); changes != "" {
		parts = append(parts, changes)
	} else if jumped := o.start() != before.start() && (in.is("scroll") || o.URL != before.URL); jumped {
		parts = append(parts, o.page(o.start(), more))
	} else {
		parts = append(parts, "Done. Nothing on the page has changed.")
	}
	if in.is("key") && o.Focus != 0 && o.Focus != before.Focus {
		parts = append(parts, fmt.Sprintf("The focus is now on ref %d.", o.Focus))
	}
	return strings.Join(parts, "\n"), nil
}
