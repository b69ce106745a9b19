package search

import (
	"unicode/utf8"

	"github.com/toolpost/toolpost"
)

// Tokens estimates what offering a tool adds to each request. Every model counts
// in its own way; this follows OpenAI's o200k on the definition as compact JSON.
func Tokens(t *toolpost.Tool) int {
	const wrapping = len(`{"name":"","description":"","inputSchema":}`)
	d := t.Definition()
	schema := d.InputSchema.Clone()
	_ = schema.Compact() // What is not JSON counts as it is.
	text := d.Name + d.Description + string(schema)
	for _, example := range d.Examples {
		text += string(example)
	}
	ascii, other := wrapping, 0
	for _, r := range text {
		if r < utf8.RuneSelf {
			ascii++
		} else {
			other++
		}
	}
	return ascii*100/440 + other*3/4
}
