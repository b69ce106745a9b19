package toolpost

import (
	"slices"
	"strings"
)

// ledger is the state of a run: a fold over its records. Only apply changes it,
// so a resumed run is in the very state that the first process was in.
type ledger struct {
	seq       int
	steps     int
	known     int // how many calls there have been
	principal string
	queued    bool               // it has been submitted to a queue
	threads   map[string]*thread // by the id of the sub-agent's call; "" is the run's own
	calls     map[string]*callState
	values    map[string]JSON
	runs      map[string]int    // how often each tool has started
	doubted   map[string]string // by tool, its last call whose outcome is unknown
	guard     guard
	turn      turn
	end       *Record // nil while the run goes on
}

// turn is what has happened since the user's last prompt.
type turn struct {
	spent spending
	calls []string // the ids of the calls that have no parent
}

// callState is what is known of one call.
type callState struct {
	call     Call // as it was asked for
	parent   string
	children []string
	step     int // of the reply that holds it; 0 if none does

	pending  *Pending
	decision *Decision // a denial or an output that has yet to become the result
	approval *Pending  // the question that was approved
	edited   JSON      // the approver's arguments

	start       *Start
	arguments   JSON // as the handler got them
	attempts    int
	checkpoints []JSON
	result      *ToolResult
	shown       string // what the model read, if not the result's text
}

// cutOff reports whether the call is a write that started and never reported back.
func (c *callState) cutOff() bool {
	return c.start != nil && c.result == nil && c.start.Effect == Mutating
}

func newLedger(records []Record) *ledger {
	l := &ledger{threads: map[string]*thread{}, calls: map[string]*callState{}, values: map[string]JSON{},
		runs: map[string]int{}, doubted: map[string]string{}}
	for i := range records {
		l.apply(&records[i])
	}
	return l
}

func (l *ledger) thread(id string) *thread {
	if l.threads[id] == nil {
		l.threads[id] = &thread{}
	}
	return l.threads[id]
}

func (l *ledger) call(id string) *callState {
	if l.calls[id] == nil {
		l.calls[id] = &callState{call: Call{ID: id}}
	}
	return l.calls[id]
}

func (l *ledger) apply(r *Record) {
	l.seq, l.end = r.Seq, nil
	switch r.Kind {
	case KindRun:
		l.principal = r.Principal
	case KindHistory:
		l.thread(r.Parent).replace(r.Messages)
		l.thread(r.Parent).rewrites++
		l.adopt(r.Messages)
	case KindPrompt:
		l.thread(r.Parent).begin(r.Message)
		if r.Parent == "" {
			l.turn = turn{}
			l.guard.publish(r.Message.Text)
		}
	case KindNudge:
		t := l.thread(r.Parent)
		t.append(r.Message)
		t.nudges++
	case KindPreamble:
		l.thread(r.Parent).setPreamble(r.Preamble)
		if reachWeb(r.Preamble.ServerTools) {
			l.guard.inherit("the provider's web tools", Untrusted)
		}
	case KindReply:
		l.reply(r)
	case KindCall:
		l.register(*r.Call, r.Parent, 0)
	case KindPending:
		c := l.call(r.Pending.ID)
		c.pending, c.approval = r.Pending, nil
	case KindDecision:
		l.decision(r.Decision)
	case KindStarted:
		l.started(r)
	case KindResult:
		l.result(r.Result)
	case KindDiscard:
		l.discard(l.thread(r.Parent))
	case KindAnswered:
		l.answered(l.thread(r.Parent), r.Shown)
	case KindQueued:
		l.queued = true
	case KindValue:
		l.values[r.Text] = r.Data
	case KindCheckpoint:
		c := l.call(r.Parent)
		c.checkpoints = append(c.checkpoints, r.Data)
	case KindEnd:
		l.end = new(*r)
		l.turn.spent.time += r.Duration
		if r.Status == StatusBudget || r.Status == StatusFailed {
			l.turn.spent.refusedCall = false
			l.thread("").forgive()
		}
	}
}

// adopt takes in the results of an imported history, so that their ids stay
// taken and their labels hold.
func (l *ledger) adopt(messages []*Message) {
	for _, m := range messages {
		l.guard.inherit("earlier steps", m.Flow)
		for i, result := range m.Results {
			if c := l.call(result.CallID); c.result == nil {
				c.call.Name = result.Name
				l.result(&m.Results[i])
			}
		}
	}
}

func (l *ledger) register(call Call, parent string, step int) {
	c := l.call(call.ID)
	c.call, c.parent, c.step = call, parent, step
	l.known++
	if parent == "" {
		l.turn.calls = append(l.turn.calls, call.ID)
	} else {
		l.call(parent).children = append(l.call(parent).children, call.ID)
	}
}

func (l *ledger) reply(r *Record) {
	l.steps++
	l.turn.spent.steps++
	l.turn.spent.usage = l.turn.spent.usage.Add(*r.Usage)
	l.thread(r.Parent).receive(r)
	for _, call := range r.Message.Calls {
		l.register(call, r.Parent, l.steps)
	}
}

func (l *ledger) decision(d *Decision) {
	c := l.call(d.Call)
	question := c.pending
	c.pending = nil
	if !d.Verdict.runs() || question == nil {
		c.decision = d
		return
	}
	c.approval = question
	if len(d.Arguments) > 0 {
		c.edited = d.Arguments
	}
	if question.Leak != nil {
		l.guard.clear(question.Leak)
	}
}

func (l *ledger) started(r *Record) {
	c := l.call(r.Call.ID)
	if c.attempts == 0 && r.Start.Effect != Delegating {
		l.turn.spent.calls++
		l.runs[r.Call.Name]++
	}
	c.start, c.arguments, c.pending = r.Start, r.Call.Arguments, nil
	c.attempts++
	if r.Start.Early {
		c.call = *r.Call
		t := l.thread(r.Parent)
		t.early = append(t.early, r.Call.ID)
	}
	if r.Start.KnownLink {
		l.guard.fetches++
	}
	if c.approval != nil && c.approval.Reason == MayHaveRun {
		// The risk was accepted for this attempt only.
		c.approval = &Pending{Reason: NeedsApproval, Fingerprint: c.approval.Fingerprint}
		delete(l.doubted, r.Call.Name)
	}
}

func (l *ledger) result(result *ToolResult) {
	c := l.call(result.CallID)
	c.result, c.pending, c.decision, c.checkpoints = result, nil, nil, nil
	if result.Uncertain {
		l.doubted[result.Name] = result.CallID
	}
	if c.start == nil && strings.HasPrefix(result.Text, callBudgetSpent) {
		l.turn.spent.refusedCall = true
	}
	l.guard.admit(c)
}

func (l *ledger) discard(t *thread) {
	for _, id := range t.early {
		l.turn.spent.calls--
		l.runs[l.call(id).call.Name]--
		delete(l.calls, id)
	}
	t.early = nil
}

// answered appends the message that gives a reply's results to the model.
func (l *ledger) answered(t *thread, shown map[string]string) {
	calls := t.openCalls()
	states := make([]*callState, len(calls))
	m := &Message{Role: RoleTool, Results: make([]ToolResult, len(calls))}
	for i, call := range calls {
		states[i] = l.call(call.ID)
		states[i].shown = shown[call.ID]
		m.Results[i] = states[i].view()
	}
	t.append(m)
	t.note(states)
}

// view is the call's result as the model reads it. A call with no result yet
// gets one that says so.
func (c *callState) view() ToolResult {
	if c.result == nil {
		return c.unfinished()
	}
	result := *c.result
	result.Data = nil
	if c.shown != "" {
		result.Text = c.shown
	}
	return result
}

func (c *callState) unfinished() ToolResult {
	switch {
	case c.start != nil && c.start.Effect != ReadOnly:
		result := failure(c.call, "Interrupted: the call was started and may have taken effect. Check before you repeat it.")
		result.Uncertain = c.start.Effect == Mutating
		return result
	case c.start != nil:
		return failure(c.call, "Interrupted before it finished. It changed nothing.")
	case c.pending != nil:
		return failure(c.call, "Not run: it was still waiting for a decision.")
	}
	return failure(c.call, "Not run: the call was never started.")
}

// flowBelow gathers the labels of everything that a call's inner calls returned.
func (l *ledger) flowBelow(id string) (flow Flow) {
	for _, child := range l.call(id).children {
		if result := l.call(child).result; result != nil {
			flow |= result.Flow
		}
	}
	return flow
}

// forget drops a finished call, so that a long-lived [Session] does not grow.
func (l *ledger) forget(id string) {
	if c := l.calls[id]; c != nil {
		for _, child := range c.children {
			l.forget(child)
		}
	}
	delete(l.calls, id)
	delete(l.threads, id)
	l.turn.calls = slices.DeleteFunc(l.turn.calls, func(kept string) bool { return kept == id })
}
