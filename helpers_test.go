package toolpost_test

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/toolposttest"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	goleak.VerifyTestMain(m)
}

var (
	say    = toolposttest.Say
	calls  = toolposttest.Calls
	script = toolposttest.Script
)

// effects notes which handlers ran, in order.
type effects struct {
	mu  sync.Mutex
	ran []string
}

func (e *effects) add(what string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.ran = append(e.ran, what)
}

func (e *effects) String() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return strings.Join(e.ran, " ")
}

func (e *effects) count(what string) int {
	return len(slices.DeleteFunc(strings.Fields(e.String()), func(s string) bool { return s != what }))
}

// tool returns a tool that takes any arguments, notes its name and answers with it.
func (e *effects) tool(name string, effect toolpost.Effect) *toolpost.Tool {
	return raw(name, effect, func(context.Context, toolpost.Call) (string, error) {
		e.add(name)
		return name + " done", nil
	})
}

func raw(name string, effect toolpost.Effect, fn func(context.Context, toolpost.Call) (string, error)) *toolpost.Tool {
	return &toolpost.Tool{Name: name, Effect: effect, Handler: func(ctx context.Context, call toolpost.Call) (toolpost.Output, error) {
		text, err := fn(ctx, call)
		return toolpost.Output{Text: text}, err
	}}
}

func gated(t *toolpost.Tool) *toolpost.Tool {
	t.NeedsApproval = true
	return t
}

func newAgent(model toolpost.Model, tools ...*toolpost.Tool) *toolpost.Agent {
	return &toolpost.Agent{Model: model, Tools: []toolpost.Toolset{toolpost.Tools(tools)}, Journal: &toolpost.MemoryJournal{}}
}

func approve(ids ...string) toolpost.Option {
	var decisions []toolpost.Decision
	for _, id := range ids {
		decisions = append(decisions, toolpost.Decision{Call: id, Verdict: toolpost.Approved})
	}
	return toolpost.Decide(decisions...)
}

// ends returns a check that a run ends with the status and a valid history.
func ends(t *testing.T, status toolpost.Status) func(*toolpost.Result, error) *toolpost.Result {
	return func(r *toolpost.Result, err error) *toolpost.Result {
		t.Helper()
		if r.Status != status || (err == nil) != (status == toolpost.StatusDone) {
			t.Fatalf("status %s with error %v, want %s", r.Status, err, status)
		}
		if err := toolposttest.CheckHistory(r.Messages); err != nil {
			t.Fatal(err)
		}
		return r
	}
}

func done(t *testing.T) func(*toolpost.Result, error) *toolpost.Result {
	return ends(t, toolpost.StatusDone)
}

func paused(t *testing.T) func(*toolpost.Result, error) *toolpost.Result {
	return ends(t, toolpost.StatusPaused)
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%.2000s", want, text)
		}
	}
}

// waiting lists a result's pending calls as "id:reason".
func waiting(r *toolpost.Result) string {
	var list []string
	for _, p := range r.Pending {
		list = append(list, p.ID+":"+string(p.Reason))
	}
	return strings.Join(list, " ")
}
