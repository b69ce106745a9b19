package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/pflag"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/schema"
)

// Schema returns the JSON Schema of toolpost.yaml, for editors.
func Schema(flags *pflag.FlagSet) toolpost.JSON { return jsontree.Encode(shapeOf(flags)) }

func shapeOf(flags *pflag.FlagSet) *jsontree.Object {
	text, err := schema.For[sections]()
	if err != nil {
		panic(err) // The type is ours, and any test meets this.
	}
	root, _ := jsontree.ParseObject(text)
	root.Set("$schema", "http://json-schema.org/draft-07/schema#")
	root.Set("title", "toolpost.yaml")
	properties := root.Object("properties")
	flags.VisitAll(func(flag *pflag.Flag) {
		_, usage := pflag.UnquoteUsage(flag)
		s := jsontree.NewObject("type", "string", "description", usage)
		switch kind := flag.Value.Type(); {
		case kind == "bool":
			s.Set("type", "boolean")
		case strings.HasPrefix(kind, "int"):
			s.Set("type", "integer")
		case strings.HasPrefix(kind, "float"):
			s.Set("type", "number")
		case isRepeatable(flag):
			s.Set("type", "array")
			s.Set("items", jsontree.NewObject("type", "string"))
		}
		properties.Set(keyOf(flag.Name), s)
	})
	return root
}

func isRepeatable(flag *pflag.Flag) bool { _, ok := flag.Value.(pflag.SliceValue); return ok }

// keyOf returns a flag's key in the file.
func keyOf(flag string) string {
	if flag == "toolset" {
		return "toolsets"
	}
	return strings.ReplaceAll(flag, "-", "_")
}

func flagOf(flags *pflag.FlagSet, key string) (found *pflag.Flag) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if keyOf(flag.Name) == key {
			found = flag
		}
	})
	return found
}

// conform reads a value as its writer meant it, where YAML's types differ from
// the schema's, and refuses keys that the schema does not have.
func (f *File) conform(value any, shape *jsontree.Object, path []string) (any, error) {
	kind := jsontree.Text(shape.Get("type"))
	if kinds := shape.List("type"); len(kinds) > 0 {
		kind = jsontree.Text(kinds[0])
	}
	if _, isList := value.([]any); kind == "array" && !isList {
		value = []any{value}
	}
	var err error
	switch v := value.(type) {
	case []any:
		for i := 0; i < len(v) && err == nil; i++ {
			v[i], err = f.conform(v[i], shape.Object("items"), append(slices.Clip(path), fmt.Sprint(i)))
		}
	case *jsontree.Object:
		err = f.conformMembers(v, shape, path)
	case bool, jsontree.Number:
		if kind == "string" {
			value = jsontree.Text(v)
		}
	case string:
		if parsed, err := jsontree.Parse([]byte(v)); err == nil && (kind == "boolean" || kind == "integer" || kind == "number") {
			value = parsed
		}
	}
	return value, err
}

func (f *File) conformMembers(object, shape *jsontree.Object, path []string) error {
	known := shape.Object("properties")
	for key, member := range object.All() {
		at := append(slices.Clip(path), key)
		if !known.Has(key) && shape.Get("additionalProperties") == false {
			return f.fault(unknownKey(key, known.Keys()), at...)
		}
		if member == nil && known.Has(key) { // All that was under it has been commented out.
			object.Delete(key)
			continue
		}
		inner := known.Object(key)
		if inner == nil {
			inner = shape.Object("additionalProperties")
		}
		member, err := f.conform(member, inner, at)
		if err != nil {
			return err
		}
		object.Set(key, member)
	}
	return nil
}

func unknownKey(key string, known []string) error {
	distance := func(other string) int {
		return levenshtein.ComputeDistance(strings.ToLower(key), strings.ToLower(other))
	}
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
	if distance(nearest) <= 1+len(key)/3 {
		return fmt.Errorf("unknown key; did you mean %s?", nearest) //nolint:staticcheck // It is a question.
	}
	return fmt.Errorf("unknown key; the keys here are %s", strings.Join(known, ", "))
}
