package calc_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	tt "github.com/toolpost/toolpost/internal/tooltest"
	"github.com/toolpost/toolpost/tools/calc"
)

func TestAnswers(t *testing.T) {
	c := tt.Open(t, calc.New())
	for expression, want := range map[string]string{
		"0.1 + 0.2":                      "0.3",
		"2^100":                          "1267650600228229401496703205376",
		"9007199254740993 * 3":           "27021597764222979",
		"25!":                            "15511210043330985984000000",
		"1/3*3":                          "1",
		"2/3":                            "0.666666666666666666666666666667 (rounded; exactly 2/3)",
		"-2**2 + 2^3^2 - 2^-1":           "507.5",
		"10 - 4 - 3 × 2 ÷ 4 =":           "4.5",
		"-7 % 3":                         "2",
		"010 + 0x1e + 1_000 + 1e3 + .5":  "2040.5",
		"round(2.675, 2) + round(-2.5)":  "-0.32",
		"round(1250, -2)":                "1300",
		"floor(-1.5) * ceil(1.2)":        "-4",
		"sqrt(6.25) + Math.abs(-1)":      "3.5",
		"sqrt(2)":                        "1.4142135623731 (rounded)",
		"floor(27^(1/3))":                "3 (rounded)",
		"sin(pi) + cos(pi)":              "-1 (rounded)",
		"sin(radians(30))":               "0.5 (rounded)",
		"log10(1000) + log(8, 2)":        "6",
		"ln(10^400)":                     "921.03403719762 (rounded)",
		"(1 + 1/10^9)^(10^9)":            "2.7182818270999 (rounded)",
		"round(1000 * 1.05^10, 2)":       "1628.89",
		"mean([1, 2], 4.5)":              "2.5",
		"median(5, 1, 9, 2)":             "3.5",
		"pstdev(2, 4, 4, 4, 5, 5, 7, 9)": "2",
		"stdev(2, 4, 4, 4, 5, 5, 7, 9)":  "2.1380899352994 (rounded)",
		"comb(52, 5) + lcm(4, 6)":        "2598972",
	} {
		if got := c.OK("calculate", "expression", expression); got != want {
			t.Errorf("%s = %s, want %s", expression, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	c := tt.Open(t, calc.New())
	for expression, want := range map[string]string{
		"1/0": "division by zero", "0^-1": "division by zero", "tan(pi/2)": "division by zero", "sqrt(-1)": "negative", "ln(0)": "positive", "(-8)^0.3": "no real value",
		"9^9^9": "digits", "1e999999999": "digits", "99999!": "digits", "round(1, 10^8)": "digits", "comb(10^9, 10^8)": "digits", "0.5^(10^9)": "close to zero",
		"1,000 + 2": "thousands", "max(1,000, 5)": "thousands", "200 * 15%": "15/100", "15% + 3": "15/100", "2(3)": "* for every product", "5!!": "unexpected",
		"log(100)": "log10", "x + 1": "no variables", "foo(1)": "median", "stdev(1)": "two values", "(1": "ends too soon",
		strings.Repeat("(", 50_000): "nested",
	} {
		tt.Contains(t, c.Fails("calculate", "expression", expression), want)
	}
}

func TestNoExpressionPanics(t *testing.T) {
	c, random := tt.Open(t, calc.New()), rand.New(rand.NewPCG(1, 2))
	pieces := strings.Fields("0 1 2.5 1e300 . - + * / ^ ! % ( ) ) , [ ] e sqrt( log( round( mean( tan( comb( gcd( asin( é")
	for range 3000 {
		expression := ""
		for range 1 + random.IntN(7) {
			expression += pieces[random.IntN(len(pieces))] + " "
		}
		tt.Lacks(t, c.Result("calculate", "expression", expression).Text, "panic")
	}
}
