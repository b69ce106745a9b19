// Package declare writes tools as TypeScript, which models read as well as JSON
// Schema and which takes fewer tokens.
package declare

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/jsontree"
)

// Tool returns the tool's description as a comment, and then its signature. With
// results, that includes the result's type, if the tool has an output schema.
func Tool(t *toolpost.Tool, results bool) string {
	var out strings.Builder
	notes := strings.TrimSpace(t.Description)
	for _, example := range t.Examples {
		notes += "\nExample: " + string(example)
	}
	for line := range strings.Lines(notes) {
		if line = oneLine(line); line != "" {
			out.WriteString("// " + line + "\n")
		}
	}
	var w writer
	arguments := w.document(t.InputSchema)
	if arguments == "any" || arguments == "object" && closed(t.InputSchema) {
		arguments = "{}"
	}
	fmt.Fprintf(&out, "%s(args: %s)", key(t.Name), arguments)
	if results && len(t.OutputSchema) > 0 {
		fmt.Fprintf(&out, ": Promise<%s>", w.document(t.OutputSchema))
	}
	for _, alias := range w.aliases {
		out.WriteString("\n" + alias)
	}
	return out.String()
}

// closed reports whether an object with no properties is meant to stay empty.
func closed(schema toolpost.JSON) bool {
	s, _ := jsontree.ParseObject(schema)
	return s.Get("additionalProperties") != true
}

// writer writes each referenced schema once, as a type alias, so that its output
// is no larger than its input however the references loop or fan out.
type writer struct {
	root    any
	names   map[string]string // of the current document's references
	taken   []string
	aliases []string
}

func (w *writer) document(schema toolpost.JSON) string {
	w.root, _ = jsontree.Parse(schema) // The gate explains a schema that is not JSON.
	w.names = map[string]string{}
	return w.typeOf(w.root)
}

func (w *writer) typeOf(schema any) string {
	s, _ := schema.(*jsontree.Object)
	switch {
	case schema == false:
		return "never"
	case s.Has("const"):
		return literal(s.Get("const"))
	case len(s.List("enum")) > 0:
		return join(s.List("enum"), literal, "|")
	}
	var all []string // The value is each of these.
	if s.Has("$ref") {
		all = append(all, w.alias(s.Text("$ref")))
	}
	all = append(all, w.ownType(s), join(s.List("anyOf"), w.typeOf, "|"), join(s.List("oneOf"), w.typeOf, "|"))
	for _, part := range s.List("allOf") {
		all = append(all, w.typeOf(part))
	}
	all = slices.DeleteFunc(all, func(t string) bool { return t == "" || t == "any" })
	if len(all) > 1 {
		return "(" + strings.Join(all, ") & (") + ")"
	}
	return cmp.Or(strings.Join(all, ""), "any")
}

func (w *writer) ownType(s *jsontree.Object) string {
	kinds := s.List("type")
	switch {
	case s.Text("type") != "":
		kinds = []any{s.Text("type")}
	case kinds == nil && s.Has("properties"):
		kinds = []any{"object"}
	case kinds == nil && s.Has("items"):
		kinds = []any{"array"}
	}
	return join(kinds, func(kind any) string {
		switch kind {
		case "object":
			return w.object(s)
		case "array":
			return w.array(s)
		case "integer":
			return "number"
		case "string", "number", "boolean", "null":
			return fmt.Sprint(kind)
		}
		return "any"
	}, "|")
}

func (w *writer) array(s *jsontree.Object) string {
	if tuple := slices.Concat(s.List("prefixItems"), s.List("items")); len(tuple) > 0 {
		items := make([]string, len(tuple))
		for i, item := range tuple {
			items[i] = w.typeOf(item)
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	item := w.typeOf(s.Get("items"))
	if strings.ContainsAny(item, "|&") {
		return "Array<" + item + ">"
	}
	return item + "[]"
}

func (w *writer) object(s *jsontree.Object) string {
	var members []string
	commented := false
	for name, schema := range s.Object("properties").All() {
		member := key(name)
		if !slices.Contains(s.List("required"), any(name)) {
			member += "?"
		}
		member += ": " + w.typeOf(schema)
		if note := notesOf(schema); note != "" {
			member, commented = member+" // "+note, true
		}
		members = append(members, member)
	}
	if rest := s.Object("additionalProperties"); rest != nil {
		members = append(members, "[key: string]: "+w.typeOf(rest))
	}
	switch {
	case len(members) == 0:
		return "object"
	case commented:
		return "{\n" + strings.Join(members, "\n") + "\n}"
	}
	return "{" + strings.Join(members, ", ") + "}"
}

// notesOf gives what a schema says beyond its type.
func notesOf(schema any) string {
	s, _ := schema.(*jsontree.Object)
	var limits []string
	for _, keyword := range []string{"default", "format", "pattern", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength", "minItems", "maxItems"} {
		if value := s.Get(keyword); value != nil {
			limits = append(limits, keyword+" "+literal(value))
		}
	}
	note := oneLine(cmp.Or(s.Text("description"), s.Object("items").Text("description")))
	if len(limits) > 0 {
		note += " (" + strings.Join(limits, ", ") + ")"
	}
	return strings.TrimSpace(note)
}

func (w *writer) alias(ref string) string {
	if name, known := w.names[ref]; known {
		return name
	}
	target := resolve(w.root, ref)
	if target == nil {
		return "any"
	}
	name := path.Base(ref)
	if key(name) != name || slices.Contains(w.taken, name) {
		name = fmt.Sprint("Type", len(w.taken)+1)
	}
	w.names[ref], w.taken = name, append(w.taken, name)
	alias := "type " + name + " = " + w.typeOf(target)
	if note := notesOf(target); note != "" {
		alias += " // " + note
	}
	w.aliases = append(w.aliases, alias)
	return name
}

// resolve follows a JSON Pointer within the document, or returns nil.
func resolve(node any, ref string) any {
	ref, _ = url.PathUnescape(ref)
	steps := strings.Split(ref, "/")
	if steps[0] != "#" {
		return nil
	}
	for _, step := range steps[1:] {
		switch parent := node.(type) {
		case *jsontree.Object:
			node = parent.Get(strings.NewReplacer("~1", "/", "~0", "~").Replace(step))
		case []any:
			var i uint
			if _, err := fmt.Sscan(step, &i); err != nil || i >= uint(len(parent)) {
				return nil
			}
			node = parent[i]
		default:
			return nil
		}
	}
	return node
}

// join writes each distinct item once.
func join(items []any, write func(any) string, separator string) string {
	var parts []string
	seen := map[string]bool{}
	for _, item := range items {
		if part := write(item); !seen[part] {
			parts, seen[part] = append(parts, part), true
		}
	}
	return strings.Join(parts, separator)
}

func literal(value any) string { return string(jsontree.Encode(value)) }

// key quotes a name that is not an identifier.
func key(name string) string {
	const word = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_$0123456789"
	if name == "" || strings.Trim(name, word) != "" || '0' <= name[0] && name[0] <= '9' {
		return literal(name)
	}
	return name
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
