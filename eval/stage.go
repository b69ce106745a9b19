package eval

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/declare"
	"github.com/toolpost/toolpost/internal/jsontree"
)

// CaseTools stands for the [Case.Tools] of whichever case is running. They are
// offered in any event; name this among an agent's tools only to put them behind
// search, code mode or an overlay.
func CaseTools() toolpost.Toolset {
	return toolpost.ToolsetFunc(func(ctx context.Context) ([]*toolpost.Tool, error) {
		s, ok := ctx.Value(stageKey{}).(*stage)
		if !ok {
			return nil, nil
		}
		s.placed.Store(true)
		return s.Case.Tools, nil
	})
}

type stageKey struct{}

// stage is an agent's tools as one trial has them: with stand-ins for the
// handlers that must not run.
type stage struct {
	*Case
	set     toolpost.Toolset
	results []Result
	writes  bool
	placed  atomic.Bool // CaseTools is in the set

	mu     sync.Mutex
	used   map[int]bool      // indexes of results
	groups map[string]string // of the tools, by name
}

func newStage(s *Suite, c *Case, agent *toolpost.Agent, writes bool) *stage {
	return &stage{Case: c, set: toolpost.Join(agent.Tools...), results: slices.Concat(c.Results, s.Results), writes: writes,
		used: map[int]bool{}, groups: map[string]string{"read_result": declare.OwnGroup, "job_status": declare.OwnGroup, "final_answer": declare.OwnGroup}}
}

// Tools implements [toolpost.Toolset].
func (s *stage) Tools(ctx context.Context) ([]*toolpost.Tool, error) {
	tools, err := s.set.Tools(context.WithValue(ctx, stageKey{}, s))
	if tools = slices.Clone(tools); !s.placed.Load() {
		tools = append(tools, s.Case.Tools...)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, t := range tools {
		s.groups[t.Name] = t.Group
		if standIn := s.standIn(t); standIn != nil && t.Group != declare.OwnGroup {
			t = new(*t)
			t.Handler, t.Effect, t.NeedsApproval, t.Background = standIn, toolpost.ReadOnly, false, false
			if tools[i] = t; s.Recorded {
				t.Check = nil // It may look at a world that has moved on.
			}
		}
	}
	return tools, err
}

// standIn returns nil for a tool whose own handler may run.
func (s *stage) standIn(t *toolpost.Tool) toolpost.Handler {
	switch {
	case s.SingleTurn:
		return pretend
	case s.Recorded || slices.ContainsFunc(s.results, func(r Result) bool { return named(r.Tool, t.Name) }):
		return s.canned
	case t.Handler == nil || t.Effect.Writes() && !s.writes:
		return pretend
	}
	return nil
}

func pretend(context.Context, toolpost.Call) (toolpost.Output, error) {
	return toolpost.Output{Text: "OK"}, nil
}

func (s *stage) canned(_ context.Context, call toolpost.Call) (toolpost.Output, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	chosen := -1
	for i, r := range s.results {
		if chosen < 0 && named(r.Tool, call.Name) && match(r.Args, call.Arguments) == nil ||
			chosen >= 0 && s.used[chosen] && r.Tool == s.results[chosen].Tool && bytes.Equal(r.Args, s.results[chosen].Args) {
			chosen = i
		}
	}
	if chosen < 0 {
		return toolpost.Output{}, toolpost.Fatal(fmt.Errorf("the suite has no result for %s", call.Arguments))
	}
	s.used[chosen] = true
	if text := s.results[chosen].Error; text != "" {
		return toolpost.Output{}, errors.New(text)
	}
	output, _ := jsontree.Parse(s.results[chosen].Output) // An absent one is no text.
	return toolpost.Output{Text: jsontree.Text(output)}, nil
}

// toolsNamed returns the tools that a name or glob stands for, of those listed so far.
func (s *stage) toolsNamed(pattern string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Keys(s.groups)), func(name string) bool { return !named(pattern, name) })
}
