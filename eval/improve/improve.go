// Package improve has a model rewrite the descriptions of tools that fail an eval.
//
// The cases are split three ways. The rewriter reads the failures of the first
// part. The second chooses among its rewrites. The third is scored once, at the
// end, and only that score says whether the result is any good.
package improve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/eval"
	"github.com/toolpost/toolpost/eval/overlay"
)

// Improver looks for better descriptions.
type Improver struct {
	// Runner has the agent as its one variant. Its MaxCost covers all the work, the rewriter's too.
	Runner eval.Runner
	// Rewriter writes the descriptions. The default is the agent's model.
	Rewriter toolpost.Model
	// Rounds is how many rewrites are tried. The default is 3.
	Rounds int
	// Seed decides the split.
	Seed uint64
	// Log, if set, hears what is going on.
	Log func(message string)
}

// Result is what came of it.
type Result struct {
	// Read, Choose and Test are the ids of the cases in each part.
	Read   []string `json:"read"`
	Choose []string `json:"choose"`
	Test   []string `json:"test"`
	// TooSmall means that no result on so few test cases could be told from noise.
	TooSmall bool      `json:"too_small"`
	Attempts []Attempt `json:"attempts"`
	// Overlay and Diff are the best rewrite. Overlay is nil if none was kept.
	Overlay *overlay.Overlay `json:"overlay"`
	Diff    string           `json:"diff"`
	// Final compares the variants "before" and "after" on the test part, if there is an Overlay.
	Final *eval.Report `json:"final"`
	// Usage counts the trials and the rewriter.
	Usage toolpost.Usage `json:"usage"`
}

// Attempt is one rewrite.
type Attempt struct {
	Diff   string `json:"diff"`
	Kept   bool   `json:"kept"`
	Reason string `json:"reason"`
}

// search is one Run.
type search struct {
	*Improver
	*Result
	base   eval.Variant
	tools  []*toolpost.Tool // before any rewrite
	marked bool             // the agent uses Rewritable
}

// Run improves the tools. An error comes with the result so far.
func (im *Improver) Run(ctx context.Context, suite *eval.Suite) (*Result, error) {
	s := &search{Improver: im, Result: &Result{}}
	if err := s.prepare(ctx, suite); err != nil {
		return s.Result, err
	}
	read, choose, test := s.split(suite)
	if s.TooSmall = len(test.Cases) < eval.FewestToTell; s.TooSmall {
		s.log("The suite is too small to tell a gain from noise: that takes at least %d cases, and it has %d.", 3*eval.FewestToTell, len(suite.Cases))
	}
	if err := s.explore(ctx, read, choose); err != nil || s.Overlay == nil {
		return s.Result, err
	}
	s.log("Scoring the %d test cases, before and after.", len(test.Cases))
	var err error
	s.Final, err = s.evaluate(ctx, test, s.variant("before", nil), s.variant("after", s.Overlay))
	return s.Result, err
}

func (s *search) prepare(ctx context.Context, suite *eval.Suite) (err error) {
	if len(s.Runner.Variants) != 1 || s.Runner.Variants[0].Agent.Model == nil || s.Rounds < 0 {
		return fmt.Errorf("%w: improving takes one variant with a model, and rounds that are not negative", toolpost.ErrConfig)
	} else if len(suite.Cases) < 3 {
		return fmt.Errorf("%w: the suite is too small to split three ways: it has %d cases, and needs %d to tell a gain from noise",
			toolpost.ErrConfig, len(suite.Cases), 3*eval.FewestToTell)
	}
	s.base = s.Runner.Variants[0]
	if s.tools, err = s.rewritable(ctx); err == nil && len(s.tools) == 0 {
		err = fmt.Errorf("%w: the agent has no tools to reword", toolpost.ErrConfig)
	}
	return err
}

func (s *search) split(suite *eval.Suite) (read, choose, test *eval.Suite) {
	numbered := *suite
	numbered.Cases = slices.Clone(suite.Cases)
	for i, c := range numbered.Cases {
		numbered.Cases[i].ID = cmp.Or(c.ID, fmt.Sprint(i+1))
	}
	n := len(suite.Cases)
	shuffled := numbered.Sample(n, s.Seed)
	part := func(from, to int, ids *[]string) *eval.Suite {
		p := *shuffled
		p.Cases = p.Cases[from:to]
		for _, c := range p.Cases {
			*ids = append(*ids, c.ID)
		}
		return &p
	}
	return part(0, n-2*(n/3), &s.Read), part(n-2*(n/3), n-n/3, &s.Choose), part(n-n/3, n, &s.Test)
}

// explore tries rewrites, each building on the best so far.
func (s *search) explore(ctx context.Context, read, choose *eval.Suite) error {
	var failures []*eval.Trial // of the best so far; nil when they have to be found again
	best := -1
	for round := range cmp.Or(s.Rounds, 3) {
		if failures == nil {
			s.log("Running the %d cases that the rewriter may read.", len(read.Cases))
			report, err := s.evaluate(ctx, read, s.variant("current", s.Overlay))
			if err != nil {
				return err
			} else if failures = report.Failures("current"); len(failures) == 0 {
				s.log("They all pass, so there is nothing to learn from.")
				return nil
			}
		}
		s.log("Round %d: rewriting from %d failures.", round+1, len(failures))
		candidate, err := s.rewrite(ctx, failures)
		attempt := Attempt{}
		if candidate != nil {
			attempt.Diff = candidate.Diff(s.tools)
		}
		if unfit, ok := errors.AsType[unfitError](err); ok {
			attempt.Reason = string(unfit)
		} else if err != nil {
			return err
		} else {
			if best < 0 {
				if best, err = s.passes(ctx, choose, nil); err != nil {
					return err
				}
			}
			passed, err := s.passes(ctx, choose, candidate)
			if err != nil {
				return err
			}
			attempt.Reason = fmt.Sprintf("it passed %d of the %d trials that choose, against %d", passed, len(choose.Cases)*cmp.Or(s.Runner.Repeats, 1), best)
			if attempt.Kept = passed > best; attempt.Kept {
				s.Overlay, s.Diff, best, failures = candidate, attempt.Diff, passed, nil
			}
		}
		s.Attempts = append(s.Attempts, attempt)
		s.log("Round %d: %v.", round+1, attempt)
	}
	return nil
}

func (a Attempt) String() string {
	if a.Kept {
		return "kept: " + a.Reason
	}
	return "rejected: " + a.Reason
}

func (s *search) passes(ctx context.Context, suite *eval.Suite, o *overlay.Overlay) (int, error) {
	report, err := s.evaluate(ctx, suite, s.variant("current", o))
	if err != nil {
		return 0, err
	}
	return report.Variants[0].Pass.Passed, nil
}

func (s *search) evaluate(ctx context.Context, suite *eval.Suite, variants ...eval.Variant) (report *eval.Report, err error) {
	runner := s.Runner
	if runner.MaxCost, err = s.costLeft(); err != nil {
		return nil, err
	}
	runner.Variants = variants
	if report, err = runner.Run(ctx, suite); report != nil {
		for _, v := range report.Variants {
			s.Usage = s.Usage.Add(v.Usage)
		}
	}
	return report, err
}

// costLeft is zero if there is no cap.
func (s *search) costLeft() (float64, error) {
	if s.Runner.MaxCost == 0 || s.Usage.Cost == nil {
		return s.Runner.MaxCost, nil
	} else if left := s.Runner.MaxCost - *s.Usage.Cost; left > 0 {
		return left, nil
	}
	return 0, &toolpost.BudgetError{Limit: "cost", Detail: fmt.Sprintf("the budget of $%g is spent", s.Runner.MaxCost)}
}

func (s *search) log(format string, args ...any) {
	if s.Log != nil {
		s.Log(fmt.Sprintf(format, args...))
	}
}

// String says what was tried, what was kept, and what the test part made of it.
func (r *Result) String() string {
	text := fmt.Sprintf("Cases: %d to read, %d to choose by, %d to test.\n", len(r.Read), len(r.Choose), len(r.Test))
	for i, attempt := range r.Attempts {
		text += fmt.Sprintf("Rewrite %d %v.\n", i+1, attempt)
	}
	if r.Overlay == nil {
		text += "No rewrite was kept.\n"
	} else if text += "\n" + r.Diff; r.Final != nil {
		before, after := r.Final.Variants[0], r.Final.Variants[1]
		text += fmt.Sprintf("\nOn the test cases: %d/%d before, %d/%d after.\n%v\n", before.Pass.Passed, before.Trials, after.Pass.Passed, after.Trials, r.Final.Comparisons[0])
	}
	if r.TooSmall {
		text += fmt.Sprintf("The suite is too small to tell: give it at least %d cases.\n", 3*eval.FewestToTell)
	}
	return text
}
