//go:build unix

package cluster_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/cluster"
)

func TestCluster(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	c := newCluster(t)
	worker := c.startWorker()

	// A paused run outlasts its worker, and starting or approving twice does so once.
	for range 2 {
		c.start("paused", plan{Tool: "refund", Steps: 2})
	}
	result, err := c.Wait(ctx, "paused")
	if _, ok := errors.AsType[*toolpost.PauseError](err); !ok || len(c.writes()) > 0 {
		t.Fatalf("%v, with writes %v", err, c.writes())
	}

	// A worker that is asked to stop hands over between two steps.
	c.start("moved", plan{Tool: "write", Steps: 6, Think: 300})
	c.reach("moved", toolpost.KindResult)
	if err := errors.Join(worker.signal(syscall.SIGTERM), worker.Wait()); err != nil {
		t.Fatal(err)
	}
	if records := must(c.Journal.Read(ctx, "moved", 0)); records[len(records)-2].Kind != toolpost.KindAnswered || records[len(records)-1].Status != toolpost.StatusInterrupted {
		t.Errorf("the worker left at %+v", records[len(records)-2:])
	}
	worker = c.startWorker()
	approval := toolpost.Decide(result.Pending[0].Approve("staff"))
	if err := c.Resume(ctx, "paused", approval); err != nil {
		t.Fatal(err)
	}
	for _, run := range []string{"paused", "moved"} {
		if result, err := c.Wait(ctx, run); err != nil || result.Text != "confidential answer" {
			t.Errorf("%s: %v", run, err)
		}
	}
	if err := c.Resume(ctx, "paused", approval); !errors.Is(err, toolpost.ErrNotPending) || fmt.Sprint(c.writes()) != "map[moved 1:1 moved 2:1 moved 3:1 moved 4:1 moved 5:1 paused 1:1]" {
		t.Errorf("%v, with writes %v", err, c.writes())
	}

	// A run can be cancelled while it works and while it waits.
	c.start("working", plan{Tool: "read", Steps: 2, Think: 600_000})
	c.start("waiting", plan{Tool: "refund", Steps: 2})
	_, _ = c.Wait(ctx, "waiting")
	for _, run := range []string{"working", "waiting"} {
		if err := c.Cancel(ctx, run); err != nil {
			t.Fatal(err)
		}
		_ = c.Temporal.GetWorkflow(ctx, "toolpost/"+run, "").Get(ctx, nil)
		if result, err := c.Wait(ctx, run); !errors.Is(err, cluster.ErrCancelled) || len(result.Pending) > 0 {
			t.Errorf("%s: %v", run, err)
		}
	}

	// A long run leaves few events in Temporal, and none of its content.
	c.start("long", plan{Tool: "page", Steps: 1000})
	if err := c.Temporal.GetWorkflow(ctx, "toolpost/long", "").Get(ctx, nil); err != nil {
		t.Fatal(err)
	}
	events := 0
	for history := c.Temporal.GetWorkflowHistory(ctx, "toolpost/long", "", false, 0); history.HasNext(); events++ {
		if event := must(history.Next()).String(); strings.Contains(event, "confidential") || strings.Contains(event, "Steps") {
			t.Errorf("Temporal has %.500s", event)
		}
	}
	if result, err := c.Wait(ctx, "long"); err != nil || result.Steps != 1000 || events >= 100 {
		t.Errorf("%d steps and %d events: %v", result.Steps, events, err)
	}
	t.Logf("1,000 steps left %d events", events)

	// A killed worker's run goes on.
	c.start("orphan", plan{Tool: "read", Steps: 100, Think: 200})
	c.reach("orphan", toolpost.KindResult)
	worker.Kill()
	killed := time.Now()
	c.startWorker()
	c.reach("orphan", toolpost.KindReply)
	t.Logf("the run went on %v after the kill", time.Since(killed).Round(100*time.Millisecond))
}

var chaosRuns = flag.Int("runs", 30, "how many runs TestChaos makes")

func TestChaos(t *testing.T) {
	t.Parallel()
	const steps = 10
	ctx, c, random := t.Context(), newCluster(t), rand.New(rand.NewPCG(10, 1))
	workers := []workerProcess{c.startWorker(), c.startWorker(), c.startWorker()}
	kill := func() {
		i := random.IntN(len(workers))
		workers[i].Kill()
		workers[i] = c.startWorker()
	}
	freeze := func() { // For longer than its leases last.
		worker := workers[random.IntN(len(workers))]
		_ = worker.signal(syscall.SIGSTOP)
		time.AfterFunc(11*time.Second, func() { _ = worker.signal(syscall.SIGCONT) })
	}
	faults := []func(){kill, freeze, func() { c.database.Crash(); c.database.Start() }, kill, func() { c.server.Kill(); c.server.Start() }}
	for len(faults) < *chaosRuns/50 {
		faults = append(faults, []func(){kill, freeze}[random.IntN(2)])
	}
	random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })

	// Each fault strikes while a fresh share of the runs is at work.
	began := time.Now()
	for i, fault := range faults {
		first, end := i**chaosRuns/len(faults), (i+1)**chaosRuns/len(faults)
		for n := first; n < end; n++ {
			prompt := plan{Tool: "write", Steps: steps, Think: 100 + random.IntN(200)}.String()
			for tries := 0; ; tries++ {
				if _, err := c.Start(ctx, "clerk", prompt, toolpost.WithID(fmt.Sprint(n))); err == nil {
					break
				} else if time.Sleep(200 * time.Millisecond); tries > 100 {
					t.Fatal(err)
				}
			}
		}
		time.Sleep(time.Duration(300+random.IntN(700)) * time.Millisecond)
		fault()
	}

	waiting, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	results, doubts := make([]*toolpost.Result, *chaosRuns), 0
	for n := range results {
		results[n], _ = c.Wait(waiting, fmt.Sprint(n))
	}
	for _, worker := range workers {
		_ = worker.signal(syscall.SIGCONT) // What a thawed worker still does counts too.
	}
	time.Sleep(2 * time.Second)
	writes := c.writes()
	for n, r := range results {
		inDoubt := len(r.Pending) == 1 && r.Pending[0].Reason == toolpost.MayHaveRun
		if inDoubt {
			doubts++
		} else if r.Status != toolpost.StatusDone || len(r.Calls) != steps-1 {
			t.Errorf("run %d is %s after %d calls: %s", n, r.Status, len(r.Calls), r.Error)
		}
		for step := 1; step < steps; step++ {
			got, want := writes[fmt.Sprint(n, " ", step)], map[bool]int{true: 1}[step <= len(r.Calls)]
			if got != want && (!inDoubt || step != len(r.Calls)+1 || got > 1) {
				t.Errorf("run %d, step %d was written %d times, want %d", n, step, got, want)
			}
		}
	}
	t.Logf("%d runs and %d faults in %v: %d paused as may have run", len(results), len(faults), time.Since(began).Round(time.Second), doubts)
}
