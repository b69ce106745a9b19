package toolpost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
)

// Agent is a model with tools. It is plain configuration: only Model is
// required, and any number of runs may share one Agent.
type Agent struct {
	Model  Model
	System string
	Tools  []Toolset
	// ServerTools are run by the provider.
	ServerTools []ServerTool
	// Choice can force a call. It is released once the model has made it.
	Choice Choice
	// OneCall asks for one call at a time.
	OneCall bool
	// TextCalls also accepts calls that the model writes in its text, as models
	// do on servers that cannot parse them.
	TextCalls bool
	// Output is a JSON Schema for the answer, which arrives in [Result.Data].
	// [Decode] sets it from a Go type.
	Output JSON

	Policy Policy
	Budget Budget
	// Journal keeps the runs. Without one, a run cannot be resumed.
	Journal Journal
	// Logger gets warnings and handlers' panics, and at debug level every record
	// without its content. The default is [slog.Default].
	Logger *slog.Logger
}

// Run calls the model and its tools in turn until the model answers.
//
// A nil error means that it did. Any other error comes with the result so far,
// which is never nil. When ctx ends, a write that has started is given until its
// timeout to finish.
func (a *Agent) Run(ctx context.Context, prompt string, opts ...Option) (*Result, error) {
	return a.run(ctx, newInput(prompt, opts))
}

// Resume goes on with a run that paused, was interrupted or crashed. Calls that
// finished do not run again. Give it decisions with [Decide].
func (a *Agent) Resume(ctx context.Context, run string, opts ...Option) (*Result, error) {
	return a.Run(ctx, "", append(slices.Clip(opts), Continue(run))...)
}

func (a *Agent) run(ctx context.Context, in *input) (*Result, error) {
	unopened := func(err error) (*Result, error) {
		return &Result{Run: in.run, Status: StatusFailed, Error: err.Error()}, err
	}
	if err := a.validate(); err != nil {
		return unopened(err)
	}
	if err := in.validate(); err != nil {
		return unopened(err)
	}
	policy := a.Policy
	if window := a.Model.Info().Window; policy.MaxResult == 0 && window > 0 && window < 50_000 {
		// One result may take a quarter of a small context, and one step's results half.
		policy.MaxResult, policy.MaxStepResults = min(window, defaultMaxResult), cmp.Or(policy.MaxStepResults, 2*window)
	}
	r, err := openRun(ctx, a.Journal, policy, a.Logger, in)
	if err != nil {
		return unopened(err)
	}
	defer r.close() //nolint:errcheck // For a panic. The usual path closes below.
	r.budget = a.Budget

	err = r.converse(a, "", nil).carryOut(ctx, in)
	var result *Result
	r.read(func(l *ledger) { result = l.summary(r.id) })
	if closeErr := r.close(); closeErr != nil {
		err = errors.Join(err, closeErr)
	}
	if err != nil && result.Status != StatusPaused || errors.Is(err, ErrNotPending) || errors.Is(err, ErrConfig) {
		result.Error = r.mask.text(err.Error())
	}
	if err != nil && result.Status == StatusRunning {
		result.Status = StatusFailed
	}
	return result, err
}

func (a *Agent) validate() error {
	if a.Model == nil {
		return fmt.Errorf("%w: the agent has no Model", ErrConfig)
	}
	return a.Budget.validate(a.Model.Info())
}

// take records the caller's input, and reports whether there is work to do.
func (c *conversation) take(in *input) (bool, error) {
	if err := c.decide(in.decisions...); err != nil {
		return false, err
	}
	newTurn := (in.prompt != "" || len(in.media) > 0) && (in.mustExist || c.thread.task == nil)
	switch end := c.ledger.end; {
	case !newTurn && end != nil && end.Status == StatusDone:
		return false, nil
	case !newTurn && c.thread.task == nil:
		return false, fmt.Errorf("%w: the run has no prompt to resume from", ErrConfig)
	}
	if len(in.meta) > 0 {
		if err := c.record(Record{Kind: KindMeta, Data: in.meta}); err != nil {
			return false, err
		}
	}
	err := c.reportLostJobs()
	if err == nil && newTurn {
		err = c.begin(in)
	}
	return err == nil, err
}

// carryOut takes the caller's input, runs the loop, and records how it ended.
func (c *conversation) carryOut(ctx context.Context, in *input) error {
	if work, err := c.take(in); !work {
		return err
	}
	caller := ctx
	if limit := c.budget.Time; limit > 0 {
		var stop func()
		ctx, stop = c.clock.withTimeout(ctx, limit-c.spent().time, &BudgetError{"time", fmt.Sprintf("the budget of %v is spent", limit)})
		defer stop()
	}
	data, err := c.loop(ctx)
	if ended := caller.Err(); ended != nil && errors.Is(err, context.Cause(caller)) && !errors.Is(err, ended) {
		err = fmt.Errorf("%w: %w", ended, err) // Whatever its cause, it is an interruption.
	}
	_, paused := errors.AsType[*PauseError](err)
	c.jobs.finish(ctx, err == nil || paused)
	return c.end(data, err)
}

// begin starts a turn, closing whatever the last one left open.
func (c *conversation) begin(in *input) error {
	if len(c.thread.messages) == 0 && len(in.history) > 0 {
		if err := c.record(Record{Kind: KindHistory, Parent: c.id, Text: "imported", Messages: RepairHistory(in.history)}); err != nil {
			return err
		}
	}
	if len(c.thread.openCalls()) > 0 {
		if err := c.abandon(""); err != nil {
			return err
		}
	}
	return c.record(Record{Kind: KindPrompt, Parent: c.id, Message: &Message{Role: RoleUser, Text: c.mask.text(in.prompt), Media: c.mask.media(in.media)}})
}
