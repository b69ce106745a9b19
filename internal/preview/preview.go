// Package preview shortens text and JSON without breaking them.
package preview

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpost/toolpost/internal/jsontree"
)

// Head returns at most the first n bytes of s, cut on a character boundary.
func Head(s string, n int) string {
	if len(s) <= n {
		return s
	}
	n = max(n, 0)
	for n > 0 && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n]
}

// Tail returns at most the last n bytes of s, cut on a character boundary.
func Tail(s string, n int) string {
	start := max(len(s)-max(n, 0), 0)
	for start < len(s) && !utf8.RuneStart(s[start]) {
		start++
	}
	return s[start:]
}

// Clip is Head with an ellipsis where something was cut.
func Clip(s string, n int) string {
	if len(s) <= n {
		return s
	}
	return Head(s, n) + "…"
}

// JSON returns valid JSON of at most n bytes in the shape of text, with long
// arrays, objects and strings shortened and each cut marked. It reports false
// if text is not a JSON object or array, or if not even its outline fits.
func JSON(text string, n int) (jsontext.Value, bool) {
	if head := jsontext.Value(Head(text, 64)); head.Kind() != '{' && head.Kind() != '[' {
		return nil, false
	}
	data := []byte(text)
	if !jsontext.Value(data).IsValid() {
		return nil, false
	}
	for _, s := range []shrinker{{50, 100, n / 2, 12}, {20, 100, 1000, 8}, {5, 50, 300, 6}, {3, 30, 120, 5}, {1, 20, 60, 4}, {1, 8, 30, 2}} {
		if out := s.shrink(nil, jsontext.NewDecoder(bytes.NewBuffer(data)), n); len(out) <= n {
			return out, true
		}
	}
	return nil, false
}

type shrinker struct{ items, members, chars, depth int }

// shrink appends the next value, which is known to be valid. It gives up, with
// an overlong result, once it passes limit.
func (s shrinker) shrink(out []byte, dec *jsontext.Decoder, limit int) []byte {
	open := dec.PeekKind()
	token, _ := dec.ReadToken()
	switch open {
	case '"':
		return jsontree.AppendString(out, Clip(token.String(), s.chars))
	case '{', '[':
	default:
		return append(out, token.String()...)
	}
	keep, end, more := s.items, jsontext.Kind(']'), `"… %d more items"`
	if open == '{' {
		keep, end, more = s.members, '}', `"…":"%d more keys"`
	}
	if dec.StackDepth() > s.depth {
		keep = 0
	}
	out = append(out, byte(open))
	count := 0
	for ; dec.PeekKind() != end; count++ {
		if len(out) > limit {
			return out
		}
		if count > 0 && count <= keep {
			out = append(out, ',')
		}
		if open == '{' {
			if key, _ := dec.ReadToken(); count < keep {
				out = append(jsontree.AppendString(out, key.String()), ':')
			}
		}
		if count >= keep {
			_ = dec.SkipValue()
		} else if out = s.shrink(out, dec, limit); len(out) > limit {
			return out
		}
	}
	_, _ = dec.ReadToken()
	if count > keep {
		out = fmt.Appendf(out, more, count-keep)
	}
	return append(out, byte(end))
}
