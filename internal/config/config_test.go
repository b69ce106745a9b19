//go:build unix

package config_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/cli/clitest"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fakeapi"
	"github.com/toolpost/toolpost/internal/tooltest"
)

func TestMain(m *testing.M) { clitest.Main(m) }

const shop = `
tools:
  refund:
    description: Refunds an order.
    parameters:
      amount: number
    command: [echo, refunded, "{{amount}}"]
rules:
  - ask: refund
    when: {amount: {above: 100}}
    reason: That is a lot.
`

func TestFaultsAreNamedWithTheirLine(t *testing.T) {
	t.Parallel()
	const tool = "tools:\n  t:\n    description: d\n"
	u := clitest.New(t)
	model := fakeapi.Start(t)
	for text, want := range map[string]string{
		"\nmodl: x":                         "c.yaml:2: modl: unknown key; did you mean model?",
		tool + "    comand: [ls]":           "c.yaml:4: tools.t.comand: unknown key; did you mean command?",
		tool + "    command: [ls, '${X}']":  "c.yaml:4: tools.t.command.1: the environment variable X is not set",
		tool + "    command: ls -l":         "as a list: [ls, -l]",
		tool + "    command: [ls, '{{p}}']": "c.yaml:2: tools.t: {{p}} is not one of its parameters",
		tool + "    command: ls\n    parameters: {n: {type: integer, maximun: 3}}": "c.yaml:5: tools.t.parameters.n.maximun: unknown key; did you mean maximum?",
		tool + "    command: ls\n    timeout: 30":                                  "c.yaml:5: tools.t.timeout: give a time with its unit",
		tool + "    command: ls\n    effect: readonly":                             "c.yaml:5: tools.t.effect:",
		strings.Replace(shop, "{amount: {above", "{amuont: {above", 1):             "c.yaml:10: rules.0.when.amuont: unknown key; did you mean amount?",
		"rules:\n  - {allow: a, deny: b}":                                          "c.yaml:2: rules.0: a rule has exactly one of",
		"\nmax_steps: many":                                                        "c.yaml:2: max_steps: must be integer",
		"\n\ntimeout: soon":                                                        "c.yaml:3: timeout:",
		"system: a\nsystem: b":                                                     "c.yaml:2:",
		"mcp:\n  s: {args: [a]}":                                                   `c.yaml:2: mcp.s: give either "command" or "url"`,
		tool + "    command: [ls, {{p}}]":                                          "put quotes around",
		tool + "    command: [ls, ${HOME}]":                                        "put quotes around",
		tool + "    http:\n      body:\n        a: {{p}}":                          "put quotes around",
		"version: 2": "a later toolpost",
		"- a":        "keys and values",
	} {
		u.Write("c.yaml", text)
		u.Run(2, model.Run("-f", "c.yaml", "hi")...).Has(want)
	}
	tooltest.Equal(t, len(model.Bodies()), 0)
}

func TestAFoundFileStartsNothingUntilItIsTrusted(t *testing.T) {
	t.Parallel()
	const servers = `{"mcpServers": {"s": {"command": "touch", "args": ["started"]}}}`
	for name, text := range map[string]string{".mcp.json": servers, config.Name: "mcp_config: servers.json\n"} {
		u := clitest.New(t)
		started := func() bool { return os.Remove(filepath.Join(u.Dir, "started")) == nil }
		u.Write(name, text)
		u.Write("servers.json", servers)
		u.Run(0, "tools", "list", "--yes").Has("toolpost trust " + name)
		tooltest.Equal(t, started(), false)

		u.Run(0, "trust")
		u.Run(0, "tools", "list").Has("MCP server s did not start")
		tooltest.Equal(t, started(), true)

		u.Write(".mcp.json", servers+" ")
		u.Write("servers.json", servers+" ")
		u.Run(2, "tools", "list", "--yes").Has("has changed")
		u.Run(0, "tools", "list", "--no-config")
		u.Run(0, "trust", "--revoke")
		u.Run(0, "tools", "list").Has("not trusted")
		tooltest.Equal(t, started(), false)
	}
}

func TestTheStarterWorksWithAllOfItUncommented(t *testing.T) {
	t.Parallel()
	u := clitest.New(t)
	u.Env = []string{"SHOP_TOKEN=shop-token"}
	u.Run(0, "init")
	u.Run(0, "tools", "list").Has("read_file")
	u.Run(2, "init").Has("already here")
	tooltest.Contains(t, tooltest.Read(t, u.Dir, config.SchemaName), `"max_steps"`, `"toolsets"`, `"at_least"`)

	_, body, _ := strings.Cut(config.Starter, "\n")
	body = regexp.MustCompile(`(?m)^# `).ReplaceAllString(body, "")
	u.Write("all.yaml", "\ufeff"+strings.ReplaceAll(strings.Replace(body, "trust: true", "disabled: true", 1), "\n", "\r\n"))
	u.Run(0, "tools", "list", "-f", "all.yaml").Has("recent_commits", "refund", "historian", "github__delete_* matches no tool")
}

func TestResumeGetsTheSameToolsAndRulesAndNoSecretIsSaved(t *testing.T) {
	t.Parallel()
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.URL.Path, " for ", r.Header.Get("X-Shop"))
	}))
	defer api.Close()
	model := fakeapi.Start(t, fakeapi.Calls("refund", `{"amount":100}`, "refund", `{"amount":100.5}`),
		fakeapi.Calls("order", `{"id":"A 1"}`, "order", `{"id":"B"}`, "read_file", `{"path":"note.txt"}`), fakeapi.Say("done"))
	u := clitest.New(t)
	u.Env = []string{"SHOP=very-private-value", "MODEL_URL=" + model.URL, "STEPS=9"}
	tooltest.Must(t, os.MkdirAll(filepath.Join(u.Dir, "conf", "data"), 0o700))
	u.Write("conf/data/note.txt", "beside the file")
	u.Write("conf/shop.yaml", strings.Replace(shop, "rules:", `  order:
    description: Looks up an order.
    parameters: {id: string}
    http: {url: "`+api.URL+`/orders/{{id}}", headers: {X-Shop: "${SHOP}"}}
model: openai-chat/any
base_url: ${MODEL_URL}
system: Be kind.
max_steps: ${STEPS}
toolsets: files=data
rules:
  - {limit: order, max_calls: 1, rate: 100/s}`, 1))
	paused := u.Run(3, "run", "-f", "conf/shop.yaml", "--json", "hi").JSON()
	if len(paused.Pending) != 1 || paused.Calls[0].Output != "refunded 100" {
		t.Fatalf("%+v", paused)
	}
	u.Dir = t.TempDir()
	u.Run(0, "resume", paused.Run, "--approve", "all", "--json").Has("refunded 100.5", "/orders/A 1 for [secret]", "limit of 1 calls", "beside the file")
	tooltest.Contains(t, model.Bodies()[2], "Be kind.")
	kept, _ := filepath.Glob(filepath.Join(u.Home, "journal*db*"))
	for _, file := range kept {
		if info, _ := os.Stat(file); !info.IsDir() {
			tooltest.Lacks(t, tooltest.Read(t, file)+strings.Join(model.Bodies(), ""), "very-private-value")
		}
	}
	tooltest.Equal(t, len(kept) > 0, true)
}

func TestResumeNoticesThatAFoundFileIsGone(t *testing.T) {
	t.Parallel()
	u := clitest.New(t)
	u.Write(config.Name, shop)
	u.Run(0, "trust")
	run := u.Run(3, fakeapi.Start(t, fakeapi.Calls("refund", `{"amount":500}`)).Run("--json", "hi")...).JSON().Run
	tooltest.Must(t, os.Remove(filepath.Join(u.Dir, config.Name)))
	u.Run(2, "resume", run, "--approve", "all").Has("is gone")
}

func TestRulesByArgumentAndPrincipal(t *testing.T) {
	t.Parallel()
	u := clitest.New(t)
	u.Write("c.yaml", `
tools:
  t:
    description: Does something.
    input_schema: {type: object, properties: {n: {}, to: {}, items: {}, size: {default: 50}}}
    command: ["true"]
    approval: true
rules:
  - {allow: "*", when: {to: {matches: ".*@ours\\.test"}}}
  - {deny: t, when: {n: {at_least: 10}}}
  - {deny: t, when: {items.kind: {is: [gold, 7]}, size: {above: 40}}}
  - {deny: t, principal: "guest*"}
`)
	want := map[string]string{
		`{"to":"a@ours.test"}`:                                    "runs",
		`{"to":["a@ours.test","b@ours.test"],"n":9}`:              "runs",
		`{"to":"a@ours.test","items":[{"kind":"gold"}],"size":1}`: "runs",
		`{"to":"a@ours.test.example"}`:                            "asks",
		`{"to":["a@ours.test","b@theirs.test"]}`:                  "asks",
		`{"to":[]}`:                                               "asks",
		`{"n":1e1}`:                                               "denied",
		`{"n":"15"}`:                                              "denied",
		`{"n":"lots"}`:                                            "denied",
		`{"items":[{"kind":"tin"},{"kind":7.0}]}`:                 "denied",
	}
	for arguments, want := range want {
		u.Run(map[string]int{"runs": 0, "denied": 1, "asks": 3}[want], "tools", "call", "-f", "c.yaml", "t", arguments)
	}
	model := fakeapi.Start(t, fakeapi.Calls("t", `{"to":"a@ours.test"}`), fakeapi.Say("done"))
	u.Run(0, model.Run("-f", "c.yaml", "--principal", "guest-1", "--json", "hi")...).Has("Denied by policy")
}

func TestLabelsReachTheGuard(t *testing.T) {
	t.Parallel()
	const tools = `
tools:
  inbox: {description: Reads mail., command: [echo, mail], flow: [untrusted, private]}
  post: {description: Posts., command: [echo, posted], flow: sends}
`
	u := clitest.New(t)
	model := fakeapi.Start(t, fakeapi.Calls("inbox", "{}"), fakeapi.Calls("post", "{}"), fakeapi.Say("done"))
	u.Write("c.yaml", tools)
	u.Run(3, model.Run("-f", "c.yaml", "--yes", "hi")...).Has("private data")
	u.Write("c.yaml", tools+"overrides:\n  - {tool: p*, flow: []}")
	u.Run(0, model.Run("-f", "c.yaml", "hi")...)
}

func TestAgentTools(t *testing.T) {
	t.Parallel()
	model := fakeapi.StartScript(t, func(step int, body []byte) fakeapi.Turn {
		switch inner := strings.Contains(string(body), "You are the clerk"); {
		case step > 1 && inner:
			return fakeapi.Say("the clerk is done")
		case step > 1:
			return fakeapi.Say("done")
		case inner:
			return fakeapi.Calls("refund", `{"amount":500}`)
		}
		return fakeapi.Calls("clerk", `{"task":"refund it"}`)
	})
	u := clitest.New(t)
	u.Write("c.yaml", strings.Replace(shop, "rules:", `  clerk:
    description: Does paperwork.
    agent: {system: You are the clerk., tools: refund}
model: openai-chat/any
base_url: `+model.URL+"\nrules:", 1))
	run := u.Run(3, "run", "-f", "c.yaml", "--json", "hi").JSON().Run
	u.Run(0, "resume", run, "--approve", "all", "--json").Has("refunded 500", "the clerk is done")
	u.Run(0, "tools", "call", "-f", "c.yaml", "--yes", "clerk", `{"task":"go"}`).Has("the clerk is done")
}

func TestOpenAPIFromAFlagAndFromTheFile(t *testing.T) {
	t.Parallel()
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Method, " ", r.URL) }))
	defer api.Close()
	u := clitest.New(t)
	u.Write("api.yaml", "openapi: 3.1.0\npaths:\n  /pets/{id}:\n    get: {operationId: pet}\n    delete: {operationId: remove}")
	u.Run(3, "tools", "call", "-T", "openapi=api.yaml", "--openapi-url", api.URL, "pet", `{"id":"1"}`).Has("GET " + api.URL + "/pets/1")
	u.Write("c.yaml", "openapi:\n  - {file: api.yaml, base_url: '"+api.URL+"', prefix: zoo_, include: GET, approval: false}")
	u.Run(0, "tools", "call", "-f", "c.yaml", "zoo_pet", `{"id":"1"}`).Has("GET /pets/1")
	u.Run(1, "tools", "call", "-f", "c.yaml", "zoo_remove", `{"id":"1"}`).Has("does not exist")
}
