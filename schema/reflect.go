package schema

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpost/toolpost/internal/jsontree"
)

// Describer is a type that states its own schema. A type with a custom
// MarshalJSON needs it, and a named string type can use it to carry its enum.
type Describer interface {
	JSONSchema() jsontext.Value
}

// For returns the schema of what encoding/json reads and writes for T, with
// properties in field order.
//
// A field is required unless it has omitempty, omitzero or a default. These
// struct tags add to its schema; on a slice, all but desc, default and the item
// counts apply to the items:
//
//	desc:"…"  default:"5"  enum:"a,b,c"  pattern:"^A-"  format:"date"
//	min:"1"  max:"10"  minLength:"1"  maxLength:"80"  minItems:"1"  maxItems:"5"
func For[T any]() (jsontext.Value, error) {
	root := reflect.TypeFor[T]()
	for root.Kind() == reflect.Pointer {
		root = root.Elem()
	}
	r := reflector{root: root, open: map[reflect.Type]bool{}, names: map[reflect.Type]string{}, defs: &object{}}
	s, err := r.schema(root)
	if err != nil {
		return nil, fmt.Errorf("schema for %v: %w", root, err)
	}
	if len(r.defs.Keys()) > 0 {
		s.Set("$defs", r.defs)
	}
	return jsontree.Encode(s), nil
}

type object = jsontree.Object

var newObject = jsontree.NewObject

// reflector inlines every type except those that contain themselves.
type reflector struct {
	root  reflect.Type
	open  map[reflect.Type]bool   // types being described right now
	names map[reflect.Type]string // recursive types, by their key in defs
	defs  *object
}

func (r *reflector) schema(t reflect.Type) (*object, error) {
	if r.open[t] && t.Name() != "" || r.names[t] != "" {
		return r.ref(t), nil
	}
	r.open[t] = true
	s, err := r.describe(t)
	delete(r.open, t)
	if name := r.names[t]; err == nil && name != "" {
		r.defs.Set(name, s)
		return r.ref(t), nil
	}
	return s, err
}

func (r *reflector) ref(t reflect.Type) *object {
	if t == r.root {
		return newObject("$ref", "#")
	}
	if r.names[t] == "" {
		name, _, _ := strings.Cut(t.Name(), "[")
		for r.defs.Has(name) {
			name += "_"
		}
		r.names[t] = name
		r.defs.Set(name, nil)
	}
	return newObject("$ref", "#/$defs/"+r.names[t])
}

func implements[I any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}

func (r *reflector) describe(t reflect.Type) (*object, error) {
	switch {
	case t.Kind() == reflect.Pointer:
		s, err := r.schema(t.Elem())
		if err != nil {
			return nil, err
		}
		return nullable(s), nil
	case implements[Describer](t):
		return jsontree.ParseObject(reflect.New(t).Interface().(Describer).JSONSchema())
	case isTime(t):
		return newObject("type", "string", "format", "date-time"), nil
	case t == reflect.TypeFor[json.RawMessage](), t == reflect.TypeFor[jsontext.Value](), t.Kind() == reflect.Interface:
		return newObject(), nil
	case t == reflect.TypeFor[json.Number]():
		return newObject("type", "number"), nil
	case implements[json.Marshaler](t), implements[json.Unmarshaler](t):
		return nil, fmt.Errorf("%v encodes itself, so it needs a JSONSchema method", t)
	case implements[encoding.TextMarshaler](t), implements[encoding.TextUnmarshaler](t):
		return newObject("type", "string"), nil
	}
	switch t.Kind() {
	case reflect.Bool:
		return newObject("type", "boolean"), nil
	case reflect.String:
		return newObject("type", "string"), nil
	case reflect.Float32, reflect.Float64:
		return newObject("type", "number"), nil
	case reflect.Int, reflect.Int64:
		return newObject("type", "integer"), nil
	case reflect.Uint, reflect.Uint64, reflect.Uintptr:
		return newObject("type", "integer", "minimum", 0), nil
	case reflect.Int8, reflect.Int16, reflect.Int32:
		return newObject("type", "integer", "minimum", -1<<(t.Bits()-1), "maximum", math.MaxInt32>>(32-t.Bits())), nil
	case reflect.Uint8, reflect.Uint16, reflect.Uint32:
		return newObject("type", "integer", "minimum", 0, "maximum", jsontree.Number(strconv.FormatUint(1<<t.Bits()-1, 10))), nil
	case reflect.Slice, reflect.Array, reflect.Map:
		return r.collection(t)
	case reflect.Struct:
		return r.structure(t)
	default:
		return nil, fmt.Errorf("%v has no JSON form", t)
	}
}

// isTime reports whether t is time.Time or takes its encoding from an embedded one.
func isTime(t reflect.Type) bool {
	return t == reflect.TypeFor[time.Time]() ||
		t.Kind() == reflect.Struct && t.NumField() == 1 && t.Field(0).Anonymous && isTime(t.Field(0).Type)
}

func (r *reflector) collection(t reflect.Type) (*object, error) {
	if t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 && !implements[encoding.TextMarshaler](t.Elem()) {
		return nullable(newObject("type", "string", "contentEncoding", "base64")), nil
	}
	items, err := r.schema(t.Elem())
	if err != nil {
		return nil, err
	}
	s := newObject("type", "array", "items", items)
	switch t.Kind() {
	case reflect.Array:
		s.Set("minItems", t.Len())
		s.Set("maxItems", t.Len())
		return s, nil
	case reflect.Map:
		s = newObject("type", "object", "additionalProperties", items)
		switch key := reflect.Zero(t.Key()); {
		case key.Kind() == reflect.String, implements[encoding.TextMarshaler](t.Key()):
		case key.CanInt(), key.CanUint():
			s.Set("propertyNames", newObject("pattern", "^-?[0-9]+$"))
		default:
			return nil, fmt.Errorf("%v cannot be the key of a JSON object", t.Key())
		}
	}
	if t == r.root {
		return s, nil
	}
	return nullable(s), nil
}

func (r *reflector) structure(t reflect.Type) (*object, error) {
	properties, required := newObject(), []any{}
	for _, f := range jsonFields(t) {
		s, err := r.field(f)
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", f.Name, err)
		}
		properties.Set(f.key, s)
		if !f.optional && !s.Has("default") {
			required = append(required, f.key)
		}
	}
	s := newObject("type", "object", "properties", properties)
	if len(required) > 0 {
		s.Set("required", required)
	}
	s.Set("additionalProperties", false)
	return s, nil
}

func (r *reflector) field(f field) (*object, error) {
	s, err := r.schema(f.Type)
	if err != nil {
		return nil, err
	}
	types := typesOf(s)
	if f.quoted && len(types) > 0 && types[0] != "array" && types[0] != "object" {
		s = newObject("type", "string")
		if f.Type.Kind() == reflect.Pointer {
			s = nullable(s)
		}
	}
	// Null is never written for an omitted nil, and must not get around a least count.
	if len(types) == 2 && types[1] == "null" && (f.omitsNil || f.Tag.Get("minItems") != "") {
		s.Set("type", typesOf(s)[0])
		if enum := s.List("enum"); enum != nil {
			s.Set("enum", slices.DeleteFunc(enum, func(v any) bool { return v == nil }))
		}
	}
	return s, applyTags(s, f.Tag)
}

func applyTags(s *object, tag reflect.StructTag) error {
	item := s
	for item.Object("items") != nil {
		item = item.Object("items")
	}
	if text := tag.Get("desc"); text != "" {
		s.Set("description", text)
	}
	for _, key := range []string{"pattern", "format"} {
		if text := tag.Get(key); text != "" {
			item.Set(key, text)
		}
	}
	for _, bound := range []struct {
		tag, keyword, needs string
		on                  *object
	}{
		{"min", "minimum", "number", item}, {"max", "maximum", "number", item},
		{"minLength", "minLength", "string", item}, {"maxLength", "maxLength", "string", item},
		{"minItems", "minItems", "array", s}, {"maxItems", "maxItems", "array", s},
	} {
		text, ok := tag.Lookup(bound.tag)
		if !ok {
			continue
		}
		if !hasType(bound.on, bound.needs) && (bound.needs != "number" || !hasType(bound.on, "integer")) {
			return fmt.Errorf("tag %s needs a field of JSON type %s", bound.tag, bound.needs)
		}
		if v := jsontext.Value(text); !v.IsValid() || v.Kind() != '0' {
			return fmt.Errorf("tag %s: %q is not a number", bound.tag, text)
		}
		bound.on.Set(bound.keyword, jsontree.Number(text))
	}
	if text, ok := tag.Lookup("enum"); ok {
		var choices []any
		for choice := range strings.SplitSeq(text, ",") {
			v, err := tagValue(item, strings.TrimSpace(choice))
			if err != nil {
				return fmt.Errorf("tag enum: %w", err)
			}
			choices = append(choices, v)
		}
		if hasType(item, "null") {
			choices = append(choices, nil)
		}
		item.Set("enum", choices)
	}
	if text, ok := tag.Lookup("default"); ok {
		v, err := tagValue(s, text)
		if err != nil {
			return fmt.Errorf("tag default: %w", err)
		}
		s.Set("default", v)
	}
	return nil
}

// tagValue reads a tag's text as a value for s: strings as they are, the rest as JSON.
func tagValue(s *object, text string) (any, error) {
	if hasType(s, "string") {
		return text, nil
	}
	v, err := jsontree.Parse([]byte(text))
	if err != nil {
		return nil, errors.New(strconv.Quote(text) + " is not a JSON value")
	}
	return v, nil
}

func typesOf(s *object) []string {
	if name := s.Text("type"); name != "" {
		return []string{name}
	}
	var names []string
	for _, v := range s.List("type") {
		if name, ok := v.(string); ok {
			names = append(names, name)
		}
	}
	return names
}

func hasType(s *object, name string) bool { return slices.Contains(typesOf(s), name) }

// nullable returns s, changed or wrapped so that it also allows null.
func nullable(s *object) *object {
	null := newObject("type", "null")
	types := typesOf(s)
	switch {
	case len(s.Keys()) == 0:
		return s
	case len(types) == 0 && s.Has("anyOf"):
		if !slices.ContainsFunc(s.List("anyOf"), func(v any) bool { o, _ := v.(*object); return hasType(o, "null") }) {
			s.Set("anyOf", append(s.List("anyOf"), null))
		}
		return s
	case len(types) == 0, s.Has("const"):
		return newObject("anyOf", []any{s, null})
	}
	if !hasType(s, "null") {
		list := []any{}
		for _, name := range append(types, "null") {
			list = append(list, name)
		}
		s.Set("type", list)
	}
	if enum := s.List("enum"); enum != nil && !slices.Contains(enum, nil) {
		s.Set("enum", append(enum, nil))
	}
	return s
}
