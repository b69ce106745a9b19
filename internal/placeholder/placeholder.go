// Package placeholder fills {{name}} in a template with a call's arguments.
package placeholder

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/schema"
)

// Go templates such as {{.Names}} and {{json .}} do not match.
var pattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{\{ *([A-Za-z_][\w-]*) *\}\}`) })

// Names lists the arguments that a template uses.
func Names(template string) (names []string) {
	for _, match := range pattern().FindAllStringSubmatch(template, -1) {
		names = append(names, match[1])
	}
	return names
}

// Whole returns the name of a template that is one placeholder and nothing else.
func Whole(template string) (name string, ok bool) {
	if match := pattern().FindStringSubmatch(template); match != nil && match[0] == template {
		return match[1], true
	}
	return "", false
}

// Schema is the input schema that templates draw on.
type Schema struct{ root *jsontree.Object }

// NewSchema checks a tool's input schema, and that it has every argument that
// the templates use.
func NewSchema(text []byte, templates ...string) (s Schema, err error) {
	if len(text) > 0 {
		if _, err = schema.Compile(text, schema.Options{}); err == nil {
			s.root, err = jsontree.ParseObject(text)
		}
	}
	for _, template := range templates {
		for _, name := range Names(template) {
			if properties := s.root.Object("properties"); err == nil && !properties.Has(name) {
				err = fmt.Errorf("{{%s}} is not one of its parameters (%s)", name, strings.Join(properties.Keys(), ", "))
			}
		}
	}
	return s, err
}

// Optional reports whether a call can leave a template without a value.
func (s Schema) Optional(template string) bool {
	given := map[any]bool{}
	for _, name := range s.root.List("required") {
		given[name] = true
	}
	for _, name := range Names(template) {
		if !given[name] && !s.root.Object("properties").Object(name).Has("default") {
			return true
		}
	}
	return false
}

// Arguments returns a call's arguments with the schema's defaults filled in.
func (s Schema) Arguments(text []byte) (*jsontree.Object, error) {
	args, err := jsontree.ParseObject(text)
	if err != nil {
		return nil, err
	}
	for name := range s.root.Object("properties").All() {
		if value, ok := s.root.Object("properties").Object(name).Lookup("default"); ok && !args.Has(name) {
			args.Set(name, value)
		}
		if args.Has(name) {
			args.Set(name, AsDeclared(args.Get(name), s.root.Object("properties").Object(name)))
		}
	}
	return args, nil
}

// AsDeclared writes 5.0 as 5 if the schema wants an integer. JSON Schema takes
// both, and a program's option or a path does not.
func AsDeclared(value any, schema *jsontree.Object) any {
	if n, ok := value.(jsontree.Number); ok && schema.Text("type") == "integer" {
		if whole, fraction, _ := strings.Cut(string(n), "."); strings.Trim(fraction, "0") == "" {
			return jsontree.Number(whole)
		}
	}
	return value
}

// ErrAbsent means that the call left out an argument that the template uses.
var ErrAbsent = errors.New("is required")

// Fill replaces each placeholder with its value, passed through escape if that
// is not nil. A value is never searched for more placeholders.
func Fill(template string, args *jsontree.Object, escape func(string) (string, error)) (text string, err error) {
	text = pattern().ReplaceAllStringFunc(template, func(match string) string {
		name := strings.Trim(match, "{ }")
		value, problem := jsontree.Text(args.Get(name)), error(nil)
		if args.Get(name) == nil {
			problem = ErrAbsent
		} else if escape != nil {
			value, problem = escape(value)
		}
		if problem != nil && err == nil {
			err = fmt.Errorf("- %s: %w", name, problem)
		}
		return value
	})
	return text, err
}

// FillEach returns no value if an argument is absent, one for each item if the
// template is a whole array, and otherwise one.
func FillEach(template string, args *jsontree.Object) []string {
	if name, ok := Whole(template); ok && args.List(name) != nil {
		values := make([]string, len(args.List(name)))
		for i, item := range args.List(name) {
			values[i] = jsontree.Text(item)
		}
		return values
	}
	if text, err := Fill(template, args, nil); err == nil {
		return []string{text}
	}
	return nil
}
