package calc

import (
	"math"
	"math/big"
	"slices"
	"strings"
)

const (
	pi    = "3.14159265358979323846264338327950288419716939937510"
	euler = "2.71828182845904523536028747135266249775724709369995"

	functionNames = "abs, round, floor, ceil, sqrt, cbrt, pow, exp, ln, log10, log2, log(x, base), factorial, comb, mod, gcd, lcm, " +
		"sin, cos, tan, asin, acos, atan, radians, degrees, min, max, sum, mean, median, " +
		"stdev and variance (of a sample), pstdev and pvariance (of a population)"
)

func (c *calculation) constant(name string) *big.Rat {
	digits, ok := map[string]string{"pi": pi, "e": euler}[name]
	if !ok {
		fail("%q is unknown. The constants are pi and e, and there are no variables or units", name)
	}
	c.rounded = true
	return number(digits)
}

func (c *calculation) call(name string, args []*big.Rat) (result *big.Rat) {
	switch result = c.ofMany(name, args); {
	case result != nil:
	case len(args) == 1:
		result = c.ofOne(name, args[0])
	case len(args) == 2:
		result = c.ofTwo(name, args[0], args[1])
	}
	if result == nil {
		fail("there is no function %s with %d arguments. There are: %s", name, len(args), functionNames)
	}
	return result
}

func (c *calculation) ofOne(name string, x *big.Rat) *big.Rat {
	switch name {
	case "abs":
		return new(big.Rat).Abs(x)
	case "round":
		return c.round(x, whole(0))
	case "floor":
		return floor(x)
	case "ceil":
		return new(big.Rat).Neg(floor(new(big.Rat).Neg(x)))
	case "sqrt":
		return c.sqrt(x)
	case "factorial":
		return factorial(x)
	case "exp":
		return c.exp(toFloat(x))
	case "ln":
		return c.approximate(name, ln(x))
	case "log10":
		return c.log(x, whole(10))
	case "log2":
		return c.log(x, whole(2))
	case "log":
		fail("log could mean either base: write ln(x), log10(x) or log(x, base)")
	case "radians":
		return divide(new(big.Rat).Mul(x, c.constant("pi")), whole(180))
	case "degrees":
		return divide(new(big.Rat).Mul(x, whole(180)), c.constant("pi"))
	case "sin":
		return c.sin(x)
	case "cos":
		return c.cos(x)
	case "tan":
		return divide(c.sin(x), c.cos(x))
	}
	if f := map[string]func(float64) float64{"cbrt": math.Cbrt, "asin": math.Asin, "acos": math.Acos, "atan": math.Atan}[name]; f != nil {
		return c.approximate(name, f(toFloat(x)))
	}
	return nil
}

// sin takes out half turns exactly, so that sin(pi) is 0.
func (c *calculation) sin(x *big.Rat) *big.Rat {
	if math.Abs(toFloat(x)) > 1e30 {
		fail("that angle is too large")
	}
	turns := c.round(divide(x, number(pi)), whole(0))
	sine := math.Sin(toFloat(new(big.Rat).Sub(x, new(big.Rat).Mul(turns, number(pi)))))
	if turns.Num().Bit(0) == 1 {
		sine = -sine
	}
	return c.approximate("sin", sine)
}

func (c *calculation) cos(x *big.Rat) *big.Rat {
	return c.sin(new(big.Rat).Add(x, divide(number(pi), whole(2))))
}

func (c *calculation) ofTwo(name string, x, y *big.Rat) *big.Rat {
	switch name {
	case "round":
		return c.round(x, y)
	case "pow":
		return c.power(x, y)
	case "log":
		return c.log(x, y)
	case "mod":
		return modulo(x, y)
	case "comb":
		n, k := small(x, "n"), small(y, "k")
		if n < 0 || k < 0 {
			fail("comb needs numbers that are not negative")
		} else if min(k, n-k) > mostDigits/10 {
			tooLarge()
		}
		return new(big.Rat).SetInt(new(big.Int).Binomial(int64(n), int64(k)))
	case "gcd", "lcm":
		if !x.IsInt() || !y.IsInt() {
			fail("%s needs whole numbers", name)
		}
		gcd := new(big.Rat).SetInt(new(big.Int).GCD(nil, nil, x.Num(), y.Num()))
		if name == "gcd" || gcd.Sign() == 0 {
			return gcd
		}
		return new(big.Rat).Abs(divide(new(big.Rat).Mul(x, y), gcd))
	}
	return nil
}

func (c *calculation) ofMany(name string, values []*big.Rat) *big.Rat {
	switch n := len(values); name {
	case "min":
		return slices.MinFunc(values, (*big.Rat).Cmp)
	case "max":
		return slices.MaxFunc(values, (*big.Rat).Cmp)
	case "sum":
		return c.total(values)
	case "mean", "avg", "average":
		return c.mean(values)
	case "median":
		slices.SortFunc(values, (*big.Rat).Cmp)
		return c.mean(values[(n-1)/2 : n/2+1])
	case "variance", "pvariance":
		return c.variance(values, strings.HasPrefix(name, "p"))
	case "stdev", "stddev", "std", "pstdev":
		return c.sqrt(c.variance(values, strings.HasPrefix(name, "p")))
	}
	return nil
}

func (c *calculation) total(values []*big.Rat) *big.Rat {
	total := new(big.Rat)
	for _, x := range values {
		c.check(total.Add(total, x))
	}
	return total
}

func (c *calculation) mean(values []*big.Rat) *big.Rat {
	return divide(c.total(values), whole(len(values)))
}

func (c *calculation) variance(values []*big.Rat, population bool) *big.Rat {
	mean, squares := c.mean(values), make([]*big.Rat, len(values))
	for i, x := range values {
		distance := new(big.Rat).Sub(x, mean)
		squares[i] = distance.Mul(distance, distance)
		c.check(squares[i])
	}
	if population {
		return c.mean(squares)
	} else if len(values) < 2 {
		fail("a sample needs at least two values")
	}
	return divide(c.total(squares), whole(len(values)-1))
}
