package eval

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
)

//go:embed report.html
var page string

// WriteHTML writes one page that needs no script and loads nothing.
func (r *Report) WriteHTML(w io.Writer) error {
	tmpl, err := template.New("").Funcs(template.FuncMap{
		"percent": func(share float64) string { return fmt.Sprintf("%.1f", 100*share) },
		"share":   func(n, of int) float64 { return float64(n) / float64(max(of, 1)) },
		"minus":   func(a, b float64) float64 { return a - b },
		"table":   r.table, "kinds": kinds, "words": Kind.words, "matrix": matrixOf,
	}).Parse(page)
	if err != nil {
		return err
	}
	return tmpl.Execute(w, r)
}

// matrix is a confusion matrix, with a row for each expected tool.
type matrix struct {
	Names   []string
	Counts  [][]int
	Peak    int
	Clipped bool
}

// matrixOf keeps the tools that were confused most, if there are too many to show.
func matrixOf(s Summary) matrix {
	const most = 12
	m, cells := matrix{}, slices.Clone(s.Confusion)
	right := func(c Cell) int {
		if c.Expected == c.Called {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(cells, func(a, b Cell) int { return right(a) - right(b) })
	counts := map[Pair]int{}
	for _, c := range cells {
		pair := Pair{cmp.Or(c.Expected, noCall), cmp.Or(c.Called, noCall)}
		counts[pair], m.Peak = c.Count, max(m.Peak, c.Count)
		for _, name := range []string{pair.Expected, pair.Called} {
			if !slices.Contains(m.Names, name) {
				if m.Clipped = len(m.Names) == most; !m.Clipped {
					m.Names = append(m.Names, name)
				}
			}
		}
	}
	slices.Sort(m.Names)
	for _, expected := range m.Names {
		var row []int
		for _, called := range m.Names {
			row = append(row, counts[Pair{expected, called}])
		}
		m.Counts = append(m.Counts, row)
	}
	return m
}
