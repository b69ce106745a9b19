package rank

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/unicode/norm"
)

// maxWord is the length in bytes beyond which a word is encoded data, not language.
const maxWord = 80

// Terms returns what text is indexed and searched by, in order: stems in lower
// case without accents, less the stop words. A camelCase word gives its parts
// and the whole. Chinese and Japanese give pairs of characters.
func Terms(text string) []string {
	var terms []string
	for word := range Words(text) {
		terms = appendTerms(terms, word)
	}
	return terms
}

// Words yields the words of text as they are written. Each is a slice of text.
func Words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := 0; i < len(text); {
			start := i
			for i < len(text) {
				if c := text[i]; c|0x20-'a' < 26 || c-'0' < 10 {
					i++
				} else if c < utf8.RuneSelf {
					break
				} else if r, size := utf8.DecodeRuneInString(text[i:]); !unspaced(r) && unicode.In(r, unicode.L, unicode.N, unicode.M) {
					i += size
				} else {
					break
				}
			}
			word := text[start:i]
			if word == "" {
				r, size := utf8.DecodeRuneInString(text[i:])
				if i += size; unspaced(r) {
					word = pairAt(text, start, i)
				}
			}
			if word != "" && len(word) <= maxWord && !yield(word) {
				return
			}
		}
	}
}

// unspaced reports whether r is of a script that puts no spaces between words.
func unspaced(r rune) bool {
	return r >= 0xE00 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai))
}

// pairAt returns the character text[start:end] with the next one, or by itself
// if it stands alone.
func pairAt(text string, start, end int) string {
	if next, size := utf8.DecodeRuneInString(text[end:]); unspaced(next) {
		return text[start : end+size]
	}
	if previous, _ := utf8.DecodeLastRuneInString(text[:start]); unspaced(previous) {
		return ""
	}
	return text[start:end]
}

func appendTerms(terms []string, word string) []string {
	parts := splitCase(word)
	if len(parts) > 1 {
		parts = append(parts, word)
	}
	for _, part := range parts {
		if part = fold(part); part != "" && !isStopWord(part) {
			env := snowballstem.NewEnv(part)
			english.Stem(env)
			terms = append(terms, env.Current())
		}
	}
	return terms
}

// splitCase cuts getHTTPStatus into get, HTTP and Status. A plural such as URLs stays whole.
func splitCase(word string) []string {
	var parts []string
	start, previous := 0, rune(0)
	for i, r := range word {
		if i > 0 && unicode.IsUpper(r) {
			rest := word[i+utf8.RuneLen(r):]
			next, _ := utf8.DecodeRuneInString(rest)
			if !unicode.IsUpper(previous) || unicode.IsLower(next) && rest != "s" {
				parts, start = append(parts, word[start:i]), i
			}
		}
		previous = r
	}
	return append(parts, word[start:])
}

// fold takes out case, width and Latin accents.
func fold(word string) string {
	return strings.Map(func(r rune) rune {
		if 0x300 <= r && r <= 0x36F {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(word))
}

func isStopWord(word string) bool {
	_, found := slices.BinarySearch(stopWords, word)
	return found
}

// stopWords are English function words and the padding of requests, sorted.
var stopWords = []string{
	"a", "about", "also", "am", "an", "and", "any", "are", "as", "at", "be", "been", "being", "but", "by",
	"can", "could", "d", "did", "do", "does", "for", "from", "had", "has", "have", "he", "help", "her", "here",
	"his", "how", "i", "if", "in", "into", "is", "it", "its", "just", "know", "like", "ll", "m", "me", "might",
	"my", "need", "of", "on", "or", "our", "please", "re", "s", "she", "should", "so", "some", "t", "tell",
	"than", "that", "the", "their", "them", "then", "there", "these", "they", "this", "those", "to", "us",
	"ve", "want", "was", "we", "were", "what", "when", "where", "which", "who", "why", "will", "with",
	"would", "you", "your",
}

// Spell writes an identifier such as getUser_byID as words, for an embedding model.
func Spell(identifier string) string {
	var words []string
	for word := range Words(identifier) {
		words = append(words, splitCase(word)...)
	}
	return strings.Join(words, " ")
}
