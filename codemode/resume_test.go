package codemode_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/codemode"
	"github.com/toolpost/toolpost/toolposttest"
)

// world counts the calls that reach it.
type world struct {
	mu   sync.Mutex
	runs []string
}

func (w *world) tool(name string, effect toolpost.Effect, takes time.Duration) *toolpost.Tool {
	return tool(name, effect, func(_ context.Context, arguments string) (string, error) {
		time.Sleep(takes)
		w.mu.Lock()
		defer w.mu.Unlock()
		w.runs = append(w.runs, name+arguments)
		return name, nil
	})
}

// fickle's arguments depend on the clock, random numbers, the order of
// completion and a kept value that it replaces.
const fickle = `
const order = [], visits = (load("visits") ?? 0) + 1
store("visits", visits)
await Promise.all([tools.slow(), tools.fast(), new Promise(r => setTimeout(r, 3, "timer"))].map(p => p.then(x => order.push(x))))
const facts = {order, visits, at: Date.now(), day: new Date().toISOString(), dice: Math.random()}
await tools.note(facts)
await tools.pay(facts)
return facts`

func (w *world) agent(journal toolpost.Journal) *toolpost.Agent {
	tools := toolpost.Tools{w.tool("slow", toolpost.ReadOnly, 15*time.Millisecond), w.tool("fast", toolpost.ReadOnly, 0),
		w.tool("note", toolpost.Mutating, 0), w.tool("pay", toolpost.Mutating, 0)}
	return &toolpost.Agent{Model: toolposttest.Script(runCode(fickle), toolposttest.Say("done")), Journal: journal,
		Tools: []toolpost.Toolset{codemode.New(tools, codemode.Config{})}}
}

func approve(pending []toolpost.Pending) toolpost.Option {
	var decisions []toolpost.Decision
	for _, p := range pending {
		decisions = append(decisions, p.Approve("test"))
	}
	return toolpost.Decide(decisions...)
}

func TestApprovalReplaysTheScript(t *testing.T) {
	w, journal := &world{}, &toolpost.MemoryJournal{}
	agent := func() *toolpost.Agent {
		a := w.agent(journal)
		a.Policy.Rules, a.Budget.Calls = []toolpost.Rule{{Action: toolpost.Ask, Tool: "pay"}}, 4
		return a
	}
	paused, err := agent().Run(t.Context(), "go")
	if len(paused.Pending) != 1 || paused.Pending[0].Name != "pay" || len(w.runs) != 3 {
		t.Fatalf("%v after %v", err, w.runs)
	}
	done, err := agent().Resume(t.Context(), paused.Run, approve(paused.Pending))
	if err != nil {
		t.Fatal(err)
	}
	facts := string(paused.Pending[0].Arguments)
	if got := done.Calls[0].Result.Text; got != facts || !slices.Equal(w.runs[2:], []string{"note" + facts, "pay" + facts}) {
		t.Errorf("approved %s, returned %s, ran %v", facts, got, w.runs)
	}
}

// A kill leaves some prefix of the log, so this resumes from every one.
func TestResumeAfterAKillAtAnyPoint(t *testing.T) {
	whole := &toolpost.MemoryJournal{}
	first, err := new(world).agent(whole).Run(t.Context(), "go")
	if err != nil {
		t.Fatal(err)
	}
	records, _ := whole.Read(t.Context(), first.Run, 0)
	for n := 2; n < len(records); n++ {
		w, journal := &world{}, &toolpost.MemoryJournal{}
		log, _, _ := journal.Open(t.Context(), first.Run)
		var finished []string
		for _, r := range records[:n] {
			stored, _ := r.Encode()
			if r, err = toolpost.DecodeRecord(stored); err != nil || log.Append(t.Context(), r) != nil {
				t.Fatal(err)
			}
			if r.Kind == toolpost.KindResult {
				finished = append(finished, r.Result.Name)
			}
		}
		log.Close()

		result, err := w.agent(journal).Resume(t.Context(), first.Run)
		if last := records[n-1]; last.MustSync() {
			if len(result.Pending) != 1 || result.Pending[0].Reason != toolpost.MayHaveRun || len(w.runs) > 0 {
				t.Fatalf("killed during %s: %v, ran %v", last.Call.Name, err, w.runs)
			}
			result, err = w.agent(journal).Resume(t.Context(), first.Run, approve(result.Pending))
		}
		if err != nil || len(result.Calls[0].Inner) != 4 {
			t.Fatalf("killed after record %d: %v, %+v", n, err, result.Calls)
		}
		script := result.Calls[0]
		if facts := script.Result.Text; !strings.Contains(facts, `"visits":1,`) || facts != string(script.Inner[2].Call.Arguments) || facts != string(script.Inner[3].Call.Arguments) {
			t.Errorf("killed after record %d: %+v", n, script)
		}
		for _, run := range w.runs {
			if name, _, _ := strings.Cut(run, "{"); slices.Contains(finished, name) {
				t.Errorf("killed after record %d: %s ran again", n, name)
			}
		}
	}
}

func TestPauseListsEveryQuestionAndDenialCanBeCaught(t *testing.T) {
	w := &world{}
	pay := w.tool("pay", toolpost.Mutating, 0)
	pay.NeedsApproval = true
	agent := toolpost.Agent{Journal: &toolpost.MemoryJournal{}, Tools: []toolpost.Toolset{codemode.New(pay, codemode.Config{})},
		Model: toolposttest.Script(runCode(`return (await Promise.allSettled([1, 2, 3].map(n => tools.pay({n})))).map(r => r.status)`), toolposttest.Say("done"))}
	paused, err := agent.Run(t.Context(), "go")
	if len(paused.Pending) != 3 {
		t.Fatal(err)
	}
	done, err := agent.Resume(t.Context(), paused.Run, approve(paused.Pending[1:]), toolpost.Decide(toolpost.Decision{Call: paused.Pending[0].ID, Verdict: toolpost.Denied}))
	if err != nil || done.Calls[0].Result.Text != `["rejected","fulfilled","fulfilled"]` || fmt.Sprint(w.runs) != `[pay{"n":2} pay{"n":3}]` {
		t.Errorf("%v, %+v, ran %v", err, done.Calls, w.runs)
	}
}

func TestGuardAndBudgetHoldInsideScripts(t *testing.T) {
	w := &world{}
	inbox, post := w.tool("inbox", toolpost.ReadOnly, 0), w.tool("post", toolpost.Mutating, 0)
	inbox.Flow, post.Flow = toolpost.Untrusted|toolpost.Private, toolpost.Sends
	agent := toolpost.Agent{Tools: []toolpost.Toolset{codemode.New(toolpost.Tools{inbox, post}, codemode.Config{})},
		Model: toolposttest.Script(runCode(`await tools.post({body: await tools.inbox()})`))}
	if result, err := agent.Run(t.Context(), "go"); len(result.Pending) != 1 || result.Pending[0].Leak == nil || len(w.runs) != 1 {
		t.Errorf("%v, ran %v", err, w.runs)
	}

	w.runs, agent.Budget.Calls, agent.Model = nil, 5, toolposttest.Script(runCode(`for (;;) await tools.inbox()`))
	_, err := agent.Run(t.Context(), "go")
	if _, spent := errors.AsType[*toolpost.BudgetError](err); !spent || len(w.runs) != 5 {
		t.Errorf("%v, ran %v", err, w.runs)
	}
}
