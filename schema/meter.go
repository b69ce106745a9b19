package schema

import (
	"errors"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolpost/toolpost/internal/jsontree"
)

var errTooCostly = errors.New("it takes too long to check against the schema's nested alternatives; nest it less deeply")

// meter bounds a validation. The validator tries each alternative in full, so
// alternatives that refer to each other take time exponential in a value's depth,
// and nothing can interrupt it.
type meter struct {
	mu   sync.Mutex // held for one validation
	left int        // references that it may still follow
}

// newMeter counts each visit to the target of a reference. It returns nil for a
// schema that needs no bound.
func newMeter(c *jsonschema.Compiler, text []byte) *meter {
	root, _ := jsontree.ParseObject(text) // The schemas true and false have no references.
	refs, branches := map[string]bool{}, false
	walk(root, func(s *object) {
		branches = branches || len(s.List("anyOf"))+len(s.List("oneOf"))+len(s.List("allOf")) > 1
		if ref := s.Text("$ref"); strings.HasPrefix(ref, "#") {
			refs[ref] = true
		}
	})
	if !branches || len(refs) == 0 {
		return nil
	}
	m := &meter{}
	for ref := range refs {
		if target, err := c.Compile(location + ref); err == nil {
			target.Format = m.counting(target.Format) // The one hook that runs before a value's members are visited.
		}
	}
	return m
}

func (m *meter) counting(format *jsonschema.Format) *jsonschema.Format {
	if format == nil {
		format = &jsonschema.Format{Validate: func(any) error { return nil }}
	}
	return &jsonschema.Format{Name: format.Name, Validate: func(v any) error {
		if m.left--; m.left < 0 {
			return errTooCostly
		}
		return format.Validate(v)
	}}
}

// run calls validate with an allowance for a value of size bytes, and reports
// whether that was enough. If not, what validate found means nothing.
func (m *meter) run(size int, validate func()) bool {
	if m == nil {
		validate()
		return true
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.left = 200_000 + 4*size
	validate()
	return m.left >= 0
}
