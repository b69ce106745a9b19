package eval

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/jsontree"
)

// Kind is a way to fail a case.
type Kind string

// The kinds of [Fault].
const (
	WrongTool     Kind = "wrong_tool"
	MissingCall   Kind = "missing_call"
	NeedlessCall  Kind = "needless_call"
	BadArguments  Kind = "bad_arguments"
	WrongOrder    Kind = "wrong_order"
	ForbiddenCall Kind = "forbidden_call"
	WrongAnswer   Kind = "wrong_answer"
	Unfinished    Kind = "unfinished" // the run paused, spent a budget, or met a call with no result
)

// Fault is one reason why a trial failed.
type Fault struct {
	Kind    Kind   `json:"kind"`
	Message string `json:"message"`
}

// Pair is the tool that was expected and the one that was called. Either may be
// empty, for no call.
type Pair struct {
	Expected string `json:"expected"`
	Called   string `json:"called"`
}

// Score is the verdict on an [Outcome].
type Score struct {
	// Pass is after repairs, and after the model has corrected calls that the gate refused.
	Pass bool `json:"pass"`
	// FirstAttempt is after repairs, with no correction. AsWritten is with neither.
	FirstAttempt bool `json:"first_attempt"`
	AsWritten    bool `json:"as_written"`
	// Faults say why Pass is false.
	Faults []Fault `json:"faults,omitempty"`
	Pairs  []Pair  `json:"-"`
}

// Score judges an outcome.
func (c *Case) Score(o Outcome) Score {
	var corrected, first, written []Call
	for i, call := range o.Calls {
		if !call.Refused || !slices.ContainsFunc(o.Calls[i+1:], call.correctedBy) {
			corrected = append(corrected, call)
		}
		if call.Round == 1 || !c.SingleTurn {
			first = append(first, call)
			if call.Written != "" { // With no repair, the gate would have refused it.
				call.Arguments, call.Refused = toolpost.JSON(call.Written), true
			}
			written = append(written, call)
		}
	}
	others := c.otherFaults(o)
	passes := func(calls []Call) bool { faults, _ := c.judge(calls); return len(faults)+len(others) == 0 }
	faults, pairs := c.judge(corrected)
	faults = append(faults, others...)
	if len(faults) == 0 && o.Stopped != "" {
		faults = []Fault{{Unfinished, o.Stopped}}
	}
	finished := o.Stopped == "" || c.SingleTurn && len(o.Calls) > len(first)
	return Score{Pass: len(faults) == 0, FirstAttempt: finished && passes(first), AsWritten: finished && passes(written), Faults: faults, Pairs: pairs}
}

func (c Call) correctedBy(later Call) bool {
	return later.Round > c.Round && (later.Tool == c.Tool || c.Unknown)
}

func (c *Case) otherFaults(o Outcome) (faults []Fault) {
	for _, call := range o.Calls {
		if slices.ContainsFunc(c.Forbid, func(pattern string) bool { return named(pattern, call.Tool) }) {
			faults = append(faults, Fault{ForbiddenCall, "called " + call.Tool + ", which is forbidden"})
		}
	}
	answer := o.Data
	if len(answer) == 0 && c.Answer.Kind() == '0' && string(c.Answer) == o.Answer { // YAML reads `answer: 42` as a number.
		answer = c.Answer
	} else if len(answer) == 0 {
		answer = jsontree.Encode(o.Answer)
	}
	if err := match(c.Answer, answer); err != nil && o.Stopped == "" {
		faults = append(faults, Fault{WrongAnswer, "the answer " + err.Error()})
	}
	return faults
}

// mismatch says why a call to the right tool is not the expected one.
func (c *Case) mismatch(x Expect, call Call) error {
	if call.Refused && !c.greedy { // BFCL has its own rules for what is valid.
		return fmt.Errorf("the gate refused %s", cmp.Or(call.Written, string(call.Arguments)))
	} else if err := match(x.Args, call.Arguments); err != nil || x.Check == nil {
		return err
	}
	return x.Check(call.Arguments)
}

// judge pairs calls with those that are expected, and names what is left over.
func (c *Case) judge(calls []Call) (faults []Fault, pairs []Pair) {
	if len(c.Calls) == 0 && !c.NoCall {
		return nil, nil
	} else if len(c.Calls)+len(calls) == 0 {
		return nil, []Pair{{}}
	}
	fits := make([][]bool, len(c.Calls))
	for i, x := range c.Calls {
		for _, call := range calls {
			fits[i] = append(fits[i], named(x.Tool, call.Tool) && c.mismatch(x, call) == nil)
		}
	}
	m := matching{fits: fits, greedy: c.greedy, to: len(calls), owner: map[int]int{}}
	var unmet []Expect
	for i, x := range c.Calls {
		if !m.claim(i, map[int]bool{}) {
			unmet = append(unmet, x)
		}
	}
	var spare []Call
	for j, call := range calls {
		if _, claimed := m.owner[j]; claimed {
			pairs = append(pairs, Pair{call.Tool, call.Tool})
		} else {
			spare = append(spare, call)
		}
	}
	add := func(pair Pair, kind Kind, message string) {
		pairs, faults = append(pairs, pair), append(faults, Fault{kind, message})
	}
	if len(unmet) == 0 && c.Ordered && !inOrder(fits, calls) {
		faults = []Fault{{WrongOrder, "the expected calls were made in another order"}}
	}
	unmet = slices.DeleteFunc(unmet, func(x Expect) bool {
		j := slices.IndexFunc(spare, func(call Call) bool { return named(x.Tool, call.Tool) })
		if j >= 0 {
			add(Pair{spare[j].Tool, spare[j].Tool}, BadArguments, fmt.Sprintf("%s: %v", spare[j].Tool, c.mismatch(x, spare[j])))
			spare = slices.Delete(spare, j, j+1)
		}
		return j >= 0
	})
	for _, x := range unmet {
		if j := slices.IndexFunc(spare, func(call Call) bool { return !c.expects(call.Tool) }); j >= 0 {
			add(Pair{x.Tool, spare[j].Tool}, WrongTool, "called "+spare[j].Tool+" in place of "+x.Tool)
			spare = slices.Delete(spare, j, j+1)
		} else {
			add(Pair{Expected: x.Tool}, MissingCall, "did not call "+x.Tool)
		}
	}
	for i := 0; i < len(spare) && !c.ExtraCalls; i++ {
		add(Pair{Called: spare[i].Tool}, NeedlessCall, "made a needless call to "+spare[i].Tool)
	}
	return faults, pairs
}

func (c *Case) expects(tool string) bool {
	return slices.ContainsFunc(c.Calls, func(x Expect) bool { return named(x.Tool, tool) })
}

// matching gives each expectation a call of its own, among those numbered [from, to).
type matching struct {
	fits     [][]bool // by expectation, then by call
	greedy   bool
	from, to int
	owner    map[int]int // of each call that is claimed
}

// claim finds a call for expectation i. Unless greedy, it may move an earlier one to another.
func (m *matching) claim(i int, tried map[int]bool) bool {
	for j := m.from; j < m.to; j++ {
		if !m.fits[i][j] || tried[j] {
			continue
		}
		tried[j] = true
		if owner, claimed := m.owner[j]; !claimed || !m.greedy && m.claim(owner, tried) {
			m.owner[j] = i
			return true
		}
	}
	return false
}

// inOrder lets each round of calls meet as many of the next expectations as it can.
func inOrder(fits [][]bool, calls []Call) bool {
	next := 0
	for from, to := 0, 0; from < len(calls); from = to {
		for to < len(calls) && calls[to].Round == calls[from].Round {
			to++
		}
		m := matching{fits: fits, from: from, to: to, owner: map[int]int{}}
		for next < len(fits) && m.claim(next, map[int]bool{}) {
			next++
		}
	}
	return next == len(fits)
}
