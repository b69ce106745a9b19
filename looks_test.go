package toolpost_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/toolposttest"
)

const lookArguments, actArguments = `{"do":"look"}`, `{"do":"act"}`

// screenTool both looks and acts. It notes each call, and fails those that say so.
func screenTool(e *effects) *toolpost.Tool {
	type input struct {
		Do   string `json:"do"`
		Fail bool   `json:"fail,omitzero"`
	}
	tool := toolpost.Func("screen", "", func(_ context.Context, in input) (string, error) {
		if in.Do == "look" {
			time.Sleep(5 * time.Millisecond) // Time for a later call to overtake it.
		}
		if e.add(in.Do); in.Fail {
			return "", errors.Join(errors.New("lost"), toolpost.ErrUncertain)
		}
		return "ok", nil
	}, toolpost.Mutating)
	tool.NeedsApproval = true
	tool.Looks = func(call toolpost.Call) bool {
		in, _ := toolpost.Arguments[input](call)
		return in.Do != "act"
	}
	return tool
}

func scriptOf(arguments ...string) *toolposttest.Model {
	var calls []string
	for _, a := range arguments {
		calls = append(calls, "screen", a)
	}
	return toolposttest.Script(toolposttest.Calls(calls...), toolposttest.Say("done"))
}

func TestLooksAreNotAskedAboutAndKeepTheirOrder(t *testing.T) {
	var e effects
	var log toolpost.MemoryJournal
	agent := newAgent(scriptOf(lookArguments, `{"do":"peek"}`, actArguments, lookArguments), screenTool(&e))
	agent.Journal = &log
	r := paused(t)(agent.Run(t.Context(), "go"))
	equal(t, len(r.Pending), 1)
	equal(t, e.String(), "look peek")
	done(t)(agent.Resume(t.Context(), r.Run, approve("call_3")))
	equal(t, e.String(), "look peek act look")
}

func TestLooksRunInADryRunButNeverEarly(t *testing.T) {
	var e effects
	agent := newAgent(scriptOf(lookArguments, actArguments), screenTool(&e))
	agent.Policy.DryRun = true
	r := done(t)(agent.Run(t.Context(), "go", toolpost.Watch(func(r toolpost.Record) {
		if r.Kind == toolpost.KindStarted && (r.Start.Early || r.Start.Effect != toolpost.ReadOnly) {
			t.Errorf("started as %+v", r.Start)
		}
	})))
	equal(t, e.String(), "look")
	equal(t, r.Calls[1].Result.Planned, true)
}

func TestOnlyActsLeaveOrMeetDoubt(t *testing.T) {
	var e effects
	agent := newAgent(scriptOf(`{"do":"look","fail":true}`, `{"do":"act","fail":true}`, lookArguments, actArguments), screenTool(&e))
	agent.Policy.Approve = toolpost.ApproveRoutine
	r := paused(t)(agent.Run(t.Context(), "go"))
	equal(t, e.String(), "look act look")
	equal(t, r.Pending[0].Reason, toolpost.MayHaveRun)
}

func TestAnEditedLookIsJudgedAsItRuns(t *testing.T) {
	var e effects
	agent := newAgent(scriptOf(lookArguments), screenTool(&e))
	agent.Policy.Rules = []toolpost.Rule{{Action: toolpost.Ask}}
	agent.Policy.Approve = func(_ context.Context, q toolpost.Pending) (toolpost.Decision, error) {
		d := q.Approve("me")
		d.Arguments = toolpost.JSON(`{"do":"act","fail":true}`)
		return d, nil
	}
	equal(t, done(t)(agent.Run(t.Context(), "go")).Calls[0].Result.Uncertain, true)
}

func TestAChainStopsAtItsFirstFailure(t *testing.T) {
	var e effects
	tool := screenTool(&e)
	tool.Chained = true
	r := done(t)(newAgent(scriptOf(lookArguments, `{"do":"look","fail":true}`, actArguments), tool).Run(t.Context(), "go"))
	equal(t, e.String(), "look look")
	contains(t, r.Calls[2].Result.Text, "Not run", "earlier call")
}

func TestViewChangesAtACompaction(t *testing.T) {
	var views []string
	tool := raw("big", toolpost.ReadOnly, func(ctx context.Context, call toolpost.Call) (string, error) {
		views = append(views, toolpost.ScopeOf(ctx).View())
		return strings.Repeat(call.ID, 300), nil
	})
	model := &toolposttest.Model{ModelInfo: toolpost.ModelInfo{Window: 4000}}
	model.Reply = func(req *toolpost.Request) (*toolpost.Reply, error) {
		if len(views) == 15 {
			return toolposttest.Say("done")(req)
		}
		return toolposttest.Call("big", "{}")(req)
	}
	done(t)(newAgent(model, tool).Run(t.Context(), "go"))
	equal(t, views[0], views[1])
	equal(t, views[0] == views[14], false)
}
