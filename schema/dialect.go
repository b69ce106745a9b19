package schema

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/toolpost/toolpost/internal/jsontree"
)

// Dialect is the JSON Schema that one provider accepts.
type Dialect string

// The dialects. OpenAI's also serves the compatible servers.
const (
	Anthropic Dialect = "anthropic"
	OpenAI    Dialect = "openai"
	Gemini    Dialect = "gemini"
)

// Adapted is a schema rewritten for a provider. It never refuses arguments that
// the original allows, undeclared properties aside, and arguments are still to be
// checked against the original.
type Adapted struct {
	Schema jsontext.Value
	// Strict says that Schema is fit for strict mode. If that was asked for and
	// it is not, NotStrict says why.
	Strict    bool
	NotStrict string
	// Moved lists the keywords that the provider will not enforce. The model
	// reads them in a description.
	Moved []string
	// Optional and Unions count what Anthropic limits across a request's strict tools.
	Optional, Unions int

	renamed  map[string]string // the original names of properties, by the names sent
	merged   int               // how many parts have been flattened
	original *object           // set if absent properties come back as null
}

type adaptKey struct {
	dialect Dialect
	text    string
	strict  bool
}

var adapted, _ = lru.New[adaptKey, *Adapted](4096)

// Adapt rewrites the schema of an object. An error means that it cannot be sent
// at all. Results are cached, and must not be changed.
func (d Dialect) Adapt(text []byte, strict bool) (*Adapted, error) {
	key := adaptKey{d, string(text), strict}
	if a, ok := adapted.Get(key); ok {
		return a, nil
	}
	if _, err := Compile(text, Options{}); err != nil {
		return nil, err
	}
	a, root, err := d.loosen(text)
	if err != nil {
		return nil, err
	}
	a.Schema = jsontree.Encode(root)
	switch {
	case strict && d == Gemini:
		a.Strict = true
	case strict:
		tight := *a
		if err := d.tighten(root, &tight); err != nil {
			a.NotStrict = err.Error()
			break
		}
		if d == OpenAI {
			tight.original, _ = jsontree.ParseObject(a.Schema)
		}
		tight.Schema, tight.Strict = jsontree.Encode(root), true
		a = &tight
	}
	slices.Sort(a.Moved)
	a.Moved = slices.Compact(a.Moved)
	adapted.Add(key, a)
	return a, nil
}

// Restore maps arguments written for Schema back to the original schema.
func (a *Adapted) Restore(arguments jsontext.Value) jsontext.Value {
	if a.renamed == nil && a.original == nil {
		return arguments
	}
	given, err := jsontree.ParseObject(arguments)
	if err != nil {
		return arguments // The gate will say what is wrong.
	}
	dropAbsent(a.original, a.original, given, map[visit]bool{})
	restored := newObject()
	for name, value := range given.All() {
		if original, ok := a.renamed[name]; ok && !given.Has(original) {
			name = original
		}
		restored.Set(name, value)
	}
	return jsontree.Encode(restored)
}

// Renames reports whether any property goes by another name in Schema.
func (a *Adapted) Renames() bool { return len(a.renamed) > 0 }
