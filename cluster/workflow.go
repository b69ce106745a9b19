// Package cluster spreads runs over workers with Temporal, moves them when a worker
// dies, and parks them while they wait for a decision.
//
// A run is one workflow, and the agent's whole loop is one activity of it. The
// conversation is in the journal, which all workers and clients share; Temporal
// sees only ids.
package cluster

import (
	"cmp"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/toolpost/toolpost"
)

const (
	workflowName = "toolpost.Run"
	workActivity = "toolpost.Work"
	endActivity  = "toolpost.Cancel"
	wakeSignal   = "wake"

	// heartbeatTimeout is how long a silent worker keeps a run.
	heartbeatTimeout = 8 * time.Second
	// maxWakes bounds a workflow's history, however long the conversation.
	maxWakes = 200
)

// Each agent has a task queue of its own, so that workers can differ in what they run.
func taskQueue(prefix, agent string) string { return cmp.Or(prefix, "toolpost") + "/" + agent }

func workflowID(prefix, run string) string { return cmp.Or(prefix, "toolpost") + "/" + run }

// stop is where a worker left a run.
type stop struct {
	Status toolpost.Status
	// Expires is when the first of its questions does, if any can.
	Expires time.Time
}

func runWorkflow(ctx workflow.Context, run string) (toolpost.Status, error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: 365 * 24 * time.Hour, // The agent's own budget bounds the run.
		HeartbeatTimeout:    heartbeatTimeout,
		WaitForCancellation: true,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: 200 * time.Millisecond, MaximumInterval: 2 * time.Second},
	})
	wake := workflow.GetSignalChannel(ctx, wakeSignal)
	for wakes := 0; ctx.Err() == nil; wakes++ {
		if wakes == maxWakes {
			return "", workflow.NewContinueAsNewError(ctx, workflowName, run)
		}
		for wake.Len() > 0 { // The journal has whatever they were about.
			wake.Receive(ctx, nil)
		}
		var at stop
		if err := workflow.ExecuteActivity(ctx, workActivity, run).Get(ctx, &at); ctx.Err() != nil {
			break
		} else if err != nil || at.Status != toolpost.StatusPaused && wake.Len() == 0 {
			return at.Status, err
		}
		// Both waits fail only on cancellation, which ends the loop.
		if woken := func() bool { return wake.Len() > 0 }; at.Expires.IsZero() {
			_ = workflow.Await(ctx, woken)
		} else {
			_, _ = workflow.AwaitWithTimeout(ctx, max(at.Expires.Sub(workflow.Now(ctx)), 0)+time.Second, woken)
		}
	}
	detached, _ := workflow.NewDisconnectedContext(ctx)
	return "", cmp.Or(workflow.ExecuteActivity(detached, endActivity, run).Get(detached, nil), ctx.Err())
}
