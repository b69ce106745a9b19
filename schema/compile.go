package schema

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolpost/toolpost/internal/jsontree"
)

// MaxSize is the size in bytes of the largest schema that Compile accepts.
const MaxSize = 4 << 20

// Options say how a schema is read. The zero value follows JSON Schema draft
// 2020-12, unless the schema's $schema names another draft.
type Options struct {
	// Typed is for arguments that will be decoded into a Go value: formats are
	// enforced, absent properties take their defaults, and 5.0 becomes 5 where
	// an integer is wanted.
	Typed bool
	// Draft7 reads a schema that has no $schema as draft 7.
	Draft7 bool
	// Load fetches a schema that is referred to by URL. Without it such a
	// reference is an error: a schema cannot make us read a file or the network.
	Load func(url string) ([]byte, error)
}

// Schema is a compiled schema. It is safe for concurrent use.
type Schema struct {
	root  *jsonschema.Schema
	typed bool
	meter *meter
}

type cacheKey struct {
	text          string
	typed, draft7 bool
}

var compiled, _ = lru.New[cacheKey, *Schema](4096)

// Compile checks a schema and prepares it for use. Results are cached by content.
func Compile(text []byte, opts Options) (*Schema, error) {
	if len(text) > MaxSize {
		return nil, fmt.Errorf("invalid schema: %d bytes is over the limit of %d", len(text), MaxSize)
	}
	key := cacheKey{string(text), opts.Typed, opts.Draft7}
	if s, ok := compiled.Get(key); ok {
		return s, nil
	}
	s, err := compile(text, opts)
	if err != nil { // Real schemas mix drafts, whichever they name.
		if root, parseErr := jsontree.ParseObject(text); parseErr == nil {
			walk(root, modernize)
			root.Delete("$schema")
			if mended, mendErr := compile(jsontree.Encode(root), Options{Typed: opts.Typed, Load: opts.Load}); mendErr == nil {
				s, err = mended, nil
			}
		}
	}
	if failure, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if faults, ok := errors.AsType[*jsonschema.ValidationError](failure.Err); ok {
			err = leaves(nil, faults)[0]
		}
	}
	if err != nil {
		return nil, fmt.Errorf("invalid schema: %s", strings.ReplaceAll(err.Error(), location, "schema"))
	}
	if opts.Load == nil {
		compiled.Add(key, s)
	}
	return s, nil
}

const location = "https://toolpost.invalid/schema.json"

func compile(text []byte, opts Options) (*Schema, error) {
	doc, err := decode(text)
	if err != nil {
		return nil, err
	}
	c := jsonschema.NewCompiler()
	c.UseLoader(loader(opts.Load))
	c.UseRegexpEngine(compilePattern)
	if opts.Typed {
		c.AssertFormat()
	}
	if opts.Draft7 {
		c.DefaultDraft(jsonschema.Draft7)
	}
	if err := c.AddResource(location, doc); err != nil {
		return nil, err
	}
	root, err := c.Compile(location)
	if err != nil {
		return nil, err
	}
	return &Schema{root: root, typed: opts.Typed, meter: newMeter(c, text)}, nil
}

type loader func(url string) ([]byte, error)

func (load loader) Load(url string) (any, error) {
	if load == nil {
		return nil, errors.New("references to other documents are not followed")
	}
	text, err := load(url)
	if err != nil {
		return nil, err
	}
	return decode(text)
}

// compilePattern prefers Go's linear-time engine. Patterns that need
// backtracking, such as lookahead, get a time limit instead.
func compilePattern(expr string) (jsonschema.Regexp, error) {
	if re, err := regexp.Compile(expr); err == nil {
		return re, nil
	}
	re, err := regexp2.Compile(expr, regexp2.ECMAScript)
	if err != nil {
		return nil, err
	}
	re.MatchTimeout = 250 * time.Millisecond
	return backtracking{re}, nil
}

type backtracking struct{ *regexp2.Regexp }

// MatchString counts a match that runs out of time as a failure.
func (b backtracking) MatchString(s string) bool {
	ok, err := b.Regexp.MatchString(s)
	return ok && err == nil
}
