package yamltree_test

import (
	"testing"

	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/yamltree"
)

func TestValues(t *testing.T) {
	for text, want := range map[string]string{
		`[1.10, -9223372036854776000, 1e3, "7", 0755, .5, no, ~, !!str 1]`: `[1.10,-9223372036854776000,1e3,"7","0755",0.5,"no",null,"1"]`,
		"z: &base {a: 1, b: 2}\ny: {b: 3, <<: *base}\n200: |\n  text\n":    `{"z":{"a":1,"b":2},"y":{"b":3,"a":1},"200":"text\n"}`,
		"# nothing\n": "null",
	} {
		doc, err := yamltree.Parse([]byte(text))
		if err != nil || string(jsontree.Encode(doc.Value)) != want {
			t.Errorf("%s: got %s, %v", text, jsontree.Encode(doc.Value), err)
		}
	}
	if _, err := yamltree.Parse([]byte("a: &a [*a]")); err == nil {
		t.Error("an alias that holds itself was accepted")
	}
}
