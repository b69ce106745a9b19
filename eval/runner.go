package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/timeline"
)

// Variant is one of the agents that are compared.
type Variant struct {
	Name  string
	Agent toolpost.Agent
	// Settings tells saved outcomes apart where the model's name, the system
	// prompt and the definitions do not, as with a temperature.
	Settings string
}

// Runner runs suites. Only Variants is required; the others are compared with the first.
type Runner struct {
	Variants []Variant
	// Repeats is how often each variant tries each case. The default is 1.
	Repeats int
	// Jobs is how many trials run at once. The default is 4.
	Jobs int
	// Writes lets tools that write really run. Otherwise they answer "OK".
	Writes bool
	// MaxCost caps one Run, in US dollars. Requests that are under way may overshoot it.
	MaxCost float64
	// Saved names a file that keeps each outcome as it comes. Trials that are in it
	// are scored again, but not run again.
	Saved string
	// Progress is called after each trial, never concurrently.
	Progress func(done, total int, latest *Trial)
}

// Trial is one variant's try at one case.
type Trial struct {
	Case    string `json:"case"`
	Variant string `json:"variant"`
	Repeat  int    `json:"repeat"` // from 1
	Prompt  string `json:"prompt"`
	Score
	Outcome
}

// Run runs every trial. A case that fails is no error. If a provider fails, the
// cost cap is reached or ctx ends, the error comes with a report of the finished trials.
func (r *Runner) Run(ctx context.Context, suite *Suite) (*Report, error) {
	if err := r.validate(ctx, suite); err != nil {
		return nil, err
	}
	saved, err := openStore(r.Saved)
	if err != nil {
		return nil, err
	}
	e := &evaluation{Runner: r, suite: suite, saved: saved}
	perCase := cmp.Or(r.Repeats, 1) * len(r.Variants)
	trials, done := make([]*Trial, len(suite.Cases)*perCase), 0
	var reporting sync.Mutex
	var group errgroup.Group
	group.SetLimit(cmp.Or(r.Jobs, 4))
	// A failure starts no more trials, but those under way are paid for, so they finish.
	starting, stop := context.WithCancel(ctx)
	defer stop()
	for n := range trials {
		group.Go(func() error {
			if starting.Err() != nil {
				return context.Cause(ctx)
			}
			trial, err := e.trial(ctx, n/perCase, &r.Variants[n%len(r.Variants)], 1+n%perCase/len(r.Variants))
			if err != nil {
				stop()
				return err
			}
			reporting.Lock()
			defer reporting.Unlock()
			if trials[n], done = trial, done+1; r.Progress != nil {
				r.Progress(done, len(trials), trial)
			}
			return nil
		})
	}
	err = errors.Join(group.Wait(), saved.close())
	return newReport(suite.Name, r.Variants, trials), err
}

func (r *Runner) validate(ctx context.Context, suite *Suite) error {
	invalid := func(format string, args ...any) error {
		return fmt.Errorf("%w: %w", toolpost.ErrConfig, fmt.Errorf(format, args...))
	}
	if _, err := suite.validate(); err != nil {
		return invalid("%w", err)
	} else if len(r.Variants) == 0 || r.Repeats < 0 || r.Jobs < 0 || r.MaxCost < 0 {
		return invalid("an eval needs a variant, and repeats, jobs and cost cannot be negative")
	}
	matched := map[string]bool{} // the forbidden names that some variant has
	for i, v := range r.Variants {
		switch {
		case v.Agent.Model == nil:
			return invalid("the variant %q has no model", v.Name)
		case slices.ContainsFunc(r.Variants[:i], func(other Variant) bool { return other.Name == v.Name }):
			return invalid("two variants are named %q", v.Name)
		case r.MaxCost > 0 && v.Agent.Model.Info().Price == nil:
			return invalid("a cost limit cannot be enforced, because the price of %s is unknown; set one (--price)", v.Agent.Model.Info().Name)
		}
		for j := range suite.Cases {
			s := newStage(suite, &suite.Cases[j], &v.Agent, false)
			if _, err := s.Tools(ctx); err != nil {
				return invalid("%w", err)
			}
			for _, name := range s.Forbid {
				matched[name] = matched[name] || len(s.toolsNamed(name)) > 0 || strings.ContainsAny(name, "*?[")
			}
			for _, x := range s.Calls {
				if len(s.toolsNamed(x.Tool)) == 0 {
					return invalid("case %s expects a call to %s, and the variant %q has no such tool", suite.id(j), x.Tool, v.Name)
				}
			}
		}
	}
	for name, found := range matched {
		if !found { // The check could hardly fail.
			return invalid("a case forbids %s, and no variant has such a tool", name)
		}
	}
	return nil
}

// evaluation is one Run.
type evaluation struct {
	*Runner
	suite *Suite
	saved *store

	mu    sync.Mutex
	spent float64
}

func (e *evaluation) spend(cost *float64) (total float64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if cost != nil {
		e.spent += *cost
	}
	return e.spent
}

func (e *evaluation) trial(ctx context.Context, index int, v *Variant, repeat int) (*Trial, error) {
	c := &e.suite.Cases[index]
	t := &Trial{Case: e.suite.id(index), Variant: v.Name, Repeat: repeat, Prompt: c.Prompt}
	s := newStage(e.suite, c, &v.Agent, e.Writes)
	key, err := e.saved.key(ctx, t, v, s)
	found := false
	if t.Outcome, found = e.saved.outcomes[key]; err == nil && !found {
		if t.Outcome, err = e.run(ctx, v.Agent, s); err == nil {
			err = e.saved.add(key, t.Outcome)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("case %s: %w", t.Case, err)
	}
	t.Score = c.Score(t.Outcome)
	for i, pair := range t.Pairs { // A glob that stands for one tool shares its row of the matrix.
		if names := s.toolsNamed(pair.Expected); len(names) == 1 {
			t.Pairs[i].Expected = names[0]
		}
	}
	return t, nil
}

// run returns an error only for what is not the model's doing.
func (e *evaluation) run(ctx context.Context, agent toolpost.Agent, s *stage) (Outcome, error) {
	model, journal := &trialModel{Model: agent.Model, evaluation: e, singleTurn: s.SingleTurn}, &toolpost.MemoryJournal{}
	agent.Model, agent.Journal, agent.Tools, agent.System = model, journal, []toolpost.Toolset{s}, cmp.Or(agent.System, s.System)
	agent.Policy.DryRun = agent.Policy.DryRun || !e.Writes // A sub-agent's tools have no stand-ins.
	if s.SingleTurn {
		agent.Policy.MaxResult = -1 // No result is large, and read_result would be one more tool to choose.
	}
	began := time.Now()
	result, err := agent.Run(ctx, s.Prompt, toolpost.WithHistory(s.History))
	o := Outcome{Answer: result.Text, Data: result.Data, Steps: result.Steps, Usage: result.Usage, Seconds: time.Since(began).Seconds()}
	if cost := result.Usage.Cost; cost != nil { // Sub-agents may have models of their own.
		e.spend(new(max(*cost-model.spent, 0)))
	}
	budget, _ := errors.AsType[*toolpost.BudgetError](err)
	switch {
	case ctx.Err() != nil:
		return o, context.Cause(ctx)
	case errors.Is(err, toolpost.ErrConfig), model.failure != nil && errors.Is(err, model.failure):
		return o, err
	case model.failure != nil: // A sub-agent met it, and its caller went on.
		return o, model.failure
	case err == nil, errors.Is(err, errTurnOver):
	case s.SingleTurn && result.Steps > 0 && (budget != nil || errors.Is(err, toolpost.ErrTruncated)): // The replies so far decide.
	default:
		o.Stopped = cmp.Or(result.Error, err.Error()) // The first has its secrets masked.
	}
	records, err := journal.Read(ctx, result.Run, 0)
	if err != nil {
		return o, err
	}
	o.Calls = callsIn(records, s.groups)
	_, o.Transcript, _ = strings.Cut(timeline.New(slices.DeleteFunc(records, func(r toolpost.Record) bool { return r.Kind == toolpost.KindEnd })).String(), "\n")
	return o, nil
}

var errTurnOver = errors.New("the case takes a single turn")

// trialModel holds a model to the cost cap, and to a case's single turn.
type trialModel struct {
	toolpost.Model
	*evaluation
	singleTurn bool

	asking  sync.Mutex // Sub-agents may share the model.
	spent   float64
	failure error // one that says nothing of the case
}

func (m *trialModel) Generate(ctx context.Context, req *toolpost.Request) (reply *toolpost.Reply, err error) {
	results := req.Messages[len(req.Messages)-1].Results
	switch {
	case m.singleTurn && m.settles(results):
		return nil, errTurnOver
	case m.MaxCost > 0 && m.spend(nil) >= m.MaxCost:
		err = &toolpost.BudgetError{Limit: "cost", Detail: fmt.Sprintf("the eval's budget of $%g is spent", m.MaxCost)}
	default:
		reply, err = m.Model.Generate(ctx, req)
	}
	m.asking.Lock()
	defer m.asking.Unlock()
	if err == nil && reply.Usage.Cost != nil {
		m.spent += *reply.Usage.Cost
		m.spend(reply.Usage.Cost)
	} else if err != nil && ctx.Err() == nil && !errors.Is(err, toolpost.ErrBadGeneration) && !errors.Is(err, toolpost.ErrContextOverflow) {
		m.failure = err
	}
	return reply, err
}

// settles reports whether a reply's calls all passed the gate, and were not only searches.
func (m *trialModel) settles(results []toolpost.ToolResult) bool {
	return !slices.ContainsFunc(results, func(r toolpost.ToolResult) bool { return r.IsError }) &&
		slices.ContainsFunc(results, func(r toolpost.ToolResult) bool { return r.Name != "search_tools" })
}
