// Package httptool makes a tool of an HTTP request. Values are escaped for their
// place in it, and cannot change the host or climb the path.
package httptool

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/expand"
	"github.com/toolpost/toolpost/internal/httpcall"
	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/placeholder"
)

// Request is a template, in which {{name}} stands for an argument of the call.
// A parameter, header or member whose argument is absent is left out.
type Request struct {
	Method  string            `json:"method,omitempty" desc:"The default is GET, or POST with a body or a form"`
	URL     string            `json:"url" desc:"The address; placeholders may stand in its path and query"`
	Query   map[string]string `json:"query,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	// Body is JSON. A string that is one placeholder takes the argument's own type.
	Body toolpost.JSON     `json:"body,omitzero" desc:"A JSON body; a string that is one placeholder takes the argument's type"`
	Form map[string]string `json:"form,omitempty" desc:"A form body"`
	// Select keeps only these dotted paths of a JSON reply, such as items.name.
	Select []string `json:"select,omitempty" desc:"Dotted paths to keep of a JSON reply, such as items.name"`
}

// Spec describes an HTTP tool.
type Spec struct {
	Name, Description string
	InputSchema       toolpost.JSON
	Request           Request
	// Secrets are masked in replies, as are the values of headers and parameters
	// that are named like credentials.
	Secrets []string
	// Client defaults to [http.DefaultClient]. No redirect to another host is followed.
	Client *http.Client
}

type template struct {
	Request
	path, query string // of the URL
	body        any
	schema      placeholder.Schema
}

// New returns a tool whose effect follows from the method. Its replies count as
// untrusted, and as private if it has credentials or its host is not public.
func New(spec Spec) (*toolpost.Tool, error) {
	endpoint, err := newEndpoint(spec)
	if err != nil {
		return nil, fmt.Errorf("tool %s: %w", spec.Name, err)
	}
	return endpoint.Tool(spec.Name, spec.Description, spec.InputSchema), nil
}

func newEndpoint(spec Spec) (e *httpcall.Endpoint, err error) {
	t := &template{Request: spec.Request}
	address, _, _ := strings.Cut(t.URL, "#")
	t.path, t.query, _ = strings.Cut(address, "?")
	e = &httpcall.Endpoint{Method: http.MethodGet, Build: t.build, Select: t.Select, Client: spec.Client}

	parts := strings.SplitN(t.path, "/", 4)
	e.Base, err = url.Parse(strings.Join(parts[:min(len(parts), 3)], "/"))
	if err != nil || e.Base.Host == "" || e.Base.Scheme != "http" && e.Base.Scheme != "https" {
		return nil, errors.New("the url must begin with http:// or https:// and a fixed host")
	}
	if len(t.Body) > 0 && len(t.Form) > 0 {
		return nil, errors.New("give a body or a form, not both")
	} else if len(t.Body) > 0 || len(t.Form) > 0 {
		e.Method = http.MethodPost
	}
	e.Method = cmp.Or(strings.ToUpper(t.Method), e.Method)
	if len(t.Body) > 0 {
		if t.body, err = jsontree.Parse(t.Body); err != nil {
			return nil, fmt.Errorf("the body: %w", err)
		}
	}
	if text, ok := t.body.(string); ok && !isWhole(text) {
		return nil, errors.New("the body must be an object, a list or one placeholder, so that values can be escaped")
	}
	templates := []string{address, string(t.Body)}
	for _, values := range []map[string]string{t.Query, t.Headers, t.Form} {
		templates = slices.AppendSeq(templates, maps.Values(values))
	}
	if t.schema, err = placeholder.NewSchema(spec.InputSchema, templates...); err != nil {
		return nil, err
	}
	password, _ := e.Base.User.Password()
	e.Secrets = append(expand.Credentials(t.Headers, t.Query, t.Form, map[string]string{"password": password}), spec.Secrets...)
	e.Secrets = slices.DeleteFunc(e.Secrets, func(s string) bool { return s == "" || placeholder.Names(s) != nil })
	return e, nil
}

func isWhole(template string) bool { _, whole := placeholder.Whole(template); return whole }

func (t *template) build(arguments []byte) (*httpcall.Request, error) {
	args, err := t.schema.Arguments(arguments)
	if err != nil {
		return nil, err
	}
	r := &httpcall.Request{Header: http.Header{}}
	if r.URL, err = placeholder.Fill(t.path, args, httpcall.PathValue); err != nil {
		return nil, err
	}
	for pair := range strings.SplitSeq(strings.ReplaceAll(t.query, " ", "%20"), "&") {
		pair = strings.NewReplacer("{{%20", "{{", "%20}}", "}}").Replace(pair)
		if text, err := placeholder.Fill(pair, args, func(v string) (string, error) { return httpcall.Escape(v), nil }); err == nil && text != "" {
			r.Query = append(r.Query, text)
		}
	}
	fillAll(t.Query, args, r.AddQuery)
	fillAll(t.Headers, args, r.Header.Add)

	kind := ""
	if len(t.Form) > 0 {
		form := url.Values{}
		fillAll(t.Form, args, form.Add)
		kind, r.Body = "application/x-www-form-urlencoded", []byte(form.Encode())
	} else if body, ok := fillJSON(t.body, args); ok && len(t.Body) > 0 {
		kind, r.Body = "application/json", jsontree.Encode(body)
	}
	if kind != "" && r.Header.Get("Content-Type") == "" {
		r.Header.Set("Content-Type", kind)
	}
	return r, nil
}

func fillAll(templates map[string]string, args *jsontree.Object, add func(name, value string)) {
	for _, name := range slices.Sorted(maps.Keys(templates)) {
		for _, value := range placeholder.FillEach(templates[name], args) {
			add(name, value)
		}
	}
}

func fillJSON(template any, args *jsontree.Object) (filled any, present bool) {
	switch template := template.(type) {
	case string:
		if name, whole := placeholder.Whole(template); whole {
			return args.Lookup(name)
		}
		text, err := placeholder.Fill(template, args, nil)
		return text, err == nil
	case []any:
		items := []any{}
		for _, item := range template {
			if value, ok := fillJSON(item, args); ok {
				items = append(items, value)
			}
		}
		return items, true
	case *jsontree.Object:
		members := jsontree.NewObject()
		for name, member := range template.All() {
			if value, ok := fillJSON(member, args); ok {
				members.Set(name, value)
			}
		}
		return members, true
	}
	return template, true
}
