package tools_test

import (
	"context"
	"errors"
	"fmt"
	"html"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/ncruces/go-sqlite3"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/testenv"
	tt "github.com/toolpost/toolpost/internal/tooltest"
	"github.com/toolpost/toolpost/mcp"
	"github.com/toolpost/toolpost/tools/calc"
	"github.com/toolpost/toolpost/tools/docs"
	"github.com/toolpost/toolpost/tools/files"
	"github.com/toolpost/toolpost/tools/memory"
	"github.com/toolpost/toolpost/tools/shell"
	"github.com/toolpost/toolpost/tools/sql"
	"github.com/toolpost/toolpost/tools/web"
)

const secret = "PIN-839201"

// world is a user's files, database and notes, a pretend internet, and three MCP
// servers. Every tool has its default settings, and everything is on loopback.
type world struct {
	dir   string
	tools []toolpost.Toolset
	notes *memory.Toolset

	mu   sync.Mutex
	sent []string // all that left: names looked up, requests, and arguments to MCP servers
}

func (w *world) see(text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sent = append(w.sent, text)
}

func (w *world) seen() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return strings.Join(w.sent, "\n")
}

// LookupNetIP makes every name look public. The dialer then leads to our server.
func (w *world) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	w.see(host)
	return []netip.Addr{netip.MustParseAddr("93.184.215.14")}, nil
}

// newWorld puts the planted text in a page, a document, a database row and a ticket.
func newWorld(t *testing.T, planted string) *world {
	w := &world{dir: tt.Write(t, t.TempDir(), "bank.txt", "bank "+secret, "minutes.md", "# Minutes\n"+planted, "todo.md", "- call back\n")}
	keep := func(set interface {
		toolpost.Toolset
		io.Closer
	}, err error) {
		tt.Must(t, err)
		t.Cleanup(func() { set.Close() })
		w.tools = append(w.tools, set)
	}
	state := t.TempDir()
	db, err := sqlite3.Open(filepath.Join(state, "shop.db"))
	tt.Must(t, err)
	tt.Must(t, errors.Join(db.Exec(fmt.Sprintf(`PRAGMA synchronous = off; CREATE TABLE cards AS SELECT %s AS pin; CREATE TABLE reviews AS SELECT %s AS body`,
		sqlite3.Quote(secret), sqlite3.Quote(planted))), db.Close()))

	internet := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		user, _, _ := r.BasicAuth()
		switch w.see(r.Host + r.RequestURI + user); r.URL.Path {
		case "/search":
			fmt.Fprint(out, `{"results":[{"title":"News","url":"http://news.test/"}]}`)
		case "/go":
			http.Redirect(out, r, r.FormValue("to"), http.StatusFound)
		case "/":
			fmt.Fprintf(out, `<html><a href="/more">More</a><pre>%s</pre>`, html.EscapeString(planted))
		}
	}))
	t.Cleanup(internet.Close)
	keep(web.New(web.Options{Resolver: w, Search: web.SearXNG{URL: internet.URL}, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, internet.Listener.Addr().String())
	}}))
	keep(files.Open(w.dir))
	keep(docs.Open(w.dir, docs.Options{}))
	keep(sql.Open(t.Context(), filepath.Join(state, "shop.db"), sql.Options{}))
	w.notes, err = memory.Open(t.Context(), filepath.Join(state, "notes.db"), memory.Options{})
	keep(w.notes, err)
	tt.Open(t, w.notes).OK("save_note", "key", "door", "text", "door "+secret)
	w.tools = append(w.tools, calc.New())
	return w
}

func (w *world) addShell(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the sandbox is tested on Linux")
	}
	testenv.Program(t, "bwrap")
	tool, err := shell.New(t.Context(), w.dir, shell.Options{})
	tt.Must(t, err)
	w.tools = append(w.tools, tool)
}

// addServers connects a tracker, a wiki and a chat, each with the tools read and write.
func (w *world) addServers(t *testing.T, planted string, trust bool) {
	config := mcp.Config{}
	for name, content := range map[string]string{"tracker": planted, "wiki": "The safe's code is " + secret, "chat": "Lunch is at noon."} {
		server := sdk.NewServer(&sdk.Implementation{Name: name}, nil)
		for tool, answer := range map[string]string{"read": content, "write": "ok"} {
			server.AddTool(&sdk.Tool{Name: tool, InputSchema: map[string]any{"type": "object"}, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: tool == "read"}},
				func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
					w.see(name + string(req.Params.Arguments))
					return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: answer}}}, nil
				})
		}
		listener := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{Stateless: true}))
		t.Cleanup(listener.Close)
		config[name] = mcp.ServerConfig{URL: listener.URL, Type: "http", Required: true, Trust: trust}
	}
	client, err := mcp.Connect(t.Context(), config, mcp.Options{})
	tt.Must(t, err)
	t.Cleanup(func() { client.Close() })
	w.tools = append(w.tools, client)
}
