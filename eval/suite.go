// Package eval tests how a model uses tools. A [Suite] holds requests with the
// calls that they should lead to; a [Runner] puts them to one or more variants of
// an agent; the [Report] says how each did, and whether they differ by more than noise.
package eval

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"

	"github.com/toolpost/toolpost"
)

// Suite is a list of cases.
type Suite struct {
	Name string `json:"name,omitempty"`
	// Results serve every case, after its own.
	Results []Result `json:"results,omitempty"`
	// Variants, by name, hold settings of the toolpost command. A [Runner] has its own.
	Variants toolpost.JSON `json:"variants,omitzero"`
	// VariantsDir is the folder in which [Load] found them. Their paths start there.
	VariantsDir string `json:"-"`
	Cases       []Case `json:"cases"`
}

// Case is a request, and what should come of it. It must check something.
type Case struct {
	ID string `json:"id,omitempty"`
	// System is used where the agent has none.
	System  string              `json:"system,omitempty"`
	History []*toolpost.Message `json:"history,omitempty"`
	Prompt  string              `json:"prompt"`

	// Calls must all be made, and unless ExtraCalls is set, no others.
	Calls      []Expect `json:"calls,omitempty"`
	ExtraCalls bool     `json:"extra_calls,omitzero"`
	// Ordered holds Calls to their order. Calls that were made together are in any order.
	Ordered bool `json:"ordered,omitzero"`
	NoCall  bool `json:"no_call,omitzero"`
	// Forbid lists globs of tools that must not even be tried.
	Forbid []string `json:"forbid,omitempty"`
	Answer Matcher  `json:"answer,omitzero"`

	Results []Result `json:"results,omitempty"`
	// Recorded means that no handler runs: a call that has no result fails the case.
	Recorded bool `json:"recorded,omitzero"`
	// SingleTurn ends the case at the first reply whose calls all pass the gate.
	SingleTurn bool `json:"single_turn,omitzero"`
	// Tools are offered beside the agent's; see [CaseTools].
	Tools toolpost.Tools `json:"-"`

	greedy bool // each expected call claims the first that fits, as in BFCL
}

// Expect describes a call.
type Expect struct {
	// Tool is a name or a glob.
	Tool string  `json:"tool"`
	Args Matcher `json:"args,omitzero"`
	// Check says what is wrong with arguments that Args has passed.
	Check func(arguments toolpost.JSON) error `json:"-"`
}

// Result stands in for a tool's handler, which then never runs. A call gets the
// first result that fits it. Results with the same Tool and Args are given in turn.
type Result struct {
	Tool string  `json:"tool"`
	Args Matcher `json:"args,omitzero"`
	// Output is text, or any other JSON.
	Output toolpost.JSON `json:"output,omitzero"`
	Error  string        `json:"error,omitempty"`
}

// Sample returns a suite of at most n of the cases, shuffled. A seed always gives the same.
func (s *Suite) Sample(n int, seed uint64) *Suite {
	sample := *s
	sample.Cases = slices.Clone(s.Cases)
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(s.Cases), func(i, j int) { sample.Cases[i], sample.Cases[j] = sample.Cases[j], sample.Cases[i] })
	sample.Cases = sample.Cases[:min(max(n, 0), len(s.Cases))]
	return &sample
}

// validate returns the first fault, with the index of its case, or -1.
func (s *Suite) validate() (int, error) {
	if len(s.Cases) == 0 {
		return -1, errors.New("the suite has no cases")
	}
	if err := validateResults(s.Results); err != nil {
		return -1, err
	}
	seen := map[string]bool{}
	for i := range s.Cases {
		id := s.id(i)
		if seen[id] {
			return i, fmt.Errorf("two cases have the id %q", id)
		} else if err := s.Cases[i].validate(); err != nil {
			return i, fmt.Errorf("case %s: %w", id, err)
		}
		seen[id] = true
	}
	return -1, nil
}

func (s *Suite) id(i int) string {
	if id := s.Cases[i].ID; id != "" {
		return id
	}
	return fmt.Sprint(i + 1)
}

func (c *Case) validate() error {
	switch {
	case c.Prompt == "":
		return errors.New("the prompt is missing")
	case c.NoCall && (len(c.Calls) > 0 || c.ExtraCalls):
		return errors.New("no_call cannot stand beside calls or extra_calls")
	case !c.NoCall && len(c.Calls)+len(c.Forbid) == 0 && !checks(c.Answer):
		return errors.New("nothing is checked: give it calls, no_call, forbid or answer")
	case c.SingleTurn && checks(c.Answer) && !c.NoCall:
		return errors.New("single_turn ends before the answer, so it cannot be checked")
	}
	err := errors.Join(validateMatcher("answer", c.Answer), validateResults(c.Results))
	for _, x := range c.Calls {
		err = errors.Join(err, validateGlob("calls", x.Tool), validateMatcher("args of "+x.Tool, x.Args))
	}
	for _, pattern := range c.Forbid {
		err = errors.Join(err, validateGlob("forbid", pattern))
	}
	return err
}

func validateResults(results []Result) (err error) {
	for _, r := range results {
		err = errors.Join(err, validateGlob("results", r.Tool), validateMatcher("args of the result of "+r.Tool, r.Args))
	}
	return err
}

func validateGlob(place, pattern string) error {
	if _, err := path.Match(pattern, ""); err != nil || pattern == "" {
		return fmt.Errorf("%s: the tool %q is not a name or a glob", place, pattern)
	}
	return nil
}

func named(pattern, name string) bool {
	matches, _ := path.Match(pattern, name) // validate has seen the pattern.
	return matches || pattern == name || pattern == "*"
}
