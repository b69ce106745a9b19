package openapi_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/tools/openapi"
)

const shop = `
openapi: 3.0.3
info: {title: Shop, version: "1"}
servers: [{url: "https://{region}.shop.test/v1", variables: {region: {default: eu}}}]
security: [{token: []}]
paths:
  /orders/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    get:
      operationId: orders.get
      tags: [orders]
      parameters:
        - {name: tag, in: query, schema: {type: array, items: {type: string}}}
        - {name: only, in: query, explode: false, schema: {type: array}}
        - {name: where, in: query, style: deepObject, schema: {type: object}}
        - {name: id, in: query, schema: {type: integer, minimum: 0, exclusiveMinimum: true}}
    put:
      security: [{key: []}]
      requestBody:
        content:
          application/json: {schema: {$ref: "#/components/schemas/Order"}}
  /notes:
    post:
      operationId: note
      security: [{login: []}]
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema: {properties: {text: {type: string}, to: {type: array}}}
    put:
      operationId: elsewhere
      requestBody: {$ref: "other.yaml#/body"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
    login: {type: http, scheme: basic}
    key: {type: apiKey, in: query, name: key}
  schemas:
    Order:
      type: object
      required: [number, note]
      properties:
        number: {type: integer, readOnly: true}
        note: {type: string, nullable: true}
        parent: {$ref: "#/components/schemas/Order"}
`

func open(t testing.TB, api *openapi.API) func(name, arguments string) toolpost.ToolResult {
	t.Helper()
	session, err := (&toolpost.Gate{Tools: []toolpost.Toolset{api}, Policy: toolpost.Policy{Approve: toolpost.ApproveRoutine, NoRepair: true}}).Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { session.Close() })
	return func(name, arguments string) toolpost.ToolResult {
		results, err := session.Call(t.Context(), toolpost.Call{Name: name, Arguments: toolpost.JSON(arguments)})
		if err != nil {
			t.Fatal(err)
		}
		return results[0]
	}
}

func TestRequests(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if user, password, _ := r.BasicAuth(); r.Header.Get("Authorization") != "Bearer the-token" && user+password != "mehunter22" && r.URL.Query().Get("key") != "the key" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, r.Method, " ", r.RequestURI, " ", r.Header.Get("Authorization"), " ", string(body))
	}))
	defer server.Close()
	t.Setenv("OPENAPI_SHOP_URL", server.URL+"/v1/")
	api, _ := openapi.Parse([]byte(shop), openapi.Options{})
	if r := open(t, api)("note", `{}`); !strings.Contains(r.Text, "set OPENAPI_SHOP_LOGIN") {
		t.Error(r.Text)
	}

	t.Setenv("OPENAPI_SHOP_TOKEN", "the-token")
	api, err := openapi.Parse([]byte(shop), openapi.Options{Auth: map[string]string{"key": "the key", "login": "me:hunter22"}})
	if err != nil || len(api.Skipped) != 1 || !strings.Contains(api.Skipped[0].Reason, "other.yaml") {
		t.Fatal(api, err)
	}
	call := open(t, api)
	for _, c := range [][3]string{
		{"orders_get", `{"path_id":"a/b","id":1,"tag":["x","y z"],"only":[1,"a,b"],"where":{"n":1}}`, "GET /v1/orders/a%2Fb?tag=x&tag=y%20z&only=1,a%2Cb&where%5Bn%5D=1&id=1 Bearer [secret] "},
		{"orders_get", `{"path_id":"a","id":0}`, "arguments are invalid"},
		{"orders_get", `{"path_id":".."}`, "goes into a path"},
		{"put_orders_id", `{"id":"7","note":null,"parent":{"note":"x"}}`, `PUT /v1/orders/7?key=[secret]  {"note":null,"parent":{"note":"x"}}`},
		{"put_orders_id", `{"id":"7","note":"","number":1}`, "number: is not a known property"},
		{"note", `{"text":"a&b","to":["x","y"]}`, "POST /v1/notes Basic [secret] text=a%26b&to=x&to=y"},
	} {
		if r := call(c[0], c[1]); !strings.Contains(r.Text, c[2]) {
			t.Errorf("%s %s:\n got %s\nwant %s", c[0], c[1], r.Text, c[2])
		}
	}
}

func TestFiltersAndEffects(t *testing.T) {
	for want, opts := range map[string]openapi.Options{
		"orders_get read_only put_orders_id idempotent note mutating ": {},
		"orders_get read_only ":     {Include: []string{"GET"}},
		"put_orders_id idempotent ": {Include: []string{"* /orders*"}, Exclude: []string{"orders"}},
	} {
		api, err := openapi.Parse([]byte(shop), opts)
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		tools, _ := api.Tools(t.Context())
		for _, tool := range tools {
			if got += fmt.Sprint(tool.Name, " ", tool.Effect, " "); !tool.NeedsApproval || tool.Group != "eu.shop.test" {
				t.Errorf("%+v", tool)
			}
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestBadDocuments(t *testing.T) {
	for text, want := range map[string]string{
		"":                   "not an OpenAPI 3 document",
		`{"swagger":"2.0"}`:  "Swagger 2.0",
		"openapi: 3.1.0":     "no operations",
		"a: 1\nopenapi: [\n": "line 2",
		"openapi: 3.1.0\nservers: [{url: /api}]\npaths: {/a: {get: {}}}": "set OPENAPI_URL",
	} {
		if _, err := openapi.Parse([]byte(text), openapi.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	if _, err := openapi.Parse([]byte(shop), openapi.Options{Exclude: []string{"DELET"}}); err == nil {
		t.Error("a filter that matches nothing was accepted")
	}
}
