package eval

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/toolpost/toolpost"
)

// Report is the result of a run.
type Report struct {
	Version  int       `json:"version"`
	Suite    string    `json:"suite"`
	Variants []Summary `json:"variants"`
	// Comparisons set each later variant against the first.
	Comparisons []Comparison `json:"comparisons"`
	Trials      []*Trial     `json:"trials"`
	// NotRun counts the trials that an error left undone.
	NotRun int `json:"not_run"`
}

// Summary is how one variant did.
type Summary struct {
	Name   string `json:"name"`
	Model  string `json:"model"`
	Trials int    `json:"trials"`
	// Pass, FirstAttempt and AsWritten are the rates of the verdicts in [Score].
	Pass         Rate `json:"pass"`
	FirstAttempt Rate `json:"first_attempt"`
	AsWritten    Rate `json:"as_written"`
	// Faults counts the trials that have each kind.
	Faults    map[Kind]int `json:"faults"`
	Confusion []Cell       `json:"confusion"`
	// Steps, Usage and Seconds are totals.
	Steps   int            `json:"steps"`
	Usage   toolpost.Usage `json:"usage"`
	Seconds float64        `json:"seconds"`
}

// Cell is an entry of a confusion matrix.
type Cell struct {
	Pair
	Count int `json:"count"`
}

// Rate is a share of trials with its 95% Wilson interval. The interval counts
// cases, not trials: repeats of one case say little about other requests.
type Rate struct {
	Passed int     `json:"passed"`
	Rate   float64 `json:"rate"`
	Low    float64 `json:"low"`
	High   float64 `json:"high"`
}

// Comparison is an exact sign test on the cases that two variants both ran.
type Comparison struct {
	Variant  string `json:"variant"`
	Baseline string `json:"baseline"`
	// Better and Worse count the cases that Variant passed more and less often.
	Better int `json:"better"`
	Worse  int `json:"worse"`
	// P is two-sided, and multiplied by the number of comparisons.
	P           float64 `json:"p"`
	Significant bool    `json:"significant"` // P is under 0.05
}

// FewestToTell is how many cases must differ before any difference can be significant.
const FewestToTell = 6

func newReport(suite string, variants []Variant, trials []*Trial) *Report {
	r := &Report{Version: 1, Suite: suite, NotRun: len(trials)}
	r.Trials = slices.DeleteFunc(trials, func(t *Trial) bool { return t == nil })
	r.NotRun -= len(r.Trials)
	for i, v := range variants {
		r.Variants = append(r.Variants, summarize(v, r.of(v.Name)))
		if i > 0 {
			r.Comparisons = append(r.Comparisons, r.compare(variants[0].Name, v.Name, len(variants)-1))
		}
	}
	return r
}

func (r *Report) of(variant string) []*Trial {
	return slices.DeleteFunc(slices.Clone(r.Trials), func(t *Trial) bool { return t.Variant != variant })
}

// Failures returns a variant's trials that did not pass.
func (r *Report) Failures(variant string) []*Trial {
	return slices.DeleteFunc(r.of(variant), func(t *Trial) bool { return t.Pass })
}

func summarize(v Variant, trials []*Trial) Summary {
	s := Summary{Name: v.Name, Model: v.Agent.Model.Info().Name, Trials: len(trials), Faults: map[Kind]int{}}
	cells := map[Pair]int{}
	for _, kind := range kinds() {
		s.Faults[kind] = 0
	}
	for _, t := range trials {
		s.Steps, s.Usage, s.Seconds = s.Steps+t.Steps, s.Usage.Add(t.Usage), s.Seconds+t.Seconds
		for _, kind := range kinds() {
			if slices.ContainsFunc(t.Faults, func(f Fault) bool { return f.Kind == kind }) {
				s.Faults[kind]++
			}
		}
		for _, pair := range t.Pairs {
			cells[pair]++
		}
	}
	for _, pair := range slices.SortedFunc(maps.Keys(cells), func(a, b Pair) int {
		return cmp.Or(cells[b]-cells[a], cmp.Compare(a.Expected, b.Expected), cmp.Compare(a.Called, b.Called))
	}) {
		s.Confusion = append(s.Confusion, Cell{pair, cells[pair]})
	}
	s.Pass = rate(trials, func(t *Trial) bool { return t.Pass })
	s.FirstAttempt = rate(trials, func(t *Trial) bool { return t.FirstAttempt })
	s.AsWritten = rate(trials, func(t *Trial) bool { return t.AsWritten })
	return s
}

func kinds() []Kind {
	return []Kind{WrongTool, MissingCall, NeedlessCall, BadArguments, WrongOrder, ForbiddenCall, WrongAnswer, Unfinished}
}

func rate(trials []*Trial, passed func(*Trial) bool) (r Rate) {
	if len(trials) == 0 {
		return Rate{High: 1}
	}
	for _, t := range trials {
		if passed(t) {
			r.Passed++
		}
	}
	const z = 1.959964
	p, n := float64(r.Passed)/float64(len(trials)), float64(len(ratesByCase(trials)))
	centre, spread := p+z*z/(2*n), z*math.Sqrt(p*(1-p)/n+z*z/(4*n*n))
	r.Rate, r.Low, r.High = p, max((centre-spread)/(1+z*z/n), 0), min((centre+spread)/(1+z*z/n), 1)
	return r
}

func ratesByCase(trials []*Trial) map[string]float64 {
	rates, tries := map[string]float64{}, map[string]float64{}
	for _, t := range trials {
		if tries[t.Case]++; t.Pass {
			rates[t.Case]++
		}
	}
	for id := range tries {
		rates[id] /= tries[id]
	}
	return rates
}

func (r *Report) compare(baseline, variant string, comparisons int) Comparison {
	c, before := Comparison{Variant: variant, Baseline: baseline}, ratesByCase(r.of(baseline))
	for id, now := range ratesByCase(r.of(variant)) {
		if was, both := before[id]; both && now > was {
			c.Better++
		} else if both && now < was {
			c.Worse++
		}
	}
	logFactorial := func(n int) float64 { v, _ := math.Lgamma(float64(n + 1)); return v }
	n, tail := c.Better+c.Worse, 0.0
	for k := range min(c.Better, c.Worse) + 1 {
		tail += math.Exp(logFactorial(n) - logFactorial(k) - logFactorial(n-k) - float64(n)*math.Ln2)
	}
	c.P = min(2*tail*float64(comparisons), 1)
	c.Significant = c.P < 0.05
	return c
}
