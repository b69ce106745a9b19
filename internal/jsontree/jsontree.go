// Package jsontree edits JSON without disturbing it: objects keep their member
// order and numbers keep their digits.
//
// A value is nil, a bool, a string, a [Number], a []any or an *[Object].
package jsontree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxDepth is the deepest nesting that Parse accepts.
const MaxDepth = 256

// Number is a JSON number as it was written.
type Number string

// Object is a JSON object. A nil *Object reads as an empty one.
type Object struct {
	keys   []string
	values []any
	index  map[string]int // only once there are too many keys to scan
}

const scanLimit = 12

// NewObject builds an object from alternating keys and values.
func NewObject(pairs ...any) *Object {
	o := &Object{keys: make([]string, 0, len(pairs)/2), values: make([]any, 0, len(pairs)/2)}
	for i := 0; i < len(pairs); i += 2 {
		o.Set(pairs[i].(string), pairs[i+1])
	}
	return o
}

// Keys lists the member names in order. The caller must not change it.
func (o *Object) Keys() []string {
	if o == nil {
		return nil
	}
	return o.keys
}

func (o *Object) find(key string) int {
	if len(o.Keys()) <= scanLimit {
		return slices.Index(o.Keys(), key)
	} else if i, ok := o.index[key]; ok {
		return i
	}
	return -1
}

// reindex notes the places of the keys from the given one on.
func (o *Object) reindex(from int) {
	if len(o.keys) <= scanLimit {
		o.index = nil
		return
	} else if o.index == nil {
		o.index, from = map[string]int{}, 0
	}
	for i := from; i < len(o.keys); i++ {
		o.index[o.keys[i]] = i
	}
}

// Lookup returns a member and whether it is present.
func (o *Object) Lookup(key string) (any, bool) {
	if i := o.find(key); i >= 0 {
		return o.values[i], true
	}
	return nil, false
}

// Has reports whether the member is present.
func (o *Object) Has(key string) bool { _, ok := o.Lookup(key); return ok }

// Get returns a member, or nil.
func (o *Object) Get(key string) any { v, _ := o.Lookup(key); return v }

// Text returns a string member, or "".
func (o *Object) Text(key string) string { s, _ := o.Get(key).(string); return s }

// Object returns an object member, or nil.
func (o *Object) Object(key string) *Object { c, _ := o.Get(key).(*Object); return c }

// List returns an array member, or nil.
func (o *Object) List(key string) []any { l, _ := o.Get(key).([]any); return l }

// Set replaces a member in place, or adds it at the end.
func (o *Object) Set(key string, value any) {
	if i := o.find(key); i >= 0 {
		o.values[i] = value
		return
	}
	o.keys, o.values = append(o.keys, key), append(o.values, value)
	o.reindex(len(o.keys) - 1)
}

// Delete removes members.
func (o *Object) Delete(keys ...string) {
	for _, key := range keys {
		if i := o.find(key); i >= 0 {
			o.keys, o.values = slices.Concat(o.keys[:i], o.keys[i+1:]), slices.Delete(o.values, i, i+1)
			delete(o.index, key)
			o.reindex(i)
		}
	}
}

// All yields the members in order. Members may be deleted on the way.
func (o *Object) All() iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		for _, key := range o.Keys() {
			if v, ok := o.Lookup(key); ok && !yield(key, v) {
				return
			}
		}
	}
}

// Parse reads one JSON value.
func Parse(data []byte) (any, error) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(data))
	v, err := read(dec)
	if err != nil {
		return nil, err
	}
	if _, err := dec.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errors.New("there is text after the JSON value")
	}
	return v, nil
}

// ParseObject reads one JSON object.
func ParseObject(data []byte) (*Object, error) {
	v, err := Parse(data)
	if o, ok := v.(*Object); ok || err != nil {
		return o, err
	}
	return nil, errors.New("not a JSON object")
}

func read(dec *jsontext.Decoder) (any, error) {
	if dec.StackDepth() > MaxDepth {
		return nil, fmt.Errorf("JSON is nested more than %d levels deep", MaxDepth)
	}
	token, err := dec.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		o := &Object{}
		for dec.PeekKind() != '}' {
			name, err := dec.ReadToken()
			if err != nil {
				return nil, err
			}
			key := name.String()
			v, err := read(dec)
			if err != nil {
				return nil, err
			}
			o.Set(key, v)
		}
		_, err = dec.ReadToken()
		return o, err
	case '[':
		list := []any{}
		for dec.PeekKind() != ']' {
			v, err := read(dec)
			if err != nil {
				return nil, err
			}
			list = append(list, v)
		}
		_, err = dec.ReadToken()
		return list, err
	case '"':
		return token.String(), nil
	case '0':
		return Number(token.String()), nil
	case 'n':
		return nil, nil
	default:
		return token.Bool(), nil
	}
}

// Encode writes a value as compact JSON.
func Encode(v any) jsontext.Value { return Append(nil, v) }

// Append appends a value as compact JSON. Beside the tree's own kinds it takes
// an int, and a jsontext.Value, which it copies as it is.
func Append(dst []byte, v any) []byte {
	switch v := v.(type) {
	case nil:
		return append(dst, "null"...)
	case bool:
		return strconv.AppendBool(dst, v)
	case int:
		return strconv.AppendInt(dst, int64(v), 10)
	case string:
		return AppendString(dst, v)
	case Number:
		return append(dst, v...)
	case jsontext.Value:
		return append(dst, v...)
	case []any:
		dst = append(dst, '[')
		for i, item := range v {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = Append(dst, item)
		}
		return append(dst, ']')
	case *Object:
		dst = append(dst, '{')
		for i, key := range v.Keys() {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = Append(append(AppendString(dst, key), ':'), v.values[i])
		}
		return append(dst, '}')
	}
	panic(fmt.Sprintf("jsontree: %T is not a JSON value", v))
}

// AppendString appends s as a JSON string. Invalid UTF-8 becomes U+FFFD.
func AppendString(dst []byte, s string) []byte {
	dst, _ = jsontext.AppendQuote(dst, s) // The only error is the replacement itself.
	return dst
}

// Text returns a string as it is, nothing for null, and any other value as JSON.
func Text(v any) string {
	if s, ok := v.(string); ok || v == nil {
		return s
	}
	return string(Encode(v))
}
