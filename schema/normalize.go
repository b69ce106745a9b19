package schema

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpost/toolpost/internal/jsontree"
)

// Normalize turns a schema that uses a programming language's type names, such
// as dict, float and any, into JSON Schema. Any other text comes back as it is.
func Normalize(text jsontext.Value) jsontext.Value {
	root, err := jsontree.ParseObject(text)
	if err != nil {
		return text
	}
	changed := false
	walk(root, func(s *object) {
		given, ok := s.Get("type").(string)
		name := strings.ToLower(given)
		switch name {
		case "dict", "hashmap", "map":
			name = "object"
		case "tuple", "list", "arraylist":
			name = "array"
		case "float", "double":
			name = "number"
		case "int", "long":
			name = "integer"
		case "str", "char":
			name = "string"
		case "bool":
			name = "boolean"
		}
		if ok && slices.Contains([]string{"any", ""}, name) {
			s.Delete("type")
			changed = true
		} else if name != given {
			s.Set("type", name)
			changed = true
		}
	})
	if !changed {
		return text
	}
	return jsontree.Encode(root)
}
