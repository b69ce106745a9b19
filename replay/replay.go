// Package replay runs a logged task again, on another model or with changed
// definitions, to see where it goes another way. No handler runs: each call gets
// the result that the log has for it.
package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpost/toolpost"
)

// Divergence is the first step at which the two runs made different calls. A side
// with no calls answered, or had ended.
type Divergence struct {
	Step     int             `json:"step"`
	Recorded []toolpost.Call `json:"recorded"`
	Replayed []toolpost.Call `json:"replayed"`
}

// Report compares a replay with the run that it repeats.
type Report struct {
	Recorded, Replayed *toolpost.Result
	// Divergence is nil if every step made the same calls, in any order.
	Divergence *Divergence
}

// ErrNotRecorded ends a replay at a call for which the log has no result.
var ErrNotRecorded = errors.New("the log has no result for this call")

// Run replays the run's prompts on agent's model. The system prompt and the
// definitions are the recorded ones, except that a System, or a tool of the same
// name, in the agent takes their place. A divergence is not an error.
func Run(ctx context.Context, agent toolpost.Agent, records []toolpost.Record) (*Report, error) {
	log := read(records)
	if log.preamble == nil {
		return nil, fmt.Errorf("%w: the run never asked a model", toolpost.ErrConfig)
	}
	current, err := toolpost.Join(agent.Tools...).Tools(ctx)
	if err != nil {
		return nil, err
	}
	var tools toolpost.Tools
	for _, d := range log.preamble.Tools {
		if i := slices.IndexFunc(current, func(t *toolpost.Tool) bool { return t.Name == d.Name }); i >= 0 {
			d = current[i].Definition()
		} else if d.Name == "final_answer" && len(agent.Output) > 0 {
			continue
		}
		tools = append(tools, &toolpost.Tool{Name: d.Name, Description: d.Description, InputSchema: d.InputSchema, Examples: d.Examples,
			Strict: d.Strict, Deferred: d.Deferred && agent.Model.Info().DeferredTools, Screen: d.Screen, Waits: true, Handler: log.answer})
	}
	if agent.System == "" {
		agent.System = log.preamble.System
	}
	if len(agent.Output) == 0 {
		agent.Output = log.preamble.Output
	}
	journal := &toolpost.MemoryJournal{}
	agent.Tools, agent.Journal = []toolpost.Toolset{tools}, journal
	agent.Policy = toolpost.Policy{Unguarded: true, MaxResult: -1} // The results are as the model saw them.

	report, start := &Report{Recorded: toolpost.Summarize(records)}, toolpost.WithID("replay")
	for _, prompt := range log.prompts {
		if report.Replayed, err = agent.Run(ctx, prompt.Text, start, toolpost.Attach(prompt.Media...)); err != nil {
			break
		}
		start = toolpost.Continue("replay")
	}
	if err != nil && !errors.Is(err, ErrNotRecorded) {
		return report, err
	}
	replayed, err := journal.Read(ctx, "replay", 0)
	report.Divergence = diverge(log.steps, read(replayed).steps)
	return report, err
}

type log struct {
	preamble *toolpost.Preamble
	prompts  []*toolpost.Message
	steps    [][]toolpost.Call

	mu      sync.Mutex
	results map[string][]toolpost.ToolResult // by key, in order
}

func key(call toolpost.Call) string {
	arguments := call.Arguments.Clone()
	_ = arguments.Format(jsontext.ReorderRawObjects(true)) // Recorded arguments are always JSON.
	return call.Name + string(arguments)
}

func read(records []toolpost.Record) *log {
	l := &log{results: map[string][]toolpost.ToolResult{}}
	keys, results := map[string][]string{}, map[string]toolpost.ToolResult{}
	for _, r := range records {
		switch {
		case r.Parent != "": // What a script or a sub-agent did is in its caller's result.
		case r.Kind == toolpost.KindPreamble:
			l.preamble = r.Preamble
		case r.Kind == toolpost.KindPrompt:
			l.prompts = append(l.prompts, r.Message)
		case r.Kind == toolpost.KindReply:
			l.steps = append(l.steps, r.Message.Calls)
			for _, call := range r.Message.Calls {
				keys[call.ID] = append(keys[call.ID], key(call))
			}
		case r.Kind == toolpost.KindStarted: // With its repairs and defaults, it is the same call.
			keys[r.Call.ID] = append(keys[r.Call.ID], key(*r.Call))
		case r.Kind == toolpost.KindResult:
			results[r.Result.CallID] = *r.Result
		case r.Kind == toolpost.KindAnswered && len(l.steps) > 0:
			for _, call := range l.steps[len(l.steps)-1] {
				result := results[call.ID]
				if shown, ok := r.Shown[call.ID]; ok {
					result.Text = shown
				}
				for _, k := range slices.Compact(slices.Sorted(slices.Values(keys[call.ID]))) {
					l.results[k] = append(l.results[k], result)
				}
			}
		}
	}
	return l
}

// answer gives a repeated call its results in turn, and then the last one again.
func (l *log) answer(_ context.Context, call toolpost.Call) (toolpost.Output, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	results := l.results[key(call)]
	if len(results) == 0 {
		return toolpost.Output{}, toolpost.Fatal(ErrNotRecorded)
	} else if len(results) > 1 {
		l.results[key(call)] = results[1:]
	}
	if results[0].IsError {
		return results[0].Output, errors.New(results[0].Text)
	}
	return results[0].Output, nil
}

func diverge(recorded, replayed [][]toolpost.Call) *Divergence {
	at := func(steps [][]toolpost.Call, i int) (calls []toolpost.Call, keys []string) {
		if i < len(steps) {
			calls = steps[i]
		}
		for _, call := range calls {
			keys = append(keys, key(call))
		}
		return calls, slices.Sorted(slices.Values(keys))
	}
	for i := range max(len(recorded), len(replayed)) {
		before, beforeKeys := at(recorded, i)
		if now, nowKeys := at(replayed, i); !slices.Equal(beforeKeys, nowKeys) {
			return &Divergence{Step: i + 1, Recorded: before, Replayed: now}
		}
	}
	return nil
}
