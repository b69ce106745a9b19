package toolpost

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Reason says why a call waits.
type Reason string

// The reasons.
const (
	NeedsApproval Reason = "needs_approval"
	NeedsOutput   Reason = "needs_output" // the tool has no handler
	MayHaveRun    Reason = "may_have_run" // this call, or the last one to its tool, was cut off
)

// Pending is a call that waits for a [Decision].
type Pending struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments JSON   `json:"arguments"`
	Reason    Reason `json:"reason"`
	// Detail says more of why, for a person to read.
	Detail  string `json:"detail,omitempty"`
	Preview string `json:"preview,omitempty"`
	// Routine is true if the question is an ordinary approval, and not raised by
	// the guard, by a provider's safety check or by doubt about an earlier call.
	Routine bool `json:"routine,omitzero"`
	// Leak is set if the injection guard asks.
	Leak *Leak `json:"leak,omitzero"`
	// Fingerprint is the [Tool.Fingerprint] that an approval holds for.
	Fingerprint string    `json:"fingerprint"`
	Expires     time.Time `json:"expires,omitzero"`
}

// Verdict is the kind of a [Decision].
type Verdict string

// The verdicts. The zero value decides nothing.
const (
	Approved Verdict = "approved" // run the call
	// Repeated runs a call although it, or one like it, may have run. Approved is
	// not enough for that, so an approval sent twice never repeats a write.
	Repeated Verdict = "repeated"
	Denied   Verdict = "denied"   // skip it
	Supplied Verdict = "supplied" // take Output as its result
)

// Decision answers a [Pending] call.
type Decision struct {
	// Call is the call's id. An [Approver] need not set it.
	Call    string  `json:"call"`
	Verdict Verdict `json:"verdict"`
	// Arguments, with Approved, replace the model's. They are checked again.
	Arguments JSON `json:"arguments,omitzero"`
	// Reason, with Denied, is told to the model.
	Reason string `json:"reason,omitempty"`
	Output string `json:"output,omitempty"`
	// By records who decided.
	By string `json:"by,omitempty"`
}

// Approve returns the decision that lets the call run, for someone who has seen
// the question: [Repeated] if it may have run, and otherwise [Approved].
func (p Pending) Approve(by string) Decision {
	if p.Reason == MayHaveRun {
		return Decision{Call: p.ID, Verdict: Repeated, By: by}
	}
	return Decision{Call: p.ID, Verdict: Approved, By: by}
}

func (v Verdict) runs() bool { return v == Approved || v == Repeated }

// Approver decides on a call while the run waits. The zero Decision leaves the
// call pending, which pauses the run. It may be called concurrently.
type Approver func(ctx context.Context, call Pending) (Decision, error)

// ApproveRoutine approves every [Pending.Routine] question and leaves the rest.
func ApproveRoutine(_ context.Context, call Pending) (Decision, error) {
	if !call.Routine {
		return Decision{}, nil
	}
	return Decision{Verdict: Approved, By: "default"}, nil
}

// question returns what a person has to decide before the call can run, if anything.
func (g *gate) question(a *admission, ask *Rule, allowed bool) *Pending {
	tool, past := a.tool, &a.past
	q := Pending{ID: a.call.ID, Name: tool.Name, Arguments: a.call.Arguments, Reason: NeedsApproval}
	doubted := ""
	g.read(func(l *ledger) {
		doubted = l.doubted[tool.Name]
		if !g.policy.Unguarded {
			q.Leak, q.Detail, a.knownLink = l.guard.inspect(a)
		}
	})
	if a.call.Caution != "" { // Whichever question is put, its answer settles this too.
		q.Detail = strings.TrimSpace(q.Detail + " The provider warns: " + a.call.Caution)
	}
	approved := past.approval != nil && past.approval.Fingerprint == tool.Fingerprint()
	riskAccepted := approved && past.approval.Reason == MayHaveRun

	switch {
	case tool.Handler == nil && q.Leak == nil:
		q.Reason = NeedsOutput
	case past.cutOff() && !riskAccepted:
		q.Reason, q.Detail = MayHaveRun, "This call was started, but its outcome was never recorded. "+q.Detail
	case doubted != "" && doubted != a.call.ID+jobSuffix && tool.Effect == Mutating && !riskAccepted:
		q.Reason, q.Detail = MayHaveRun, fmt.Sprintf("The earlier call %s to this tool may have taken effect. %s", doubted, q.Detail)
	case q.Leak != nil:
	case approved:
		return nil
	case a.call.Caution != "":
	case ask != nil:
		q.Routine, q.Detail = true, cmp.Or(ask.Reason, "A rule asks about this call.")
	case tool.NeedsApproval && !allowed:
		q.Routine = true
	default:
		return nil
	}
	q.Fingerprint = tool.Fingerprint()
	return new(q)
}

// ask records a question and puts it to the approver. It returns a
// [PauseError] if nobody decides.
func (g *gate) ask(ctx context.Context, a *admission, q *Pending) error {
	if open := a.past.pending; open != nil && open.Reason == q.Reason && open.Fingerprint == q.Fingerprint && open.Detail == q.Detail {
		q = open
	} else {
		q.Preview = g.preview(ctx, a)
		if ttl := g.policy.ApprovalTTL; ttl > 0 && q.Reason == NeedsApproval {
			q.Expires = time.Now().Add(ttl)
		}
		if err := g.record(Record{Kind: KindPending, Parent: a.past.parent, Pending: q}); err != nil {
			return err
		}
	}
	var d Decision
	if g.policy.Approve != nil && !q.expired() {
		var err error
		g.clock.stopDuring(func() { d, err = g.policy.Approve(g.scoped(ctx, a), *q) })
		if err != nil {
			return fmt.Errorf("asking about %s: %w", q.Name, err)
		}
	}
	if (d.Verdict == "" || d.Verdict == Approved && q.Reason != NeedsApproval) && !q.expired() {
		return &PauseError{Pending: []Pending{*q}}
	}
	d.Call = q.ID
	return g.decide(d)
}

func (p *Pending) expired() bool { return !p.Expires.IsZero() && time.Now().After(p.Expires) }

// decide records decisions, all or none. Only a question that has been put can be answered.
func (r *run) decide(decisions ...Decision) error {
	records := make([]Record, len(decisions))
	for i, d := range decisions {
		past := r.state(d.Call)
		switch {
		case past.pending == nil || slices.ContainsFunc(decisions[:i], func(e Decision) bool { return e.Call == d.Call }):
			return fmt.Errorf("%s: %w", d.Call, ErrNotPending)
		case past.pending.expired():
			d = Decision{Call: d.Call, Verdict: Denied, Reason: "the request for approval expired"}
		case d.Verdict == Approved && past.pending.Reason == MayHaveRun:
			return fmt.Errorf("%s may have run, so an approval is not enough; repeat it, deny it or supply its result: %w", d.Call, ErrNotPending)
		case !d.Verdict.runs() && d.Verdict != Denied && d.Verdict != Supplied:
			return fmt.Errorf("%w: the decision on %s has no verdict", ErrConfig, d.Call)
		case d.Verdict.runs() && past.pending.Reason == NeedsOutput:
			return fmt.Errorf("%w: %s has no handler, so supply the output of %s or deny it", ErrConfig, past.call.Name, d.Call)
		case len(d.Arguments) > 0 && !d.Arguments.IsValid():
			return fmt.Errorf("%w: the edited arguments of %s are not JSON", ErrConfig, d.Call)
		}
		if d.Output, d.Reason = r.mask.text(d.Output), r.mask.text(d.Reason); len(d.Arguments) == 0 {
			d.Arguments = nil // An empty value cannot be stored.
		}
		records[i] = Record{Kind: KindDecision, Parent: past.parent, Decision: &d}
	}
	return r.record(records...)
}

// result is the outcome of a call that was denied or whose output was supplied.
func (d *Decision) result(call Call) ToolResult {
	if d.Verdict == Supplied {
		return ToolResult{CallID: call.ID, Name: call.Name, Output: Output{Text: d.Output}}
	}
	return failure(call, "Denied, so not run: "+cmp.Or(d.Reason, "the user declined")+". Do not try it again unless the user asks.")
}
