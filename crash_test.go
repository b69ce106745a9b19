package toolpost_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/toolposttest"
)

// failingJournal takes a number of records and no more, as a dying process or a full disk would.
type failingJournal struct {
	toolpost.Journal
	room int
}

type failingLog struct {
	toolpost.Log
	journal *failingJournal
}

var errDiskFull = errors.New("disk full")

func (j *failingJournal) Open(ctx context.Context, run string) (toolpost.Log, []toolpost.Record, error) {
	log, records, err := j.Journal.Open(ctx, run)
	return failingLog{log, j}, records, err
}

func (l failingLog) Append(ctx context.Context, r toolpost.Record) error {
	if l.journal.room--; l.journal.room < 0 {
		return errDiskFull
	}
	stored, err := r.Encode()
	if err == nil {
		r, err = toolpost.DecodeRecord(stored)
	}
	return errors.Join(err, l.Log.Append(ctx, r))
}

func transcript(r *toolpost.Result) string {
	var b strings.Builder
	for _, m := range r.Messages {
		fmt.Fprintln(&b, m.Role, m.Text, len(m.Calls))
		for _, result := range m.Results {
			fmt.Fprintln(&b, result.CallID, result.Text, result.IsError)
		}
	}
	return b.String()
}

func TestCrashAfterEveryRecord(t *testing.T) {
	// finish drives a run to its end. An operator approves, and looks up whether a doubtful write happened.
	finish := func(room int) (r *toolpost.Result, e *effects, keys map[string]bool, crashed bool) {
		e, keys = &effects{}, map[string]bool{}
		put := raw("put", toolpost.Idempotent, func(ctx context.Context, _ toolpost.Call) (string, error) {
			keys[toolpost.ScopeOf(ctx).Key()+toolpost.ScopeOf(ctx).Principal()] = true
			return "put done", nil
		})
		clerk := newAgent(script(calls("stamp", ""), say("stamped")), gated(e.tool("stamp", toolpost.Mutating)))
		agent := newAgent(script(calls("read", "", "pay", "", "put", "", "refund", ""), calls("outer", "", "clerk", `{"task":"stamp it"}`, "nope", ""), say("ok")),
			e.tool("read", toolpost.ReadOnly), e.tool("pay", toolpost.Mutating), put, gated(e.tool("refund", toolpost.Mutating)),
			delegator("outer", "read", "mail"), e.tool("mail", toolpost.Mutating), clerk.AsTool("clerk", ""))
		journal := &failingJournal{agent.Journal, room}
		agent.Journal = journal
		var decisions []toolpost.Decision
		for range 10 {
			var err error
			r, err = agent.Run(t.Context(), "go", toolpost.WithID("run"), toolpost.As("me"), toolpost.Decide(decisions...))
			if decisions = nil; errors.Is(err, errDiskFull) {
				journal.room, crashed = 1000, true
			} else if err == nil {
				break
			}
			for _, p := range r.Pending {
				if decisions = append(decisions, p.Approve("")); p.Reason == toolpost.MayHaveRun && e.count(p.Name) > 0 {
					decisions[len(decisions)-1] = toolpost.Decision{Call: p.ID, Verdict: toolpost.Supplied, Output: p.Name + " done"}
				}
			}
		}
		return r, e, keys, crashed
	}
	want, _, _, _ := finish(1000)
	for room := 0; ; room++ {
		got, e, keys, crashed := finish(room)
		if !crashed {
			equal(t, room > 30, true)
			return
		}
		if got.Status != toolpost.StatusDone || transcript(got) != transcript(want) {
			t.Fatalf("crash after %d records: %s %s\n%s\nwant\n%s", room, got.Status, got.Error, transcript(got), transcript(want))
		}
		if counts := fmt.Sprint(e.count("pay"), e.count("refund"), e.count("mail"), e.count("stamp"), len(keys)); counts != "1 1 1 1 1" {
			t.Fatalf("crash after %d records: the writes ran %s times", room, counts)
		}
	}
}

// crashDuring runs an agent whose journal fails as the first result of tool is written.
func crashDuring(t *testing.T, agent *toolpost.Agent, tool string) {
	t.Helper()
	broken := *agent
	journal := &failingJournal{agent.Journal, 1000}
	broken.Journal = journal
	broken.Policy.Wrap = func(next toolpost.Handler) toolpost.Handler {
		return func(ctx context.Context, call toolpost.Call) (toolpost.Output, error) {
			if call.Name == tool {
				journal.room = 0
			}
			return next(ctx, call)
		}
	}
	_, err := broken.Run(t.Context(), "go", toolpost.WithID("run"))
	equal(t, errors.Is(err, errDiskFull), true)
}

func TestCallThatMayHaveRunIsTheUsersChoice(t *testing.T) {
	for verdict, want := range map[toolpost.Verdict]string{toolpost.Repeated: "a b b c", toolpost.Denied: "a b c", toolpost.Supplied: "a b c"} {
		var e effects
		agent := newAgent(script(calls("a", "", "b", "", "c", ""), say("ok")), e.tool("a", toolpost.Mutating), e.tool("b", toolpost.Mutating), e.tool("c", toolpost.Mutating))
		agent.Policy.Approve = toolpost.ApproveRoutine
		crashDuring(t, agent, "b")
		equal(t, waiting(paused(t)(agent.Resume(t.Context(), "run"))), "call_2:may_have_run")
		r := done(t)(agent.Resume(t.Context(), "run", toolpost.Decide(toolpost.Decision{Call: "call_2", Verdict: verdict, Output: "found"})))
		equal(t, e.String(), want)
		contains(t, r.Calls[1].Result.Text, map[toolpost.Verdict]string{toolpost.Repeated: "b done", toolpost.Denied: "may have taken effect", toolpost.Supplied: "found"}[verdict])
	}
}

func TestToolDoesNotStartUnlessItsStartIsRecorded(t *testing.T) {
	var e effects
	agent := newAgent(script(calls("pay", "")), e.tool("pay", toolpost.Mutating))
	agent.Journal = &failingJournal{agent.Journal, 4} // the run, its prompt, its preamble and the reply
	r := ends(t, toolpost.StatusFailed)(agent.Run(t.Context(), "go"))
	contains(t, r.Error, "journal cannot be written", "disk full")
	equal(t, fmt.Sprint(r.Steps, e.String()), "1")
}

func TestJobCutOffByACrashIsReported(t *testing.T) {
	var e effects
	job := e.tool("job", toolpost.Mutating)
	job.Background = true
	agent := newAgent(script(calls("job", ""), calls("job_status", `{"id":"call_1.job"}`), say("ok")), job)
	done(t)(agent.Run(t.Context(), "go", toolpost.WithID("whole")))

	// The same log, as it stood when the job had started.
	records, _ := agent.Journal.Read(t.Context(), "whole", 0)
	log, _, _ := agent.Journal.Open(t.Context(), "cut")
	for _, r := range records {
		equal(t, log.Append(t.Context(), r), nil)
		if r.Kind == toolpost.KindStarted && r.Call.ID == "call_1.job" {
			break
		}
	}
	log.Close()
	contains(t, done(t)(agent.Resume(t.Context(), "cut")).Calls[1].Result.Text, "may have taken effect")
	equal(t, e.String(), "job")
}

func TestStartingTwiceStartsOnce(t *testing.T) {
	var e effects
	agent := newAgent(script(calls("pay", ""), say("ok")), e.tool("pay", toolpost.Mutating))
	for range 2 {
		equal(t, done(t)(agent.Run(t.Context(), "go", toolpost.WithID("order-1"))).Text, "ok")
	}
	equal(t, e.String(), "pay")
}

func FuzzRecords(f *testing.F) {
	var e effects
	agent := newAgent(script(calls("a", "", "outer", ""), say("ok")), gated(e.tool("a", toolpost.Mutating)), delegator("outer", "a"))
	agent.Policy.Approve = toolpost.ApproveRoutine
	r, _ := agent.Run(f.Context(), "go")
	records, _ := agent.Journal.Read(f.Context(), r.Run, 0)
	var lines []string
	for _, record := range records {
		line, _ := record.Encode()
		lines = append(lines, string(line))
	}
	f.Add(strings.Join(lines, "\n"))
	f.Fuzz(func(t *testing.T, text string) {
		var records []toolpost.Record
		for line := range strings.Lines(text) {
			if r, err := toolpost.DecodeRecord([]byte(line)); err == nil {
				if _, err := r.Encode(); err != nil {
					t.Fatal(err)
				}
				records = append(records, r)
			}
		}
		_ = toolposttest.CheckHistory(toolpost.Summarize(records).Messages) // Any log can be summed up without a panic.
	})
}

func TestDryRunKeepsTheDoubtAboutACallThatWasCutOff(t *testing.T) {
	var e effects
	agent := newAgent(script(calls("b", ""), say("ok"), calls("b", "")), e.tool("b", toolpost.Mutating))
	crashDuring(t, agent, "b")
	agent.Policy.DryRun = true
	contains(t, done(t)(agent.Resume(t.Context(), "run")).Calls[0].Result.Text, "may have taken effect")
	agent.Policy.DryRun = false
	equal(t, waiting(paused(t)(agent.Run(t.Context(), "For real", toolpost.Continue("run")))), "call_2:may_have_run")
}
