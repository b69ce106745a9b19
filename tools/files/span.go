package files

import (
	"math"
	"regexp/syntax"
	"unicode"
	"unicode/utf8"
)

// span is the shortcut for a pattern with no plain text in it, such as \d{16}:
// every match has a stretch of this length that is made of these bytes.
type span struct {
	length int
	bytes  [256]bool
}

// rarestSpan chooses among the whole of re and the parts that every match has.
func rarestSpan(re *syntax.Regexp) (best span) {
	best.length = best.measure(re)
	if re.Op == syntax.OpConcat || re.Op == syntax.OpCapture || re.Op == syntax.OpPlus {
		for _, sub := range re.Sub {
			if part := rarestSpan(sub); part.rarity() > best.rarity() {
				best = part
			}
		}
	}
	return best
}

// rarity guesses how seldom the span occurs. Most text is small letters and spaces.
func (s *span) rarity() float64 {
	chance := 0.001
	for b := byte('\t'); b <= '~'; b++ {
		switch {
		case !s.bytes[b]:
		case b == ' ':
			chance += 0.15
		case 'a' <= b && b <= 'z':
			chance += 0.025
		default:
			chance += 0.002
		}
	}
	return -math.Log(chance) * float64(s.length)
}

// measure adds the bytes that re can match, and returns the length of its shortest match.
func (s *span) measure(re *syntax.Regexp) (length int) {
	for i, sub := range re.Sub {
		if n := s.measure(sub); re.Op != syntax.OpAlternate {
			length += n
		} else if i == 0 || n < length {
			length = n
		}
	}
	switch re.Op {
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			s.add(r, r)
			for other := unicode.SimpleFold(r); other != r && re.Flags&syntax.FoldCase != 0; other = unicode.SimpleFold(other) {
				s.add(other, other)
			}
		}
		return len(re.Rune)
	case syntax.OpCharClass:
		for i := 0; i < len(re.Rune); i += 2 {
			s.add(re.Rune[i], re.Rune[i+1])
		}
		return 1
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		s.add(0, unicode.MaxRune)
		return 1
	case syntax.OpStar, syntax.OpQuest:
		return 0
	case syntax.OpRepeat:
		return length * re.Min
	}
	return length
}

func (s *span) add(low, high rune) {
	for b := range rune(len(s.bytes)) {
		if b != '\n' && (low <= b && b <= high || b >= utf8.RuneSelf && high >= utf8.RuneSelf) {
			s.bytes[b] = true
		}
	}
}

// next returns the first place from at on where the span occurs, or the end.
// It reads each stretch backwards, so one wrong byte skips the whole of it.
func (s *span) next(text []byte, at int) int {
	for i := s.length - 1; at+s.length <= len(text); {
		switch {
		case i < 0:
			return at
		case s.bytes[text[at+i]]:
			i--
		default:
			at, i = at+i+1, s.length-1
		}
	}
	return len(text)
}
