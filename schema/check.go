package schema

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"github.com/tailscale/hujson"
)

// ErrTruncated is the error for JSON that ends in the middle of a value. Such
// text is never repaired, since nobody knows how it went on.
var ErrTruncated = errors.New("the JSON is cut off before its end")

// Checked is a value that passed a schema.
type Checked struct {
	Value   jsontext.Value
	Repairs []string // what was changed to make it pass
}

// Validate checks text as it stands. A value that breaks the schema gives an *[Error].
func (s *Schema) Validate(text []byte) (Checked, error) { return s.check(text, false) }

// Repair is Validate after the repairs that cannot change what was meant: a code
// fence or trailing comma is dropped, a value that was wrongly written as a
// string is unquoted, and null for an optional property counts as absent.
func (s *Schema) Repair(text []byte) (Checked, error) { return s.check(text, true) }

func (s *Schema) check(text []byte, repair bool) (Checked, error) {
	var repairs []string
	value, err := decode(text)
	if err != nil && repair {
		if tidied, ok := tidy(text); ok {
			text, repairs = tidied, []string{"removed a code fence, comment or trailing comma"}
			value, err = decode(text)
		}
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return Checked{}, ErrTruncated
	} else if err != nil {
		return Checked{}, fmt.Errorf("not valid JSON: %s", strings.TrimPrefix(err.Error(), "jsontext: "))
	}

	changed := false
	faults, err := s.faults(value, len(text))
	// Each round can uncover faults inside what the last one unquoted.
	for round := 0; repair && len(faults) > 0 && round < 8; round++ {
		made := dropNulls(value, faults)
		if len(made) == 0 {
			made = unquote(&value, faults)
		}
		if len(made) == 0 {
			break
		}
		repairs, changed = append(repairs, made...), true
		faults, err = s.faults(value, len(text))
	}
	if err != nil {
		return Checked{}, err
	}
	if problems := append(s.explain(faults), lookalikes(s.root, value, nil)...); len(problems) > 0 {
		return Checked{}, &Error{Problems: problems}
	}
	if s.typed {
		value = complete(s.root, value, &changed)
	}
	if changed {
		text, err = json.Marshal(value, json.Deterministic(true), exactNumbers)
	}
	return Checked{Value: text, Repairs: repairs}, err
}

var exactNumbers = json.WithMarshalers(json.MarshalFunc(func(n stdjson.Number) ([]byte, error) { return []byte(n), nil }))

// faults returns the innermost reasons why value, of size bytes as text, fails.
func (s *Schema) faults(value any, size int) ([]*jsonschema.ValidationError, error) {
	var err error
	if !s.meter.run(size, func() { err = s.root.Validate(value) }) {
		return nil, errTooCostly
	} else if failure, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		return leaves(nil, failure), nil
	}
	return nil, nil
}

func leaves(list []*jsonschema.ValidationError, e *jsonschema.ValidationError) []*jsonschema.ValidationError {
	causes := e.Causes
	switch e.ErrorKind.(type) {
	case *kind.AnyOf, *kind.OneOf:
		// An alternative of another type altogether is not the one that was meant.
		plausible := slices.DeleteFunc(slices.Clone(causes), func(c *jsonschema.ValidationError) bool {
			_, wrongType := c.ErrorKind.(*kind.Type)
			return wrongType && len(c.InstanceLocation) == len(e.InstanceLocation)
		})
		if len(plausible) > 0 {
			causes = plausible
		}
	case *kind.Contains, *kind.MinContains, *kind.PropertyNames:
		causes = nil
	}
	if len(causes) == 0 {
		return append(list, e)
	}
	for _, cause := range causes {
		list = leaves(list, cause)
	}
	return list
}

func tidy(text []byte) ([]byte, bool) {
	text = bytes.TrimSpace(text)
	if inner, ok := bytes.CutPrefix(text, []byte("```")); ok {
		if text, ok = bytes.CutSuffix(bytes.TrimPrefix(inner, []byte("json")), []byte("```")); !ok {
			return nil, false
		}
	}
	if bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > 100_000 {
		return nil, false // hujson recurses without a limit.
	}
	text, err := hujson.Minimize(append(bytes.Clone(text), '\n'))
	return text, err == nil
}

func dropNulls(root any, faults []*jsonschema.ValidationError) (repairs []string) {
	for _, fault := range faults {
		path := fault.InstanceLocation
		if len(path) == 0 {
			continue
		}
		parent, _ := valueAt(root, path[:len(path)-1]).(map[string]any)
		if v, ok := parent[path[len(path)-1]]; ok && v == nil {
			delete(parent, path[len(path)-1])
			repairs = append(repairs, pathName(path)+": took null as absent")
		}
	}
	return repairs
}

func unquote(root *any, faults []*jsonschema.ValidationError) (repairs []string) {
	for _, fault := range faults {
		path := fault.InstanceLocation
		mismatch, ok := fault.ErrorKind.(*kind.Type)
		text, isString := valueAt(*root, path).(string)
		if !ok || !isString {
			continue
		}
		v, err := decode([]byte(text))
		if err != nil || !slices.ContainsFunc(mismatch.Want, func(want string) bool { return isOfType(v, want) }) {
			continue
		}
		repairs = append(repairs, pathName(path)+": read the string as "+strings.Join(mismatch.Want, " or "))
		if len(path) == 0 {
			*root = v
			continue
		}
		last := path[len(path)-1]
		switch parent := valueAt(*root, path[:len(path)-1]).(type) {
		case map[string]any:
			parent[last] = v
		case []any:
			i, _ := strconv.Atoi(last)
			parent[i] = v
		}
	}
	return repairs
}

func isOfType(v any, name string) bool {
	switch v.(type) {
	case stdjson.Number:
		return name == "number" || name == "integer"
	case bool:
		return name == "boolean"
	case []any:
		return name == "array"
	case map[string]any:
		return name == "object"
	}
	return false
}

func valueAt(v any, path []string) any {
	for _, step := range path {
		switch parent := v.(type) {
		case map[string]any:
			v = parent[step]
		case []any:
			i, _ := strconv.Atoi(step)
			v = parent[i]
		default:
			return nil
		}
	}
	return v
}

// resolve follows references, and the one real branch of "this or null".
func resolve(s *jsonschema.Schema) *jsonschema.Schema {
	for range 32 {
		switch {
		case s == nil || s.Types != nil || s.Properties != nil:
			return s
		case s.Ref != nil:
			s = s.Ref
		case len(s.AnyOf) == 2 && s.AnyOf[1].Types != nil && s.AnyOf[1].Types.String() == "[null]":
			s = s.AnyOf[0]
		default:
			return s
		}
	}
	return nil
}

func itemsOf(s *jsonschema.Schema) *jsonschema.Schema {
	if items, ok := s.Items.(*jsonschema.Schema); ok {
		return items
	}
	return s.Items2020
}

func memberOf(s *jsonschema.Schema, key string) *jsonschema.Schema {
	if property := s.Properties[key]; property != nil {
		return property
	}
	rest, _ := s.AdditionalProperties.(*jsonschema.Schema)
	return rest
}

// lookalikes finds keys that differ from a declared one only by case. A handler
// that matches keys loosely would read a value that nobody checked or approved.
func lookalikes(s *jsonschema.Schema, value any, path []string) (problems []Problem) {
	if s = resolve(s); s == nil {
		return nil
	}
	switch value := value.(type) {
	case []any:
		for i := 0; i < len(value) && itemsOf(s) != nil; i++ {
			if _, ok := value[i].(map[string]any); ok {
				problems = append(problems, lookalikes(itemsOf(s), value[i], append(path, strconv.Itoa(i)))...)
			}
		}
	case map[string]any:
		for key, member := range value {
			if property := s.Properties[key]; property != nil {
				if isOfType(member, "object") || isOfType(member, "array") {
					problems = append(problems, lookalikes(property, member, append(path, key))...)
				}
				continue
			}
			for _, declared := range slices.Sorted(maps.Keys(s.Properties)) {
				if strings.EqualFold(key, declared) {
					problems = append(problems, Problem{pathName(append(path, key)), fmt.Sprintf("must be spelled %q", declared)})
				}
			}
		}
	}
	return problems
}

// complete fills in defaults and spells integers as Go reads them.
func complete(s *jsonschema.Schema, value any, changed *bool) any {
	if s = resolve(s); s == nil {
		return value
	}
	switch v := value.(type) {
	case stdjson.Number:
		if strings.ContainsAny(string(v), ".eE") && s.Types != nil && slices.Contains(s.Types.ToStrings(), "integer") {
			if exact, ok := new(big.Rat).SetString(string(v)); ok && exact.IsInt() {
				*changed = true
				return stdjson.Number(exact.Num().String())
			}
		}
	case []any:
		for i := range v {
			v[i] = complete(itemsOf(s), v[i], changed)
		}
	case map[string]any:
		for key, member := range v {
			v[key] = complete(memberOf(s, key), member, changed)
		}
		for key, property := range s.Properties {
			if _, given := v[key]; !given && property.Default != nil {
				v[key], *changed = *property.Default, true
			}
		}
	}
	return value
}
