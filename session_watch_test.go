package toolpost_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/toolpost/toolpost"
)

func TestSessionIsWatchedAndCallsPassASlowListing(t *testing.T) {
	work := toolpost.Func("work", "Works.", func(ctx context.Context, _ struct{}) (string, error) {
		toolpost.ScopeOf(ctx).Progress("halfway")
		return "done", nil
	}, toolpost.ReadOnly)
	listings, listing, release := 0, make(chan struct{}), make(chan struct{})
	slow := toolpost.ToolsetFunc(func(context.Context) ([]*toolpost.Tool, error) {
		if listings++; listings == 2 {
			close(listing)
			<-release
		}
		return []*toolpost.Tool{work}, nil
	})
	var seen []string
	gate := toolpost.Gate{Tools: []toolpost.Toolset{slow}}
	session, err := gate.Open(t.Context(), toolpost.Watch(func(r toolpost.Record) { seen = append(seen, r.Text) }))
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	defer close(release)
	go session.Tools(t.Context()) //nolint:errcheck // It is only there to be in the way.
	<-listing
	if _, err := session.Call(t.Context(), toolpost.Call{Name: "work"}); err != nil || !slices.Contains(seen, "halfway") {
		t.Fatal(err, seen)
	}
}

func TestConcurrentCallersShareACallLimit(t *testing.T) {
	var runs atomic.Int64
	var screened, done sync.WaitGroup
	tool := toolpost.Func("pay", "Pays.", func(context.Context, struct{}) (int64, error) { return runs.Add(1), nil }, toolpost.Mutating)
	gate := toolpost.Gate{Tools: []toolpost.Toolset{tool}, Policy: toolpost.Policy{Rules: []toolpost.Rule{{MaxCalls: 2, Rate: meeting{&screened}}}}}
	session, err := gate.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	screened.Add(10)
	for range 10 {
		done.Go(func() {
			if _, err := session.Call(t.Context(), toolpost.Call{Name: "pay"}); err != nil {
				t.Error(err)
			}
		})
	}
	if done.Wait(); runs.Load() != 2 {
		t.Errorf("it ran %d times", runs.Load())
	}
}

// meeting is a rate limit that holds each call until all have reached it.
type meeting struct{ all *sync.WaitGroup }

func (m meeting) Wait(context.Context) error {
	m.all.Done()
	m.all.Wait()
	return nil
}

func TestAnIDThatComesBackMuchLaterGetsAKeyOfItsOwn(t *testing.T) {
	keys := map[string]bool{}
	pay := raw("pay", toolpost.Mutating, func(ctx context.Context, _ toolpost.Call) (string, error) {
		keys[toolpost.ScopeOf(ctx).Key()] = true
		return "paid", nil
	})
	session, err := (&toolpost.Gate{Tools: []toolpost.Toolset{pay}}).Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	for range 600 {
		_, err := session.Call(t.Context(), toolpost.Call{ID: "call_0", Name: "pay"})
		equal(t, err, nil)
	}
	equal(t, len(keys), 600)
}

func TestASessionForgetsOldJobsAndCancelledCalls(t *testing.T) {
	release := make(chan struct{})
	quick := raw("quick", toolpost.ReadOnly, func(context.Context, toolpost.Call) (string, error) { return "ended", nil })
	slow := raw("slow", toolpost.ReadOnly, func(context.Context, toolpost.Call) (string, error) { <-release; return "ended", nil })
	quick.Background, slow.Background = true, true
	var cancel func()
	paid := 0
	pay := raw("pay", toolpost.Mutating, func(context.Context, toolpost.Call) (string, error) { paid++; cancel(); return "paid", nil })
	session, err := (&toolpost.Gate{Tools: []toolpost.Toolset{quick, slow, pay}}).Open(t.Context())
	equal(t, err, nil)
	defer session.Close()
	call := func(name, id string) toolpost.ToolResult {
		results, err := session.Call(t.Context(), toolpost.Call{Name: name, Arguments: toolpost.JSON(`{"id":"` + id + `"}`)})
		equal(t, err, nil)
		return results[0]
	}
	cancelHalfway := func(id string) {
		var ctx context.Context
		ctx, cancel = context.WithCancel(t.Context())
		defer cancel()
		_, err := session.Call(ctx, toolpost.Call{ID: id, Name: "pay"}, toolpost.Call{Name: "quick"})
		equal(t, errors.Is(err, context.Canceled), true)
	}
	cancelHalfway("repeated")
	_, err = session.Call(t.Context(), toolpost.Call{ID: "repeated", Name: "pay"})
	equal(t, err, nil)
	equal(t, paid, 1)

	cancelled, running, ended := "cancelled", call("slow", "").CallID, call("quick", "").CallID
	cancelHalfway(cancelled)
	equal(t, call("read_result", cancelled).IsError, false)
	equal(t, call("job_status", ended).Text, "ended")
	for range 300 {
		call("quick", "")
	}
	equal(t, call("read_result", cancelled).IsError, true)
	equal(t, call("job_status", ended).IsError, true)
	close(release)
	equal(t, call("job_status", running).Text, "ended")
}
