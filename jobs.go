package toolpost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// A job is the inner call that does the work of a [Tool.Background] call. Its id
// is the outer call's with this suffix.
const jobSuffix = ".job"

var errJobCancelled = errors.New("the job was cancelled")

type job struct {
	task     *task
	cancel   context.CancelCauseFunc
	writes   bool
	progress string
}

// jobs are the background jobs that this process has started for a run.
type jobs struct {
	mu   sync.Mutex
	byID map[string]*job
}

func (js *jobs) find(id string) (j job, ok bool) {
	js.mu.Lock()
	defer js.mu.Unlock()
	if found := js.byID[id]; found != nil {
		return *found, true
	}
	return job{}, false
}

func (js *jobs) report(id, progress string) {
	js.mu.Lock()
	defer js.mu.Unlock()
	if j := js.byID[id]; j != nil {
		j.progress = progress
	}
}

// under returns the jobs that a call or its inner calls started. The caller holds the lock.
func (js *jobs) under(call string) (ids []string) {
	for id := range js.byID {
		if rest, ok := strings.CutPrefix(id, call); ok && strings.HasPrefix(rest, ".") {
			ids = append(ids, id)
		}
	}
	return ids
}

func (js *jobs) startedBy(call string) bool {
	js.mu.Lock()
	defer js.mu.Unlock()
	return len(js.under(call)) > 0
}

// forget drops a call's jobs that have ended, and reports whether all had.
func (js *jobs) forget(call string) bool {
	js.mu.Lock()
	defer js.mu.Unlock()
	for _, id := range js.under(call) {
		select {
		case <-js.byID[id].task.done:
			js.byID[id].cancel(nil)
			delete(js.byID, id)
		default:
			return false
		}
	}
	return true
}

// finish waits for every job. Reads are cancelled if ctx ends or patient is false.
func (js *jobs) finish(ctx context.Context, patient bool) {
	js.mu.Lock()
	all := js.byID
	js.byID = nil
	js.mu.Unlock()
	for _, j := range all {
		if patient {
			select {
			case <-j.task.done:
			case <-ctx.Done():
			}
		}
		if !j.writes {
			j.cancel(errJobCancelled)
		}
		<-j.task.done
		j.cancel(nil)
	}
}

// startJob starts the work and answers the call at once.
func (g *gate) startJob(ctx context.Context, a *admission, t *task) error {
	work := *a
	work.call.ID, work.past = a.call.ID+jobSuffix, callState{parent: a.call.ID}
	// The outer call only hands over, so it is safe to run again. The job is not.
	records := []Record{{Kind: KindStarted, Parent: a.past.parent, Call: &a.call, Start: &Start{Effect: Delegating, Source: a.tool.source()}}}
	past := g.state(work.call.ID)
	if past.call.ID == "" {
		records = append(records, Record{Kind: KindCall, Parent: a.call.ID, Call: &work.call})
	}
	if err := context.Cause(ctx); err != nil {
		return err
	} else if err := g.record(records...); err != nil {
		return err
	}
	if past.start == nil {
		ctx, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
		j := &job{task: &task{done: make(chan struct{})}, cancel: cancel, writes: a.tool.Effect != ReadOnly}
		g.jobs.mu.Lock()
		if g.jobs.byID == nil {
			g.jobs.byID = map[string]*job{}
		}
		g.jobs.byID[work.call.ID] = j
		g.jobs.mu.Unlock()
		if err := g.launch(ctx, &work, j.task, nil); err != nil {
			close(j.task.done)
			return err
		}
	}
	t.result = ToolResult{CallID: a.call.ID, Name: a.call.Name, Output: Output{
		Text: fmt.Sprintf(`{"id":%q,"status":"running","next":"Call job_status with this id to get the result."}`, work.call.ID)}}
	if err := g.record(Record{Kind: KindResult, Parent: a.past.parent, Result: new(t.result)}); err != nil {
		return err
	}
	close(t.done)
	return nil
}

// reportLostJobs gives a result to each job whose process died.
func (r *run) reportLostJobs() error {
	var records []Record
	r.read(func(l *ledger) {
		for id, c := range l.calls {
			if strings.HasSuffix(id, jobSuffix) && c.parent != "" && c.start != nil && c.result == nil {
				records = append(records, Record{Kind: KindResult, Parent: c.parent, Result: new(c.unfinished())})
			}
		}
	})
	slices.SortFunc(records, func(a, b Record) int { return cmp.Compare(a.Parent, b.Parent) })
	return r.record(records...)
}

type jobQuery struct {
	ID     string `json:"id" desc:"The job id that a background tool returned"`
	Action string `json:"action" enum:"wait,report,cancel" default:"wait" desc:"wait: until the job ends, for up to 30 seconds. report: answer now. cancel: stop the job"`
}

var jobStatus = sync.OnceValue(func() *Tool {
	t := Func("job_status", "Returns the result of a background job, or its progress if it is still running. "+
		"Use it after a tool has answered with a job id. Do not start the same job again while it runs.", checkJob, ReadOnly)
	// Cancelling changes something, so it must not start before its reply is whole.
	t.Effect, t.Concurrent, t.Waits, t.Group = Delegating, true, true, builtinGroup
	return t
})

func checkJob(ctx context.Context, q jobQuery) (Output, error) {
	scope := ScopeOf(ctx)
	id := strings.TrimSuffix(q.ID, jobSuffix) + jobSuffix
	j, live := scope.gate.jobs.find(id)
	if live && q.Action != "report" {
		if q.Action == "cancel" {
			j.cancel(errJobCancelled)
		}
		select {
		case <-j.task.done:
		case <-time.After(min(30*time.Second, scope.gate.policy.timeout(scope.admission.tool)/2)):
		case <-ctx.Done():
			return Output{}, ctx.Err()
		}
		j, _ = scope.gate.jobs.find(id)
	}
	switch result, finished := scope.Result(id); {
	case finished && result.IsError:
		return Output{Flow: result.Flow, Text: "The job did not finish: " + result.Text}, nil
	case finished:
		return result.Output, nil
	case live:
		return Output{Flow: scope.gate.state(id).start.Flow, Text: strings.TrimSpace("The job is still running. " + j.progress)}, nil
	}
	return Output{}, Hint(fmt.Errorf("there is no job %q", q.ID), "use the id that the background tool returned")
}
