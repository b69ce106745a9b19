package calc

import (
	"context"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// calculation evaluates an expression as it reads it. A failure panics with a
// [problem], which evaluate recovers, so that the grammar reads plainly.
type calculation struct {
	ctx    context.Context // A calculation lives within one call.
	tokens []string
	depth  int
	// rounded is set once any step has had no exact answer.
	rounded bool
}

type problem struct{ error }

func fail(format string, args ...any) { panic(problem{fmt.Errorf(format, args...)}) }

var token = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`0x[0-9a-f]+|(?:\d[\d_]*\.?\d*|\.\d+)(?:e[-+]?\d+)?|[a-z][a-z0-9_]*|\S`)
})

func evaluate(ctx context.Context, expression string) (text string, err error) {
	defer func() {
		if p := recover(); p != nil {
			failure, ok := p.(problem)
			if !ok {
				panic(p)
			}
			err = failure.error
		}
	}()
	expression = strings.NewReplacer("**", "^", "×", "*", "÷", "/", "−", "-", "π", "pi", "math.", "", "\u00a0", " ").Replace(strings.ToLower(expression))
	c := &calculation{ctx: ctx, tokens: token().FindAllString(expression, -1)}
	result := c.sum()
	if c.take("="); len(c.tokens) > 0 {
		c.unexpected()
	}
	return c.format(result), nil
}

// take consumes the next token if it is the given one.
func (c *calculation) take(token string) bool {
	if len(c.tokens) == 0 || c.tokens[0] != token {
		return false
	}
	c.tokens = c.tokens[1:]
	return true
}

func (c *calculation) expect(token string) {
	if !c.take(token) {
		c.unexpected()
	}
}

func (c *calculation) unexpected() {
	const advice = "Write plain numbers with a decimal point and no thousands separators or units, * for every product, and 15/100 for 15%"
	if len(c.tokens) == 0 {
		fail("the expression ends too soon. %s", advice)
	}
	fail("unexpected %q. %s", c.tokens[0], advice)
}

func (c *calculation) sum() *big.Rat {
	for x := c.product(); ; c.check(x) {
		switch {
		case c.take("+"):
			x = new(big.Rat).Add(x, c.product())
		case c.take("-"):
			x = new(big.Rat).Sub(x, c.product())
		default:
			return x
		}
	}
}

func (c *calculation) product() *big.Rat {
	for x := c.signed(); ; c.check(x) {
		switch {
		case c.take("*"):
			x = new(big.Rat).Mul(x, c.signed())
		case c.take("/"):
			x = divide(x, c.signed())
		case c.take("%"):
			if c.take("+") || c.take("-") { // "15% + 3" would otherwise be a remainder.
				fail("%% is the remainder. Write 15/100 for 15%%, and put a negative divisor in brackets")
			}
			x = modulo(x, c.signed())
		default:
			return x
		}
	}
}

// signed binds more loosely than a power, so -2^2 is -4.
func (c *calculation) signed() *big.Rat {
	if c.depth++; c.depth > 200 {
		fail("the expression is nested too deeply")
	}
	defer func() { c.depth-- }()
	if c.take("-") {
		return new(big.Rat).Neg(c.signed())
	}
	c.take("+")
	x := c.operand()
	if c.take("!") {
		x = factorial(x)
	}
	if c.take("^") {
		x = c.power(x, c.signed())
	}
	c.check(x)
	return x
}

func (c *calculation) operand() *big.Rat {
	if c.take("(") {
		x := c.sum()
		c.expect(")")
		return x
	} else if len(c.tokens) == 0 {
		c.unexpected()
	}
	word := c.tokens[0]
	switch first := word[0]; {
	case 'a' <= first && first <= 'z':
		if c.tokens = c.tokens[1:]; !c.take("(") {
			return c.constant(word)
		}
		return c.call(word, c.list(")"))
	case ('0' > first || first > '9') && (first != '.' || word == "."):
		c.unexpected()
	}
	c.tokens = c.tokens[1:]
	return number(strings.ReplaceAll(word, "_", ""))
}

// list reads arguments up to end, flattening lists in square brackets.
func (c *calculation) list(end string) (values []*big.Rat) {
	for more := true; more; more = c.take(",") {
		if end == ")" && c.take("[") {
			values = append(values, c.list("]")...)
			continue
		}
		if len(values) > 0 && len(c.tokens) > 0 && len(c.tokens[0]) > 2 && c.tokens[0][0] == '0' && strings.Trim(c.tokens[0][:3], "0123456789") == "" {
			c.unexpected() // The end of a number such as 1,000.
		}
		values = append(values, c.sum())
	}
	c.expect(end)
	return values
}

func number(word string) *big.Rat {
	if _, exponent, ok := strings.Cut(word, "e"); ok && !strings.HasPrefix(word, "0x") {
		if n, err := strconv.Atoi(exponent); err != nil || max(n, -n) > mostDigits {
			tooLarge()
		}
	}
	x, ok := new(big.Rat).SetString(word)
	if !ok {
		fail("%q is not a number", word)
	}
	return x
}

// check bounds the work between one step and the next.
func (c *calculation) check(x *big.Rat) {
	if size(x) > mostBits {
		tooLarge()
	} else if err := c.ctx.Err(); err != nil {
		panic(problem{err})
	}
}
