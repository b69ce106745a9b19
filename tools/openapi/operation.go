package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/httpcall"
	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/placeholder"
)

const (
	formType      = "application/x-www-form-urlencoded"
	multipartType = "multipart/form-data"
)

type operation struct {
	doc                       *document
	item, spec                *object
	name, method, route, base string

	parameters  []parameter
	credentials []credential
	body        body
}

// parameter is a value outside the body.
type parameter struct {
	argument        string // its name for the model
	name, in, style string
	explode         bool
	schema          *object
}

// body is the request's body. The model gives it whole as one argument, or, if
// it is a plain object, its members beside the parameters.
type body struct {
	kind     string // the media type; empty for none
	required bool
	argument string
	members  []string
	encoding *object
}

// input gathers the arguments of an operation's tool.
type input struct {
	conversion
	properties *object
	required   []any
}

// add returns the name that the argument got.
func (in *input) add(name, place string, schema any, description string, required bool) string {
	for in.properties.Has(name) {
		name = place + "_" + name
	}
	converted, ok := in.convert(schema).(*object)
	if !ok {
		converted = jsontree.NewObject()
	}
	if description != "" {
		converted.Set("description", description)
	}
	if in.properties.Set(name, converted); required {
		in.required = append(in.required, name)
	}
	return name
}

func (op *operation) inputSchema() (toolpost.JSON, error) {
	in := &input{conversion: conversion{doc: op.doc}, properties: jsontree.NewObject()}
	if err := cmp.Or(op.addParameters(in), op.addBody(in)); err != nil {
		return nil, err
	}
	root := jsontree.NewObject("type", "object", "properties", in.properties)
	if len(in.required) > 0 {
		root.Set("required", in.required)
	}
	root.Set("additionalProperties", false)
	defs, err := in.definitions()
	if len(defs.Keys()) > 0 {
		root.Set("$defs", defs)
	}
	return jsontree.Encode(root), err
}

func (op *operation) addParameters(in *input) error {
	// The operation's own come first, since they replace those of its path.
	for _, value := range slices.Concat(op.spec.List("parameters"), op.item.List("parameters")) {
		spec, err := op.doc.resolve(value)
		if err != nil {
			return err
		}
		p := parameter{name: spec.Text("name"), in: spec.Text("in"), style: "simple"}
		if op.supplies(p.in, p.name) {
			continue
		}
		if p.in == "query" || p.in == "cookie" {
			p.style = "form"
		}
		p.style, p.explode = styleOf(spec, p.style)
		schema := spec.Get("schema")
		for kind := range spec.Object("content").All() {
			schema, p.style = spec.Object("content").Object(kind).Get("schema"), "json"
		}
		p.schema, _ = op.doc.resolve(schema) // Converting it reports a broken reference.
		p.argument = in.add(p.name, p.in, schema, spec.Text("description"), p.in == "path" || spec.Get("required") == true)
		op.parameters = append(op.parameters, p)
	}
	for _, part := range strings.Split(op.route, "{")[1:] { // Documents do forget these.
		if name, _, _ := strings.Cut(part, "}"); !op.supplies("path", name) {
			argument := in.add(name, "path", jsontree.NewObject("type", "string"), "", true)
			op.parameters = append(op.parameters, parameter{argument: argument, name: name, in: "path", style: "simple"})
		}
	}
	return nil
}

func styleOf(spec *object, fallback string) (style string, explode bool) {
	style = cmp.Or(spec.Text("style"), fallback)
	return style, spec.Get("explode") == true || !spec.Has("explode") && style == "form"
}

// supplies reports whether a parameter already has its value from elsewhere.
func (op *operation) supplies(in, name string) bool {
	same := func(other string) bool { return other == name || in == "header" && strings.EqualFold(other, name) }
	fixed := slices.AppendSeq([]string{"Accept", "Content-Type", "Authorization", "Host"}, maps.Keys(op.doc.opts.Headers))
	return in == "header" && slices.ContainsFunc(fixed, same) ||
		slices.ContainsFunc(op.parameters, func(p parameter) bool { return p.in == in && same(p.name) }) ||
		slices.ContainsFunc(op.credentials, func(c credential) bool { return c.in == in && same(c.name) })
}

// bodyRank orders the media types that we can send; 0 is one that we cannot.
func bodyRank(kind string) int {
	kind, _, _ = strings.Cut(kind, ";")
	switch {
	case strings.HasSuffix(kind, "json") || kind == "*/*":
		return 4
	case kind == formType:
		return 3
	case kind == multipartType:
		return 2
	case strings.HasPrefix(kind, "text/"):
		return 1
	}
	return 0
}

func (op *operation) addBody(in *input) error {
	spec, err := op.doc.resolve(op.spec.Get("requestBody"))
	kinds := spec.Object("content").Keys()
	if err != nil || len(kinds) == 0 {
		return err
	}
	kind := slices.MaxFunc(kinds, func(a, b string) int { return bodyRank(a) - bodyRank(b) })
	if bodyRank(kind) == 0 {
		return fmt.Errorf("its body is %s, which a model cannot write", strings.Join(kinds, " or "))
	}
	media := spec.Object("content").Object(kind)
	schema, err := op.doc.resolve(media.Get("schema"))
	if err != nil {
		return err
	}
	op.body = body{kind: kind, required: spec.Get("required") == true, encoding: media.Object("encoding")}
	if strings.Contains(kind, "*") {
		op.body.kind = "application/json"
	}
	files := op.doc.fileMembers(schema)
	if bodyRank(kind) != bodyRank(multipartType) {
		files = nil
	}
	if slices.ContainsFunc(files, func(name string) bool { return slices.Contains(schema.List("required"), any(name)) }) {
		return errors.New("its body is a file upload, which a model cannot write")
	}
	if !isPlainObject(schema) || slices.ContainsFunc(schema.Object("properties").Keys(), in.properties.Has) {
		op.body.argument = in.add("body", "request", media.Get("schema"), spec.Text("description"), op.body.required)
		return nil
	}
	// A body with required members is taken as required: documents often leave that out.
	for name, member := range schema.Object("properties").All() {
		if !in.unsendable(member) && !slices.Contains(files, name) {
			op.body.members = append(op.body.members, in.add(name, "body", member, "", slices.Contains(schema.List("required"), any(name))))
		}
	}
	return nil
}

func isPlainObject(schema *object) bool {
	properties := schema.Object("properties")
	return len(properties.Keys()) > 0 && cmp.Or(schema.Get("additionalProperties"), any(false)) == false &&
		!slices.ContainsFunc([]string{"allOf", "anyOf", "oneOf", "not", "if", "patternProperties", "dependentRequired", "minProperties"}, schema.Has) &&
		!slices.ContainsFunc(schema.List("required"), func(name any) bool { return !properties.Has(jsontree.Text(name)) })
}

// fileMembers lists the members of a multipart body that hold files.
func (d *document) fileMembers(schema *object) (names []string) {
	var isFile func(value any, depth int) bool
	isFile = func(value any, depth int) bool {
		s, _ := d.resolve(value) // Converting it reports a broken reference.
		return s != nil && depth < 4 && (s.Text("format") == "binary" || s.Has("contentMediaType") ||
			slices.ContainsFunc(slices.Concat(s.List("anyOf"), s.List("oneOf"), []any{s.Get("items")}), func(inner any) bool { return isFile(inner, depth+1) }))
	}
	for name, member := range schema.Object("properties").All() {
		if isFile(member, 0) {
			names = append(names, name)
		}
	}
	return names
}

func (op *operation) build(arguments []byte) (*httpcall.Request, error) {
	args, err := jsontree.ParseObject(arguments)
	if err != nil {
		return nil, err
	}
	r := &httpcall.Request{Header: http.Header{"Accept": {"application/json, */*;q=0.5"}}}
	route, _, _ := strings.Cut(op.route, "#")
	for _, p := range op.parameters {
		value := placeholder.AsDeclared(args.Get(p.argument), p.schema)
		switch {
		case p.in == "path":
			text, err := p.inPath(value)
			if err != nil {
				return nil, fmt.Errorf("- %s: %w", p.argument, err)
			}
			route = strings.ReplaceAll(route, "{"+p.name+"}", text)
		case value == nil:
		case p.in == "query":
			r.Query = append(r.Query, p.pairs(value)...)
		case p.in == "cookie":
			addCookie(r, strings.Join(p.pairs(value), "; "))
		case p.in == "header":
			r.Header.Set(p.name, strings.Join(p.parts(value, func(s string) string { return s }), ","))
		}
	}
	r.URL = op.base + route
	for _, c := range op.credentials {
		c.addTo(r)
	}
	op.body.addTo(r, args)
	for name, value := range op.doc.opts.Headers {
		r.Header.Set(name, value)
	}
	return r, nil
}

func addCookie(r *httpcall.Request, cookie string) {
	r.Header.Set("Cookie", strings.TrimPrefix(r.Header.Get("Cookie")+"; "+cookie, "; "))
}
