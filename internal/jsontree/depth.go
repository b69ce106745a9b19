package jsontree

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// TooDeep reports whether text is nested more than [MaxDepth] levels. Such a value
// may be valid by itself and yet fail to encode inside another.
func TooDeep(text []byte) bool {
	if bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) <= MaxDepth {
		return false
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(text))
	for dec.StackDepth() <= MaxDepth {
		if _, err := dec.ReadToken(); err != nil {
			return false
		}
	}
	return true
}
