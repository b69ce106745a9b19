// Package desktop lets a model use X11 programs by their pixels, on a private
// display unless it is told to use another.
package desktop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"sync"

	"github.com/jezek/xgb"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/tools/computer"
)

// Options set up the desktop.
type Options struct {
	// Program is the command to start on the private display, with its arguments.
	// It has the user's rights: the display is no sandbox.
	Program []string
	// Size is that of the private display. The default is 1280 by 800.
	Size image.Point
	// Display, such as ":0", names a running display to use instead.
	Display string
}

// Toolset offers the computer tool. All runs that use it share its one screen.
type Toolset struct {
	opts Options
	tool *toolpost.Tool

	mu      sync.Mutex
	private *private
	screen  *screen // nil until its first use, and after it was lost
	closed  bool
}

// quiet stops xgb from writing to stderr. Its failures also come back as errors.
var quiet = sync.OnceFunc(func() { xgb.Logger.SetOutput(io.Discard) })

// New returns the tool. A private display starts at the first call.
func New(opts Options) (*Toolset, error) {
	quiet()
	t := &Toolset{opts: opts}
	var err error
	switch size := cmp.Or(opts.Size, image.Pt(1280, 800)); {
	case opts.Display != "" && (len(opts.Program) > 0 || opts.Size != image.Point{}):
		err = errors.New("a program and a size are for a private display, and cannot go with a display of your own")
	case opts.Display != "":
		if err = t.start(context.Background()); err == nil {
			t.opts.Size = t.screen.size
		}
	case min(size.X, size.Y) < 64 || max(size.X, size.Y) > 8192:
		err = fmt.Errorf("a display cannot be %d by %d: each side takes 64 to 8192 pixels", size.X, size.Y)
	default:
		t.opts.Size = size
	}
	if err != nil {
		return nil, fmt.Errorf("desktop: %w", err)
	}
	t.tool = computer.New(device{t}, computer.Options{})
	return t, nil
}

// Tools implements [toolpost.Toolset].
func (t *Toolset) Tools(ctx context.Context) ([]*toolpost.Tool, error) { return t.tool.Tools(ctx) }

// Close ends the private display and its program.
func (t *Toolset) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	return t.stop()
}

func (t *Toolset) start(ctx context.Context) error {
	if t.opts.Display != "" {
		conn, err := xgb.NewConnDisplay(t.opts.Display)
		if err != nil {
			return fmt.Errorf("the display %s cannot be opened: %w", t.opts.Display, err)
		}
		t.screen, err = newScreen(conn, false)
		return err
	}
	t.private = &private{}
	conn, err := t.private.startDisplay(ctx, t.opts.Size)
	if err == nil {
		t.screen, err = newScreen(conn, true)
	}
	if err == nil && len(t.opts.Program) > 0 {
		err = t.private.startProgram(ctx, t.opts.Program, t.screen)
	}
	if err != nil {
		return errors.Join(err, t.stop())
	}
	return nil
}

func (t *Toolset) stop() (err error) {
	if t.screen != nil {
		t.screen.close()
	}
	if t.private != nil {
		err = t.private.stop()
	}
	t.screen, t.private = nil, nil
	return err
}

type device struct{ *Toolset }

func (d device) Size() image.Point { return d.opts.Size }

func (d device) Use(ctx context.Context, use func(computer.Screen) error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return errors.New("the desktop has been closed")
	} else if d.screen == nil {
		if err := d.start(ctx); err != nil {
			return err
		}
	}
	err := d.screen.check(d.opts.Size)
	if err == nil && d.private != nil {
		err = d.private.programEnded()
	}
	if err != nil {
		return toolpost.Hint(errors.Join(err, d.stop()), "nothing was done; take a screenshot, which starts it afresh")
	}
	return use(d.screen)
}
