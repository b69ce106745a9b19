package lint

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/toolpost/toolpost/internal/rank"
)

// vocabulary is words in lower case, with a space on each side of each.
type vocabulary string

func (v vocabulary) has(word string) bool { return strings.Contains(string(v), " "+word+" ") }

const (
	readVerbs  vocabulary = " get list read search find fetch lookup query view show describe retrieve check count inspect "
	writeVerbs vocabulary = " create add insert update edit modify set write save delete remove drop destroy purge erase send cancel close " +
		"merge move rename upload publish refund charge pay transfer deploy archive reset revoke overwrite upsert "
)

// words are the parts of an identifier, in lower case.
type words []string

func wordsOf(identifier string) words {
	return slices.Collect(rank.Words(strings.ToLower(rank.Spell(identifier))))
}

func (w words) any(v vocabulary) bool { return slices.ContainsFunc(w, v.has) }

func (w words) all(v vocabulary) bool {
	return len(w) > 0 && !slices.ContainsFunc(w, func(word string) bool { word = undigit(word); return word != "" && !v.has(word) })
}

func undigit(word string) string { return strings.TrimRight(word, "0123456789_") }

func (w words) last() string {
	if len(w) == 0 {
		return ""
	}
	return w[len(w)-1]
}

// verb returns the first word that reads or writes.
func (w words) verb() string {
	if i := slices.IndexFunc(w, (readVerbs + writeVerbs).has); i >= 0 {
		return w[i]
	}
	return ""
}

// prose is a description.
type prose struct {
	lower  string
	spaced string // its words, with a space on each side of each
	// length is in words. A character of a script that is written without spaces
	// counts as three quarters of one.
	length float64
	// understood means that it is in English or Chinese, whose phrases the rules know.
	understood bool
}

func proseOf(text string) prose {
	p := prose{lower: strings.ToLower(strings.TrimSpace(text))}
	foreign, han := 0, 0
	list := strings.Fields(strings.Map(func(r rune) rune {
		switch {
		case r > unicode.MaxASCII && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai):
			if p.length += 0.75; unicode.Is(unicode.Han, r) {
				han++
			} else {
				foreign++
			}
			return ' '
		case !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r):
			return ' '
		case r > unicode.MaxASCII:
			foreign++
		}
		return r
	}, p.lower))
	p.spaced, p.length = " "+strings.Join(list, " ")+" ", p.length+float64(len(list))
	p.understood = foreign*20 < len(list)+han && (han > 0 || p.says("the|a|an|of|to|for|in|and|from|by|with|on|or|all|get|list"))
	return p
}

// says reports whether the text has one of the phrases, which stand between bars.
// Those in ASCII match whole words.
func (p prose) says(phrases string) bool {
	for phrase := range strings.SplitSeq(phrases, "|") {
		if phrase[0] > unicode.MaxASCII && strings.Contains(p.lower, phrase) || strings.Contains(p.spaced, " "+phrase+" ") {
			return true
		}
	}
	return false
}

// pattern compiles on first use, so that linking this package costs no start-up time.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
