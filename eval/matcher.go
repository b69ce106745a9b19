package eval

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/preview"
	"github.com/toolpost/toolpost/schema"
)

// Matcher is JSON that describes a value. An object checks the keys that it
// lists, a list checks each item, and anything else must be equal. An object may
// instead hold operators, which must all be met:
//
//	$equals    exactly this value, with no other keys
//	$one_of    a list of matchers
//	$not       a matcher
//	$contains  text, or a list of texts, in any case
//	$matches   a regular expression
//	$min $max  bounds of a number
//	$present   true for any value, false for a key that must be absent
//	$schema    a JSON Schema
//
// One that is empty or null as a whole checks nothing.
type Matcher = toolpost.JSON

func checks(m Matcher) bool { return len(m) > 0 && m.Kind() != 'n' }

func validateMatcher(place string, m Matcher) error {
	if !checks(m) {
		return nil
	} else if _, err := compile(m); err != nil {
		return fmt.Errorf("%s: %w", place, err)
	}
	return nil
}

// match says how value differs from a matcher that is valid, or empty.
func match(m Matcher, value toolpost.JSON) error {
	if !checks(m) {
		return nil
	}
	compiled, err := compile(m)
	if err != nil {
		return err
	} else if _, err = compiled.Validate(value); err != nil {
		return fmt.Errorf("%s does not match %s", preview.Clip(string(value), 300), preview.Clip(string(m), 300))
	}
	return nil
}

func compile(m Matcher) (*schema.Schema, error) {
	tree, err := jsontree.Parse(m)
	if err != nil {
		return nil, err
	}
	s, err := schemaOf(tree)
	if err != nil {
		return nil, err
	}
	return schema.Compile(jsontree.Encode(jsontree.NewObject("$schema", "https://json-schema.org/draft/2020-12/schema", "allOf", []any{s})), schema.Options{})
}

func schemaOf(matcher any) (*jsontree.Object, error) {
	switch m := matcher.(type) {
	case []any:
		items, err := schemasOf(m)
		s := jsontree.NewObject("type", "array", "minItems", len(m), "maxItems", len(m))
		if len(m) > 0 {
			s.Set("prefixItems", items)
		}
		return s, err
	case *jsontree.Object:
		all := []any{true}
		for key, operand := range m.All() {
			part, err := partOf(key, operand)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", key, err)
			}
			all = append(all, part)
		}
		return jsontree.NewObject("allOf", all), nil
	}
	return jsontree.NewObject("const", matcher), nil
}

func schemasOf(matchers []any) (schemas []any, err error) {
	for _, m := range matchers {
		s, fault := schemaOf(m)
		schemas, err = append(schemas, s), cmp.Or(err, fault)
	}
	return schemas, err
}

// partOf returns the schema for one member of a matcher.
func partOf(key string, operand any) (any, error) {
	object := jsontree.NewObject
	items, isList := operand.([]any)
	if !isList {
		items = []any{operand}
	}
	switch key {
	case "$equals":
		return object("const", operand), nil
	case "$one_of":
		schemas, err := schemasOf(items)
		return object("anyOf", schemas), err
	case "$not":
		s, err := schemaOf(operand)
		return object("not", s), err
	case "$contains":
		var all []any
		for _, text := range items {
			all = append(all, object("pattern", "(?i)"+regexp.QuoteMeta(jsontree.Text(text))))
		}
		return object("type", "string", "allOf", all), nil
	case "$matches":
		_, err := regexp.Compile(jsontree.Text(operand))
		return object("type", "string", "pattern", jsontree.Text(operand)), err
	case "$min", "$max":
		return object("type", "number", key[1:]+"imum", operand), nil
	case "$present", "$schema":
		return operand, nil
	}
	if strings.HasPrefix(key, "$") {
		return nil, errors.New("unknown operator; use $equals, $one_of, $not, $contains, $matches, $min, $max, $present or $schema")
	}
	member, err := schemaOf(operand)
	s := object("type", "object", "properties", object(key, member))
	if operators, _ := operand.(*jsontree.Object); operators.Get("$present") != false {
		s.Set("required", []any{key})
	}
	return s, err
}
