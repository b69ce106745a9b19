package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/toolpost/toolpost"
)

// Client starts runs on a cluster and follows them. It needs no model and no tools.
type Client struct {
	Temporal client.Client
	Journal  toolpost.Journal
	// Prefix is the workers' [Worker.Prefix].
	Prefix string
	// Secrets are masked in prompts before they are stored.
	Secrets []string
}

// Start queues a prompt for the named agent, and returns the run's id. The options
// are those of [toolpost.Agent.Run]. With [toolpost.WithID], it is safe to repeat
// after any failure: the run starts once.
func (c *Client) Start(ctx context.Context, agent, prompt string, opts ...toolpost.Option) (run string, err error) {
	gate := toolpost.Gate{Journal: c.Journal, Policy: toolpost.Policy{Secrets: c.Secrets}}
	// The worker that has just paused or finished the run may be a moment from letting go of it.
	for wait := 10 * time.Millisecond; ; wait *= 2 {
		if run, err = gate.Submit(ctx, agent, prompt, opts...); !errors.Is(err, toolpost.ErrRunBusy) || wait > time.Second || sleep(ctx, wait) != nil {
			break
		}
	}
	if err != nil && !errors.Is(err, toolpost.ErrNotPending) { // An earlier try may have got as far as the decision.
		return run, err
	}
	_, wakeErr := c.Temporal.SignalWithStartWorkflow(ctx, workflowID(c.Prefix, run), wakeSignal, nil,
		client.StartWorkflowOptions{TaskQueue: taskQueue(c.Prefix, agent), WorkflowTaskTimeout: 5 * time.Second}, workflowName, run)
	return run, cmp.Or(wakeErr, err)
}

// Resume goes on with a run that paused, failed or spent its budget. Give it
// decisions with [toolpost.Decide].
func (c *Client) Resume(ctx context.Context, run string, opts ...toolpost.Option) error {
	records, err := c.Journal.Read(ctx, run, 0)
	if err != nil {
		return err
	} else if AgentOf(records) == "" {
		return fmt.Errorf("%w: %s was not started on a cluster", toolpost.ErrConfig, run)
	}
	_, err = c.Start(ctx, AgentOf(records), "", append(slices.Clip(opts), toolpost.Continue(run))...)
	return err
}

// AgentOf returns the name of the agent that a run was queued for, or "" if it never was.
func AgentOf(records []toolpost.Record) string {
	for _, r := range slices.Backward(records) {
		if r.Kind == toolpost.KindQueued {
			return r.Text
		}
	}
	return ""
}

// Cancel ends a run that is queued, working or paused. A write that has started
// still finishes. The run then fails with [ErrCancelled].
func (c *Client) Cancel(ctx context.Context, run string) error {
	return c.Temporal.CancelWorkflow(ctx, workflowID(c.Prefix, run), "")
}

// Wait returns when the run is done, paused or has failed, as [toolpost.Agent.Run] would.
func (c *Client) Wait(ctx context.Context, run string) (*toolpost.Result, error) {
	for event, err := range c.Events(ctx, run, 0) {
		if event.Outcome != nil {
			return event.Outcome, err
		}
	}
	panic("unreachable: the last event has an outcome")
}

// Events yields the run's records from Seq after+1 on, as [toolpost.Agent.Stream]
// would, up to where Wait returns. Pieces of text are not stored, so replies come
// whole. Leaving the range does not stop the run.
func (c *Client) Events(ctx context.Context, run string, after int) iter.Seq2[toolpost.Event, error] {
	return func(yield func(toolpost.Event, error) bool) {
		var records []toolpost.Record
		for wait, lastRead := time.Duration(0), time.Now(); ; wait = min(wait*3/2+5*time.Millisecond, 500*time.Millisecond) {
			// The last record is read again, since a crash of the database can take it back.
			known := max(len(records)-1, 0)
			more, err := c.Journal.Read(ctx, run, known)
			if err == nil && len(records) > 0 && (len(more) == 0 || !more[0].Time.Equal(records[known].Time)) {
				records = nil
				continue
			} else if err == nil {
				records, lastRead = append(records[:known], more...), time.Now()
			}
			n := len(records)
			finished := n > 0 && settled(records[n-1])
			for ; after < n && (!finished || after < n-1); after++ {
				if wait = 0; !yield(toolpost.Event{Record: records[after]}, nil) {
					return
				}
			}
			if finished {
				yield(toolpost.Event{Record: records[n-1], Outcome: toolpost.Summarize(records)}, failure(records[n-1]))
				return
			}
			if !errors.Is(err, toolpost.ErrNoRun) && time.Since(lastRead) < time.Minute {
				err = sleep(ctx, wait)
			}
			if err != nil {
				result := toolpost.Summarize(records)
				result.Run, result.Status, result.Error = run, toolpost.StatusFailed, err.Error()
				yield(toolpost.Event{Record: toolpost.Record{Version: toolpost.FormatVersion, Kind: toolpost.KindEnd, Status: result.Status}, Outcome: result}, err)
				return
			}
		}
	}
}

// failure rebuilds a run's error from its last record.
func failure(end toolpost.Record) error {
	switch {
	case end.Status == toolpost.StatusDone:
		return nil
	case end.Status == toolpost.StatusPaused:
		return &toolpost.PauseError{Pending: end.Waiting}
	case end.Status == toolpost.StatusBudget:
		return &toolpost.BudgetError{Detail: strings.TrimPrefix(end.Text, "stopped: ")}
	case end.Text == ErrCancelled.Error():
		return ErrCancelled
	}
	return errors.New(end.Text)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
