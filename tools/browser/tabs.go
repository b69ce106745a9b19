package browser

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/target"

	"github.com/toolpost/toolpost/internal/preview"
	"github.com/toolpost/toolpost/tools/computer"
)

const (
	// quiet is how long a page must hold still to count as settled, and restless
	// how long one that never does is waited for.
	quiet, restless = 100 * time.Millisecond, time.Second
	// patience is how long requests that an action set off are waited for.
	patience = 5 * time.Second
	// loadTimeout is how long a server gets to begin its answer.
	loadTimeout = 25 * time.Second
)

var errSlow = errors.New("the page did not answer in time")

// current returns the tab that actions go to, or nil if none is open.
func (b *chromium) current() *tab {
	b.state.Lock()
	defer b.state.Unlock()
	if len(b.tabs) == 0 {
		return nil
	}
	return b.tabs[len(b.tabs)-1]
}

// front returns the current tab, and opens one if there is none.
func (b *chromium) front(ctx context.Context) (*tab, error) {
	if t := b.current(); t != nil {
		return t, nil
	}
	err := tell(ctx, b, "", target.CreateTarget, target.CreateTargetParams{URL: "about:blank", BrowserContextID: b.profile})
	for ; err == nil; err = computer.Sleep(ctx, 10*time.Millisecond) {
		if t := b.current(); t != nil { // Navigating before it has answered once can crash it.
			return t, tell(ctx, b, t.session, page.GetFrameTree, cdp.Empty{})
		}
	}
	return nil, err
}

// toFront sends a command to the current tab.
func toFront[P, R any](ctx context.Context, b *chromium, command cdp.Command[P, R], params P) (result R, err error) {
	t, err := b.front(ctx)
	if err != nil {
		return result, err
	}
	return call(ctx, b, t.session, command, params)
}

func checkURL(address string) error {
	if u, err := url.Parse(address); err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return fmt.Errorf("%q is not a web address: it must begin with https:// or http://", preview.Clip(address, 200))
	}
	return nil
}

// Navigate implements [computer.Page].
func (b *chromium) Navigate(ctx context.Context, address string) error {
	if err := checkURL(address); err != nil {
		return err
	}
	b.proxy.takeFailures()
	limited, cancel := context.WithTimeoutCause(ctx, loadTimeout, errSlow)
	defer cancel()
	r, err := toFront(limited, b, page.Navigate, page.NavigateParams{URL: address})
	switch {
	case errors.Is(err, errSlow):
		b.stopLoading()
	case err == nil && r.ErrorText != "" && !r.IsDownload && r.ErrorText != "net::ERR_HTTP_RESPONSE_CODE_FAILURE":
		cause := r.ErrorText
		if failures := b.proxy.takeFailures(); len(failures) > 0 {
			cause = errors.Join(failures...).Error()
		}
		_, err = b.settle(ctx) // The error page has yet to take the old one's place.
		return errors.Join(fmt.Errorf("%s could not be opened: %s", address, cause), err)
	}
	return unlessInterrupted(err)
}

func (b *chromium) stopLoading() {
	if t := b.current(); t != nil {
		post(b, t.session, page.StopLoading, cdp.Empty{})
	}
}

// unlessInterrupted drops the error of a command that worked so well that it got
// no reply: it opened a dialog, or closed its tab.
func unlessInterrupted(err error) error {
	if errors.Is(err, errDialog) || errors.Is(err, errGone) {
		return nil
	}
	return err
}

// Travel implements [computer.Page].
func (b *chromium) Travel(ctx context.Context, by int) error {
	history, err := toFront(ctx, b, page.GetNavigationHistory, cdp.Empty{})
	if err != nil {
		return err
	}
	i := int(history.CurrentIndex) + by
	if i < 0 || i >= len(history.Entries) || history.Entries[i].URL == "about:blank" {
		return errors.New("this tab's history goes no further; navigate, or look at the other tabs")
	}
	_, err = toFront(ctx, b, page.NavigateToHistoryEntry, page.NavigateToHistoryEntryParams{EntryID: history.Entries[i].ID})
	return unlessInterrupted(err)
}

// settle waits until the current tab holds still with nothing under way, or a
// dialog opens, and returns the tab's address.
func (b *chromium) settle(ctx context.Context) (address string, err error) {
	progress := func() (changes, pending int) {
		b.state.Lock()
		defer b.state.Unlock()
		return b.changes, len(b.pending)
	}
	limited, cancel := context.WithTimeoutCause(ctx, loadTimeout, errSlow)
	defer cancel()
	for deadline := time.Now().Add(patience); ; {
		before, _ := progress()
		t, err := b.front(limited)
		if err == nil { // This is held back while a navigation waits for its server.
			address, err = run[string](limited, b, &t.frame, "rest", quiet.Milliseconds(), restless.Milliseconds())
		}
		after, pending := progress()
		switch {
		case errors.Is(err, errDialog):
			return b.address(ctx), nil
		case errors.Is(err, errSlow):
			b.stopLoading()
			return "", err
		case isFatal(ctx, err):
			return "", err
		case err != nil: // The document has just been replaced.
			_ = computer.Sleep(limited, 10*time.Millisecond)
		case pending == 0 && after == before && t == b.current():
			return address, nil
		case time.Now().After(deadline):
			if b.state.Lock(); pending > 0 {
				b.note("The page is still loading; wait if something is missing.")
			}
			b.state.Unlock()
			return address, nil
		}
	}
}

// address asks the browser, not the page, where the current tab is.
func (b *chromium) address(ctx context.Context) string {
	if t := b.current(); t != nil {
		return b.describe(ctx, t).URL
	}
	return ""
}

func (b *chromium) describe(ctx context.Context, t *tab) *target.Info {
	r, err := call(ctx, b, "", target.GetTargetInfo, target.GetTargetInfoParams{TargetID: target.ID(t.id)})
	if err != nil {
		return &target.Info{}
	}
	return r.TargetInfo
}

func (b *chromium) listTabs(ctx context.Context) string {
	b.state.Lock()
	tabs := slices.SortedFunc(slices.Values(b.tabs), func(a, b *tab) int { return a.number - b.number })
	b.state.Unlock()
	lines := []string{"Open tabs:"}
	for _, t := range tabs {
		info, mark := b.describe(ctx, t), ""
		if t == b.current() {
			mark = " (current)"
		}
		lines = append(lines, fmt.Sprintf("%d%s: %q %s", t.number, mark, preview.Clip(info.Title, 100), preview.Clip(info.URL, 300)))
	}
	return strings.Join(lines, "\n")
}

func (b *chromium) switchTo(ctx context.Context, number int) error {
	b.state.Lock()
	i := slices.IndexFunc(b.tabs, func(t *tab) bool { return t.number == number })
	if i < 0 {
		b.state.Unlock()
		return fmt.Errorf("there is no tab %d. %s", number, b.listTabs(ctx))
	}
	t := b.tabs[i]
	b.tabs = append(slices.Delete(b.tabs, i, i+1), t)
	b.state.Unlock()
	return tell(ctx, b, t.session, page.BringToFront, cdp.Empty{})
}

// tabOf returns the open tab that has a session, or nil.
func (b *chromium) tabOf(session target.SessionID) *tab {
	b.state.Lock()
	defer b.state.Unlock()
	if i := slices.IndexFunc(b.tabs, func(t *tab) bool { return t.session == session }); i >= 0 {
		return b.tabs[i]
	}
	return nil
}

// closeTab closes the current tab, or the one that shows a dialog: there is no other
// way out of a page that opens one dialog after another.
func (b *chromium) closeTab(ctx context.Context) error {
	t := b.current()
	if d := b.openDialog(); d != nil {
		t = b.tabOf(d.session)
		// Chromium crashes if it closes a tab while we have yet to answer a frame's dialog.
		post(b, d.session, page.Disable, cdp.Empty{})
	}
	if t == nil {
		return errGone
	}
	err := tell(ctx, b, "", target.CloseTarget, target.CloseTargetParams{TargetID: target.ID(t.id)})
	for err == nil && b.tabOf(t.session) != nil {
		select {
		case <-b.lost:
			return errCrashed
		default:
		}
		err = computer.Sleep(ctx, 10*time.Millisecond)
	}
	return err
}

// answer closes the open dialog. text is the answer to a prompt.
func (b *chromium) answer(ctx context.Context, accept bool, text string) error {
	d := b.openDialog()
	if d == nil {
		return errors.New("no dialog of the browser's is open; one that is part of the page has buttons to click")
	}
	if text == "" {
		text = d.DefaultPrompt
	}
	b.state.Lock()
	b.dialogs = slices.DeleteFunc(b.dialogs, func(open dialog) bool { return open.session == d.session })
	b.state.Unlock()
	post(b, d.session, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: accept, PromptText: text})
	return context.Cause(ctx)
}
