package mcp_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/tooltest"
	"github.com/toolpost/toolpost/mcp"
)

type words struct {
	Text string `json:"text,omitempty"`
}

func echo(name string) *toolpost.Tool {
	return toolpost.Func(name, "Repeats the text.", func(_ context.Context, w words) (words, error) { return w, nil }, toolpost.ReadOnly)
}

func serverOf(sets ...toolpost.Toolset) *mcp.Server {
	return &mcp.Server{Gate: toolpost.Gate{Tools: sets}}
}

// serveForTest serves echo on stdio, or with "gateway" a server that does.
func serveForTest(args []string) {
	server := serverOf(echo("up__echo"))
	if len(args) > 0 {
		upstream := self("serve")
		upstream.Trust = true
		client, err := mcp.Connect(context.Background(), mcp.Config{"up": upstream}, mcp.Options{})
		if err != nil {
			log.Fatal(err)
		}
		defer client.Close()
		server = serverOf(toolpost.Edit(client, func(t *toolpost.Tool) { t.Name = strings.TrimPrefix(t.Name, "up__") }))
	}
	if err := server.ServeStdio(context.Background(), os.Stdin, os.Stdout); err != nil {
		log.Print(err)
	}
}

func dial(t testing.TB, transport sdk.Transport, version string, opts *sdk.ClientOptions) *sdk.ClientSession {
	t.Helper()
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, opts).Connect(t.Context(), transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { session.Close() })
	return session
}

func inMemory(t testing.TB, server *mcp.Server) sdk.Transport {
	ours, theirs := sdk.NewInMemoryTransports()
	done := make(chan error)
	go func() { done <- server.Serve(t.Context(), theirs) }()
	t.Cleanup(func() { <-done })
	return ours
}

func textOf(session *sdk.ClientSession, name string, arguments any) string {
	result, err := session.CallTool(context.Background(), &sdk.CallToolParams{Name: name, Arguments: arguments})
	if err != nil {
		return "protocol error: " + err.Error()
	}
	return map[bool]string{true: "error: "}[result.IsError] + result.Content[0].(*sdk.TextContent).Text
}

func TestCallsPassTheGate(t *testing.T) {
	t.Parallel()
	server := serverOf(echo("echo"), echo("banned"))
	server.Gate.Journal, server.Principal = &toolpost.MemoryJournal{}, "ops"
	server.Gate.Policy = toolpost.Policy{MaxResult: 1000, Secrets: []string{"hunter2"}, Rules: []toolpost.Rule{{Action: toolpost.Deny, Tool: "banned"}}}
	session := dial(t, inMemory(t, server), "", nil)
	tooltest.Contains(t, textOf(session, "echo", words{"hunter2"}), `{"text":"[secret]"}`)
	tooltest.Contains(t, textOf(session, "echo", map[string]any{"txet": 1}), "error: ", "txet: is not a known property")
	tooltest.Contains(t, textOf(session, "echo", words{strings.Repeat("x", 5000)}), "truncated", "read_result")
	tooltest.Contains(t, textOf(session, "banned", nil), "error: Denied by policy")
	tooltest.Contains(t, textOf(session, "ecco", nil), "protocol error", "nearest names are: echo")
	if list, err := session.ListTools(t.Context(), nil); err != nil || len(list.Tools) != 2 || !list.Tools[0].Annotations.ReadOnlyHint {
		t.Error(list, err)
	}
	runs, _ := server.Gate.Journal.Runs(t.Context(), toolpost.RunFilter{Principal: "ops"})
	records, _ := server.Gate.Journal.Read(t.Context(), runs[0].Run, 0)
	if results := slices.DeleteFunc(records, func(r toolpost.Record) bool { return r.Kind != toolpost.KindResult }); len(results) != 5 {
		t.Errorf("the journal has %d results", len(results))
	}
}

func TestApprovalByElicitation(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"2025-06-18", "2026-07-28"} {
		for _, overHTTP := range []bool{false, true} {
			for action, want := range map[string]string{"accept": "refunded", "decline": "error: Denied", "cancel": "error: Denied", "": "cannot ask"} {
				t.Run(fmt.Sprint(version, overHTTP, action), func(t *testing.T) {
					var runs atomic.Int64
					refund := toolpost.Func("refund", "Refunds.", func(context.Context, words) (string, error) { runs.Add(1); return "refunded", nil }, toolpost.Mutating)
					refund.NeedsApproval = true
					opts := &sdk.ClientOptions{}
					if action != "" {
						opts.ElicitationHandler = func(_ context.Context, req *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
							tooltest.Contains(t, req.Params.Message, "refund", "A-1")
							return &sdk.ElicitResult{Action: action}, nil
						}
					}
					var transport sdk.Transport = &sdk.StreamableClientTransport{Endpoint: listen(t, serverOf(refund))}
					if !overHTTP {
						transport = inMemory(t, serverOf(refund))
					}
					session := dial(t, transport, version, opts)
					tooltest.Contains(t, session.InitializeResult().ProtocolVersion+textOf(session, "refund", words{"A-1"}), version, want)
					if (runs.Load() == 1) != (action == "accept") {
						t.Errorf("it ran %d times", runs.Load())
					}
				})
			}
		}
	}
}

func TestAnAnswerCoversOneCallOnce(t *testing.T) {
	t.Parallel()
	tool := echo("echo")
	tool.NeedsApproval = true
	session := dial(t, inMemory(t, serverOf(tool)), "", &sdk.ClientOptions{MultiRoundTrip: &sdk.MultiRoundTripOptions{Disabled: true},
		Capabilities: &sdk.ClientCapabilities{Elicitation: &sdk.ElicitationCapabilities{}}})
	for _, repeats := range [][]string{{"asked", "asked"}, {"other"}} {
		asked, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "echo", Arguments: words{"asked"}})
		if err != nil || len(asked.InputRequests) != 1 {
			t.Fatal(asked, err)
		}
		answers := sdk.InputResponseMap{}
		for id := range asked.InputRequests {
			answers[id] = &sdk.ElicitResult{Action: "accept"}
		}
		for i, text := range repeats {
			_, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "echo", Arguments: words{text}, RequestState: asked.RequestState, InputResponses: answers})
			if (err == nil) != (i == 0 && text == "asked") {
				t.Errorf("%v, repeat %d: %v", repeats, i, err)
			}
		}
	}
}

func TestStdioTakesNoArgumentsAndEndsAtEOF(t *testing.T) {
	t.Parallel()
	var out notes
	in := strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2024-11-05","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
not a message
{"jsonrpc":"2.0","id":null,"error":{"code":-32601,"message":"Method not found"}}
{"jsonrpc":"1.0","id":3,"method":"ping"}
{"jsonrpc":"2.0","id":{},"method":"ping"}
{"level":"debug","jsonrpc":"2.0"}
[]
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"echo"}}`)
	server := serverOf(echo("echo"))
	server.Gate.Logger = new(notes).logger()
	if err := server.ServeStdio(t.Context(), in, &out); err != nil {
		t.Fatal(err)
	}
	tooltest.Contains(t, out.String(), `"id":2,"result":{"content":[{"type":"text","text":"{}"}]`)
}

func TestGatewayPassesOnChangesProgressAndQuestions(t *testing.T) {
	t.Parallel()
	inner := &mcp.Server{Gate: toolpost.Gate{Tools: []toolpost.Toolset{conformanceTools(), toolpost.Edit(echo("sure"), func(t *toolpost.Tool) { t.NeedsApproval = true })}}}
	gateway := serverOf(connect(t, mcp.Config{"s": self("fake", "plain"), "in": {URL: listen(t, inner)}}, mcp.Options{Elicit: mcp.Relay}))
	gateway.Gate.Policy = toolpost.Policy{Approve: toolpost.ApproveRoutine, Unguarded: true}
	var seen notes
	session := dial(t, &sdk.StreamableClientTransport{Endpoint: listen(t, gateway)}, "2025-11-25", &sdk.ClientOptions{
		ToolListChangedHandler:      func(context.Context, *sdk.ToolListChangedRequest) { fmt.Fprint(&seen, "changed") },
		ProgressNotificationHandler: func(_ context.Context, r *sdk.ProgressNotificationClientRequest) { fmt.Fprint(&seen, r.Params.Message) },
		ElicitationHandler: func(_ context.Context, r *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
			fmt.Fprint(&seen, r.Params.Message)
			return &sdk.ElicitResult{Action: "accept"}, nil
		}})
	textOf(session, "s__grow", nil)
	eventually(t, "word of the change", func() bool { return strings.Contains(seen.String(), "changed") })
	tooltest.Contains(t, textOf(session, "s__grown", nil), "grown {}")
	tooltest.Contains(t, textOf(session, "in__sure", words{"yes"})+seen.String(), `{"text":"yes"}`, "in asks: Run sure")
	eventually(t, "progress", func() bool {
		_, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "in__test_tool_with_progress", Meta: sdk.Meta{"progressToken": 1}})
		return err == nil && strings.Contains(seen.String(), "working")
	})
}

func TestGatewayHolds500CallsAtOnce(t *testing.T) {
	t.Parallel()
	const calls = 500
	var arrived, done sync.WaitGroup
	arrived.Add(calls)
	meet := toolpost.Func("meet", "Waits for all the others.", func(_ context.Context, w words) (string, error) {
		arrived.Done()
		arrived.Wait()
		return w.Text, nil
	}, toolpost.ReadOnly)
	upstream := connect(t, mcp.Config{"up": {URL: listen(t, serverOf(meet)), Trust: true}}, mcp.Options{})
	session := dial(t, inMemory(t, serverOf(upstream)), "", nil)
	for i := range calls {
		done.Go(func() {
			if got := textOf(session, "up__meet", words{fmt.Sprint(i)}); got != fmt.Sprint(i) {
				t.Errorf("call %d got %s", i, got)
			}
		})
	}
	done.Wait()
}

func TestHTTPChecksOriginHostAndToken(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		token, host, peer, header, value string
		want                             int
	}{
		{"", "localhost:1", "127.0.0.1:2", "Origin", "http://localhost:1", http.StatusOK},
		{"", "localhost:1", "127.0.0.1:2", "Origin", "https://site.test", http.StatusForbidden},
		{"", "localhost:1", "127.0.0.1:2", "Origin", "null", http.StatusForbidden},
		{"", "site.test:1", "127.0.0.1:2", "Origin", "http://site.test:1", http.StatusForbidden},
		{"", "localhost:1", "192.0.2.1:2", "X", "", http.StatusForbidden},
		{"t0ken", "localhost:1", "127.0.0.1:2", "X", "", http.StatusUnauthorized},
		{"t0ken", "site.test", "192.0.2.1:2", "Authorization", "Bearer wrong", http.StatusUnauthorized},
		{"t0ken", "site.test", "192.0.2.1:2", "Authorization", "Bearer t0ken", http.StatusOK},
	} {
		handler, err := (&mcp.Server{Token: c.token}).Handler(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		r := httptest.NewRequest(http.MethodPost, "/mcp", strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{}}`))
		r.Host, r.RemoteAddr = c.host, c.peer
		r.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, c.header: {c.value}}
		w := httptest.NewRecorder()
		if handler.ServeHTTP(w, r); w.Code != c.want {
			t.Errorf("%+v: got %d %s", c, w.Code, w.Body)
		}
		handler.Close()
	}
	_, err := new(mcp.Server).Listen("0.0.0.0:0")
	tooltest.Contains(t, fmt.Sprint(err), "needs a bearer token")
	listener, err := new(mcp.Server).Listen(":0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	tooltest.Contains(t, listener.Addr().String(), "127.0.0.1:")
}

func TestTheOlderSSETransportIsFoundByItself(t *testing.T) {
	t.Parallel()
	server := hinted(new(atomic.Int64))
	web := httptest.NewServer(sdk.NewSSEHandler(func(*http.Request) *sdk.Server { return server }, nil))
	t.Cleanup(web.Close)
	for _, kind := range []string{"", "sse"} {
		tooltest.Contains(t, open(t, connect(t, mcp.Config{"s": {URL: web.URL, Type: kind, Required: true}}, mcp.Options{}))("s__read", "").Text, "ok")
	}
}

// BenchmarkGateway times calls over stdio to a server, and in turn to a gateway
// in a process of its own in front of such a server. There is no journal.
func BenchmarkGateway(b *testing.B) {
	for _, size := range []int{10, 10_000} {
		b.Run(fmt.Sprint(size, "B"), func(b *testing.B) {
			direct, gateway := rawClient(b, size, "serve"), rawClient(b, size, "serve", "gateway")
			var alone, through []time.Duration
			for b.Loop() {
				alone, through = append(alone, direct()), append(through, gateway())
			}
			median := func(times []time.Duration) float64 { slices.Sort(times); return times[len(times)/2].Seconds() * 1e6 }
			b.ReportMetric(median(alone), "direct-µs")
			b.ReportMetric(median(through)-median(alone), "added-µs")
		})
	}
}

func rawClient(b *testing.B, size int, args ...string) (call func() time.Duration) {
	cmd := exec.CommandContext(b.Context(), os.Args[0], args...)
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = cmd.Wait() })
	replies := bufio.NewReader(out)
	_, _ = io.WriteString(in, `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}`+"\n")
	_, _ = replies.ReadString('\n')
	id, text := 0, strings.Repeat("x", size)
	return func() time.Duration {
		id++
		start := time.Now()
		fmt.Fprintf(in, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"up__echo","arguments":{"text":"%s"}}}`+"\n", id, text)
		reply, _ := replies.ReadString('\n')
		took := time.Since(start)
		if !strings.Contains(reply, text) {
			b.Fatal(reply)
		}
		return took
	}
}
