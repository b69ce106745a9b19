package mcp_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/tooltest"
	"github.com/toolpost/toolpost/mcp"
	"github.com/toolpost/toolpost/search"
	"github.com/toolpost/toolpost/toolposttest"
)

func TestClosingKillsAStubbornServerBehindALauncher(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the launcher is a shell script")
	}
	t.Parallel()
	beat := filepath.Join(t.TempDir(), "beat")
	server := self()
	server.Command, server.Args = "sh", []string{"-c", `trap '' TERM; (while :; do echo >>"$1"; sleep 0.02; done) & "$0" fake plain; wait`, os.Args[0], beat}
	client := connect(t, mcp.Config{"s": server}, mcp.Options{})
	eventually(t, "the first beat", func() bool { _, err := os.Stat(beat); return err == nil })
	client.Close()
	eventually(t, "the beats to stop", func() bool {
		before, _ := os.ReadFile(beat)
		time.Sleep(300 * time.Millisecond)
		after, _ := os.ReadFile(beat)
		return len(before) == len(after)
	})
}

func TestBannersFloodsAndLongLines(t *testing.T) {
	t.Parallel()
	var log notes
	call := open(t, connect(t, mcp.Config{"s": self("fake", "noisy")}, mcp.Options{Logger: log.logger()}))
	if r := call("s__big", "{}"); len(r.Text) != 5<<20 {
		t.Errorf("%.200s", r.Text)
	}
	tooltest.Contains(t, log.String(), "Server v1 ready", "level")
}

func TestServersThatFailToStart(t *testing.T) {
	t.Parallel()
	var log notes
	exits, hangs := self("fake", "exits"), self("fake", "hangs")
	exits.Env["MY_TOKEN"], hangs.StartSeconds = "hunter22", 0.2
	config := mcp.Config{"good": self("fake", "plain"), "exits": exits, "hangs": hangs, "absent": {Command: "no-such-program"}}
	tooltest.Contains(t, open(t, connect(t, config, mcp.Options{Logger: log.logger()}))("good__echo", "").Text, "echo {}")
	tooltest.Contains(t, log.String(), "exits did not start", "exit status 7", "missing token [secret]", "hangs did not start: it did not answer within 200ms", "no-such-program")

	exits.Required = true
	_, err := mcp.Connect(t.Context(), mcp.Config{"exits": exits}, mcp.Options{})
	tooltest.Contains(t, fmt.Sprint(err), "exit status 7")
}

func TestServersThatCannotTakeDiscovery(t *testing.T) {
	t.Parallel()
	call := open(t, connect(t, mcp.Config{"strict": self("fake", "strict"), "deaf": self("fake", "deaf")}, mcp.Options{}))
	tooltest.Contains(t, call("strict__nothing", "{}").Text, "does not exist")
	tooltest.Contains(t, call("deaf__echo", "{}").Text, "echo {}")
	tooltest.Contains(t, open(t, connect(t, mcp.Config{"strict": self("fake", "strict")}, mcp.Options{}))("strict__echo", "{}").Text, "echo {}")
}

func TestACallIsNotSentAgainAfterTheServerDies(t *testing.T) {
	t.Parallel()
	server := self("fake", "plain")
	server.Env["LOG"] = filepath.Join(t.TempDir(), "log")
	call := open(t, connect(t, mcp.Config{"s": server}, mcp.Options{}))
	if r := call("s__die", "{}"); !r.Uncertain || !strings.Contains(r.Text, "outcome is unknown") {
		t.Errorf("%+v", r)
	}
	tooltest.Contains(t, call("s__echo", `{"n":12345678901234567890}`).Text, `echo {"n":12345678901234567890}`)
	if log, _ := os.ReadFile(server.Env["LOG"]); string(log) != "called;" {
		t.Errorf("the server saw %q", log)
	}
}

func TestNamesAreLegalAndDistinctAcrossPages(t *testing.T) {
	t.Parallel()
	client := connect(t, mcp.Config{"a": self("fake", "plain"), "my.server": self("fake", "plain")}, mcp.Options{})
	tools, _ := client.Tools(t.Context())
	names := map[string]bool{}
	for _, tool := range tools {
		if names[tool.Name] = true; !regexp.MustCompile(`^[\w-]{1,64}$`).MatchString(tool.Name) {
			t.Errorf("%s is not legal", tool.Name)
		}
	}
	if len(names) != 24 || !names["a__search"] || !names["a__a_b"] {
		t.Fatal(names)
	}
	call := open(t, client)
	tooltest.Contains(t, call(tools[2].Name, "{}").Text, "a.b {}")
	tooltest.Contains(t, call(tools[4].Name, "{}").Text, strings.Repeat("long", 23))
}

func TestNewToolsAreOfferedInTheNextRequest(t *testing.T) {
	t.Parallel()
	agent := toolpost.Agent{
		Model:  toolposttest.Script(toolposttest.Call("s__grow", "{}"), toolposttest.Call("s__grown", "{}"), toolposttest.Say("done")),
		Tools:  []toolpost.Toolset{connect(t, mcp.Config{"s": self("fake", "plain")}, mcp.Options{})},
		Policy: toolpost.Policy{Approve: toolpost.ApproveRoutine},
	}
	if _, err := agent.Run(t.Context(), "grow"); err != nil {
		t.Fatal(err)
	}
	tooltest.Contains(t, toolposttest.LastResults(agent.Model.(*toolposttest.Model).Requests()[2])[0].Text, "grown {}")
}

func TestNewToolsReachTheSearchIndex(t *testing.T) {
	t.Parallel()
	model := toolposttest.Script(toolposttest.Call("call_tool", `{"name":"s__grow","arguments":{}}`),
		toolposttest.Call("search_tools", `{"query":"grown"}`), toolposttest.Say("done"))
	tools := search.New(connect(t, mcp.Config{"s": self("fake", "plain")}, mcp.Options{}), search.Config{Mode: search.On})
	agent := toolpost.Agent{Model: model, Tools: []toolpost.Toolset{tools}, Policy: toolpost.Policy{Approve: toolpost.ApproveRoutine}}
	if _, err := agent.Run(t.Context(), "grow"); err != nil {
		t.Fatal(err)
	}
	tooltest.Contains(t, toolposttest.LastResults(model.Requests()[2])[0].Text, "s__grown")
}

func TestResults(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "provider-key")
	call := open(t, connect(t, mcp.Config{"s": self("fake", "plain")}, mcp.Options{}))
	if r := call("s__reply", `{"content":[],"structuredContent":{"n":12345678901234567890}}`); r.Text != `{"n":12345678901234567890}` || string(r.Data) != r.Text {
		t.Errorf("%+v", r)
	}
	if r := call("s__reply", `{"content":[{"type":"text","text":"no"}],"isError":true}`); !r.IsError || r.Uncertain || r.Text != "no" {
		t.Errorf("%+v", r)
	}
	r := call("s__reply", `{"content":[{"type":"resource_link","uri":"file:///a","name":"A"},{"type":"resource","resource":{"uri":"x:b","text":"body"}},
		{"type":"image","mimeType":"image/png","data":"AQI="}]}`)
	if r.Text != "[Resource link file:///a | A]\n[Resource x:b]\nbody" || len(r.Media) != 1 || len(r.Media[0].Data) != 2 {
		t.Errorf("%+v", r)
	}
	if env := call("s__env", "{}").Text; strings.Contains(env, "provider-key") || !strings.Contains(env, "GORACE") {
		t.Error(env)
	}
}

func TestATimeoutCancelsAndIgnoresTheLateReply(t *testing.T) {
	t.Parallel()
	call := open(t, toolpost.Edit(connect(t, mcp.Config{"s": self("fake", "plain")}, mcp.Options{}), func(tool *toolpost.Tool) {
		if tool.Name == "s__slow" {
			tool.Timeout = 500 * time.Millisecond
		}
	}))
	tooltest.Contains(t, call("s__slow", "{}").Text, "timed out")
	eventually(t, "the cancellation", func() bool { return call("s__cancelled", "{}").Text == "true" })
	tooltest.Contains(t, call("s__echo", "{}").Text, "echo {}")
}

// hinted serves a tool for each kind of hint.
func hinted(calls *atomic.Int64) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "hinted"}, nil)
	for name, hints := range map[string]*sdk.ToolAnnotations{
		"read":    {ReadOnlyHint: true},
		"closed":  {ReadOnlyHint: true, OpenWorldHint: new(false)},
		"publish": {OpenWorldHint: new(true)},
		"write":   nil,
	} {
		server.AddTool(&sdk.Tool{Name: name, Annotations: hints, InputSchema: map[string]any{"type": "object"}},
			func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				calls.Add(1)
				return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "ok"}}}, nil
			})
	}
	return server
}

func TestHintsLowerCautionOnlyForTrustedServers(t *testing.T) {
	t.Parallel()
	server := hinted(new(atomic.Int64))
	web := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	t.Cleanup(web.Close)
	client := connect(t, mcp.Config{"u": {URL: web.URL}, "a": {URL: web.URL, Trust: true}, "b": {URL: web.URL, Trust: true}}, mcp.Options{})
	for steps, want := range map[string]string{
		"u__closed":                   "asks",
		"a__read b__read a__closed":   "",
		"a__read a__write":            "asks",
		"u__read u__write":            "asks asks",
		"a__read u__closed u__closed": "guard asks",
		"a__read b__read:x.test/?q":   "guard",
		"a__read b__read:192.0.2.1":   "guard",
		"a__read b__read:costs_1.50.": "",
		"a__read a__publish":          "guard",
		"a__closed b__write":          "asks",
	} {
		var asked []string
		session, _ := (&toolpost.Gate{Tools: []toolpost.Toolset{client}, Policy: toolpost.Policy{Approve: func(_ context.Context, p toolpost.Pending) (toolpost.Decision, error) {
			asked = append(asked, map[bool]string{true: "asks", false: "guard"}[p.Routine])
			return toolpost.Decision{Verdict: toolpost.Approved}, nil
		}}}).Open(t.Context())
		for step := range strings.FieldsSeq(steps) {
			name, value, _ := strings.Cut(step, ":")
			if r, err := session.Call(t.Context(), toolpost.Call{Name: name, Arguments: fmt.Appendf(nil, `{"q":%q}`, value)}); err != nil || r[0].IsError {
				t.Fatal(r, err)
			}
		}
		if session.Close(); strings.Join(asked, " ") != want {
			t.Errorf("%s: got %q, want %q", steps, asked, want)
		}
	}
}

func TestARemoteServerThatRestartsOrDropsACall(t *testing.T) {
	t.Parallel()
	var calls atomic.Int64
	var current atomic.Pointer[sdk.StreamableHTTPHandler]
	var drop atomic.Bool
	restart := func() {
		server := hinted(&calls)
		current.Store(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	}
	restart()
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Key") != "k" {
			t.Error("a request lacks the header")
		}
		if r.Method == http.MethodPost && drop.Swap(false) {
			current.Load().ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		current.Load().ServeHTTP(w, r)
	}))
	t.Cleanup(func() { web.CloseClientConnections(); web.Close() })
	call := open(t, connect(t, mcp.Config{"s": {URL: web.URL, Headers: map[string]string{"X-Key": "k"}}}, mcp.Options{}))
	restart()
	if r := call("s__write", "{}"); r.IsError || calls.Load() != 1 {
		t.Fatal(r, calls.Load())
	}
	drop.Store(true)
	if r := call("s__write", "{}"); !r.Uncertain || calls.Load() != 2 {
		t.Fatal(r, calls.Load())
	}
	tooltest.Contains(t, call("s__read", "{}").Text, "ok")
}
