package toolpost

import (
	"cmp"
	"context"
	"errors"
	"slices"
)

// batch schedules calls that were made in order: a reply's, or a script's. Reads
// overlap. A write waits for all before it, and all after it wait for the write.
// One goroutine at a time uses a batch.
type batch struct {
	gate *gate
	ctx  context.Context // A batch lives within one call of its maker.

	tasks   []*task
	running []*task

	script bool // the calls come from a handler, which sees each result before it goes on
	hold
	failure error // ends the run; no more calls start

	early *earlyStart
}

// hold says which calls may not overtake one that waits for a decision.
type hold struct{ holdWrites, holdAll bool }

// earlyStart keeps back the results of reads until their reply turns out whole.
type earlyStart struct {
	ctx     context.Context // As in batch.
	cancel  func()
	verdict chan struct{} // closed once keep is set
	keep    bool
	closed  bool // a call could not start early, so none after it may
}

// task is one call on its way through the gate.
type task struct {
	call   Call
	alone  bool
	done   chan struct{}
	result ToolResult
	err    error // the call has no result, or a fatal one
}

func (g *gate) newBatch(ctx context.Context) *batch { return &batch{gate: g, ctx: ctx} }

func (b *batch) calls() []Call {
	calls := make([]Call, len(b.tasks))
	for i, t := range b.tasks {
		calls[i] = t.call
	}
	return calls
}

func (b *batch) newTask(call Call) *task {
	tool := b.gate.target(call)
	t := &task{call: call, alone: tool != nil && tool.runsAlone(), done: make(chan struct{})}
	b.tasks = append(b.tasks, t)
	return t
}

// submit waits for the call's turn, takes it through the gate and starts it.
func (b *batch) submit(call Call) *task {
	t := b.newTask(call)
	b.running = slices.DeleteFunc(b.running, func(earlier *task) bool {
		if t.alone || earlier.alone {
			<-earlier.done
		}
		select {
		case <-earlier.done:
			b.note(earlier)
			return true
		default:
			return false
		}
	})
	a, err := b.admit(t)
	if err == nil && a.outcome == nil {
		if err = b.gate.start(b.ctx, a, t); err == nil {
			b.running = append(b.running, t)
			return t
		}
	} else if err == nil {
		t.result = *a.outcome
	}
	t.err = err
	close(t.done)
	b.note(t)
	return t
}

// admit returns the call either free to run, or with its recorded outcome.
func (b *batch) admit(t *task) (*admission, error) {
	g := b.gate
	if result := g.state(t.call.ID).result; result != nil {
		return &admission{outcome: result}, nil
	}
	if err := cmp.Or(b.failure, context.Cause(b.ctx)); err != nil {
		return nil, err
	}
	if b.chainBroken(t) {
		a := &admission{call: t.call, past: g.state(t.call.ID)}
		a.refuse("Not run, because an earlier call to " + t.call.Name + " in the same reply failed.")
		return a, g.record(Record{Kind: KindResult, Parent: a.past.parent, Result: a.outcome})
	}
	// A held call is still screened, so that the pause lists every question at once.
	a, err := g.admit(b.ctx, t.call)
	if err = cmp.Or(context.Cause(b.ctx), err); err != nil {
		return nil, err
	}
	if (b.holdAll || b.holdWrites && t.alone) && a.past.decision == nil {
		if a.outcome != nil || a.tool.Forwards == nil {
			return nil, &PauseError{}
		}
		a.hold = hold{true, true} // It runs only so that its inner call is screened.
	}
	if a.outcome == nil {
		if err := g.pace(b.ctx, a); err != nil {
			return nil, err
		}
	}
	if a.outcome != nil {
		a.outcome.Text = g.mask.text(a.outcome.Text)
		err = g.record(Record{Kind: KindResult, Parent: a.past.parent, Result: a.outcome})
	}
	return a, err
}

// chainBroken reports whether t follows a failed call to the same [Tool.Chained] tool.
func (b *batch) chainBroken(t *task) bool {
	tool := b.gate.byName[t.call.Name]
	// A call that runs alone has waited for those before it, so their results can be read.
	return tool != nil && tool.Chained && t.alone && !b.script && slices.ContainsFunc(b.tasks, func(earlier *task) bool {
		return earlier.call.Name == t.call.Name && earlier.result.IsError
	})
}

func (b *batch) note(t *task) {
	if _, paused := errors.AsType[*PauseError](t.err); paused {
		b.holdWrites, b.holdAll = true, b.holdAll || t.alone
	} else if b.failure == nil {
		b.failure = t.err
	}
}

// wait returns when every call has stopped. A nil error means that all have results.
func (b *batch) wait() error {
	var pending []Pending
	for _, t := range b.tasks {
		<-t.done
		b.note(t)
		if pause, ok := errors.AsType[*PauseError](t.err); ok {
			pending = append(pending, pause.Pending...)
		}
	}
	if b.early != nil {
		b.early.cancel()
	}
	if b.failure == nil && b.holdWrites {
		return &PauseError{Pending: pending}
	}
	return b.failure
}

// startEarly starts a call whose reply is still streaming, if that is harmless
// and needs no waiting.
func (b *batch) startEarly(call Call, parent string) {
	if b.early == nil {
		ctx, cancel := context.WithCancel(b.ctx)
		b.early = &earlyStart{ctx: ctx, cancel: cancel, verdict: make(chan struct{})}
	}
	g, tool := b.gate, b.gate.byName[call.Name]
	if b.early.closed || tool == nil || tool.Effect != ReadOnly || tool.Flow&(Sends|Publishes) != 0 || tool.Background {
		b.early.closed = true
		return
	}
	a, question := g.screen(b.early.ctx, call)
	paced := slices.ContainsFunc(a.rules, func(r *Rule) bool { return r.Rate != nil })
	if b.early.closed = a.outcome != nil || question != nil || paced || !g.takeFreeSlot(); b.early.closed {
		return
	}
	a.past.parent = parent
	t := b.newTask(call)
	if t.err = g.launch(b.early.ctx, a, t, b.early); t.err != nil {
		close(t.done)
	}
	b.running = append(b.running, t)
}

// confirm lets the early reads record their results.
func (b *batch) confirm() {
	if b.early != nil {
		b.early.keep = true
		close(b.early.verdict)
	}
}

// discard stops the early reads and reports whether there were any.
func (b *batch) discard() bool {
	if b.early != nil {
		b.early.cancel()
		close(b.early.verdict)
		_ = b.wait() // Nobody wants their outcome.
	}
	return len(b.tasks) > 0
}
