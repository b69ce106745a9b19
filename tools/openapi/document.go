package openapi

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/yamltree"
)

type object = jsontree.Object

type document struct {
	root *object
	opts Options
	// definitions holds each schema that is referred to, by its reference.
	definitions map[string]*definition
	names       map[string]bool // of the definitions
}

func parseDocument(text []byte, opts Options) (*document, error) {
	var value any
	var err error
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		value, err = jsontree.Parse(text)
	} else if doc, yamlErr := yamltree.Parse(text); yamlErr == nil {
		value = doc.Value
	} else {
		err = yamlErr
	}
	root, _ := value.(*object)
	switch {
	case err != nil:
		return nil, err
	case root.Has("swagger"):
		return nil, errors.New("this is Swagger 2.0; convert it to OpenAPI 3 first")
	case !strings.HasPrefix(jsontree.Text(root.Get("openapi")), "3"):
		return nil, errors.New(`this is not an OpenAPI 3 document: it has no "openapi: 3.x"`)
	}
	schemes := root.Object("components").Object("securitySchemes")
	for name := range opts.Auth {
		if !schemes.Has(name) {
			return nil, fmt.Errorf("there is no security scheme %q; the schemes are: %s", name, strings.Join(schemes.Keys(), ", "))
		}
	}
	return &document{root: root, opts: opts, definitions: map[string]*definition{}, names: map[string]bool{}}, nil
}

// at returns what a reference points to.
func (d *document) at(ref string) (any, error) {
	pointer, local := strings.CutPrefix(ref, "#/")
	if !local {
		return nil, fmt.Errorf("it refers to %s, outside the document; bundle the files into one", ref)
	}
	var value any = d.root
	for step := range strings.SplitSeq(pointer, "/") {
		if unescaped, err := url.PathUnescape(step); err == nil {
			step = unescaped
		}
		step = strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")
		list, _ := value.([]any)
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(list) {
			value = list[i]
		} else if parent, _ := value.(*object); parent.Has(step) {
			value = parent.Get(step)
		} else {
			return nil, fmt.Errorf("it refers to %s, which does not exist", ref)
		}
	}
	return value, nil
}

// resolve follows references until it reaches an object that is not one.
func (d *document) resolve(value any) (o *object, err error) {
	for range 32 {
		if o, _ = value.(*object); o.Text("$ref") == "" {
			return o, nil
		}
		if value, err = d.at(o.Text("$ref")); err != nil {
			return nil, err
		}
	}
	return nil, errors.New("its references go in a circle")
}
