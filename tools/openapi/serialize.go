package openapi

import (
	"bytes"
	"fmt"
	"mime/multipart"
	"net/textproto"
	"strings"

	"github.com/toolpost/toolpost/internal/httpcall"
	"github.com/toolpost/toolpost/internal/jsontree"
)

// parts returns the escaped pieces of a value: an array's items, or an object's
// names and values, which are joined by "=" if the parameter explodes.
func (p *parameter) parts(value any, escape func(string) string) (parts []string) {
	if p.style == "json" {
		return []string{escape(string(jsontree.Encode(value)))}
	}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			parts = append(parts, escape(jsontree.Text(item)))
		}
	case *object:
		for name, member := range value.All() {
			if p.explode {
				parts = append(parts, escape(name)+"="+escape(jsontree.Text(member)))
			} else {
				parts = append(parts, escape(name), escape(jsontree.Text(member)))
			}
		}
	default:
		parts = []string{escape(jsontree.Text(value))}
	}
	return parts
}

// pairs returns a value as the escaped name=value pairs of a query or a form.
func (p *parameter) pairs(value any) []string {
	_, isObject := value.(*object)
	if p.style == "deepObject" {
		return deepPairs(p.name, value)
	}
	parts := p.parts(value, httpcall.Escape)
	switch {
	case isObject && p.explode && p.style != "json":
		return parts
	case p.explode || len(parts) == 0:
	case p.style == "spaceDelimited":
		parts = []string{strings.Join(parts, "%20")}
	case p.style == "pipeDelimited":
		parts = []string{strings.Join(parts, "%7C")}
	default:
		parts = []string{strings.Join(parts, ",")}
	}
	for i := range parts {
		parts[i] = httpcall.Escape(p.name) + "=" + parts[i]
	}
	return parts
}

func deepPairs(name string, value any) (pairs []string) {
	switch value := value.(type) {
	case *object:
		for key, member := range value.All() {
			pairs = append(pairs, deepPairs(name+"["+key+"]", member)...)
		}
	case []any:
		for i, item := range value {
			pairs = append(pairs, deepPairs(fmt.Sprintf("%s[%d]", name, i), item)...)
		}
	default:
		pairs = []string{httpcall.Escape(name) + "=" + httpcall.Escape(jsontree.Text(value))}
	}
	return pairs
}

func (p *parameter) inPath(value any) (string, error) {
	plain := p.parts(value, func(s string) string { return s })
	for _, part := range append(plain, strings.Join(plain, ",")) {
		if _, err := httpcall.PathValue(part); err != nil {
			return "", err
		}
	}
	parts := p.parts(value, httpcall.Escape)
	switch {
	case p.style == "matrix":
		return ";" + strings.Join(p.pairs(value), ";"), nil
	case p.style == "label" && p.explode:
		return "." + strings.Join(parts, "."), nil
	case p.style == "label":
		return "." + strings.Join(parts, ","), nil
	}
	return strings.Join(parts, ","), nil
}

func (b *body) addTo(r *httpcall.Request, args *object) {
	value, given := args.Lookup(b.argument)
	if b.argument == "" {
		members := jsontree.NewObject()
		for _, name := range b.members {
			if member, ok := args.Lookup(name); ok {
				members.Set(name, member)
			}
		}
		value, given = members, b.required || len(members.Keys()) > 0
	}
	if !given {
		return
	}
	r.Header.Set("Content-Type", b.kind)
	fields, _ := value.(*object)
	switch bodyRank(b.kind) {
	case bodyRank(formType):
		r.Body = b.form(fields)
	case bodyRank(multipartType):
		b.multipart(r, fields)
	case bodyRank("text/plain"):
		r.Body = []byte(jsontree.Text(value))
	default:
		r.Body = jsontree.Encode(value)
	}
}

func (b *body) form(fields *object) []byte {
	var pairs []string
	for name, value := range fields.All() {
		p, encoding := parameter{name: name}, b.encoding.Object(name)
		p.style, p.explode = styleOf(encoding, "form")
		if _, isObject := value.(*object); isObject && !encoding.Has("style") && !encoding.Has("explode") {
			p.style = "json"
		}
		if value != nil {
			pairs = append(pairs, p.pairs(value)...)
		}
	}
	return []byte(strings.Join(pairs, "&"))
}

func (b *body) multipart(r *httpcall.Request, fields *object) {
	var out bytes.Buffer // Writing to it cannot fail.
	w := multipart.NewWriter(&out)
	for name, value := range fields.All() {
		items, isList := value.([]any)
		if !isList && value != nil {
			items = []any{value}
		}
		for _, item := range items {
			header := textproto.MIMEHeader{"Content-Disposition": {fmt.Sprintf("form-data; name=%q", name)}}
			if kind, _, _ := strings.Cut(b.encoding.Object(name).Text("contentType"), ","); kind != "" {
				header.Set("Content-Type", kind)
			} else if _, isObject := item.(*object); isObject {
				header.Set("Content-Type", "application/json")
			}
			part, _ := w.CreatePart(header)
			fmt.Fprint(part, jsontree.Text(item))
		}
	}
	w.Close()
	r.Header.Set("Content-Type", w.FormDataContentType())
	r.Body = out.Bytes()
}
