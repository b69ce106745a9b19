// Package charsets turns the bytes of a page or a document into text.
package charsets

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
)

// Decode follows the rules of browsers: a byte order mark, then the charset in
// contentType, which may be empty, then the page's own declaration.
func Decode(data []byte, contentType string) string {
	// The library guesses from the first kilobyte only, so UTF-8 outranks a guess.
	if encoding, _, certain := charset.DetermineEncoding(data, contentType); certain || !utf8.Valid(data) {
		data, _ = encoding.NewDecoder().Bytes(data) // Decoders replace what they cannot read.
	}
	return strings.TrimPrefix(string(data), "\uFEFF")
}
