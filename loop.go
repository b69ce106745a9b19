package toolpost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
)

// conversation drives one thread: an agent, its gate and its history.
type conversation struct {
	*gate
	agent  *Agent
	id     string // the thread's
	thread *thread
	cache  Cache

	window    int // tokens; lowered when the provider reports an overflow
	askInText bool
	output    *outputPlan
	warned    map[string]bool
}

func (r *run) converse(a *Agent, id string, rules []Rule) *conversation {
	c := &conversation{agent: a, id: id, warned: map[string]bool{}}
	c.gate = r.newGate(a.Tools, slices.Concat(rules, a.Policy.Rules), a.Model.Info())
	c.owner = a
	c.window, c.askInText = c.model.Window, c.model.NoForcedChoice
	r.read(func(l *ledger) { c.thread = l.thread(id) })
	return c
}

// loop runs until the model has answered, and returns the answer's data. Each
// pass acts on the thread as it stands, so resuming needs no path of its own.
func (c *conversation) loop(ctx context.Context) (JSON, error) {
	if err := c.listTools(ctx); err != nil {
		return nil, err
	}
	calls := c.newBatch(ctx)
	for {
		if len(c.thread.openCalls()) > 0 {
			if err := c.settle(calls); err != nil {
				return nil, err
			}
		}
		if data, done, err := c.conclude(); done || err != nil {
			return data, err
		}
		if err := cmp.Or(context.Cause(ctx), c.budget.check(c.spent()), c.checkOwnSteps()); err != nil {
			return nil, err
		}
		if len(calls.tasks) > 0 { // A call may have changed the list.
			if err := c.listTools(ctx); err != nil {
				return nil, err
			}
		}
		var err error
		if calls, err = c.step(ctx); err != nil {
			return nil, err
		}
	}
}

// settle gets a result for each call of the last reply and hands them all to the
// model. The batch may hold reads that were started early.
func (c *conversation) settle(b *batch) error {
	switch c.thread.stop {
	case StopTruncated:
		return c.abandon("Not run: the reply was cut off at the output limit. Send less in one reply.")
	case StopRefused, StopMalformed:
		return c.abandon("Not run: the provider rejected the reply (" + c.thread.detail + ").")
	}
	if c.thread.choice == ChooseNone { // Some servers ignore it.
		return c.abandon("Not run: no tool may be called now. Answer without tools.")
	}
	for _, call := range c.thread.openCalls()[len(b.tasks):] {
		b.submit(call)
	}
	if err := b.wait(); err != nil {
		return err
	}
	return c.answerCalls()
}

// abandon closes the open calls without running any. An empty reason lets each
// say how far it had got.
func (c *conversation) abandon(reason string) error {
	var records []Record
	var closeCall func(id string)
	closeCall = func(id string) {
		state := c.state(id)
		if state.result != nil {
			return
		}
		for _, child := range state.children {
			closeCall(child)
		}
		result := state.unfinished()
		if reason != "" {
			result.Text = reason
		}
		records = append(records, Record{Kind: KindResult, Parent: state.parent, Result: &result})
	}
	for _, call := range c.thread.openCalls() {
		closeCall(call.ID)
	}
	if err := c.record(records...); err != nil {
		return err
	}
	return c.answerCalls()
}

// answerCalls appends the results of the open calls to the history.
func (c *conversation) answerCalls() error {
	calls := c.thread.openCalls()
	states := make([]*callState, len(calls))
	c.read(func(l *ledger) {
		for i, call := range calls {
			states[i] = l.call(call.ID)
		}
	})
	shown := c.policy.show(states)
	if warning := c.thread.circles.after(states).warning; warning != "" {
		last := states[len(states)-1]
		shown[last.call.ID] = cmp.Or(shown[last.call.ID], last.result.Text) +
			"\n\nWarning: " + warning + " Try another way, or answer with what you have. If this goes on, the run will be stopped."
	}
	return c.record(Record{Kind: KindAnswered, Parent: c.id, Shown: shown})
}

// conclude says whether the turn is over. Where the model has to be corrected,
// it appends the correction and the turn goes on.
func (c *conversation) conclude() (data JSON, done bool, err error) {
	t := c.thread
	switch {
	case t.stop == StopTruncated && !t.reported:
		return nil, false, ErrTruncated
	case t.stop == StopRefused && !t.reported:
		return nil, false, fmt.Errorf("%w (%s)", ErrRefused, t.detail)
	case t.answer != nil && c.output != nil:
		return c.output.unwrap(t.answer), true, nil
	case t.circles.failures[finalAnswerName] > maxNudges && c.output != nil:
		return nil, false, fmt.Errorf("%w: %s", ErrNoAnswer, t.last().Results[0].Text)
	case t.circles.stop != "":
		return nil, false, &BudgetError{"circles", t.circles.stop}
	case t.last().Role != RoleAssistant, t.stop == StopPaused:
		return nil, false, nil
	case t.stop == StopTruncated, t.stop == StopRefused:
		return nil, false, c.nudge("Your last reply did not finish. Go on from where it stopped.")
	case t.stop == StopMalformed:
		return nil, false, c.nudge("Your last tool call could not be read (" + t.detail + "). Make it again, with a tool that is offered and valid arguments.")
	case c.unmetChoice() != "":
		return nil, false, c.nudge(demand(c.unmetChoice()))
	case c.output == nil:
		return nil, true, nil
	}
	data, correction := c.output.read(t.last().Text)
	if correction != "" {
		return nil, false, c.nudge(correction)
	}
	return data, true, nil
}

// maxNudges is how often one turn corrects the model before giving up.
const maxNudges = 2

func (c *conversation) nudge(text string) error {
	if c.thread.nudges >= maxNudges {
		return fmt.Errorf("%w, though told: %s", ErrNoAnswer, text)
	}
	return c.record(Record{Kind: KindNudge, Parent: c.id, Message: &Message{Role: RoleUser, Text: text}})
}

// unmetChoice returns the agent's forced choice until the model has met it.
func (c *conversation) unmetChoice() Choice {
	choice, called := c.agent.Choice, c.thread.called
	if !choice.Forced() || choice == ChooseAny && len(called) > 0 || called[string(choice)] {
		return ChooseAuto
	}
	return choice
}

func demand(choice Choice) string {
	if choice == ChooseAny {
		return "You must call one of the tools before you answer."
	}
	return "You must call the tool " + string(choice) + " before you answer."
}

// errOwnSteps ends a sub-agent, but not the run.
var errOwnSteps = errors.New("the agent used all its steps without answering")

func (c *conversation) checkOwnSteps() error {
	if limit := c.agent.Budget.Steps; c.id != "" && limit > 0 && c.thread.steps >= limit {
		return errOwnSteps
	}
	return nil
}

// warn records each warning once.
func (c *conversation) warn(text string) error {
	if c.warned[text] {
		return nil
	}
	c.warned[text] = true
	return c.record(Record{Kind: KindWarning, Parent: c.id, Text: text})
}
