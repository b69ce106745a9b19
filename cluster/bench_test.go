//go:build unix

package cluster_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/toolpost/toolpost"
)

const benchSteps = 200

func emptyStep(context.Context) (string, error) { return strings.Repeat("x", 1000), nil }

// activityPerStep is the usual design at its cheapest: one activity that does nothing.
func activityPerStep(ctx workflow.Context) error {
	ctx = workflow.WithStartToCloseTimeout(ctx, time.Minute)
	for range benchSteps {
		if err := workflow.ExecuteActivity(ctx, emptyStep).Get(ctx, nil); err != nil {
			return err
		}
	}
	return nil
}

func (c *testCluster) runWhole(p plan) {
	run := rand.Text()
	c.start(run, p)
	must(0, c.Temporal.GetWorkflow(c.t.Context(), "toolpost/"+run, "").Get(c.t.Context(), nil))
	if status := toolpost.Summarize(must(c.Journal.Read(c.t.Context(), run, 0))).Status; status != toolpost.StatusDone {
		c.t.Error(status)
	}
}

func BenchmarkStep(b *testing.B) {
	c := newCluster(b)
	c.startWorker()
	w := worker.New(c.Temporal, "baseline", worker.Options{})
	w.RegisterWorkflow(activityPerStep)
	w.RegisterActivity(emptyStep)
	must(0, w.Start())
	defer w.Stop()
	for _, variant := range []struct {
		name string
		run  func()
	}{
		{"in process", func() { must(clerk(nil, c.ledger).Run(b.Context(), plan{Tool: "read", Steps: benchSteps}.String())) }},
		{"cluster, reads", func() { c.runWhole(plan{Tool: "read", Steps: benchSteps}) }},
		{"cluster, writes", func() { c.runWhole(plan{Tool: "write", Steps: benchSteps}) }},
		{"one activity a step", func() {
			must(0, must(c.Temporal.ExecuteWorkflow(b.Context(), client.StartWorkflowOptions{TaskQueue: "baseline"}, activityPerStep)).Get(b.Context(), nil))
		}},
	} {
		b.Run(variant.name, func(b *testing.B) {
			variant.run()
			for b.Loop() {
				variant.run()
			}
			b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N*benchSteps), "ms/step")
		})
	}
}

func BenchmarkThroughput(b *testing.B) {
	const clients, each = 50, 4
	c := newCluster(b)
	for workers := 1; workers <= 2; workers++ {
		c.startWorker()
		b.Run(fmt.Sprint(workers, " workers"), func(b *testing.B) {
			for b.Loop() {
				var group sync.WaitGroup
				for range clients {
					group.Go(func() {
						for range each {
							c.runWhole(plan{Tool: "write", Steps: 10})
						}
					})
				}
				group.Wait()
			}
			b.ReportMetric(float64(b.N*clients*each)/b.Elapsed().Seconds(), "runs/s")
		})
	}
}
