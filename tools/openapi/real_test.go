package openapi_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/testenv"
	"github.com/toolpost/toolpost/schema"
	"github.com/toolpost/toolpost/tools/openapi"
)

// Each tool of three published documents is called with its required arguments,
// and then with all. The server judges the requests with kin-openapi, which
// shares no code with this package.
func TestRealDocuments(t *testing.T) {
	openapi3filter.RegisterBodyDecoder("application/sdp", openapi3filter.PlainBodyDecoder)
	for _, c := range []struct {
		file           string
		tools, skipped int
	}{{"petstore/openapi.yaml", 18, 1}, {"twilio-verify-v2/openapi.json", 57, 0}, {"openai/openapi.json", 279, 9}} {
		t.Run(c.file, func(t *testing.T) {
			t.Parallel()
			file := testenv.Data(t, "openapi", c.file)
			judge := newJudge(t, file)
			server := httptest.NewServer(judge)
			defer server.Close()
			api, err := openapi.Load(file, openapi.Options{BaseURL: server.URL})
			if err != nil {
				t.Fatal(err)
			}
			tools, _ := api.Tools(t.Context())
			if t.Log(api.Skipped); len(tools) != c.tools || len(api.Skipped) != c.skipped {
				t.Errorf("%d tools and %d skipped", len(tools), len(api.Skipped))
			}
			call := open(t, api)
			for _, tool := range tools {
				root, _ := jsontree.ParseObject(tool.InputSchema)
				if _, err := schema.Compile(tool.InputSchema, schema.Options{}); err != nil {
					t.Errorf("%s: %v", tool.Name, err)
					continue
				}
				for _, depth := range []int{0, 1} {
					arguments := jsontree.Encode(sample(root, root, depth))
					if r := call(tool.Name, string(arguments)); r.IsError || letters(r.Text) != letters(tool.Name) {
						t.Errorf("%s %.300s: %.400s", tool.Name, arguments, r.Text)
					}
				}
			}
		})
	}
}

func letters(name string) string { return strings.NewReplacer("_", "", ".", "", " ", "").Replace(name) }

// newJudge answers a valid request with the id of its operation.
func newJudge(t *testing.T, file string) http.HandlerFunc {
	doc, err := openapi3.NewLoader().LoadFromFile(file)
	if err != nil {
		t.Fatal(err)
	}
	paths := doc.Paths.InMatchingOrder()
	for _, item := range doc.Paths.Map() {
		if post := item.Post; post != nil && post.RequestBody != nil {
			typeFormFields(post.RequestBody.Value.Content["application/x-www-form-urlencoded"])
		}
	}
	patterns := make([]*regexp.Regexp, len(paths))
	for i, path := range paths {
		patterns[i] = regexp.MustCompile("^" + regexp.MustCompile(`\{(\w+)\}`).ReplaceAllString(strings.ReplaceAll(path, "?", `\?`), `(?P<$1>[^/?]+)`) + "$")
	}
	return func(w http.ResponseWriter, r *http.Request) {
		fixed, _, _ := strings.Cut(r.RequestURI, "&") // Some documents put a query in a path.
		for _, address := range []string{fixed, r.URL.Path} {
			for i, path := range paths {
				match, item := patterns[i].FindStringSubmatch(address), doc.Paths.Value(path)
				if match == nil || item.GetOperation(r.Method) == nil {
					continue
				}
				input := &openapi3filter.RequestValidationInput{Request: r, PathParams: map[string]string{},
					Route:   &routers.Route{Spec: doc, Path: path, PathItem: item, Method: r.Method, Operation: item.GetOperation(r.Method)},
					Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, SkipSettingDefaults: true}}
				for j, name := range patterns[i].SubexpNames() {
					input.PathParams[name] = match[j]
				}
				if err := openapi3filter.ValidateRequest(r.Context(), input); err != nil {
					http.Error(w, err.Error(), http.StatusBadRequest)
					return
				}
				fmt.Fprint(w, input.Route.Operation.OperationID)
				return
			}
		}
		http.NotFound(w, r)
	}
}

// typeFormFields makes fields of any type into strings, since kin-openapi cannot
// read them from a form otherwise.
func typeFormFields(form *openapi3.MediaType) {
	if form == nil {
		return
	}
	for _, field := range form.Schema.Value.Properties {
		if field.Value.Items != nil {
			field = field.Value.Items
		}
		if field.Value.Type == nil {
			field.Value.Type = &openapi3.Types{"string"}
		}
	}
}

// sample makes a value for a schema, with optional members down to a depth.
func sample(root, s *jsontree.Object, depth int) any {
	number := func(key string) int { n, _ := strconv.ParseFloat(jsontree.Text(s.Get(key)), 64); return int(n) }
	kind := s.Text("type")
	if kinds := s.List("type"); len(kinds) > 0 {
		kind = jsontree.Text(kinds[0])
	}
	switch choices := slices.Concat(s.List("oneOf"), s.List("anyOf")); {
	case s.Has("$ref"):
		return sample(root, root.Object("$defs").Object(strings.TrimPrefix(s.Text("$ref"), "#/$defs/")), depth)
	case s.Has("const"):
		return s.Get("const")
	case s.Has("enum"):
		return s.List("enum")[0]
	case len(choices) > 0 && !s.Has("properties"):
		return sample(root, choices[0].(*jsontree.Object), depth)
	case kind == "object" || s.Has("properties") || s.Has("allOf"):
		value := jsontree.NewObject()
		for _, part := range s.List("allOf") {
			if keys := part.(*jsontree.Object).Keys(); !slices.ContainsFunc(keys, func(k string) bool { return k != "description" }) {
				continue
			}
			inner := sample(root, part.(*jsontree.Object), depth)
			members, ok := inner.(*jsontree.Object)
			if !ok {
				return inner
			}
			for name, member := range members.All() {
				value.Set(name, member)
			}
		}
		required := append([]any{"type"}, s.List("required")...) // It is the usual discriminator.
		if len(choices) > 0 {
			required = append(required, choices[0].(*jsontree.Object).List("required")...)
		}
		for _, name := range s.Object("properties").Keys() {
			if depth > 0 || slices.Contains(required, any(name)) {
				value.Set(name, sample(root, s.Object("properties").Object(name), depth-1))
			}
		}
		return value
	case kind == "array":
		return slices.Repeat([]any{sample(root, s.Object("items"), depth)}, max(number("minItems"), 1))
	case kind == "integer" || kind == "number":
		return max(number("minimum"), 1)
	case kind == "boolean":
		return true
	case s.Has("pattern"):
		pattern, _ := syntax.Parse(s.Text("pattern"), syntax.Perl)
		return matching(pattern)
	case s.Text("format") == "date-time":
		return "2026-01-02T03:04:05Z"
	}
	return "a é&" + strings.Repeat("x", max(number("minLength")-4, 0))
}

func matching(re *syntax.Regexp) (text string) {
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpCharClass:
		return string(re.Rune[len(re.Rune)-1])
	case syntax.OpAnyCharNotNL:
		return "x"
	case syntax.OpAlternate:
		return matching(re.Sub[0])
	}
	for _, sub := range re.Sub {
		text += strings.Repeat(matching(sub), max(re.Min, 1))
	}
	return text
}

func BenchmarkLoad(b *testing.B) {
	file := testenv.Data(b, "openapi", "openai", "openapi.json")
	for b.Loop() {
		if _, err := openapi.Load(file, openapi.Options{}); err != nil {
			b.Fatal(err)
		}
	}
}
