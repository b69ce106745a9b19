package toolpost

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
)

// Gate runs tool calls with no agent, for a loop of your own or a server. Calls
// get the same checks, rules, approvals and limits as an [Agent]'s.
type Gate struct {
	Tools  []Toolset
	Policy Policy
	// Journal, if set, keeps each session as a run.
	Journal Journal
	Logger  *slog.Logger
}

// Session is one caller's use of a [Gate]. It remembers what the guard has seen,
// large results and background jobs. It is safe for concurrent use.
type Session struct {
	run     *run
	listing sync.Mutex // held while the tools are listed, which calls need not wait for

	mu   sync.Mutex
	gate *gate    // replaced, never changed, since calls may be using it
	kept []string // finished calls that can still be asked for, oldest first
	// loose is cancelled and background calls, oldest first. They can be taken up
	// again, and ordinary calls do not push them out.
	loose []string
	busy  map[string]bool
	// spent is the ids that callers gave to writes. They outlast the calls, since
	// an idempotency key comes from the id.
	spent map[string]bool
}

// keptResults is how many finished calls a session remembers, and how many loose ones.
const keptResults = 256

// Open begins a session. [As], [WithID], [WithMeta] and [Watch] apply.
func (g *Gate) Open(ctx context.Context, opts ...Option) (*Session, error) {
	in := newInput("", opts)
	r, err := openRun(ctx, g.Journal, g.Policy, g.Logger, in)
	if err != nil {
		return nil, err
	}
	s := &Session{run: r, gate: r.newGate(g.Tools, g.Policy.Rules, ModelInfo{}), busy: map[string]bool{}, spent: map[string]bool{}}
	if len(in.meta) > 0 {
		err = r.record(Record{Kind: KindMeta, Data: in.meta})
	}
	if err == nil {
		_, err = s.Tools(ctx)
	}
	if err = cmp.Or(err, r.reportLostJobs()); err != nil {
		return nil, errors.Join(r.end(nil, err), r.close())
	}
	return s, nil
}

// ID returns the id of the session's run.
func (s *Session) ID() string { return s.run.id }

// Tools lists the tools afresh and returns those to offer, with the gate's own
// read_result and job_status, whose Group is "toolpost".
func (s *Session) Tools(ctx context.Context) ([]*Tool, error) {
	s.listing.Lock()
	defer s.listing.Unlock()
	next := *s.gate
	if err := next.refresh(ctx); err != nil {
		return nil, err
	}
	s.mu.Lock()
	s.gate = &next
	s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(next.tools), func(t *Tool) bool { return t.Hidden }), nil
}

// Call takes calls through the gate, scheduled as those of one reply, and returns
// one result each, in order and fit for a model to read.
//
// If some wait for decisions, the error is a [PauseError]. Answer with
// [Session.Decide] and make the same calls again, with the ids that their
// results carry: those that finished do not run twice.
func (s *Session) Call(ctx context.Context, calls ...Call) ([]ToolResult, error) {
	calls = slices.Clone(calls)
	g, err := s.register(calls)
	b := g.newBatch(ctx)
	for i := 0; i < len(calls) && err == nil; i++ {
		b.submit(calls[i])
	}
	err = cmp.Or(err, b.wait())

	states := make([]*callState, len(calls))
	for i, call := range calls {
		states[i] = new(s.run.state(call.ID))
		if states[i].call = call; states[i].result == nil {
			states[i].result = new(states[i].unfinished())
		}
	}
	shown := s.run.policy.show(states)
	results := make([]ToolResult, len(calls))
	for i, state := range states {
		state.shown = shown[state.call.ID]
		if results[i] = state.view(); state.shown == "" {
			results[i].Data = state.result.Data
		}
	}
	s.release(calls, err)
	return results, err
}

// register gives each call its id: its own if it is new or is being taken up again.
func (s *Session) register(calls []Call) (*gate, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range calls {
		call := calls[i].normalized()
		past := s.run.state(call.ID).call
		resumed := past.ID != "" && past.Name == call.Name && past.Malformed == call.Malformed && sameJSON(past.Arguments, call.Arguments) &&
			!s.busy[call.ID] && !slices.Contains(s.kept, call.ID)
		if !resumed {
			call = s.run.identify(call, 0, s.spent)
			if tool := s.gate.target(call); call.ID == calls[i].ID && tool != nil && tool.Effect != ReadOnly {
				s.spent[call.ID] = true
			}
			if err := s.run.record(Record{Kind: KindCall, Call: new(call)}); err != nil {
				return s.gate, err
			}
		}
		calls[i], s.busy[call.ID] = call, true
		s.loose = slices.DeleteFunc(s.loose, func(id string) bool { return id == call.ID })
	}
	return s.gate, nil
}

func (s *Session) release(calls []Call, err error) {
	_, paused := errors.AsType[*PauseError](err)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, call := range calls {
		delete(s.busy, call.ID)
		switch {
		case paused:
		case err == nil && !s.run.jobs.startedBy(call.ID):
			s.kept = append(s.kept, call.ID)
		default:
			s.loose = append(s.loose, call.ID)
		}
	}
	s.kept, s.loose = s.trim(s.kept), s.trim(s.loose)
}

// trim forgets the calls before the latest keptResults, unless they have a job running.
func (s *Session) trim(ids []string) []string {
	old := max(len(ids)-keptResults, 0)
	running := slices.DeleteFunc(ids[:old], func(id string) bool {
		idle := s.run.jobs.forget(id)
		if idle {
			s.run.read(func(l *ledger) { l.forget(id) })
		}
		return idle
	})
	return append(running, ids[old:]...)
}

// Decide answers pending calls.
func (s *Session) Decide(decisions ...Decision) error { return s.run.decide(decisions...) }

// Close stops background reads, waits for background writes and ends the session.
func (s *Session) Close() error {
	s.run.jobs.finish(s.run.detached, false)
	return errors.Join(s.run.end(nil, nil), s.run.close())
}
