package eval

import (
	"cmp"
	"errors"
	"slices"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/declare"
	"github.com/toolpost/toolpost/internal/jsontree"
)

// Outcome is what a model did with a case.
type Outcome struct {
	Calls  []Call        `json:"calls"`
	Answer string        `json:"answer,omitempty"`
	Data   toolpost.JSON `json:"data,omitzero"`
	// Stopped says why the run ended before the case did.
	Stopped    string         `json:"stopped,omitempty"`
	Steps      int            `json:"steps"`
	Usage      toolpost.Usage `json:"usage"`
	Seconds    float64        `json:"seconds"`
	Transcript string         `json:"transcript,omitempty"`
}

// Call is a call to one of the agent's tools, made directly, through search or by a script.
type Call struct {
	Tool string `json:"tool"`
	// Arguments are after any repair. Written is what the model wrote, if that differs.
	Arguments toolpost.JSON `json:"arguments"`
	Written   string        `json:"written,omitempty"`
	// Round counts from 1. The calls of one round were made before any of their results came.
	Round int `json:"round"`
	// Refused means that the gate did not let it run, and Unknown that there is no such tool.
	Refused bool `json:"refused,omitzero"`
	Unknown bool `json:"unknown,omitzero"`

	result *toolpost.ToolResult
}

// callsIn returns the calls in records, without those to the runtime's own tools
// and those inside sub-agents. groups has the group of each tool, as far as it is known.
func callsIn(records []toolpost.Record, groups map[string]string) (calls []Call) {
	starts, results := map[string]toolpost.Record{}, map[string]*toolpost.ToolResult{}
	for _, r := range records {
		switch r.Kind {
		case toolpost.KindStarted:
			starts[r.Call.ID] = r
		case toolpost.KindResult:
			results[r.Result.CallID] = r.Result
		}
	}
	seesInto, round, answered := map[string]bool{"": true}, 0, true
	for _, r := range records {
		var made []toolpost.Call
		switch {
		case !seesInto[r.Parent]:
		case r.Kind == toolpost.KindReply:
			made, answered = r.Message.Calls, true
		case r.Kind == toolpost.KindCall:
			made = []toolpost.Call{*r.Call}
		case r.Kind == toolpost.KindResult:
			answered = true
		}
		for _, c := range made {
			start, started := starts[c.ID]
			group, known := groups[c.Name]
			if seesInto[c.ID] = group == declare.OwnGroup || started && start.Start.Source == declare.OwnGroup; seesInto[c.ID] {
				continue
			} else if answered {
				round, answered = round+1, false
			}
			result := results[c.ID]
			call := Call{Tool: c.Name, Arguments: c.Arguments, Written: c.Malformed, Round: round,
				Refused: !started && result != nil && result.IsError, Unknown: !known, result: result}
			if started {
				call.Arguments = start.Call.Arguments
			}
			if started && len(start.Start.Repairs) > 0 {
				call.Written = cmp.Or(c.Malformed, string(c.Arguments))
			}
			calls = append(calls, call)
		}
	}
	return calls
}

// FromRun turns the last turn of a logged run into a case. It expects the calls
// that were made and replays their results, so that no tool runs.
func FromRun(records []toolpost.Record) (Case, error) {
	turn, c := -1, Case{Recorded: true}
	for i, r := range records {
		if r.Parent == "" && r.Kind == toolpost.KindPrompt {
			turn = i
		} else if r.Parent == "" && r.Kind == toolpost.KindPreamble {
			c.System = r.Preamble.System
		}
	}
	if turn < 0 {
		return c, errors.New("the run has no prompt")
	} else if len(records[turn].Message.Media) > 0 {
		return c, errors.New("the run's prompt has attachments, which a case cannot hold")
	}
	c.ID, c.Prompt = records[0].Text, records[turn].Message.Text
	for _, m := range toolpost.Summarize(records[:turn]).Messages {
		portable := *m
		portable.Native = nil
		c.History = append(c.History, &portable)
	}
	for _, call := range slices.DeleteFunc(callsIn(records[turn:], nil), func(c Call) bool { return c.Refused }) {
		exactly := jsontree.Encode(jsontree.NewObject("$equals", call.Arguments))
		expect := Expect{Tool: call.Tool, Args: call.Arguments}
		if match(call.Arguments, call.Arguments) != nil { // They have keys that read as operators.
			expect.Args = exactly
		}
		c.Calls = append(c.Calls, expect)
		if r := call.result; r != nil && r.IsError {
			c.Results = append(c.Results, Result{Tool: call.Tool, Args: exactly, Error: r.Text})
		} else if r != nil {
			c.Results = append(c.Results, Result{Tool: call.Tool, Args: exactly, Output: jsontree.Encode(r.Text)})
		}
	}
	c.NoCall = len(c.Calls) == 0
	return c, nil
}
