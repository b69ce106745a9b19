package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/jsontree"
)

var (
	strictKeywords = []string{"type", "description", "title", "enum", "const", "properties", "required",
		"additionalProperties", "items", "anyOf", "$ref", "$defs", "pattern", "format", "minItems"}
	openAIKeywords = []string{"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "maxItems"}
	strictFormats  = []string{"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}
)

// tighten rewrites a loosened schema for strict mode, or says why it cannot be.
func (d Dialect) tighten(root *object, a *Adapted) (err error) {
	properties, choices := 0, 0
	walk(root, func(s *object) {
		if err == nil {
			err = d.tightenOne(root, s, a)
		}
		properties, choices = properties+len(s.Object("properties").Keys()), choices+len(s.List("enum"))
	})
	if err != nil {
		return err
	}
	if d == OpenAI {
		walk(root, requireAll)
		if depth := depthOf(root, root, map[*object]int{}); depth > 10 || properties > 5000 || choices > 1000 {
			return errors.New("it is over the limit of 10 levels, 5,000 properties or 1,000 enum values")
		}
	}
	return nil
}

func (d Dialect) tightenOne(root, s *object, a *Adapted) error {
	if parts := s.List("allOf"); len(parts) == 1 {
		only, _ := parts[0].(*object)
		s.Delete("allOf")
		for key, value := range only.All() {
			if s.Has(key) && key != "description" && key != "title" {
				return errors.New("it uses allOf")
			}
			s.Set(key, value)
		}
	}
	if s.Has("oneOf") && !s.Has("anyOf") {
		s.Set("anyOf", s.Get("oneOf"))
		s.Delete("oneOf")
	}
	for _, key := range []string{"allOf", "oneOf", "prefixItems", "patternProperties", "$dynamicRef"} {
		if s.Has(key) {
			return errors.New("it uses " + key)
		}
	}
	if ref := s.Text("$ref"); ref != "" {
		name, isDef := strings.CutPrefix(ref, "#/$defs/")
		if ref != "#" && (!isDef || strings.Contains(name, "/")) {
			return errors.New("it refers to " + ref)
		} else if d == Anthropic && leadsTo(root, pointTo(root, ref), s, map[*object]bool{}) {
			return errors.New("it is recursive")
		}
		s.Delete(slices.DeleteFunc(slices.Clone(s.Keys()), func(key string) bool { return key == "$ref" })...)
		return nil
	}
	if err := checkShape(s, s == root); err != nil {
		return err
	}

	s.Delete("$schema", "$id", "$comment")
	a.move(s, slices.DeleteFunc(slices.Clone(s.Keys()), func(key string) bool { return d.enforces(s, key) })...)
	if s.Has("anyOf") || len(typesOf(s)) > 1 {
		a.Unions++
	}
	if hasType(s, "object") {
		if !s.Has("properties") {
			s.Set("properties", newObject())
		}
		s.Set("additionalProperties", false)
		a.Optional += len(s.Object("properties").Keys()) - len(s.List("required"))
	}
	return nil
}

// checkShape refuses what a strict grammar cannot express, and gives an enum its type.
func checkShape(s *object, isRoot bool) error {
	choices := s.List("enum")
	if v, ok := s.Lookup("const"); ok {
		choices = []any{v}
	}
	var types []any
	for _, choice := range choices {
		name := "null"
		switch choice.(type) {
		case string:
			name = "string"
		case bool:
			name = "boolean"
		case jsontree.Number:
			name = "number"
		case *object, []any:
			return errors.New("an enum holds objects or arrays")
		}
		if !slices.Contains(types, any(name)) {
			types = append(types, name)
		}
	}
	if !s.Has("type") && !s.Has("anyOf") && len(types) == 1 {
		s.Set("type", types[0])
	}
	properties, rest := s.Object("properties"), s.Get("additionalProperties")
	children := slices.Clone(s.List("anyOf"))
	for _, property := range properties.All() {
		children = append(children, property)
	}
	if items, ok := s.Lookup("items"); ok {
		children = append(children, items)
	}
	switch {
	case s.Has("anyOf") && (s.Has("properties") || s.Has("items") || s.Has("required")):
		return errors.New("it has anyOf beside other rules")
	case s.Has("anyOf"):
		s.Delete("type")
	case !s.Has("type"):
		return errors.New("a value may be of any type")
	case hasType(s, "object") && rest != false && (rest != nil || len(properties.Keys()) == 0 && !isRoot):
		return errors.New("an object takes free-form keys")
	}
	if slices.ContainsFunc(children, func(v any) bool { _, ok := v.(*object); return !ok }) {
		return errors.New("a value may be of any type")
	}
	for _, v := range s.List("required") {
		if name, _ := v.(string); !properties.Has(name) {
			return fmt.Errorf("it requires %q without describing it", name)
		}
	}
	return nil
}

func (d Dialect) enforces(s *object, keyword string) bool {
	switch {
	case keyword == "format":
		return slices.Contains(strictFormats, s.Text("format")) || d == Anthropic && s.Text("format") == "uri"
	case keyword == "minItems" && d == Anthropic:
		return s.Get(keyword) == jsontree.Number("0") || s.Get(keyword) == jsontree.Number("1")
	}
	return slices.Contains(strictKeywords, keyword) || d == OpenAI && slices.Contains(openAIKeywords, keyword)
}

// requireAll lists every property as required, with null for "left out".
func requireAll(s *object) {
	if !hasType(s, "object") {
		return
	}
	properties, all := s.Object("properties"), []any{}
	for name := range properties.All() {
		if !slices.Contains(s.List("required"), any(name)) {
			properties.Set(name, nullable(properties.Object(name)))
		}
		all = append(all, name)
	}
	s.Set("required", all)
}

// depthOf counts levels of objects and arrays. A cycle adds none.
func depthOf(root, s *object, known map[*object]int) int {
	if depth, ok := known[s]; ok || s == nil {
		return depth
	}
	known[s] = 0
	depth := depthOf(root, pointTo(root, s.Text("$ref")), known)
	for _, v := range s.List("anyOf") {
		branch, _ := v.(*object)
		depth = max(depth, depthOf(root, branch, known))
	}
	for name := range s.Object("properties").All() {
		depth = max(depth, 1+depthOf(root, s.Object("properties").Object(name), known))
	}
	if s.Has("items") {
		depth = max(depth, 1+depthOf(root, s.Object("items"), known))
	}
	known[s] = depth
	return depth
}

// visit is a schema with the object, or the first item of the array, that it was applied to.
type visit struct {
	schema *object
	value  any
}

// dropAbsent undoes requireAll in a value: null for an optional property goes.
func dropAbsent(root, s *object, value any, seen map[visit]bool) {
	v := visit{schema: s}
	if list, _ := value.([]any); len(list) > 0 {
		v.value = &list[0]
	} else if members, ok := value.(*object); ok {
		v.value = members
	}
	if s == nil || v.value == nil || seen[v] {
		return
	}
	seen[v] = true
	dropAbsent(root, pointTo(root, s.Text("$ref")), value, seen)
	for _, v := range slices.Concat(s.List("allOf"), s.List("anyOf"), s.List("oneOf")) {
		branch, _ := v.(*object)
		dropAbsent(root, branch, value, seen)
	}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			dropAbsent(root, s.Object("items"), item, seen)
		}
	case *object:
		properties := s.Object("properties")
		if slices.ContainsFunc(value.Keys(), func(key string) bool { return !properties.Has(key) }) {
			return // The value is of another branch.
		}
		for name, member := range value.All() {
			if member == nil && !slices.Contains(s.List("required"), any(name)) {
				value.Delete(name)
			} else {
				dropAbsent(root, properties.Object(name), member, seen)
			}
		}
	}
}
