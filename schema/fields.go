package schema

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
)

// field is a struct field as encoding/json sees it.
type field struct {
	reflect.StructField
	key      string
	depth    int  // how many embedded structs lie above it
	tagged   bool // its key comes from a tag
	optional bool
	omitsNil bool
	quoted   bool
}

// jsonFields lists the fields of t in order, with embedded structs flattened.
// Of several with one key the shallowest wins, then the tagged one; a tie hides all.
func jsonFields(t reflect.Type) []field {
	all := flatten(t, []reflect.Type{t}, false)
	var visible []field
	for i, f := range all {
		wins := true
		for j, rival := range all {
			if i != j && rival.key == f.key {
				wins = wins && (f.depth < rival.depth || f.depth == rival.depth && f.tagged && !rival.tagged)
			}
		}
		if wins {
			visible = append(visible, f)
		}
	}
	return visible
}

func flatten(t reflect.Type, path []reflect.Type, behindPointer bool) []field {
	var fields []field
	for f := range t.Fields() {
		tag := f.Tag.Get("json")
		options := strings.Split(tag, ",")
		name, options := options[0], options[1:]
		inner := f.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		embedded := f.Anonymous && inner.Kind() == reflect.Struct
		switch {
		case tag == "-", !f.IsExported() && !embedded:
		case embedded && name == "":
			if !slices.Contains(path, inner) {
				fields = append(fields, flatten(inner, append(path, inner), behindPointer || inner != f.Type)...)
			}
		default:
			omits := slices.Contains(options, "omitempty") || slices.Contains(options, "omitzero")
			fields = append(fields, field{
				StructField: f,
				key:         cmp.Or(name, f.Name),
				depth:       len(path),
				tagged:      name != "",
				optional:    omits || behindPointer,
				omitsNil:    omits && (f.Type.Kind() == reflect.Slice || f.Type.Kind() == reflect.Map),
				quoted:      slices.Contains(options, "string"),
			})
		}
	}
	return fields
}
