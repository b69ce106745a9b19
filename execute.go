package toolpost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"runtime/debug"
	"slices"
	"time"
)

// grace is how long a handler gets to return once its context has ended.
const grace = 200 * time.Millisecond

var errTimedOut = errors.New("timed out")

// pace waits for the call's rate limits, and refuses it if that takes too long.
func (g *gate) pace(ctx context.Context, a *admission) error {
	for _, rule := range a.rules {
		if rule.Rate == nil {
			continue
		}
		limited, cancel := context.WithTimeout(ctx, g.policy.timeout(a.tool))
		err := rule.Rate.Wait(limited)
		cancel()
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			a.refuse("Not run: " + a.tool.Name + " is rate limited. Try it again later.")
			break
		}
	}
	return nil
}

// needsSlot is false for handlers that only wait on others, which hold their own.
func needsSlot(t *Tool) bool { return t.Effect != Delegating && !t.Background }

func (r *run) takeFreeSlot() bool {
	select {
	case r.slots <- struct{}{}:
		return true
	default:
		return false
	}
}

// start runs an admitted call as soon as there is room. Unless it returns an
// error, t.done will be closed.
func (g *gate) start(ctx context.Context, a *admission, t *task) error {
	if a.tool.Effect.Writes() {
		g.awaitReader()
	}
	if a.tool.Background {
		return g.startJob(ctx, a, t)
	}
	if needsSlot(a.tool) {
		select {
		case g.slots <- struct{}{}:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return g.launch(ctx, a, t, nil)
}

// launch records the start and then runs the handler. It frees the call's slot.
func (g *gate) launch(ctx context.Context, a *admission, t *task, early *earlyStart) error {
	free := func() {
		if needsSlot(a.tool) {
			<-g.slots
		}
	}
	g.starting.Lock()
	defer g.starting.Unlock()
	err := context.Cause(ctx)
	// Sub-agents, or other callers of a session, may have used up a limit since this call was screened.
	if err == nil && early == nil && (g.refuseOverBudget(a) || slices.ContainsFunc(a.rules, func(r *Rule) bool { return g.refuseOverLimit(a, r) })) {
		free()
		t.result, t.err = *a.outcome, g.record(Record{Kind: KindResult, Parent: a.past.parent, Result: a.outcome})
		close(t.done)
		return nil
	}
	if err == nil {
		err = g.record(Record{Kind: KindStarted, Parent: a.past.parent, Call: &a.call, Start: &Start{
			Effect: a.tool.Effect, Source: a.tool.source(), Flow: a.tool.Flow, Repairs: a.repairs,
			Early: early != nil, Waits: g.target(a.call).Waits, Concurrent: a.tool.Concurrent, KnownLink: a.knownLink}})
	}
	if err != nil {
		free()
		return err
	}
	go func() {
		defer close(t.done)
		began := time.Now()
		result, err := g.execute(ctx, a)
		took := time.Since(began)
		free()
		if early != nil {
			if <-early.verdict; !early.keep {
				return
			}
		}
		if t.err = err; result != nil {
			t.result = *result
			t.err = cmp.Or(g.record(Record{Kind: KindResult, Parent: a.past.parent, Result: result, Duration: took}), err)
		}
	}()
	return nil
}

// execute runs the handler within its time. It returns no result if the call is
// to be taken up again on resume, and an error if the run cannot go on.
func (g *gate) execute(ctx context.Context, a *admission) (*ToolResult, error) {
	tool, timeout := a.tool, g.policy.timeout(a.tool)
	var limited context.Context
	var cancel func()
	switch {
	case tool.Effect == Delegating:
		limited, cancel = g.clock.withTimeout(ctx, timeout, errTimedOut)
	case tool.Effect.Writes() && !tool.Background: // Cutting a write short would only leave doubt.
		limited, cancel = context.WithTimeoutCause(context.WithoutCancel(ctx), timeout, errTimedOut)
	default:
		limited, cancel = context.WithTimeoutCause(ctx, timeout, errTimedOut)
	}
	defer cancel()
	scope := g.scoped(limited, a)
	handler := tool.Handler
	if g.policy.Wrap != nil {
		handler = g.policy.Wrap(handler)
	}
	out, err := g.await(scope, a.call, handler)
	innerErr := scope.scope.close()
	ended := limited.Err() != nil

	if innerErr != nil && !errors.Is(innerErr, errTimedOut) && !errors.Is(innerErr, errJobCancelled) {
		if _, paused := errors.AsType[*PauseError](innerErr); !paused || !tool.Background {
			return nil, innerErr
		}
		err = fmt.Errorf("a background job cannot wait for a decision (%w)", innerErr)
	}
	if err != nil && ctx.Err() != nil && !tool.Effect.Writes() && !tool.Background {
		return nil, context.Cause(ctx)
	}

	result := &ToolResult{CallID: a.call.ID, Name: tool.Name, Output: out, Acknowledged: a.call.Caution != ""}
	if err != nil {
		result.IsError, result.Text = true, err.Error()
		if ended && errors.Is(context.Cause(limited), errTimedOut) && !errors.Is(err, ErrStopped) {
			result.Text = fmt.Sprintf("%s timed out after %v.", tool.Name, timeout)
		}
		if tool.Effect.Writes() && !errors.Is(err, ErrStopped) && (ended || outcomeUnknown(err)) {
			result.Uncertain = tool.Effect == Mutating
			result.Text += "\nIt may have taken effect. Check before you repeat it."
		}
	}
	result.Flow = (result.Flow | tool.Flow) & (Untrusted | Private)
	if tool.Effect == Delegating {
		g.read(func(l *ledger) { result.Flow |= l.flowBelow(a.call.ID) })
	}
	result.Text, result.Data, result.Media = g.mask.text(result.Text), g.mask.json(result.Data), g.mask.media(result.Media)
	if fatal, ok := errors.AsType[fatalError](err); ok {
		return result, fmt.Errorf("%s: %w", tool.Name, fatal.error)
	}
	return result, nil
}

// await calls a handler and survives it, whether it panics or ignores ctx.
func (r *run) await(ctx context.Context, call Call, handler Handler) (Output, error) {
	type outcome struct {
		out Output
		err error
	}
	done := make(chan outcome, 1)
	go func() {
		o := outcome{err: errors.New("the handler exited its goroutine")}
		defer func() {
			if p := recover(); p != nil {
				o.err = r.panicked(call, p)
			}
			done <- o
		}()
		o.out, o.err = handler(ctx, call)
	}()
	select {
	case o := <-done:
		return o.out, o.err
	case <-ctx.Done():
	}
	select {
	case o := <-done:
		return o.out, o.err
	case <-time.After(grace):
		return Output{}, context.Cause(ctx)
	}
}

func (r *run) panicked(call Call, value any) error {
	text := r.mask.text(fmt.Sprint(value))
	r.logger.ErrorContext(r.detached, "tool panicked", "run", r.id, "tool", call.Name, "call", call.ID, "panic", text, "stack", string(debug.Stack()))
	return fmt.Errorf("%s failed with a panic: %s", call.Name, text)
}

// outcomeUnknown reports whether err leaves open if a request was acted on.
func outcomeUnknown(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok && !errors.Is(err, ErrUncertain) {
		return op.Op != "dial"
	}
	if request, ok := errors.AsType[*url.Error](err); ok && (request.Timeout() || errors.Is(err, io.EOF)) {
		return true
	}
	return errors.Is(err, ErrUncertain) || errors.Is(err, context.DeadlineExceeded) ||
		errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, io.ErrUnexpectedEOF)
}
