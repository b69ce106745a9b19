package mcp_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/testenv"
	"github.com/toolpost/toolpost/mcp"
)

// The test binary also plays the programs that the tests start.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) > 2 && os.Args[1] == "fake":
		fakeServer(os.Args[2])
	case len(os.Args) > 1 && os.Args[1] == "serve":
		serveForTest(os.Args[2:])
	case len(os.Args) > 2 && os.Args[1] == "conform":
		conformanceClient(os.Args[2])
	default:
		os.Exit(m.Run())
	}
}

func self(args ...string) mcp.ServerConfig {
	return mcp.ServerConfig{Command: os.Args[0], Args: args, StartSeconds: 60, Env: map[string]string{"GORACE": "atexit_sleep_ms=0"}}
}

// fakeServer is a hand-written server of 2025-06-18 with the faults of real ones.
func fakeServer(quirk string) {
	switch quirk {
	case "exits":
		fmt.Fprintln(os.Stderr, "missing token", os.Getenv("MY_TOKEN"))
		os.Exit(7)
	case "hangs":
		time.Sleep(time.Minute)
	case "noisy":
		fmt.Print("Server v1 ready\n{\"level\":\"info\"}\n[1, 2]\n\n")
	}
	tools := []string{"search", "echo", "a.b", "a_b", strings.Repeat("long", 23), "die", "slow", "big", "grow", "reply", "env", "cancelled"}
	reply := func(id json.RawMessage, format string, args ...any) {
		fmt.Printf(`{"id":%s,"jsonrpc":"2.0","result":%s}`+"\r\n", id, fmt.Sprintf(format, args...))
	}
	say := func(id json.RawMessage, text string) { reply(id, `{"content":[{"type":"text","text":%q}]}`, text) }
	var slow json.RawMessage
	for in := bufio.NewScanner(os.Stdin); in.Scan(); {
		var m struct {
			ID     json.RawMessage
			Method string
			Params struct {
				Name, Cursor string
				Arguments    json.RawMessage
			}
		}
		_ = json.Unmarshal(in.Bytes(), &m)
		switch name := m.Params.Name; {
		case m.Method == "initialize":
			reply(m.ID, `{"protocolVersion":"2025-06-18","capabilities":{"tools":{"listChanged":true}},"serverInfo":{"name":"fake","version":"1"}}`)
		case m.Method == "tools/list":
			start, page, next := len(m.Params.Cursor), []string{}, ""
			for _, name := range tools[start:min(start+5, len(tools))] {
				page = append(page, fmt.Sprintf(`{"name":%q,"inputSchema":{"type":"object"}}`, name))
			}
			if start+5 < len(tools) {
				next = strings.Repeat("x", start+5)
			}
			reply(m.ID, `{"tools":[%s],"nextCursor":%q}`, strings.Join(page, ","), next)
		case m.Method == "notifications/cancelled":
			if slow != nil {
				say(slow, "late")
			}
			slow = nil
		case m.ID == nil:
		case m.Method != "tools/call" && quirk == "strict":
			os.Exit(1)
		case m.Method != "tools/call" && quirk == "deaf":
		case m.Method != "tools/call":
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"no"}}`+"\n", m.ID)
		case name == "die":
			log, _ := os.OpenFile(os.Getenv("LOG"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
			fmt.Fprint(log, "called;")
			os.Exit(1)
		case name == "slow":
			slow = m.ID
		case name == "cancelled":
			say(m.ID, fmt.Sprint(slow == nil))
		case name == "big":
			fmt.Fprint(os.Stderr, strings.Repeat("e", 1<<20))
			say(m.ID, strings.Repeat("x", 5<<20))
		case name == "grow":
			tools = append(tools, "grown")
			say(m.ID, "ok")
			fmt.Println(`{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`)
		case name == "reply":
			reply(m.ID, "%s", m.Params.Arguments)
		case name == "env":
			say(m.ID, strings.Join(os.Environ(), " "))
		default:
			say(m.ID, name+" "+string(m.Params.Arguments))
		}
	}
}

func connect(t testing.TB, config mcp.Config, opts mcp.Options) *mcp.Client {
	t.Helper()
	client, err := mcp.Connect(t.Context(), config, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return client
}

type callFunc func(name, arguments string) toolpost.ToolResult

// open returns a function that calls tools through a gate that approves routine calls.
func open(t testing.TB, set toolpost.Toolset, opts ...toolpost.Option) callFunc {
	t.Helper()
	gate := toolpost.Gate{Tools: []toolpost.Toolset{set}, Policy: toolpost.Policy{Approve: toolpost.ApproveRoutine, MaxResult: -1}}
	session, err := gate.Open(t.Context(), opts...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { session.Close() })
	return func(name, arguments string) toolpost.ToolResult {
		t.Helper()
		results, err := session.Call(context.Background(), toolpost.Call{Name: name, Arguments: toolpost.JSON(arguments)})
		if err != nil {
			t.Error(err)
		}
		return results[0]
	}
}

// notes is text that goroutines write.
type notes struct {
	mu   sync.Mutex
	text strings.Builder
}

func (n *notes) Write(p []byte) (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.text.Write(p)
}

func (n *notes) String() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.text.String()
}

func (n *notes) logger() *slog.Logger { return slog.New(slog.NewTextHandler(n, nil)) }

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain for " + what)
		}
	}
}

func listen(t testing.TB, server *mcp.Server) string {
	t.Helper()
	handler, err := server.Handler(context.Background())
	if err != nil {
		t.Fatal(err)
	}
	web := httptest.NewServer(handler)
	t.Cleanup(func() {
		handler.Close()
		web.CloseClientConnections()
		web.Close()
	})
	return web.URL
}

func installed(t testing.TB, path ...string) string {
	t.Helper()
	if _, err := os.Stat(testenv.Cache(path...)); err != nil {
		testenv.Missing(t, strings.Join(path, "/"))
	}
	return testenv.Cache(path...)
}

// node returns the command for a program of an official npm package.
func node(t testing.TB, name string, args ...string) mcp.ServerConfig {
	script := installed(t, "mcp-node", "node_modules", "@modelcontextprotocol", name, "dist", "index.js")
	return mcp.ServerConfig{Command: installed(t, "node", "bin", "node"), Args: append([]string{script}, args...), Required: true, StartSeconds: 90}
}
