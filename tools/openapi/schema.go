package openapi

import (
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/toolname"
)

// definition is a schema that others refer to. It is converted and encoded once,
// however many operations use it.
type definition struct {
	name string
	text jsontext.Value
	conversion
}

// conversion turns OpenAPI's schemas into JSON Schema 2020-12 for a request.
type conversion struct {
	doc  *document
	self string // the reference to the schema at hand, if it has one
	uses []*definition
	err  error
}

func (d *document) definition(ref string) *definition {
	if def := d.definitions[ref]; def != nil {
		return def
	}
	def := &definition{name: toolname.Legal(strings.ReplaceAll(path.Base(ref), ".", "_")), conversion: conversion{doc: d, self: ref}}
	if d.names[def.name] {
		def.name = toolname.Distinct(def.name, ref)
	}
	d.definitions[ref], d.names[def.name] = def, true
	var value any
	if value, def.err = d.at(ref); def.err == nil {
		def.text = jsontree.Encode(def.convert(value))
	}
	return def
}

// definitions returns every definition that the converted schemas can reach.
func (c *conversion) definitions() (*object, error) {
	defs := jsontree.NewObject()
	for queue := slices.Clone(c.uses); len(queue) > 0 && c.err == nil; queue = queue[1:] {
		if def := queue[0]; !defs.Has(def.name) {
			defs.Set(def.name, def.text)
			queue, c.err = append(queue, def.uses...), def.err
		}
	}
	return defs, c.err
}

func (c *conversion) refer(ref string) string {
	def := c.doc.definition(ref)
	c.uses = append(c.uses, def)
	return "#/$defs/" + def.name
}

func (c *conversion) convert(value any) any {
	if list, ok := value.([]any); ok {
		converted := make([]any, len(list))
		for i, item := range list {
			converted[i] = c.convert(item)
		}
		return converted
	}
	in, ok := value.(*object)
	if !ok {
		return value
	}
	out := jsontree.NewObject()
	for key, member := range in.All() {
		switch key {
		case "$ref":
			out.Set(key, c.refer(in.Text(key)))
		case "$recursiveRef":
			if c.self != "" {
				out.Set("$ref", c.refer(c.self))
			}
		case "properties", "patternProperties", "dependentSchemas":
			members := jsontree.NewObject()
			for name, property := range in.Object(key).All() {
				if !c.unsendable(property) {
					members.Set(name, c.convert(property))
				}
			}
			out.Set(key, members)
		case "required":
			required := slices.DeleteFunc(slices.Clone(in.List(key)), func(name any) bool {
				return c.unsendable(in.Object("properties").Get(jsontree.Text(name)))
			})
			if len(required) > 0 {
				out.Set(key, required)
			}
		case "oneOf":
			// With a discriminator the choices may overlap, since the server goes by it.
			if in.Has("discriminator") && !in.Has("anyOf") {
				key = "anyOf"
			}
			out.Set(key, c.convert(member))
		case "items", "prefixItems", "anyOf", "allOf", "not", "if", "then", "else", "contains", "additionalProperties",
			"propertyNames", "unevaluatedItems", "unevaluatedProperties":
			out.Set(key, c.convert(member))
		case "minimum", "maximum":
			if exclusive := "exclusiveM" + key[1:]; in.Get(exclusive) == true {
				key = exclusive
			}
			out.Set(key, member)
		case "exclusiveMinimum", "exclusiveMaximum":
			if _, isNumber := member.(jsontree.Number); isNumber {
				out.Set(key, member)
			}
		case "type", "description", "enum", "const", "default", "format", "pattern", "multipleOf", "minLength", "maxLength",
			"minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties", "dependentRequired", "deprecated":
			if member != nil || key == "const" {
				out.Set(key, member)
			}
		}
	}
	if kind := in.Text("type"); in.Get("nullable") == true && kind != "" && kind != "null" {
		out.Set("type", []any{kind, "null"})
	}
	return out
}

// unsendable reports whether a property is one that only replies have.
func (c *conversion) unsendable(property any) bool {
	direct, _ := property.(*object)
	target, _ := c.doc.resolve(property) // Converting it reports a broken reference.
	return direct.Get("readOnly") == true || target.Get("readOnly") == true
}
