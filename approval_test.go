package toolpost_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolpost/toolpost"
)

func TestPauseAndResumeRunsEachCallOnce(t *testing.T) {
	var e effects
	agent := newAgent(script(calls("a", "{}", "b", "{}", "c", "{}"), say("ok")),
		e.tool("a", toolpost.Mutating), gated(e.tool("b", toolpost.Mutating)), e.tool("c", toolpost.ReadOnly))
	r := paused(t)(agent.Run(t.Context(), "go"))
	equal(t, waiting(r), "call_2:needs_approval")
	equal(t, e.String(), "a") // c may not overtake the write before it

	r = done(t)(agent.Resume(t.Context(), r.Run, approve("call_2")))
	equal(t, e.String(), "a b c")
	equal(t, len(r.Calls), 3)

	_, err := agent.Resume(t.Context(), r.Run, approve("call_2"))
	equal(t, errors.Is(err, toolpost.ErrNotPending), true)
	equal(t, e.String(), "a b c")
}

func TestAnsweringOneCallLeavesTheOtherPending(t *testing.T) {
	var e effects
	agent := newAgent(script(calls("b", `{"n":1}`, "b", `{"n":2}`), say("ok")), gated(e.tool("b", toolpost.Mutating)))
	r := paused(t)(agent.Run(t.Context(), "go"))
	equal(t, waiting(r), "call_1:needs_approval call_2:needs_approval")
	r = paused(t)(agent.Resume(t.Context(), r.Run, approve("call_1")))
	equal(t, waiting(r), "call_2:needs_approval")
	r = done(t)(agent.Resume(t.Context(), r.Run, toolpost.Decide(toolpost.Decision{Call: "call_2", Verdict: toolpost.Denied, Reason: "too much"})))
	equal(t, e.String(), "b")
	contains(t, r.Calls[1].Result.Text, "too much")
}

type refund struct {
	Amount int `json:"amount" max:"1000"`
}

func refunds(paid *[]int) *toolpost.Tool {
	return toolpost.Func("refund", "", func(_ context.Context, r refund) (string, error) {
		*paid = append(*paid, r.Amount)
		return "paid", nil
	}, toolpost.Mutating)
}

func over(limit int) func(toolpost.Call) bool {
	return func(call toolpost.Call) bool {
		r, err := toolpost.Arguments[refund](call)
		return err != nil || r.Amount > limit
	}
}

func TestEditedArgumentsAreCheckedAgain(t *testing.T) {
	for edit, want := range map[string]string{`{"amount":150}`: "paid", `{"amount":5000}`: "at most 1000", `{"amount":900}`: "Denied by policy"} {
		var paid []int
		agent := newAgent(script(calls("refund", `{"amount":"200"}`), say("ok")), refunds(&paid))
		agent.Policy.Rules = []toolpost.Rule{{Action: toolpost.Allow}, {Action: toolpost.Ask, When: over(100)}, {Action: toolpost.Deny, When: over(800)}}
		r := paused(t)(agent.Run(t.Context(), "go"))
		equal(t, string(r.Pending[0].Arguments), `{"amount":200}`)
		r = done(t)(agent.Resume(t.Context(), r.Run, toolpost.Decide(toolpost.Decision{Call: "call_1", Verdict: toolpost.Approved, Arguments: toolpost.JSON(edit)})))
		contains(t, r.Calls[0].Result.Text, edit, want)
		equal(t, len(paid) == 1 && paid[0] == 150, want == "paid")
	}
}

func TestApprovalLapsesWhenTheDefinitionChanges(t *testing.T) {
	var e effects
	tool := gated(e.tool("b", toolpost.Mutating))
	agent := newAgent(script(calls("b", "{}"), say("ok")), tool)
	r := paused(t)(agent.Run(t.Context(), "go"))
	tool.Description = "Now it does something else."
	paused(t)(agent.Resume(t.Context(), r.Run, approve("call_1")))
	equal(t, e.String(), "")
	done(t)(agent.Resume(t.Context(), r.Run, approve("call_1")))
	equal(t, e.String(), "b")
}

func TestNewPromptClosesPendingCalls(t *testing.T) {
	var e effects
	agent := newAgent(script(calls("b", "{}"), say("ok")), gated(e.tool("b", toolpost.Mutating)))
	r := paused(t)(agent.Run(t.Context(), "go"))
	r = done(t)(agent.Run(t.Context(), "never mind", toolpost.Continue(r.Run)))
	contains(t, r.Messages[2].Results[0].Text, "Not run")
	equal(t, e.String(), "")
}

func TestLateApprovalHasExpired(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var e effects
		agent := newAgent(script(calls("b", "{}"), say("ok")), gated(e.tool("b", toolpost.Mutating)))
		agent.Policy.ApprovalTTL = time.Hour
		r := paused(t)(agent.Run(t.Context(), "go"))
		time.Sleep(2 * time.Hour)
		r = done(t)(agent.Resume(t.Context(), r.Run, approve("call_1")))
		contains(t, r.Calls[0].Result.Text, "expired")
		equal(t, e.String(), "")
	})
}

func TestTimeSpentAskingIsNotCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var e effects
		agent := newAgent(script(calls("outer", "{}"), say("ok")), delegator("outer", "b"), gated(e.tool("b", toolpost.Mutating)))
		agent.Budget.Time = time.Minute
		agent.Policy.Approve = func(context.Context, toolpost.Pending) (toolpost.Decision, error) {
			time.Sleep(time.Hour)
			return toolpost.Decision{Verdict: toolpost.Approved}, nil
		}
		equal(t, done(t)(agent.Run(t.Context(), "go")).Calls[0].Result.Text, "b done")
	})
}

func TestToolWithoutHandlerPausesForItsOutput(t *testing.T) {
	agent := newAgent(script(calls("ask", "{}"), say("ok")), &toolpost.Tool{Name: "ask"})
	agent.Policy.Approve = toolpost.ApproveRoutine
	r := paused(t)(agent.Run(t.Context(), "go"))
	equal(t, waiting(r), "call_1:needs_output")
	r = done(t)(agent.Resume(t.Context(), r.Run, toolpost.Decide(toolpost.Decision{Call: "call_1", Verdict: toolpost.Supplied, Output: "42"})))
	equal(t, r.Calls[0].Result.Text, "42")
}

// delegator is a tool that calls others in order, as a script would.
func delegator(name string, inner ...string) *toolpost.Tool {
	return raw(name, toolpost.Delegating, func(ctx context.Context, _ toolpost.Call) (text string, _ error) {
		for _, name := range inner {
			result, err := toolpost.ScopeOf(ctx).Call(name, nil)
			if err != nil {
				return "", err
			}
			text = result.Text
		}
		return text, nil
	})
}

func TestInnerCallPausesTheRunAndResumesInPlace(t *testing.T) {
	var e effects
	agent := newAgent(script(calls("outer", "{}"), say("ok")),
		delegator("outer", "a", "b"), e.tool("a", toolpost.Mutating), gated(e.tool("b", toolpost.Mutating)))
	r := paused(t)(agent.Run(t.Context(), "go"))
	equal(t, waiting(r), "call_1.2:needs_approval")
	r = done(t)(agent.Resume(t.Context(), r.Run, approve("call_1.2")))
	equal(t, e.String(), "a b")
	equal(t, len(r.Calls[0].Inner), 2)
}

func TestSubAgentApprovalSurfacesAtTheTop(t *testing.T) {
	var e effects
	clerk := newAgent(script(calls("a", "{}"), calls("b", "{}"), say("refunded")), e.tool("a", toolpost.Mutating), gated(e.tool("b", toolpost.Mutating)))
	clerk.Policy.Rules = []toolpost.Rule{{Action: toolpost.Allow}} // It cannot loosen the caller's policy.
	agent := newAgent(script(calls("clerk", `{"task":"refund"}`), say("ok")), clerk.AsTool("clerk", ""))
	r := paused(t)(agent.Run(t.Context(), "go"))
	equal(t, r.Pending[0].Name, "b")
	r = done(t)(agent.Resume(t.Context(), r.Run, approve(r.Pending[0].ID)))
	equal(t, e.String(), "a b")
	equal(t, r.Calls[0].Result.Text, "refunded")
	equal(t, r.Steps, 5)
}

func TestSessionPausesAndTakesCallsUpAgain(t *testing.T) {
	var e effects
	gate := toolpost.Gate{Tools: []toolpost.Toolset{e.tool("a", toolpost.Mutating), gated(e.tool("b", toolpost.Mutating))}}
	session, err := gate.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	batch := []toolpost.Call{{ID: "1", Name: "a"}, {ID: "2", Name: "b"}}
	_, err = session.Call(t.Context(), batch...)
	pause, _ := errors.AsType[*toolpost.PauseError](err)
	equal(t, session.Decide(toolpost.Decision{Call: pause.Pending[0].ID, Verdict: toolpost.Approved}), nil)
	results, err := session.Call(t.Context(), batch...)
	equal(t, err, nil)
	equal(t, results[1].Text, "b done")
	equal(t, e.String(), "a b")

	// A model that reuses a finished call's id has made a new call, which asks again.
	_, err = session.Call(t.Context(), batch[1])
	_, asked := errors.AsType[*toolpost.PauseError](err)
	equal(t, asked, true)
}
