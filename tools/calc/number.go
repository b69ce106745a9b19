package calc

import (
	"math"
	"math/big"
	"strconv"
)

const (
	mostDigits = 100_000
	mostBits   = mostDigits * 10 / 3
)

func tooLarge() { fail("a number in this has over %d digits", mostDigits) }

func size(x *big.Rat) int { return max(x.Num().BitLen(), x.Denom().BitLen()) }

func whole(n int) *big.Rat { return big.NewRat(int64(n), 1) }

func (c *calculation) format(x *big.Rat) string {
	places, ends := x.FloatPrec()
	switch {
	case c.rounded:
		return new(big.Float).SetPrec(128).SetRat(x).Text('g', 14) + " (rounded)"
	case ends:
		return x.FloatString(places)
	}
	// Thirty places, and more for a number so small that they would be zeros.
	text := x.FloatString(30 + max(x.Denom().BitLen()-x.Num().BitLen(), 0)*3/10)
	if fraction := x.String(); len(fraction) <= 40 {
		return text + " (rounded; exactly " + fraction + ")"
	}
	return text + " (rounded)"
}

func divide(x, y *big.Rat) *big.Rat {
	if y.Sign() == 0 {
		fail("division by zero")
	}
	return new(big.Rat).Quo(x, y)
}

func floor(x *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Div(x.Num(), x.Denom())) }

// modulo has the sign of y.
func modulo(x, y *big.Rat) *big.Rat {
	return new(big.Rat).Sub(x, new(big.Rat).Mul(y, floor(divide(x, y))))
}

// small returns an integer that counts digits or factors.
func small(x *big.Rat, what string) int {
	if !x.IsInt() {
		fail("%s must be a whole number", what)
	} else if x.Num().BitLen() > 30 {
		tooLarge()
	}
	return int(x.Num().Int64())
}

func factorial(x *big.Rat) *big.Rat {
	n := small(x, "the argument of a factorial")
	if n < 0 {
		fail("a negative number has no factorial")
	} else if n > mostDigits/4 {
		tooLarge()
	}
	return new(big.Rat).SetInt(new(big.Int).MulRange(1, int64(n)))
}

// round takes halves away from zero, as people do with money.
func (c *calculation) round(x, places *big.Rat) *big.Rat {
	scale := c.power(whole(10), whole(small(places, "the number of places")))
	rounded, _ := new(big.Rat).SetString(new(big.Rat).Mul(x, scale).FloatString(0))
	return divide(rounded, scale)
}

func (c *calculation) power(x, y *big.Rat) *big.Rat {
	exponent := new(big.Int).Abs(y.Num())
	if y.IsInt() && exponent.BitLen() < 30 && int64(size(x)-1)*exponent.Int64() <= mostBits {
		result := new(big.Rat).SetFrac(new(big.Int).Exp(x.Num(), exponent, nil), new(big.Int).Exp(x.Denom(), exponent, nil))
		if y.Sign() < 0 {
			return divide(whole(1), result)
		}
		return result
	}
	switch {
	case y.IsInt() && x.IsInt() && size(x) > 1:
		tooLarge()
	case y.Cmp(big.NewRat(1, 2)) == 0:
		return c.sqrt(x)
	case x.Sign() > 0: // Through logarithms, which keep the digits of a base near 1.
		return c.exp(toFloat(y) * ln(x))
	}
	return c.approximate("that power", math.Pow(toFloat(x), toFloat(y)))
}

func (c *calculation) exp(x float64) *big.Rat {
	if x < -700 {
		fail("the result is too close to zero to work out")
	}
	return c.approximate("that power", math.Exp(x))
}

func (c *calculation) sqrt(x *big.Rat) *big.Rat {
	if x.Sign() < 0 {
		fail("a negative number has no real square root")
	}
	root := new(big.Rat).SetFrac(new(big.Int).Sqrt(x.Num()), new(big.Int).Sqrt(x.Denom()))
	if new(big.Rat).Mul(root, root).Cmp(x) != 0 {
		c.rounded = true
		root, _ = new(big.Float).Sqrt(new(big.Float).SetPrec(200).SetRat(x)).Rat(nil)
	}
	return root
}

// ln works for numbers too large or too near 1 for a float64.
func ln(x *big.Rat) float64 {
	if x.Sign() <= 0 {
		fail("only a positive number has a logarithm")
	}
	if above := toFloat(new(big.Rat).Sub(x, whole(1))); math.Abs(above) < 0.5 {
		return math.Log1p(above)
	}
	var mantissa big.Float
	exponent := new(big.Float).SetRat(x).MantExp(&mantissa)
	m, _ := mantissa.Float64()
	return math.Log(m) + float64(exponent)*math.Ln2
}

// log is exact where x is a whole power of base.
func (c *calculation) log(x, base *big.Rat) *big.Rat {
	result := ln(x) / ln(base)
	if n := math.Round(result); math.Abs(result-n) < 1e-9 && math.Abs(n)*float64(size(base)) < mostBits && c.power(base, whole(int(n))).Cmp(x) == 0 {
		return whole(int(n))
	}
	return c.approximate("that logarithm", result)
}

func toFloat(x *big.Rat) float64 {
	f, _ := x.Float64()
	return f
}

// approximate keeps 15 digits, so that floor(27^(1/3)) is 3.
func (c *calculation) approximate(what string, f float64) *big.Rat {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		fail("%s has no real value, or one too large to work out", what)
	}
	c.rounded = true
	return number(strconv.FormatFloat(f, 'e', 14, 64))
}
