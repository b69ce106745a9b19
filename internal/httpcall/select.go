package httpcall

import (
	"strings"

	"github.com/toolpost/toolpost/internal/jsontree"
)

// selection is a tree of member names. One that has "" keeps a whole value.
type selection map[string]selection

// Select trims JSON to the members on the dotted paths, and keeps its shape. A
// path applies to every item of an array. A reply that has none of them stays
// whole, since it is probably an error that the model should read.
func Select(text string, paths []string) string {
	if len(paths) == 0 {
		return text
	}
	value, err := jsontree.Parse([]byte(text))
	if err != nil {
		return text
	}
	root := selection{}
	for _, path := range paths {
		at := root
		path = strings.NewReplacer("[]", "", "[*]", "").Replace(strings.TrimPrefix(path, "$."))
		for _, name := range append(strings.FieldsFunc(path, func(r rune) bool { return r == '.' }), "") {
			if at[name] == nil {
				at[name] = selection{}
			}
			at = at[name]
		}
	}
	if trimmed, found := root.apply(value); found {
		return string(jsontree.Encode(trimmed))
	}
	return text
}

func (s selection) apply(value any) (trimmed any, found bool) {
	if s[""] != nil {
		return value, true
	}
	switch value := value.(type) {
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			var here bool
			items[i], here = s.apply(item)
			found = found || here
		}
		return items, found || len(value) == 0
	case *jsontree.Object:
		kept := jsontree.NewObject()
		for name, member := range value.All() {
			if s[name] != nil {
				member, _ = s[name].apply(member)
				kept.Set(name, member)
			}
		}
		return kept, len(kept.Keys()) > 0
	}
	return value, false
}
