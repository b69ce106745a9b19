package browser

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var (
	errCrashed = errors.New("the browser has crashed")
	errDialog  = errors.New("a dialog is open")
	errGone    = errors.New("the tab or frame has closed")
)

// conn carries the DevTools protocol. chromedp's own sessions would mirror each
// page's DOM, and could not give up a call that a dialog blocks.
type conn struct {
	pipe *chromedp.PipeConn
	lost chan struct{} // closed when the pipe ends
	ids  atomic.Int64

	mu      sync.Mutex
	waiting map[int64]waiter
}

type waiter struct {
	session target.SessionID
	reply   func(result jsontext.Value, err error)
}

// read passes on replies and events, in order, until the pipe ends.
func (c *conn) read(onEvent func(*cdproto.Message)) {
	defer close(c.lost)
	for {
		var m cdproto.Message
		if c.pipe.Read(context.Background(), &m) != nil {
			return
		} else if m.ID == 0 {
			onEvent(&m)
		} else if w, ok := c.take(m.ID); ok && m.Error != nil {
			w.reply(nil, errors.New(m.Error.Message))
		} else if ok {
			w.reply(m.Result, nil)
		}
	}
}

func (c *conn) take(id int64) (waiter, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	w, ok := c.waiting[id]
	delete(c.waiting, id)
	return w, ok
}

// abandon fails the calls to the sessions that match.
func (c *conn) abandon(err error, match func(target.SessionID) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, w := range c.waiting {
		if match(w.session) {
			delete(c.waiting, id)
			w.reply(nil, err)
		}
	}
}

func (c *conn) write(id int64, session target.SessionID, method string, params any) error {
	encoded, err := json.Marshal(params, chromedp.DefaultMarshalOptions)
	if err == nil && c.pipe.Write(context.Background(), &cdproto.Message{ID: id, SessionID: session, Method: cdproto.MethodType(method), Params: encoded}) != nil {
		return errCrashed
	}
	return err
}

// post sends a command and does not wait for its reply.
func post[P, R any](b *chromium, session target.SessionID, command cdp.Command[P, R], params P) {
	_ = b.write(b.ids.Add(1), session, command.Method, params) // The next call finds a broken pipe too.
}

// call sends a command to a tab or a frame, or with no session to the browser.
func call[P, R any](ctx context.Context, b *chromium, session target.SessionID, command cdp.Command[P, R], params P) (result R, err error) {
	id, done := b.ids.Add(1), make(chan error, 1)
	var raw jsontext.Value
	b.mu.Lock()
	b.waiting[id] = waiter{session, func(result jsontext.Value, err error) { raw = result; done <- err }}
	b.mu.Unlock()
	defer b.take(id)
	if session != "" && b.openDialog() != nil { // No page answers meanwhile.
		return result, errDialog
	} else if err := b.write(id, session, command.Method, params); err != nil {
		return result, err
	}
	select {
	case err := <-done:
		if err != nil {
			return result, err
		}
		return result, json.Unmarshal(raw, &result, chromedp.DefaultUnmarshalOptions)
	case <-b.lost:
		return result, errCrashed
	case <-ctx.Done():
		return result, context.Cause(ctx)
	}
}

// tell is call for a command whose result says nothing.
func tell[P, R any](ctx context.Context, b *chromium, session target.SessionID, command cdp.Command[P, R], params P) error {
	_, err := call(ctx, b, session, command, params)
	return err
}

// event decodes m if it is an event of that kind.
func event[E any](m *cdproto.Message, kind cdp.Event[E]) (e E, ok bool) {
	if string(m.Method) != kind.Method {
		return e, false
	}
	return e, json.Unmarshal(m.Params, &e, chromedp.DefaultUnmarshalOptions) == nil
}
