// Package openapi makes tools of the operations in an OpenAPI 3.0 or 3.1 document.
package openapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/expand"
	"github.com/toolpost/toolpost/internal/httpcall"
	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/preview"
	"github.com/toolpost/toolpost/internal/toolname"
	"github.com/toolpost/toolpost/internal/userfile"
)

// Options say which operations become tools, and how they reach the API.
type Options struct {
	// BaseURL replaces the document's servers. The default is the environment's
	// OPENAPI_<TITLE>_URL.
	BaseURL string `json:"base_url,omitempty" desc:"Replaces the servers in the document"`
	// Include and Exclude are globs. Each is tried on an operation's name, tags
	// and method, and on "METHOD /path". An empty Include means all.
	Include []string `json:"include,omitempty" desc:"Globs on name, tag, method or 'METHOD /path'; the default is all"`
	Exclude []string `json:"exclude,omitempty"`
	// Auth holds credentials by the name of their security scheme: a key, a token
	// or user:password. The default is the environment's OPENAPI_<TITLE>_<SCHEME>.
	// That prefix keeps a document from naming a variable that is meant for others.
	Auth map[string]string `json:"auth,omitempty" desc:"By security scheme: a key, a token or user:password"`
	// Headers go with every request.
	Headers map[string]string `json:"headers,omitempty"`
	// Client defaults to [http.DefaultClient]. No redirect to another host is followed.
	Client *http.Client `json:"-"`
}

// API is the tools of one document. They need approval, and their effect follows
// from their method. Replies count as untrusted, and as private if the tool has
// credentials or its host is not public.
type API struct {
	// Skipped names the operations that could not become tools.
	Skipped []Skipped
	// Secrets are the credentials in use, for [toolpost.Policy.Secrets].
	Secrets []string

	tools []*toolpost.Tool
}

// Skipped is an operation that is not offered, and why.
type Skipped struct{ Name, Reason string }

// Tools returns a tool for each operation, in the document's order.
func (a *API) Tools(context.Context) ([]*toolpost.Tool, error) { return a.tools, nil }

// Load reads a document from a JSON or YAML file.
func Load(file string, opts Options) (*API, error) {
	text, err := userfile.Read(file)
	if err != nil {
		return nil, err
	}
	api, err := Parse(text, opts)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return api, nil
}

// Parse reads a document. References to other documents are not followed.
func Parse(text []byte, opts Options) (*API, error) {
	doc, err := parseDocument(text, opts)
	if err != nil {
		return nil, err
	}
	operations, err := doc.operations()
	if err != nil {
		return nil, err
	}
	for _, pattern := range slices.Concat(opts.Include, opts.Exclude) {
		if !slices.ContainsFunc(operations, func(op *operation) bool { return op.matches(pattern) }) {
			return nil, fmt.Errorf("the filter %q matches no operation's name, tag, method or path", pattern)
		}
	}
	api := &API{}
	for _, op := range operations {
		if len(opts.Include) > 0 && !slices.ContainsFunc(opts.Include, op.matches) || slices.ContainsFunc(opts.Exclude, op.matches) {
			continue
		}
		base, err := op.server()
		if err != nil {
			return nil, err
		}
		endpoint := &httpcall.Endpoint{Method: op.method, Base: base, Build: op.build, Client: opts.Client}
		op.authorize(endpoint)
		input, err := op.inputSchema()
		if err != nil {
			api.Skipped = append(api.Skipped, Skipped{op.name, err.Error()})
			continue
		}
		tool := endpoint.Tool(op.name, op.description(), input)
		tool.NeedsApproval = true
		api.tools, api.Secrets = append(api.tools, tool), append(api.Secrets, endpoint.Secrets...)
	}
	slices.Sort(api.Secrets)
	api.Secrets = slices.Compact(api.Secrets)
	return api, nil
}

var methods = []string{"get", "put", "post", "delete", "options", "head", "patch", "trace"}

func (d *document) operations() (all []*operation, err error) {
	taken := map[string]bool{}
	for route, value := range d.root.Object("paths").All() {
		if !strings.HasPrefix(route, "/") {
			continue // It is an extension.
		}
		item, err := d.resolve(value)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", route, err)
		}
		for _, method := range item.Keys() {
			if !slices.Contains(methods, method) {
				continue
			}
			op := &operation{doc: d, item: item, spec: item.Object(method), method: strings.ToUpper(method), route: route}
			words := strings.FieldsFunc(cmp.Or(op.spec.Text("operationId"), method+route), func(r rune) bool { return strings.ContainsRune("/{}. ", r) })
			if op.name = toolname.Legal(strings.Join(words, "_")); taken[op.name] || op.name == "" {
				op.name = toolname.Distinct(op.name, method+route)
			}
			taken[op.name], all = true, append(all, op)
		}
	}
	if len(all) == 0 {
		return nil, errors.New("the document has no operations")
	}
	return all, nil
}

func (op *operation) matches(pattern string) bool {
	flatten := strings.NewReplacer("/", "\x00").Replace // So that * crosses slashes.
	return slices.ContainsFunc(append([]any{op.name, op.method, op.route, op.method + " " + op.route}, op.spec.List("tags")...), func(name any) bool {
		matches, _ := path.Match(flatten(pattern), flatten(jsontree.Text(name))) // A bad pattern matches nothing, which is reported.
		return matches
	})
}

func (op *operation) description() string {
	summary, detail := strings.TrimSpace(op.spec.Text("summary")), strings.TrimSpace(op.spec.Text("description"))
	if !strings.HasPrefix(detail, strings.TrimRight(summary, ".")) {
		detail = strings.TrimSpace(summary + "\n" + detail)
	}
	if op.spec.Get("deprecated") == true {
		detail = "Deprecated. " + detail
	}
	return cmp.Or(preview.Clip(detail, 1000), op.method+" "+op.route)
}

// server settles the operation's base URL.
func (op *operation) server() (*url.URL, error) {
	variable := op.doc.variable("URL")
	address := cmp.Or(op.doc.opts.BaseURL, os.Getenv(variable))
	if servers := slices.Concat(op.spec.List("servers"), op.item.List("servers"), op.doc.root.List("servers")); address == "" && len(servers) > 0 {
		server, _ := servers[0].(*jsontree.Object)
		address = server.Text("url")
		for name := range server.Object("variables").All() {
			address = strings.ReplaceAll(address, "{"+name+"}", jsontree.Text(server.Object("variables").Object(name).Get("default")))
		}
	}
	base, err := url.Parse(address)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, fmt.Errorf("the server's address %q does not begin with http:// or https://; set %s, or base_url in toolpost.yaml", address, variable)
	}
	op.base = strings.TrimRight(address, "/")
	return base, nil
}

// variable names the environment variable for one of the document's settings.
func (d *document) variable(setting string) string {
	return expand.VariableName("OPENAPI", d.root.Object("info").Text("title"), setting)
}
