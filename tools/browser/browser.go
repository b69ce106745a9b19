// Package browser lets a model use Chromium: by an outline of each page's
// accessibility tree and, where that is not enough, by its pixels.
package browser

import (
	"context"
	"errors"
	"fmt"
	"image"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/gesture"
	"github.com/toolpost/toolpost/internal/netguard"
	"github.com/toolpost/toolpost/tools/computer"
)

// Options set up the browser. The zero value reaches the public internet.
type Options struct {
	// Allow names what pages may reach although it is local, private or reserved:
	// HOST, HOST:PORT, or a range such as 10.1.0.0/16.
	Allow []string
	// Path is the browser's program. The default is Chromium, Chrome or Edge, from
	// PATH or its usual place.
	Path string
	// Downloads is the folder for downloads. Without one, they are refused.
	Downloads string
	// Pixels adds the computer tool, on the current tab.
	Pixels bool
	// MaxBrowsers is how many runs have a browser at once. One more ends the
	// browser that has been idle the longest. The default is 4.
	MaxBrowsers int

	// Resolver and Dial replace the system's. Dial gets only addresses that passed.
	Resolver interface {
		LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
	}
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Toolset offers the browser tool. Each run gets a browser of its own at its first
// call, with a fresh profile.
type Toolset struct {
	opts    Options
	dialer  *netguard.Dialer
	browser *toolpost.Tool
	pixels  *toolpost.Tool

	mu     sync.Mutex
	visits []runVisit // the last used last
	closed bool
}

type runVisit struct {
	run string
	*visit
}

// New returns the tools. It starts nothing.
func New(opts Options) (*Toolset, error) {
	dialer, err := netguard.New(opts.Allow...)
	if err == nil && opts.Downloads != "" {
		if opts.Downloads, err = filepath.Abs(opts.Downloads); err == nil {
			err = os.MkdirAll(opts.Downloads, 0o755)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("browser: %w", err)
	}
	if opts.Resolver != nil {
		dialer.Resolver = opts.Resolver
	}
	if opts.Dial != nil {
		dialer.Dial = opts.Dial
	}
	if opts.MaxBrowsers <= 0 {
		opts.MaxBrowsers = 4
	}
	t := &Toolset{opts: opts, dialer: dialer}
	t.browser = toolpost.Func("browser", description, func(ctx context.Context, in arguments) (toolpost.Output, error) {
		return t.enter(ctx).call(ctx, in)
	}, toolpost.Mutating)
	t.browser.Group, t.browser.Flow = "browser", toolpost.Untrusted|toolpost.Sends
	t.browser.NeedsApproval, t.browser.Chained = true, true
	t.browser.Looks = func(call toolpost.Call) bool { return !argumentsOf(call).acts() }
	t.browser.Preview = func(ctx context.Context, call toolpost.Call) (string, error) {
		return t.visitOf(toolpost.ScopeOf(ctx).Run()).preview(ctx, argumentsOf(call))
	}
	if opts.Pixels {
		t.pixels = computer.New(device{t}, computer.Options{Browser: true})
		t.pixels.Group, t.pixels.Flow = t.browser.Group, t.browser.Flow
	}
	return t, nil
}

func argumentsOf(call toolpost.Call) arguments {
	in, _ := toolpost.Arguments[arguments](call) // Arguments that cannot be read fail their check.
	return in
}

// Tools implements [toolpost.Toolset]. The tools are made for the run that asks,
// since where typed text goes depends on the page that it has open.
func (t *Toolset) Tools(ctx context.Context) ([]*toolpost.Tool, error) {
	run, browser := toolpost.ScopeOf(ctx).Run(), *t.browser
	browser.Destination = func(call toolpost.Call) string {
		if in := argumentsOf(call); in.is("navigate") {
			return in.URL
		} else if in.acts() && !in.is("close") {
			return t.visitOf(run).destination(in.Ref)
		}
		return ""
	}
	if t.pixels == nil {
		return browser.Tools(ctx)
	}
	pixels := *t.pixels
	pixels.Destination = func(call toolpost.Call) string {
		in, _ := toolpost.Arguments[gesture.Arguments](call)
		switch {
		case pixels.Looks(call):
			return ""
		case !slices.ContainsFunc(in.Steps(), func(s gesture.Step) bool { return s.URL != "" || s.Action == "back" || s.Action == "forward" }):
			return t.visitOf(run).destination(0)
		case len(in.Then) == 0 && in.Action == "navigate":
			return in.URL
		}
		return "the pages of " + call.ID // No approval that was given for one site covers several.
	}
	return toolpost.Tools{&browser, &pixels}.Tools(ctx)
}

// visitOf returns a run's visit, or an empty one.
func (t *Toolset) visitOf(run string) *visit {
	t.mu.Lock()
	defer t.mu.Unlock()
	if i := slices.IndexFunc(t.visits, func(v runVisit) bool { return v.run == run }); i >= 0 {
		return t.visits[i].visit
	}
	return &visit{closed: true}
}

// enter returns the visit for a call, and makes room for it if it is new.
func (t *Toolset) enter(ctx context.Context) *visit {
	scope := toolpost.ScopeOf(ctx)
	v := runVisit{scope.Run(), &visit{toolset: t, nextRef: 1}}
	t.mu.Lock()
	if i := slices.IndexFunc(t.visits, func(other runVisit) bool { return other.run == v.run }); i >= 0 {
		v = t.visits[i]
		t.visits = slices.Delete(t.visits, i, i+1)
	} else if v.closed = t.closed; len(t.visits) == t.opts.MaxBrowsers {
		defer t.visits[0].close() //nolint:errcheck // At worst an empty profile is left, which is no fault of this call.
		t.visits = t.visits[1:]
	}
	t.visits = append(t.visits, v)
	t.mu.Unlock()
	return v.visit
}

// Close ends every browser and removes its profile.
func (t *Toolset) Close() (err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	for _, v := range t.visits {
		err = errors.Join(err, v.close())
	}
	return err
}

// device is the run's current tab, for the computer tool.
type device struct{ *Toolset }

func (device) Size() image.Point { return image.Pt(width, height) }

func (d device) Use(ctx context.Context, use func(computer.Screen) error) error {
	return d.enter(ctx).use(ctx, func(b *chromium) error {
		if b.openDialog() != nil {
			return errDialog
		}
		return use(b)
	})
}
