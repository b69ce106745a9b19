package lint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/jsontree"
)

const (
	atName        = "/name"
	atDescription = "/description"
	atSchema      = "/inputSchema"
)

// tool is a definition, read once for all the rules.
type tool struct {
	*toolpost.Tool
	index      int
	name       words // without an MCP server's prefix
	text       prose
	schema     *jsontree.Object // nil if it is not an object
	parameters []*parameter     // at every depth
}

type parameter struct {
	key, place string
	name       words
	text       prose // its description, and what the tool's says on a line about it
	schema     *jsontree.Object
	nested     bool
	nullable   bool
}

func read(t *toolpost.Tool, index int) *tool {
	r := &tool{Tool: t, index: index, name: wordsOf(strings.TrimPrefix(t.Name, t.Group+"__")), text: proseOf(t.Description)}
	r.schema, _ = jsontree.ParseObject(t.Definition().InputSchema) // schema-invalid reports it.
	r.collect(r.schema, atSchema)
	return r
}

func (t *tool) collect(s *jsontree.Object, place string) {
	for key := range s.Object("properties").All() {
		declared := s.Object("properties").Object(key)
		p := &parameter{key: key, name: wordsOf(key), nested: place != atSchema,
			place: place + "/properties/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(key)}
		p.schema, p.nullable = t.resolve(declared)
		p.text = proseOf(cmp.Or(descriptionOf(declared), descriptionOf(p.schema)) + " " + t.lineAbout(key))
		t.parameters = append(t.parameters, p)
		t.collect(declared, p.place)
		t.collect(declared.Object("items"), p.place+"/items")
	}
}

// descriptionOf also looks in a schema's items and alternatives.
func descriptionOf(s *jsontree.Object) string {
	text := s.Text("description")
	for _, part := range slices.Concat([]any{s.Get("items")}, s.List("anyOf"), s.List("oneOf")) {
		if inner, ok := part.(*jsontree.Object); ok && text == "" {
			text = descriptionOf(inner)
		}
	}
	return text
}

// resolve follows a reference, and the real branch of "this or null".
func (t *tool) resolve(s *jsontree.Object) (_ *jsontree.Object, nullable bool) {
	nullable = slices.Contains(s.List("type"), any("null"))
	if branches := s.List("anyOf"); len(branches) == 2 {
		if second, _ := branches[1].(*jsontree.Object); second.Text("type") == "null" {
			s, _ = branches[0].(*jsontree.Object)
			nullable = true
		}
	}
	if path := strings.Split(s.Text("$ref"), "/"); len(path) == 3 {
		s = t.schema.Object(path[1]).Object(path[2])
	}
	return s, nullable
}

// lineAbout returns what a docstring says of a parameter, as in "city: where to look".
func (t *tool) lineAbout(key string) string {
	if !strings.Contains(t.Description, key) {
		return ""
	}
	var about []string
	indent := -1
	for line := range strings.Lines(t.Description) {
		depth := len(line) - len(strings.TrimLeft(line, " \t"))
		rest, found := strings.CutPrefix(strings.TrimLeft(strings.Replace(line, ":param ", "", 1), " \t-*`"), key)
		rest = strings.TrimLeft(rest, " *`")
		switch {
		case indent >= 0 && depth <= indent:
			return strings.Join(about, "")
		case indent >= 0:
			about = append(about, line)
		case found && strings.IndexAny(rest, ":：(（-") == 0:
			about, indent = []string{rest}, depth
		}
	}
	return strings.Join(about, "")
}

func (p *parameter) is(kind string) bool {
	return p.schema.Text("type") == kind || slices.Contains(p.schema.List("type"), any(kind))
}

func (p *parameter) hasAny(keywords ...string) bool {
	return slices.ContainsFunc(keywords, p.schema.Has)
}
