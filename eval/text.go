package eval

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/toolpost/toolpost/internal/preview"
	"github.com/toolpost/toolpost/internal/timeline"
)

const noCall = "(no call)"

func (r Rate) String() string {
	return fmt.Sprintf("%.0f%% (%.0f–%.0f)", 100*r.Rate, 100*r.Low, 100*r.High)
}

func (k Kind) words() string { return strings.ReplaceAll(string(k), "_", " ") }

func (c Comparison) String() string {
	verdict := "this could be noise"
	if c.Significant {
		verdict = "more than noise"
	} else if c.Better+c.Worse < FewestToTell {
		verdict = "too few cases differ to tell"
	}
	return fmt.Sprintf("%s against %s: better on %d, worse on %d; %s (p = %.2g).", c.Variant, c.Baseline, c.Better, c.Worse, verdict, c.P)
}

// Why joins the messages of the faults.
func (s Score) Why() string {
	messages := make([]string, len(s.Faults))
	for i, f := range s.Faults {
		messages[i] = f.Message
	}
	return strings.Join(messages, "; ")
}

// table has a row for each figure and a column for each variant.
func (r *Report) table() (rows [][]string) {
	add := func(label string, cell func(s Summary, trials float64) string) {
		row := []string{label}
		for _, s := range r.Variants {
			row = append(row, cell(s, float64(max(s.Trials, 1))))
		}
		rows = append(rows, row)
	}
	share := func(rate Rate, s Summary) string { return fmt.Sprintf("%d/%d  %v", rate.Passed, s.Trials, rate) }
	add("", func(s Summary, _ float64) string { return s.Name })
	add("model", func(s Summary, _ float64) string { return s.Model })
	add("passed (95% interval)", func(s Summary, _ float64) string { return share(s.Pass, s) })
	add("with no correction", func(s Summary, _ float64) string { return share(s.FirstAttempt, s) })
	add("with no repair either", func(s Summary, _ float64) string { return share(s.AsWritten, s) })
	for i, kind := range kinds() {
		seen := i < 4 // The commonest kinds always have a row.
		for _, s := range r.Variants {
			seen = seen || s.Faults[kind] > 0
		}
		if seen {
			add(kind.words(), func(s Summary, _ float64) string { return fmt.Sprint(s.Faults[kind]) })
		}
	}
	add("steps a trial", func(s Summary, n float64) string { return fmt.Sprintf("%.1f", float64(s.Steps)/n) })
	add("tokens a trial", func(s Summary, n float64) string {
		return fmt.Sprintf("%.0f in, %.0f out", float64(s.Usage.InputTokens)/n, float64(s.Usage.OutputTokens)/n)
	})
	add("time a trial", func(s Summary, n float64) string { return timeline.Roughly(time.Duration(s.Seconds / n * 1e9)) })
	add("cost in all", func(s Summary, _ float64) string {
		if s.Usage.Cost == nil {
			return "unknown"
		}
		return fmt.Sprintf("$%.4f", *s.Usage.Cost)
	})
	return rows
}

// String returns the first failures, the commonest confusions, the table and the comparisons.
func (r *Report) String() string {
	const shown = 10
	var b strings.Builder
	for _, s := range r.Variants {
		failures := r.Failures(s.Name)
		for _, t := range failures[:min(len(failures), shown)] {
			fmt.Fprintln(&b, preview.Clip(strings.Join(strings.Fields(fmt.Sprintf("FAIL %s [%s]: %s", t.Case, s.Name, t.Why())), " "), 200))
		}
		if len(failures) > shown {
			fmt.Fprintf(&b, "and %d more failures of %s\n", len(failures)-shown, s.Name)
		}
		var confused []string
		for _, c := range s.Confusion {
			if c.Expected != c.Called && len(confused) < shown/2 {
				confused = append(confused, fmt.Sprintf("  %d × expected %s, got %s\n", c.Count, cmp.Or(c.Expected, noCall), cmp.Or(c.Called, noCall)))
			}
		}
		if len(failures) > 0 {
			fmt.Fprintln(&b, strings.Join(confused, ""))
		}
	}
	table := tabwriter.NewWriter(&b, 0, 0, 3, ' ', 0)
	for _, row := range r.table() {
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	table.Flush()
	for _, c := range r.Comparisons {
		fmt.Fprintf(&b, "\n%v", c)
	}
	if r.NotRun > 0 {
		fmt.Fprintf(&b, "\n%d trials were not run.", r.NotRun)
	}
	return strings.TrimRight(b.String(), "\n") + "\n"
}
