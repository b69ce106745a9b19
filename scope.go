package toolpost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
)

// Scope is a handler's view of the call and the run that it serves. A
// [Toolset] gets one too, with no call. Its methods are safe for concurrent use.
type Scope struct {
	gate *gate
	// admission is nil outside a call.
	admission *admission
	ctx       context.Context // The handler's own, which bounds its inner calls.

	mu       sync.Mutex
	inner    *batch
	innerErr error // why a sub-agent could not finish
	closed   bool
}

type scopeKey struct{}

type scopeContext struct {
	context.Context // It is a context.
	scope           *Scope
}

func (c *scopeContext) Value(key any) any {
	if key == (scopeKey{}) {
		return c.scope
	}
	return c.Context.Value(key)
}

func (g *gate) scoped(ctx context.Context, a *admission) *scopeContext {
	return &scopeContext{ctx, &Scope{gate: g, admission: a, ctx: ctx}}
}

// ScopeOf returns the scope of a handler's context. For any other context it
// returns an empty scope, so that a handler can be tested by itself.
func ScopeOf(ctx context.Context) *Scope {
	if s, ok := ctx.Value(scopeKey{}).(*Scope); ok {
		return s
	}
	return &Scope{gate: &gate{run: &run{ledger: newLedger(nil)}}}
}

// Run returns the run's id.
func (s *Scope) Run() string { return s.gate.id }

// Principal returns who the run acts for; see [As].
func (s *Scope) Principal() string { return s.gate.ledger.principal }

// Model describes the model that the tools are offered to, if there is one.
func (s *Scope) Model() ModelInfo { return s.gate.model }

// Holds returns which of [Untrusted] and [Private] data the run has taken in.
func (s *Scope) Holds() Flow { return s.gate.holds() }

// View names what the caller can see of earlier results. It differs between runs,
// sub-agents and scripts, and changes at a compaction. A tool that reports only
// what has changed must start afresh when it does.
func (s *Scope) View() string {
	parent, rewrites := "", 0
	if s.admission != nil {
		parent = s.admission.past.parent
		s.gate.read(func(l *ledger) {
			if t := l.threads[parent]; t != nil {
				rewrites = t.rewrites
			}
		})
	}
	return digest(s.gate.id, parent, strconv.Itoa(rewrites))
}

// Permits reports whether the rules could allow any call to the tool.
func (s *Scope) Permits(t *Tool) bool { return s.gate.permits(t) }

// Key returns an idempotency key: the same for every attempt at this call, in
// any process, and different for every other call, unless [Tool.Key] says otherwise.
func (s *Scope) Key() string {
	switch a := s.admission; {
	case a == nil:
		return ""
	case a.tool.Key != nil:
		return a.tool.Key(a.call)
	default:
		return digest(s.gate.id, a.call.ID)
	}
}

// Progress tells whoever watches the run how the call is getting on.
func (s *Scope) Progress(text string) {
	if a := s.admission; a != nil {
		text = s.gate.mask.text(text)
		s.gate.jobs.report(a.call.ID, text)
		s.gate.stream(Record{Kind: KindProgress, Parent: a.past.parent, Call: &a.call, Text: text})
	}
}

// Result returns the whole result of an earlier call in the run.
func (s *Scope) Result(id string) (ToolResult, bool) {
	result := s.gate.state(id).result
	return *cmp.Or(result, &ToolResult{}), result != nil
}

// Store keeps a value in the run's log, for later calls and later processes.
func (s *Scope) Store(key string, value JSON) error {
	if !value.IsValid() {
		return fmt.Errorf("the value for %q is not JSON", key)
	}
	return s.gate.record(Record{Kind: KindValue, Text: key, Data: value.Clone()})
}

// Load returns what was last stored under key in this run, or nil.
func (s *Scope) Load(key string) (value JSON) {
	s.gate.read(func(l *ledger) { value = l.values[key] })
	return value
}

// Checkpoint adds a value to this call's own list in the run's log. A handler
// that runs again reads the list to decide as it did before.
func (s *Scope) Checkpoint(value JSON) error {
	if s.admission == nil || !value.IsValid() {
		return errors.New("a checkpoint needs a call, and a value that is JSON")
	}
	return s.gate.record(Record{Kind: KindCheckpoint, Parent: s.admission.call.ID, Data: value.Clone()})
}

// Checkpoints returns those of the earlier attempts at this call, in order.
func (s *Scope) Checkpoints() []JSON {
	if s.admission == nil {
		return nil
	}
	return slices.Clone(s.admission.past.checkpoints)
}

// Call makes an inner call and waits for it; see [Scope.Start].
func (s *Scope) Call(name string, arguments JSON) (ToolResult, error) {
	return s.Start(name, arguments)()
}

// Start sends an inner call of a [Delegating] tool through the gate. It returns
// once the call has had its turn, with a function that waits for the whole result.
//
// A tool that fails gives a result. An error means that the run has paused or is
// ending, and the handler should return. When it runs again, it must start the
// same calls in the same order.
func (s *Scope) Start(name string, arguments JSON) (wait func() (ToolResult, error)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t, err := s.submit(Call{Name: name, Arguments: arguments}.normalized())
	return func() (ToolResult, error) {
		if err != nil {
			return ToolResult{}, err
		}
		<-t.done
		return t.result, t.err
	}
}

// maxNesting stops tools that delegate to themselves.
const maxNesting = 8

func (s *Scope) submit(call Call) (*task, error) {
	if err := s.canDelegate(); err != nil {
		return nil, err
	}
	if s.inner == nil {
		s.inner = s.gate.newBatch(s.ctx)
		s.inner.hold, s.inner.script = s.admission.hold, true
	}
	parent := s.admission.call.ID
	call.ID = parent + "." + strconv.Itoa(len(s.inner.tasks)+1)
	if past := s.gate.state(call.ID).call; past.ID == "" {
		if err := s.gate.record(Record{Kind: KindCall, Parent: parent, Call: &call}); err != nil {
			return nil, err
		}
	} else if past.Name != call.Name || past.Malformed != call.Malformed || !sameJSON(past.Arguments, call.Arguments) {
		return nil, fmt.Errorf("cannot resume: inner call %s is not the call to %s that was recorded", call.ID, past.Name)
	}
	return s.inner.submit(call), nil
}

func (s *Scope) canDelegate() error {
	if s.closed || s.admission == nil || s.admission.tool.Effect != Delegating {
		return errors.New("only the running handler of a Delegating tool can make inner calls")
	}
	depth := 0
	for id := s.admission.past.parent; id != ""; id = s.gate.state(id).parent {
		if depth++; depth >= maxNesting {
			return fmt.Errorf("calls are nested more than %d deep", maxNesting)
		}
	}
	return nil
}

// close waits for the inner calls, and returns what keeps any from finishing.
func (s *Scope) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	if s.inner != nil {
		return s.inner.wait()
	}
	return s.innerErr
}
