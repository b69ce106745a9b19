package schema

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpost/toolpost/internal/jsontree"
)

// Wrap returns the schema of an object whose one property follows text, which
// must be a valid schema. Tools take only objects.
func Wrap(text []byte, property string) jsontext.Value {
	inner, _ := jsontree.Parse(text)
	outer := newObject("type", "object", "properties", newObject(property, inner), "required", []any{property}, "additionalProperties", false)
	root, _ := inner.(*object)
	walk(root, func(s *object) {
		ref := s.Text("$ref")
		if ref == "#" || strings.HasPrefix(ref, "#/") && !strings.HasPrefix(ref, "#/$defs/") && !strings.HasPrefix(ref, "#/definitions/") {
			s.Set("$ref", "#/properties/"+property+ref[1:])
		}
	})
	for _, key := range []string{"$schema", "$defs", "definitions"} {
		if v, ok := root.Lookup(key); ok {
			outer.Set(key, v)
			root.Delete(key)
		}
	}
	return jsontree.Encode(outer)
}

// walk visits s and every schema inside it, parents first.
func walk(s *object, visit func(*object)) {
	if s == nil {
		return
	}
	visit(s)
	for key, value := range s.All() {
		var inner []any
		switch key {
		case "properties", "patternProperties", "dependentSchemas", "$defs", "definitions":
			for _, member := range s.Object(key).All() {
				inner = append(inner, member)
			}
		case "items", "prefixItems", "anyOf", "oneOf", "allOf", "additionalProperties", "additionalItems", "not", "if",
			"then", "else", "contains", "propertyNames", "unevaluatedItems", "unevaluatedProperties":
			inner = append([]any{value}, s.List(key)...)
		}
		for _, v := range inner {
			child, _ := v.(*object)
			walk(child, visit)
		}
	}
}
