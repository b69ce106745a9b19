package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/toolpost/toolpost"
)

// visit is one run's use of a browser, which it shares with no other run.
type visit struct {
	toolset *Toolset

	mu      sync.Mutex
	browser *chromium // nil until its first use, and after a crash
	closed  bool
	// nextRef only grows, so that an old ref never names a new element.
	nextRef int
	// shown is the outline that the caller was last told of, and view who that was.
	shown *outline
	view  string
}

func (v *visit) close() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.closed = true
	return v.stop()
}

func (v *visit) stop() error {
	if v.browser == nil {
		return nil
	}
	defer func() { v.browser, v.shown = nil, nil }()
	return v.browser.close()
}

const refKey = "browser.next_ref"

const afterCrash = "the next call starts a new browser, with no tabs or cookies; navigate again"

// use lends out the browser, which it starts if need be, and drops if it has died.
func (v *visit) use(ctx context.Context, use func(*chromium) error) (err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.closed {
		return errors.New("the browser has been closed")
	} else if v.browser == nil {
		if v.browser, err = launch(ctx, &v.toolset.opts, v.toolset.dialer); err != nil {
			return err
		}
	}
	b := v.browser
	select {
	case <-b.lost:
		return toolpost.Hint(errors.Join(errCrashed, v.stop()), afterCrash)
	default:
	}
	b.state.Lock()
	clear(b.pending)
	b.state.Unlock()
	b.target = nil
	scope := toolpost.ScopeOf(ctx)
	stored, _ := strconv.Atoi(string(scope.Load(refKey)))
	v.nextRef = max(v.nextRef, stored)
	first := v.nextRef

	err = use(b)
	if v.nextRef != first { // A run that is resumed must not give out the same refs again.
		err = cmp.Or(err, scope.Store(refKey, strconv.AppendInt(nil, int64(v.nextRef), 10)))
	}
	if d := b.openDialog(); d != nil && errors.Is(err, errDialog) {
		return errors.New(d.String())
	}
	late := errors.Is(err, errSlow) || err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded)
	if errors.Is(err, errCrashed) || late && !b.responds() {
		err = toolpost.Hint(errors.Join(err, v.stop()), afterCrash)
	} else if !late {
		return err
	}
	return uncertain{err}
}

// uncertain is an error from the middle of an action.
type uncertain struct{ error }

func (u uncertain) Is(target error) bool { return target == toolpost.ErrUncertain }

// responds tells a slow server from a page whose script will never end.
func (b *chromium) responds() bool {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	b.stopLoading()
	t := b.current()
	if t == nil {
		return true
	}
	_, _ = run[string](ctx, b, &t.frame, "rest", 0, 0) // Any answer will do.
	return ctx.Err() == nil
}

// destination returns the site that gets what is entered at ref, or with no ref
// in the current tab.
func (v *visit) destination(ref int) string {
	v.mu.Lock()
	defer v.mu.Unlock()
	var addresses []string
	if b := v.browser; b != nil {
		if s := b.spanOf(ref); s != nil {
			addresses = append(addresses, s.url)
		}
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		addresses = append(addresses, b.address(ctx))
	}
	for _, address := range addresses {
		if u, err := url.Parse(address); err == nil && u.Host != "" {
			return u.Scheme + "://" + u.Host
		}
	}
	return "a blank page"
}

// preview says which element an action is for, since an approver cannot tell by its ref.
func (v *visit) preview(ctx context.Context, in arguments) (text string, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	b := v.browser
	if b == nil {
		return "No page is open.", nil
	}
	if d := b.openDialog(); d != nil {
		return fmt.Sprintf("%s the dialog %q on %s", in.Action, d.Message, d.URL), nil
	} else if in.Ref != 0 {
		f, err := b.locate(ctx, in.Ref)
		if err != nil {
			return "", err
		} else if text, err = run[string](ctx, b, f, "label", in.Ref); err != nil {
			return "", err
		}
		text += " "
	}
	return fmt.Sprintf("%s %son %s", in.Action, text, b.address(ctx)), nil
}
