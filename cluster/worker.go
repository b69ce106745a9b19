package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/toolpost/toolpost"
)

// ErrCancelled is the error of a run that [Client.Cancel] ended.
var ErrCancelled = errors.New("the run was cancelled")

// Worker carries out runs.
type Worker struct {
	Temporal client.Client
	// Agents are those that it runs, by name. Each needs the cluster's Journal.
	Agents map[string]*toolpost.Agent
	// Prefix sets one cluster apart from others in a namespace. The default is toolpost.
	Prefix string
	// Concurrency caps the runs of each agent at once. The default is 200.
	Concurrency int
	// Drain is how long a stopping worker waits for its runs to reach the end of a
	// step. The default is two minutes.
	Drain time.Duration
}

// Run works until ctx ends. It then takes no more runs, and hands each of its own
// to another worker once the current step is done.
func (w *Worker) Run(ctx context.Context) error {
	ctx, fail := context.WithCancelCause(ctx)
	var stopped sync.WaitGroup
	defer stopped.Wait()
	defer fail(nil)
	for name, agent := range w.Agents {
		if agent.Journal == nil || agent.Model == nil {
			return fmt.Errorf("%w: the agent %s needs a Model and the cluster's Journal", toolpost.ErrConfig, name)
		}
		h := &host{*agent}
		h.agent.Model = drainable{agent.Model, ctx}
		poller := worker.New(w.Temporal, taskQueue(w.Prefix, name), worker.Options{
			MaxConcurrentActivityExecutionSize: cmp.Or(w.Concurrency, 200),
			MaxHeartbeatThrottleInterval:       heartbeatTimeout / 4,
			WorkerStopTimeout:                  cmp.Or(w.Drain, 2*time.Minute),
			StickyScheduleToStartTimeout:       2 * time.Second,
			DeadlockDetectionTimeout:           time.Minute, // A frozen process is not a deadlock.
			OnFatalError:                       func(err error) { fail(fatal{err}) },
		})
		poller.RegisterWorkflowWithOptions(runWorkflow, workflow.RegisterOptions{Name: workflowName})
		poller.RegisterActivityWithOptions(h.work, activity.RegisterOptions{Name: workActivity})
		poller.RegisterActivityWithOptions(h.cancel, activity.RegisterOptions{Name: endActivity})
		if err := poller.Start(); err != nil {
			return err
		}
		stopped.Go(func() {
			<-ctx.Done()
			poller.Stop()
		})
	}
	<-ctx.Done()
	failure, _ := errors.AsType[fatal](context.Cause(ctx))
	return failure.error
}

type fatal struct{ error }

// drainable refuses to begin a step once the worker is stopping.
type drainable struct {
	toolpost.Model
	serving context.Context
}

func (m drainable) Generate(ctx context.Context, req *toolpost.Request) (*toolpost.Reply, error) {
	if m.serving.Err() != nil {
		return nil, fmt.Errorf("the worker is stopping: %w", context.Canceled)
	}
	return m.Model.Generate(ctx, req)
}

// host runs one agent's activities.
type host struct{ agent toolpost.Agent }

// Errors go into Temporal's history, so they say nothing of the conversation.
var (
	errHandedOver = errors.New("the run was interrupted, and goes on elsewhere")
	errGone       = temporal.NewNonRetryableApplicationError("the run is not in this worker's journal", "NoRun", nil)
)

func (h *host) work(ctx context.Context, run string) (stop, error) {
	beating, stopBeating := context.WithCancel(context.WithoutCancel(ctx))
	defer stopBeating()
	go func() {
		for beating.Err() == nil {
			activity.RecordHeartbeat(ctx)
			select {
			case <-beating.Done():
			case <-time.After(heartbeatTimeout / 8):
			}
		}
	}()

	// A wake that comes twice must not give a run that has failed another go.
	records, err := h.agent.Journal.Read(ctx, run, 0)
	if errors.Is(err, toolpost.ErrNoRun) {
		return stop{}, errGone
	} else if err != nil {
		return stop{}, err
	}
	end := records[len(records)-1]
	if !settled(end) || end.Status == toolpost.StatusPaused && expiry(end).Before(time.Now()) && !expiry(end).IsZero() {
		end = toolpost.Record{}
		_, err = h.agent.Resume(ctx, run, toolpost.Watch(func(r toolpost.Record) { end = r }))
	}
	switch {
	case settled(end):
		return stop{end.Status, expiry(end)}, nil
	case err == nil: // Another worker finished it meanwhile.
		return stop{Status: toolpost.StatusDone}, nil
	case errors.Is(err, toolpost.ErrConfig):
		return stop{Status: toolpost.StatusFailed}, h.fail(ctx, run, err)
	case end.Kind == toolpost.KindEnd:
		return stop{}, cmp.Or(ctx.Err(), errHandedOver)
	}
	return stop{}, err // The run is busy, or the journal is down.
}

// settled reports whether a run rests at this record until a client acts.
func settled(last toolpost.Record) bool {
	return last.Kind == toolpost.KindEnd && last.Status != toolpost.StatusInterrupted
}

func expiry(end toolpost.Record) (first time.Time) {
	for _, p := range end.Waiting {
		if !p.Expires.IsZero() && (first.IsZero() || p.Expires.Before(first)) {
			first = p.Expires
		}
	}
	return first
}

func (h *host) cancel(ctx context.Context, run string) error { return h.fail(ctx, run, ErrCancelled) }

// fail records an ending that the loop could not.
func (h *host) fail(ctx context.Context, run string, cause error) error {
	log, records, err := h.agent.Journal.Open(ctx, run)
	if err != nil {
		return err
	}
	defer log.Close()
	if n := len(records); n == 0 || slices.Contains([]toolpost.Status{toolpost.StatusDone, toolpost.StatusFailed}, records[n-1].Status) {
		return nil
	}
	return log.Append(ctx, toolpost.Record{Version: toolpost.FormatVersion, Seq: len(records) + 1, Time: time.Now(),
		Kind: toolpost.KindEnd, Status: toolpost.StatusFailed, Text: cause.Error()})
}
