package toolpost

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"
)

// Budget bounds one user turn, with its scripts, sub-agents and resumes. A zero
// field sets no limit, except for Steps. Tokens and cost are checked before each
// request, so the last request can overshoot them.
type Budget struct {
	Steps  int           // requests to a model; the default is 50
	Calls  int           // handlers run
	Tokens int           // input and output
	Cost   float64       // US dollars; the model needs a known price
	Time   time.Duration // not counting time spent waiting for a person
}

const callBudgetSpent = "Not run: the budget of tool calls is spent"

type spending struct {
	steps, calls int
	usage        Usage
	time         time.Duration // in earlier processes
	refusedCall  bool
}

func (b Budget) validate(model ModelInfo) error {
	if b.Steps < 0 || b.Calls < 0 || b.Tokens < 0 || b.Cost < 0 || b.Time < 0 {
		return fmt.Errorf("%w: a budget cannot be negative", ErrConfig)
	}
	if b.Cost > 0 && model.Price == nil {
		return fmt.Errorf("%w: a cost limit cannot be enforced, because the price of %s is unknown; set one (--price)", ErrConfig, model.Name)
	}
	return nil
}

// check reports whether there is budget for another request.
func (b Budget) check(s spending) error {
	switch steps := cmp.Or(b.Steps, 50); {
	case s.refusedCall:
		return &BudgetError{"calls", fmt.Sprintf("the budget of %d tool calls is spent", b.Calls)}
	case s.steps >= steps:
		return &BudgetError{"steps", fmt.Sprintf("the budget of %d steps is spent", steps)}
	case b.Tokens > 0 && s.usage.InputTokens+s.usage.OutputTokens >= b.Tokens:
		return &BudgetError{"tokens", fmt.Sprintf("the budget of %d tokens is spent", b.Tokens)}
	case b.Cost > 0 && s.usage != (Usage{}) && s.usage.Cost == nil:
		return &BudgetError{"cost", "the cost limit cannot be enforced, because part of this turn has no known price"}
	case b.Cost > 0 && s.usage.Cost != nil && *s.usage.Cost >= b.Cost:
		return &BudgetError{"cost", fmt.Sprintf("the budget of $%g is spent", b.Cost)}
	}
	return nil
}

// clock measures a run's working time. It stands still while a person is asked.
type clock struct {
	mu      sync.Mutex
	elapsed time.Duration
	since   time.Time
	askers  int
}

func (c *clock) now() time.Duration { return c.advance(0) }

func (c *clock) advance(askers int) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if c.askers == 0 && !c.since.IsZero() {
		c.elapsed += now.Sub(c.since)
	}
	c.since = now
	c.askers += askers
	return c.elapsed
}

func (c *clock) stopDuring(ask func()) {
	c.advance(1)
	defer c.advance(-1)
	ask()
}

// withTimeout is [context.WithTimeoutCause] on this clock.
func (c *clock) withTimeout(ctx context.Context, limit time.Duration, cause error) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	if limit <= 0 {
		cancel(cause)
	}
	deadline := c.now() + limit
	go func() {
		for left := limit; left > 0; left = deadline - c.now() {
			select {
			case <-time.After(max(left, time.Millisecond)):
			case <-ctx.Done():
				return
			}
		}
		cancel(cause)
	}()
	return ctx, func() { cancel(context.Canceled) }
}
