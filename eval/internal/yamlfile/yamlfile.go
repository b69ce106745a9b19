// Package yamlfile reads and writes the YAML of suites and overlays.
package yamlfile

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/yamltree"
)

// Version is the format of both kinds of file.
const Version = 1

// Decode reads text into a struct, and refuses keys that it does not have. The
// document that it returns gives lines for later errors.
func Decode(text []byte, into any) (*yamltree.Document, error) {
	doc, err := yamltree.Parse(text)
	if err != nil {
		return nil, err
	}
	root, ok := doc.Value.(*jsontree.Object)
	if !ok {
		return nil, errors.New("the file must hold keys and values")
	} else if v := root.Get("version"); v != nil && jsontree.Text(v) != fmt.Sprint(Version) {
		return nil, fmt.Errorf("line %d: this toolpost reads version %d; a later file needs a later toolpost", doc.Line("version"), Version)
	}
	root.Delete("version")
	if path, err := Unmarshal(jsontree.Encode(root), into); err != nil {
		return nil, fmt.Errorf("line %d: %w", doc.Line(path...), err)
	}
	return doc, nil
}

// Unmarshal is [Decode] for JSON. It returns where a fault is.
func Unmarshal(text []byte, into any) (path []string, err error) {
	err = json.Unmarshal(text, into, json.RejectUnknownMembers(true), json.WithUnmarshalers(json.JoinUnmarshalers(
		json.UnmarshalFunc(scalarAsText), json.UnmarshalFunc(oneAsList))))
	wrong, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return nil, err
	}
	path = slices.Collect(wrong.JSONPointer.Tokens())
	problem := "is not valid here"
	if errors.Is(err, json.ErrUnknownName) {
		problem = "unknown key; the keys here are " + strings.Join(keys(wrong.GoType), ", ")
	} else if wrong.GoType != nil {
		problem = "must be " + cmp.Or(map[reflect.Kind]string{reflect.String: "text", reflect.Bool: "true or false", reflect.Slice: "a list"}[wrong.GoType.Kind()], "keys and values")
	}
	return path, fmt.Errorf("%s: %s", cmp.Or(strings.Join(path, "."), "the value"), problem)
}

func keys(t reflect.Type) (names []string) {
	if t == nil || t.Kind() != reflect.Struct {
		return nil
	}
	for field := range t.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			names = append(names, name)
		}
	}
	return names
}

// scalarAsText reads `id: 7` as its writer meant it.
func scalarAsText(data []byte, s *string) error {
	value, err := jsontree.Parse(data)
	if data[0] == '{' || data[0] == '[' {
		return errors.New("not text")
	}
	*s = jsontree.Text(value)
	return err
}

func oneAsList(data []byte, list *[]string) error {
	value, err := jsontree.Parse(data)
	items, isList := value.([]any)
	if !isList && value != nil {
		items = []any{value}
	}
	for _, item := range items {
		*list = append(*list, jsontree.Text(item))
	}
	return err
}

// Encode writes a struct as block YAML, with the version first. Text is quoted as
// in JSON, so that none of it can read back as anything else.
func Encode(v any) ([]byte, error) {
	text, err := json.Marshal(v, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	root, err := jsontree.ParseObject(text)
	var out strings.Builder
	fmt.Fprintf(&out, "version: %d", Version)
	if len(root.Keys()) > 0 {
		write(&out, root, "\n", "\n")
	}
	return []byte(out.String() + "\n"), err
}

// write puts first before a collection's first member, and indent before the others.
func write(out *strings.Builder, value any, first, indent string) {
	object, _ := value.(*jsontree.Object)
	list, _ := value.([]any)
	if len(object.Keys())+len(list) == 0 {
		out.WriteString(" " + string(jsontree.Encode(value)))
	}
	for key, member := range object.All() {
		if key == "" || strings.Trim(key, "abcdefghijklmnopqrstuvwxyz_$") != "" || key == "null" {
			key = string(jsontree.Encode(key))
		}
		out.WriteString(first + key + ":")
		write(out, member, indent+"  ", indent+"  ")
		first = indent
	}
	for _, item := range list {
		out.WriteString(first + "-")
		write(out, item, " ", indent+"  ")
		first = indent
	}
}
