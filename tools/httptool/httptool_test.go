package httptool_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/tools/httptool"
)

const input = `{"type":"object","properties":{"a":{},"b":{},"n":{"type":"integer"}}}`

type values = map[string]string

func call(t *testing.T, request httptool.Request, arguments string) toolpost.ToolResult {
	t.Helper()
	tool, err := httptool.New(httptool.Spec{Name: "t", InputSchema: toolpost.JSON(input), Request: request})
	if err != nil {
		t.Fatal(err)
	}
	session, err := (&toolpost.Gate{Tools: []toolpost.Toolset{tool}}).Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	results, err := session.Call(t.Context(), toolpost.Call{Name: "t", Arguments: toolpost.JSON(arguments)})
	if err != nil {
		t.Fatal(err)
	}
	return results[0]
}

func TestCalls(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect left the host") }))
	defer other.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch body, _ := io.ReadAll(r.Body); r.URL.Path {
		case "/away":
			http.Redirect(w, r, other.URL, http.StatusFound)
		case "/list":
			fmt.Fprint(w, `{"total":2,"items":[{"id":12345678901234567890,"x":1,"by":{"name":"a","y":2}},{"id":2}]}`)
		case "/latin":
			w.Header().Set("Content-Type", "text/plain; charset=iso-8859-1")
			fmt.Fprint(w, "caf\xe9")
		case "/undeclared":
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, "[\"caf\xe9\"]")
		case "/moved":
			http.Redirect(w, r, "/o", http.StatusMovedPermanently)
		case "/made":
			http.Redirect(w, r, "/o", http.StatusSeeOther)
		case "/made-unseen":
			http.Redirect(w, r, "/missing", http.StatusSeeOther)
		case "/missing":
			http.Error(w, "no such order", http.StatusNotFound)
		case "/drop":
			panic(http.ErrAbortHandler)
		default:
			fmt.Fprint(w, strings.TrimSpace(fmt.Sprint(r.Method, " ", r.RequestURI, " ", r.Header.Get("Authorization"), string(body))))
		}
	}))
	defer server.Close()

	for _, c := range []struct {
		request         httptool.Request
		arguments, want string
		fails           bool
	}{
		{httptool.Request{URL: "/o/{{a}}?q={{ a }}&b={{b}}"}, `{"a":"x/y?z#&é @"}`, "GET /o/x%2Fy%3Fz%23%26%C3%A9%20%40?q=x%2Fy%3Fz%23%26%C3%A9%20%40", false},
		{httptool.Request{URL: "/o", Query: values{"t": "{{a}}", "u": "{{b}}"}}, `{"a":[1,"x y"]}`, "GET /o?t=1&t=x%20y", false},
		{httptool.Request{URL: "/o", Body: toolpost.JSON(`{"n":"{{a}}","s":"<{{a}}>","gone":"{{b}}"}`)}, `{"a":{"k":"\""}}`, `POST /o {"n":{"k":"\""},"s":"<{\"k\":\"\\\"\"}>"}`, false},
		{httptool.Request{Method: "put", URL: "/o", Form: values{"f": "{{a}}"}}, `{"a":"1&g=2"}`, "PUT /o f=1%26g%3D2", false},
		{httptool.Request{URL: "/o", Headers: values{"Authorization": "Bearer s3cret-token"}}, `{}`, "GET /o Bearer [secret]", false},
		{httptool.Request{URL: "/list", Select: []string{"items[].id", "items.by.name"}}, `{}`, `{"items":[{"id":12345678901234567890,"by":{"name":"a"}},{"id":2}]}`, false},
		{httptool.Request{URL: "/o/{{n}}?v={{a}}"}, `{"n":50.0,"a":1.0}`, "GET /o/50?v=1.0", false},
		{httptool.Request{URL: "/latin"}, `{}`, "café", false},
		{httptool.Request{URL: "/undeclared"}, `{}`, `["café"]`, false},
		{httptool.Request{URL: "/moved"}, `{}`, "GET /o", false},
		{httptool.Request{Method: "POST", URL: "/made"}, `{}`, "GET /o", false},
		{httptool.Request{Method: "DELETE", URL: "/moved"}, `{}`, "redirect to /o was not followed", true},
		{httptool.Request{URL: "/o/{{a}}"}, `{"a":".."}`, "goes into a path", true},
		{httptool.Request{URL: "/o/{{a}}"}, `{"a":"x/../../admin"}`, "goes into a path", true},
		{httptool.Request{URL: "/o/{{a}}"}, `{"a":""}`, "goes into a path", true},
		{httptool.Request{URL: "/o/{{a}}"}, `{}`, "a: is required", true},
		{httptool.Request{URL: "/o", Headers: values{"X": "{{a}}"}}, `{"a":"x\r\nY: z"}`, "line break", true},
		{httptool.Request{URL: "/away"}, `{}`, "was not followed", true},
		{httptool.Request{Method: "POST", URL: "/away"}, `{}`, "may have taken effect", true},
		{httptool.Request{Method: "POST", URL: "/made-unseen"}, `{}`, "may have taken effect", true},
		{httptool.Request{URL: "/missing"}, `{}`, "HTTP 404 Not Found\nno such order", true},
		{httptool.Request{Method: "POST", URL: "/drop?key=s3cret"}, `{}`, "may have taken effect", true},
	} {
		c.request.URL = server.URL + c.request.URL
		r := call(t, c.request, c.arguments)
		if r.IsError != c.fails || !strings.Contains(r.Text, c.want) || !c.fails && r.Text != c.want || strings.Contains(r.Text, "s3cret") {
			t.Errorf("%s with %s: got %q, want %q", c.request.URL, c.arguments, r.Text, c.want)
		}
	}
}

func TestTheHostIsFixed(t *testing.T) {
	for _, address := range []string{"{{a}}", "https://{{a}}/x", "https://api.test{{a}}", "https://api.test:{{a}}/", "https://{{a}}@api.test/", "ftp://api.test/"} {
		if _, err := httptool.New(httptool.Spec{Name: "t", InputSchema: toolpost.JSON(input), Request: httptool.Request{URL: address}}); err == nil {
			t.Errorf("%s was accepted", address)
		}
	}
}

func TestLabels(t *testing.T) {
	const open = toolpost.Untrusted | toolpost.Sends
	for _, c := range []struct {
		request httptool.Request
		effect  toolpost.Effect
		flow    toolpost.Flow
	}{
		{httptool.Request{URL: "https://api.test/x"}, toolpost.ReadOnly, open},
		{httptool.Request{URL: "https://api.test/x", Method: "DELETE", Headers: values{"X-Api-Key": "abcdefgh"}}, toolpost.Idempotent, open | toolpost.Private},
		{httptool.Request{URL: "http://orders/x", Method: "POST"}, toolpost.Mutating, open | toolpost.Private},
	} {
		if tool, err := httptool.New(httptool.Spec{Name: "t", Request: c.request}); err != nil || tool.Effect != c.effect || tool.Flow != c.flow {
			t.Errorf("%+v: got %+v, %v", c.request, tool, err)
		}
	}
}
