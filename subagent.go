package toolpost

import (
	"cmp"
	"context"
	"errors"
	"slices"
)

// AsTool makes the agent a tool of another. It keeps its own model, system
// prompt, tools and output schema, and works in the calling run: under that run's
// budget, policy and guard, and in its journal. Its own rules can only tighten
// the caller's. Of its Budget, Steps and Time bound each call. With no Model, it
// uses the caller's.
//
// If one of its calls pauses, so does the calling run, which resumes at that call.
func (a *Agent) AsTool(name, description string) *Tool {
	type assignment struct {
		Task string `json:"task" minLength:"1" desc:"What to do, with all the context that it needs: the agent sees nothing else"`
	}
	t := Func(name, description, func(ctx context.Context, in assignment) (string, error) {
		return ScopeOf(ctx).delegate(ctx, a, in.Task)
	}, Delegating)
	t.Timeout = cmp.Or(a.Budget.Time, longTimeout)
	return t
}

func (s *Scope) delegate(ctx context.Context, agent *Agent, task string) (string, error) {
	s.mu.Lock() // The call is not over until this loop is.
	defer s.mu.Unlock()
	if agent.Model == nil && s.gate.owner != nil {
		agent = new(*agent)
		agent.Model = s.gate.owner.Model
	}
	if err := cmp.Or(s.canDelegate(), agent.validate(), agent.Policy.validate()); err != nil {
		return "", err
	}
	if err := s.gate.budget.validate(agent.Model.Info()); err != nil {
		return "", Fatal(err)
	}
	sub := *agent
	sub.Policy.Rules = slices.DeleteFunc(slices.Clone(sub.Policy.Rules), func(r Rule) bool { return r.Action == Allow })
	c := s.gate.converse(&sub, s.admission.call.ID, s.gate.rules)
	if c.thread.task == nil {
		if s.innerErr = c.begin(&input{prompt: task}); s.innerErr != nil {
			return "", s.innerErr
		}
	}
	data, err := c.loop(ctx)
	budget, overBudget := errors.AsType[*BudgetError](err)
	_, modelFailed := errors.AsType[*ModelError](err)
	switch {
	case err == nil && data != nil:
		return string(data), nil
	case err == nil:
		return c.thread.reply.Text, nil
	case overBudget && budget.Limit == "circles", modelFailed, errors.Is(err, errOwnSteps),
		errors.Is(err, ErrRefused), errors.Is(err, ErrTruncated), errors.Is(err, ErrNoAnswer):
		return "", Hint(err, "calls that the agent made before this have taken effect, so check before you give it the task again")
	}
	s.innerErr = err
	return "", err
}
