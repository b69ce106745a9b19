package browser

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

	"github.com/toolpost/toolpost/internal/preview"
)

const maxTabs = 16

// activity is what the browser's events have told us.
type activity struct {
	tabs    []*tab                           // the current one last
	opened  int                              // how many tabs there have been
	frames  map[cdp.FrameID]target.SessionID // those that run in a process of their own
	dialogs []dialog
	saving  map[string]string // the names of downloads, by id
	notes   []string          // for the next result

	// pending is what has begun since the current action did, and not ended: loads,
	// requests and downloads. changes counts their comings and goings.
	pending map[string]bool
	changes int
	// opening is set between a page's asking for a window with an address, and its tab.
	opening bool
}

type tab struct {
	number int
	frame
}

type dialog struct {
	session target.SessionID
	page.EventJavascriptDialogOpening
}

func (d *dialog) String() string {
	return fmt.Sprintf("A dialog (%s) is open: %q. Answer it with the browser's accept or dismiss action, or close its tab.", d.Type, preview.Clip(d.Message, 1000))
}

// autoAttach has no filter, since a worker that one left out would wait for ever.
func autoAttach() target.SetAutoAttachParams {
	return target.SetAutoAttachParams{AutoAttach: true, WaitForDebuggerOnStart: true, Flatten: new(true)}
}

func (a *activity) track(key string, begins bool) {
	if begins {
		a.pending[key] = true
	} else if a.pending[key] {
		delete(a.pending, key)
	} else {
		return
	}
	a.changes++
}

func (a *activity) note(format string, args ...any) {
	if len(a.notes) < 10 {
		a.notes = append(a.notes, fmt.Sprintf(format, args...))
	}
}

func (b *chromium) onEvent(m *cdproto.Message) {
	b.state.Lock()
	defer b.state.Unlock()
	b.onTarget(m)
	b.onLoad(m)
	b.onDialog(m)
	b.onDownload(m)
}

func (b *chromium) onTarget(m *cdproto.Message) {
	if e, ok := event(m, target.AttachedToTarget); ok {
		b.attach(e.SessionID, e.TargetInfo)
	} else if e, ok := event(m, target.DetachedFromTarget); ok {
		b.detach(e.SessionID)
	} else if e, ok := event(m, page.WindowOpen); ok {
		b.opening = strings.HasPrefix(e.URL, "http")
		b.track("window", true)
	} else if _, ok := event(m, inspector.TargetCrashed); ok && b.showsPage(m.SessionID) { // A worker says this when it merely stops.
		b.pipe.Close()
	}
}

func (a *activity) showsPage(session target.SessionID) bool {
	return slices.ContainsFunc(a.tabs, func(t *tab) bool { return t.session == session }) || slices.Contains(slices.Collect(maps.Values(a.frames)), session)
}

// attach sets up a new tab or frame, which waits for that before it runs. Replies
// come only once it does run.
func (b *chromium) attach(session target.SessionID, info *target.Info) {
	defer post(b, session, runtime.RunIfWaitingForDebugger, cdp.Empty{})
	if info.Type != "page" && info.Type != "iframe" {
		return
	}
	id := cdp.FrameID(info.TargetID)
	post(b, session, page.Enable, page.EnableParams{})
	post(b, session, network.Enable, network.EnableParams{})
	post(b, session, page.SetInterceptFileChooserDialog, page.SetInterceptFileChooserDialogParams{Enabled: true})
	post(b, session, target.SetAutoAttach, autoAttach())
	if info.Type != "page" {
		b.frames[id] = session
		return
	}
	b.track("window", false)
	if len(b.tabs) >= maxTabs {
		b.note("A new tab was closed, because %d are open.", maxTabs)
		post(b, "", target.CloseTarget, target.CloseTargetParams{TargetID: info.TargetID})
		return
	}
	post(b, session, emulation.SetDeviceMetricsOverride, emulation.SetDeviceMetricsOverrideParams{Width: width, Height: height, DeviceScaleFactor: 1})
	post(b, session, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	b.opened++
	if b.tabs = append(b.tabs, &tab{b.opened, frame{session: session, id: id}}); len(b.tabs) > 1 {
		b.note("Tab %d has opened, and is now the current one.", b.opened)
	}
	b.track(string(id), b.opening)
	b.opening = false
}

func (b *chromium) detach(session target.SessionID) {
	b.abandon(errGone, func(s target.SessionID) bool { return s == session })
	b.dialogs = slices.DeleteFunc(b.dialogs, func(d dialog) bool { return d.session == session })
	for id, s := range b.frames {
		if s == session {
			delete(b.frames, id)
		}
	}
	if i := slices.IndexFunc(b.tabs, func(t *tab) bool { return t.session == session }); i >= 0 {
		b.note("Tab %d has closed.", b.tabs[i].number)
		b.track(string(b.tabs[i].id), false)
		b.tabs = slices.Delete(b.tabs, i, i+1)
	}
}

func (b *chromium) onLoad(m *cdproto.Message) {
	if e, ok := event(m, page.FrameStartedLoading); ok {
		b.track(string(e.FrameID), true)
	} else if e, ok := event(m, page.FrameStoppedLoading); ok {
		b.track(string(e.FrameID), false)
	} else if e, ok := event(m, page.FrameDetached); ok && e.Reason == page.FrameDetachedReasonRemove {
		b.track(string(e.FrameID), false)
	} else if e, ok := event(m, page.FrameNavigated); ok && e.Frame.ParentID == "" {
		clear(b.pending) // What the old page began may never be heard of again.
		b.track(string(e.Frame.ID), true)
	} else if e, ok := event(m, network.RequestWillBeSent); ok && e.LoaderID != "" {
		b.track(string(e.RequestID), e.Type == network.ResourceTypeXHR || e.Type == network.ResourceTypeFetch || e.Type == network.ResourceTypeScript)
	} else if e, ok := event(m, network.ResponseReceived); ok { // A body that nobody reads never finishes.
		b.track(string(e.RequestID), false)
	} else if e, ok := event(m, network.LoadingFailed); ok {
		b.track(string(e.RequestID), false)
	}
}

func (b *chromium) onDialog(m *cdproto.Message) {
	if e, ok := event(m, page.JavascriptDialogOpening); ok {
		b.dialogs = append(b.dialogs, dialog{m.SessionID, e})
		b.abandon(errDialog, func(s target.SessionID) bool { return s != "" })
	} else if _, ok := event(m, page.JavascriptDialogClosed); ok {
		b.dialogs = slices.DeleteFunc(b.dialogs, func(d dialog) bool { return d.session == m.SessionID })
	} else if _, ok := event(m, page.FileChooserOpened); ok {
		b.note("The page asked for a file, and this browser uploads none.")
	}
}

func (b *chromium) openDialog() *dialog {
	b.state.Lock()
	defer b.state.Unlock()
	if len(b.dialogs) == 0 {
		return nil
	}
	return new(b.dialogs[0])
}

// takeNotes returns what has happened beside the page since it was last called.
func (b *chromium) takeNotes() []string {
	b.state.Lock()
	notes := b.notes
	b.notes = nil
	b.state.Unlock()
	for _, err := range b.proxy.takeFailures() {
		notes = append(notes, "A request failed: "+err.Error())
	}
	if d := b.openDialog(); d != nil {
		notes = append(notes, d.String())
	}
	return notes
}
