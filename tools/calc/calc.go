// Package calc gives a model exact arithmetic: 0.1 + 0.2 is 0.3, and integers
// have as many digits as they need.
package calc

import (
	"context"

	"github.com/toolpost/toolpost"
)

type input struct {
	Expression string `json:"expression" minLength:"1" maxLength:"100000" desc:"Such as round(19.99 * 3 * 1.08, 2). Has + - * / ^ ! and % (remainder), pi, e, sqrt, abs, round, floor, ceil, min, max, sum, mean, median, stdev, ln, log10, exp, and sin, cos, tan in radians"`
}

// New returns the tool calculate.
func New() *toolpost.Tool {
	tool := toolpost.Func("calculate", "Works out a mathematical expression exactly. Use it for any arithmetic or statistics, instead of doing it in your head. "+
		"Do not use it for dates, units or equations with unknowns. Returns the number, and says if it was rounded.",
		func(ctx context.Context, in input) (string, error) { return evaluate(ctx, in.Expression) }, toolpost.ReadOnly)
	tool.Group = "calc"
	return tool
}
