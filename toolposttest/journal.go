package toolposttest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolpost/toolpost"
)

// TestJournal checks an implementation of [toolpost.Journal]. For each part of
// the suite, newStore makes an empty store and returns a function that connects
// to it, as another process would.
func TestJournal(t *testing.T, newStore func(t *testing.T) (connect func() toolpost.Journal)) {
	for name, test := range map[string]func(*testing.T, toolpost.Journal, toolpost.Journal){
		"records come back whole": testRecords,
		"one owner at a time":     testOwnership,
		"runs are listed":         testListing,
		"runs are deleted":        testDeletion,
		"a pause is resumed once": testResume,
	} {
		t.Run(name, func(t *testing.T) {
			connect := newStore(t)
			test(t, connect(), connect())
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// write stores a run whose last record is at the given minute.
func write(t *testing.T, j toolpost.Journal, run, principal string, minute int, records ...toolpost.Record) []toolpost.Record {
	t.Helper()
	log, past, err := j.Open(t.Context(), run)
	must(t, err)
	if len(past) > 0 {
		t.Fatalf("the new run %s has %d records", run, len(past))
	}
	records = append([]toolpost.Record{{Kind: toolpost.KindRun, Text: run, Principal: principal}}, records...)
	for i := range records {
		records[i].Version, records[i].Seq, records[i].Time = toolpost.FormatVersion, i+1, epoch.Add(time.Duration(minute)*time.Minute)
		must(t, log.Append(t.Context(), records[i]))
	}
	must(t, log.Close())
	return records
}

func testRecords(t *testing.T, a, b toolpost.Journal) {
	const run = `a/b 'run' é`
	call := &toolpost.Call{ID: "c", Name: "n", Arguments: toolpost.JSON(`{"z":9007199254740993,"a":"\u0000\u00e9"}`)}
	want := write(t, a, run, "", 0,
		toolpost.Record{Kind: toolpost.KindPrompt, Message: &toolpost.Message{Text: "a\x00b <é> 世界"}},
		toolpost.Record{Kind: toolpost.KindStarted, Call: call, Start: &toolpost.Start{}},
		toolpost.Record{Kind: toolpost.KindResult, Result: &toolpost.ToolResult{Output: toolpost.Output{
			Text: strings.Repeat("large ", 500_000), Media: []toolpost.Media{{Type: "image/png", Data: []byte{0, 255}}}}}})
	same := func(got, want []toolpost.Record) {
		t.Helper()
		if !slices.EqualFunc(got, want, func(x, y toolpost.Record) bool {
			p, _ := x.Encode()
			q, _ := y.Encode()
			return len(p) > 0 && bytes.Equal(p, q)
		}) {
			t.Fatalf("got %d records that differ from the %d written", len(got), len(want))
		}
	}
	for after := range len(want) + 1 {
		got, err := b.Read(t.Context(), run, after)
		must(t, err)
		same(got, want[after:])
	}
	log, got, err := b.Open(t.Context(), run)
	must(t, err)
	same(got, want)
	must(t, log.Close())
	_, err = b.Read(t.Context(), "other", 0)
	wantError(t, err, toolpost.ErrNoRun)
}

func testOwnership(t *testing.T, a, b toolpost.Journal) {
	write(t, a, "run", "", 0)
	log, _, err := a.Open(t.Context(), "run")
	must(t, err)
	for _, j := range []toolpost.Journal{a, b} {
		_, _, err = j.Open(t.Context(), "run")
		wantError(t, err, toolpost.ErrRunBusy)
		_, err = j.Read(t.Context(), "run", 0)
		must(t, err)
	}
	write(t, b, "another", "", 0)
	must(t, log.Close())
	log, _, err = b.Open(t.Context(), "run")
	must(t, err)
	must(t, log.Close())
}

func testListing(t *testing.T, a, b toolpost.Journal) {
	end := func(status toolpost.Status, waiting ...toolpost.Pending) toolpost.Record {
		return toolpost.Record{Kind: toolpost.KindEnd, Status: status, Waiting: waiting}
	}
	write(t, a, "done", "p", 1, end(toolpost.StatusDone))
	write(t, a, "paused", "q", 3, toolpost.Record{Kind: toolpost.KindPrompt, Message: &toolpost.Message{Text: "pay"}},
		end(toolpost.StatusPaused, toolpost.Pending{ID: "c", Arguments: toolpost.JSON("{}")}))
	write(t, a, "running", "p", 2)
	log, _, err := a.Open(t.Context(), "never written")
	must(t, err)
	must(t, log.Close())
	for filter, want := range map[toolpost.RunFilter]string{
		{}:                                   "paused running done",
		{Limit: 1}:                           "paused",
		{Principal: "p"}:                     "running done",
		{Status: toolpost.StatusDone}:        "done",
		{Before: epoch.Add(3 * time.Minute)}: "running done",
	} {
		runs, err := b.Runs(t.Context(), filter)
		must(t, err)
		var got []string
		for _, info := range runs {
			if got = append(got, info.Run); string(info.Status) != info.Run {
				t.Errorf("run %s has status %s", info.Run, info.Status)
			} else if info.Run == "paused" && (len(info.Pending) != 1 || info.Prompt != "pay" || info.Principal != "q") {
				t.Errorf("the paused run is listed as %+v", info)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%+v lists %v, want %s", filter, got, want)
		}
	}
}

func testDeletion(t *testing.T, a, b toolpost.Journal) {
	write(t, a, "run", "", 0)
	log, _, err := a.Open(t.Context(), "run")
	must(t, err)
	wantError(t, b.Delete(t.Context(), "run"), toolpost.ErrRunBusy)
	must(t, log.Close())
	must(t, b.Delete(t.Context(), "run"))
	wantError(t, b.Delete(t.Context(), "run"), toolpost.ErrNoRun)
	write(t, a, "run", "", 0)
}

func testResume(t *testing.T, a, b toolpost.Journal) {
	var paid atomic.Int32
	pay := toolpost.Func("pay", "", func(context.Context, struct{}) (string, error) { return fmt.Sprint(paid.Add(1)), nil }, toolpost.Mutating)
	pay.NeedsApproval = true
	agent := func(j toolpost.Journal) *toolpost.Agent {
		return &toolpost.Agent{Model: Script(Call("pay", "{}"), Say("paid")), Tools: []toolpost.Toolset{pay}, Journal: j}
	}
	result, err := agent(a).Run(t.Context(), "pay")
	if result.Status != toolpost.StatusPaused {
		t.Fatalf("the run is %s, not paused: %v", result.Status, err)
	}
	var racers sync.WaitGroup
	for _, j := range []toolpost.Journal{a, b, a, b} {
		racers.Go(func() {
			_, err := agent(j).Resume(t.Context(), result.Run, toolpost.Decide(result.Pending[0].Approve("test")))
			if err != nil && !errors.Is(err, toolpost.ErrRunBusy) && !errors.Is(err, toolpost.ErrNotPending) {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	records, err := b.Read(t.Context(), result.Run, 0)
	must(t, err)
	if text := toolpost.Summarize(records).Text; paid.Load() != 1 || text != "paid" {
		t.Errorf("the tool ran %d times, and the answer is %q", paid.Load(), text)
	}
}
