package browser

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"image"
	"math"
	"slices"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
	"github.com/go-json-experiment/json"
)

//go:embed page.js
var pageScript string

// frame is a tab's own document, or one within it.
type frame struct {
	session target.SessionID
	id      cdp.FrameID
	parent  *frame
	owner   int // the ref of its element in the parent
}

// span is a run of refs that one document gave out.
type span struct {
	first, end int
	frame      *frame
	url        string
}

// refusal is page.js saying why it did nothing.
type refusal string

func (r refusal) Error() string { return string(r) }

// evaluate calls a function of page.js in a frame.
func (b *chromium) evaluate(ctx context.Context, f *frame, byValue bool, function string, args ...any) (*runtime.RemoteObject, error) {
	list, err := json.Marshal(args, chromedp.DefaultMarshalOptions)
	if err != nil {
		return nil, err
	}
	// A document has one world of each name, so this makes it only once.
	world, err := call(ctx, b, f.session, page.CreateIsolatedWorld, page.CreateIsolatedWorldParams{FrameID: f.id, WorldName: "toolpost"})
	if err != nil {
		return nil, err
	}
	// The key is a symbol because an element's id can define any named global.
	r, err := call(ctx, b, f.session, runtime.Evaluate, runtime.EvaluateParams{ContextID: world.ExecutionContextID, AwaitPromise: new(true), ReturnByValue: &byValue,
		Expression: fmt.Sprintf("(globalThis[Symbol.for('toolpost')] ??=\n%s).%s(...%s)", pageScript, function, list)})
	if err != nil {
		return nil, err
	} else if r.ExceptionDetails == nil {
		return r.Result, nil
	}
	var reason string
	if thrown := r.ExceptionDetails.Exception; thrown == nil || json.Unmarshal(thrown.Value, &reason, chromedp.DefaultUnmarshalOptions) != nil {
		return nil, fmt.Errorf("the page cannot be read: %w", &chromedp.ExceptionError{ExceptionDetails: r.ExceptionDetails})
	}
	return nil, refusal(reason)
}

// run is evaluate for a function whose result is plain data.
func run[T any](ctx context.Context, b *chromium, f *frame, function string, args ...any) (result T, err error) {
	object, err := b.evaluate(ctx, f, true, function, args...)
	if err != nil || len(object.Value) == 0 {
		return result, err
	}
	return result, json.Unmarshal(object.Value, &result, chromedp.DefaultUnmarshalOptions)
}

// child returns the frame that an element holds.
func (b *chromium) child(ctx context.Context, parent *frame, ref int) (*frame, error) {
	element, err := b.evaluate(ctx, parent, false, "element", ref)
	if err != nil {
		return nil, err
	}
	defer post(b, parent.session, runtime.ReleaseObject, runtime.ReleaseObjectParams{ObjectID: element.ObjectID})
	described, err := call(ctx, b, parent.session, dom.DescribeNode, dom.DescribeNodeParams{ObjectID: element.ObjectID})
	if err != nil {
		return nil, err
	}
	f := &frame{session: parent.session, id: described.Node.FrameID, parent: parent, owner: ref}
	b.state.Lock()
	defer b.state.Unlock()
	if own, ok := b.frames[f.id]; ok {
		f.session = own
	}
	return f, nil
}

func (b *chromium) spanOf(ref int) *span {
	if i := slices.IndexFunc(b.refs, func(s span) bool { return s.first <= ref && ref < s.end }); i >= 0 {
		return &b.refs[i]
	}
	return nil
}

// locate returns the frame that holds a ref, which must be in the current tab.
func (b *chromium) locate(ctx context.Context, ref int) (*frame, error) {
	stale := refusal(fmt.Sprintf("ref %d is stale, or not of the current tab. Take a snapshot for the current refs", ref))
	s := b.spanOf(ref)
	if s == nil {
		return nil, stale
	}
	top := s.frame
	for top.parent != nil {
		top = top.parent
	}
	if current := b.current(); current == nil || top != &current.frame {
		return nil, stale
	} else if _, err := run[string](ctx, b, s.frame, "label", ref); isFatal(ctx, err) {
		return nil, err
	} else if err != nil {
		return nil, stale
	}
	return s.frame, nil
}

// isFatal reports whether err is about more than one frame.
func isFatal(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || errors.Is(err, errCrashed) || errors.Is(err, errDialog))
}

// aim brings an element into view and returns where in the tab a click hits it.
func (b *chromium) aim(ctx context.Context, f *frame, ref int) (image.Point, error) {
	type point struct {
		X float64 `json:"x"`
		Y float64 `json:"y"`
	}
	p, err := run[point](ctx, b, f, "point", ref)
	for ; err == nil && f.parent != nil; f = f.parent {
		p, err = run[point](ctx, b, f.parent, "through", f.owner, p)
	}
	return image.Pt(int(math.Floor(p.X)), int(math.Floor(p.Y))), err
}
