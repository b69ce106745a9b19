package config

import (
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/jsontree"
)

// condition is a test of one argument. All its parts must hold.
type condition struct {
	Is      []toolpost.JSON `json:"is,omitempty" desc:"A value, or a list of which it is one"`
	IsNot   []toolpost.JSON `json:"is_not,omitempty" desc:"A value, or a list of which it is none"`
	Above   *float64        `json:"above,omitzero"`
	Below   *float64        `json:"below,omitzero"`
	AtLeast *float64        `json:"at_least,omitzero"`
	AtMost  *float64        `json:"at_most,omitzero"`
	Matches *pattern        `json:"matches,omitzero" desc:"A regular expression that the whole value matches"`
	Lacks   *pattern        `json:"does_not_match,omitzero" desc:"A regular expression that the whole value does not match"`
}

func (c *condition) empty() bool {
	return len(c.Is)+len(c.IsNot) == 0 && c.Matches == nil && c.Lacks == nil && !c.compares()
}

func (c *condition) compares() bool {
	return c.Above != nil || c.Below != nil || c.AtLeast != nil || c.AtMost != nil
}

// holdsAt follows member names into a value. Of a list, one item is enough for a
// rule that restricts, and a rule that allows needs them all.
func (c *condition) holdsAt(value any, steps []string, restricts bool) bool {
	switch value := value.(type) {
	case nil:
		return restricts && (len(c.IsNot) > 0 || c.Lacks != nil)
	case []any:
		if slices.ContainsFunc(value, func(item any) bool { return c.holdsAt(item, steps, restricts) == restricts }) {
			return restricts
		}
		return !restricts && len(value) > 0
	case *jsontree.Object:
		if len(steps) > 0 {
			return c.holdsAt(value.Get(steps[0]), steps[1:], restricts)
		}
	}
	if len(steps) > 0 {
		return restricts
	}
	return c.holds(jsontree.Text(value), restricts)
}

// holds goes by text, so that "150" is no way around a limit on 150.
func (c *condition) holds(text string, inDoubt bool) bool {
	n := number(text)
	equals := func(other toolpost.JSON) bool {
		value, _ := jsontree.Parse(other) // It was parsed once before.
		if m := number(jsontree.Text(value)); n != nil && m != nil {
			return n.Cmp(m) == 0
		}
		return jsontree.Text(value) == text
	}
	switch {
	case len(c.Is) > 0 && !slices.ContainsFunc(c.Is, equals), slices.ContainsFunc(c.IsNot, equals),
		c.Matches != nil && !c.Matches.whole.MatchString(text), c.Lacks != nil && c.Lacks.whole.MatchString(text):
		return false
	case !c.compares():
		return true
	case n == nil:
		return inDoubt
	}
	f, _ := n.Float64()
	return (c.Above == nil || f > *c.Above) && (c.Below == nil || f < *c.Below) &&
		(c.AtLeast == nil || f >= *c.AtLeast) && (c.AtMost == nil || f <= *c.AtMost)
}

// number keeps enough digits to tell long ids apart. It is nil for other text.
func number(text string) *big.Float {
	if len(text) > 100 {
		return nil
	}
	n, _, _ := big.ParseFloat(strings.TrimSpace(text), 10, 400, big.ToNearestEven)
	return n
}

type pattern struct{ whole *regexp.Regexp }

func (p *pattern) UnmarshalText(text []byte) (err error) {
	if _, err = regexp.Compile(string(text)); err == nil {
		p.whole, err = regexp.Compile(`(?s)^(?:` + string(text) + `)$`)
	}
	return err
}
