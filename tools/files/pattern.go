package files

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// pattern is a regular expression with the plain text that its matches must
// contain. Looking for that first is many times faster than package regexp.
type pattern struct {
	*regexp.Regexp
	// Every match holds one of the clues. There are none if that cannot be said.
	clues [][]byte
	// folded means the clues are to be sought in text whose ASCII is lower case.
	folded bool
	span   span
}

// compilePattern takes text that is no regular expression, such as "f(x", as it is.
func compilePattern(text string, ignoreCase bool) *pattern {
	flags := "(?m)"
	if ignoreCase {
		flags = "(?mi)"
	}
	re, err := regexp.Compile(flags + text)
	if err != nil {
		re = regexp.MustCompile(flags + regexp.QuoteMeta(text))
	}
	p := &pattern{Regexp: re}
	tree, _ := syntax.Parse(re.String(), syntax.Perl) // It has just been compiled.
	p.span = rarestSpan(tree)
	clues := cluesOf(tree)
	p.folded = slices.ContainsFunc(clues, func(c clue) bool { return c.folded })
	for _, c := range clues {
		if text := []byte(c.text); p.folded {
			p.clues = append(p.clues, lowerASCII(nil, text))
		} else {
			p.clues = append(p.clues, text)
		}
	}
	return p
}

type clue struct {
	text   string
	folded bool
}

// mostClues is where one pass for each stops paying.
const mostClues = 16

func cluesOf(re *syntax.Regexp) (clues []clue) {
	switch re.Op {
	case syntax.OpLiteral:
		folded := re.Flags&syntax.FoldCase != 0
		pieces := strings.FieldsFunc(string(re.Rune), func(r rune) bool {
			return r == utf8.RuneError || folded && r >= utf8.RuneSelf && unicode.SimpleFold(r) != r
		})
		if len(pieces) > 0 {
			return []clue{{slices.MaxFunc(pieces, func(a, b string) int { return len(a) - len(b) }), folded}}
		}
	case syntax.OpCapture, syntax.OpPlus, syntax.OpRepeat:
		if re.Op != syntax.OpRepeat || re.Min > 0 {
			return cluesOf(re.Sub[0])
		}
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			if other := cluesOf(sub); shortest(other) > shortest(clues) {
				clues = other
			}
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			other := cluesOf(sub)
			if clues = append(clues, other...); other == nil || len(clues) > mostClues {
				return nil
			}
		}
	}
	return clues
}

func shortest(clues []clue) int {
	if clues == nil {
		return 0
	}
	return len(slices.MinFunc(clues, func(a, b clue) int { return len(a.text) - len(b.text) }).text)
}
