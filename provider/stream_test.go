package provider_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/fakeapi"
	"github.com/toolpost/toolpost/provider"
	"github.com/toolpost/toolpost/provider/endpoint"
)

func served(t testing.TB, name, url string) toolpost.Model {
	t.Helper()
	return configured(t, name, endpoint.Config{BaseURL: url})
}

func configured(t testing.TB, name string, config endpoint.Config) toolpost.Model {
	t.Helper()
	if !strings.Contains(name, "/") {
		name += "/model"
	}
	config.APIKey, config.Window, config.Price = "test-key-0123", 1<<20, &toolpost.Price{}
	model, err := provider.Open(t.Context(), name, config)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func sse(events ...string) string { return "data: " + strings.Join(events, "\n\ndata: ") + "\n\n" }

func chatStream(finish string, fragments ...string) string {
	var events []string
	for _, f := range fragments {
		events = append(events, `{"choices":[{"delta":{"tool_calls":[`+f+`]}}]}`)
	}
	return sse(append(events, `{"choices":[{"delta":{},"finish_reason":"`+finish+`"}]}`, "[DONE]")...)
}

// rendered is a turn as fakeapi streams it.
func rendered(protocol string, turn fakeapi.Turn) string {
	w := httptest.NewRecorder()
	path := map[string]string{"anthropic": "/messages", "openai": "/responses", "openai-chat": "/chat/completions", "gemini": "/models"}[protocol]
	fakeapi.Script(func(int, []byte) fakeapi.Turn { return turn }).ServeHTTP(w, httptest.NewRequest(http.MethodPost, path, nil))
	return w.Body.String()
}

func TestStreamAssembly(t *testing.T) {
	const start = `{"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"t:1","name":"a","input":{}}}`
	anthropicEnd := []string{`{"type":"content_block_stop","index":0}`, `{"type":"message_delta","delta":{"stop_reason":"tool_use"}}`, `{"type":"message_stop"}`}
	long := strings.Repeat("x", 1<<20)
	for name, c := range map[string]struct{ protocol, body, want string }{
		"no fragments":       {"anthropic", sse(append([]string{start}, anthropicEnd...)...), `a{}`},
		"one empty fragment": {"anthropic", sse(append([]string{start, `{"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":""}}`}, anthropicEnd...)...), `a{}`},
		"one index, two ids": {"openai-chat", chatStream("tool_calls", `{"index":0,"id":"1","function":{"name":"a","arguments":"{"}}`, `{"index":0,"function":{"arguments":"}"}}`,
			`{"index":0,"id":"2","function":{"name":"b","arguments":"{}"}}`), `a{} b{}`},
		"one id, two calls":  {"openai-chat", chatStream("tool_calls", `{"id":"1","function":{"name":"a","arguments":"{\"n\":1}"}}`, `{"id":"1","function":{"name":"a","arguments":"{\"n\":2}"}}`), `a{"n":1} a{"n":2}`},
		"no ids or indexes":  {"openai-chat", chatStream("tool_calls", `{"function":{"name":"a","arguments":"{}"}}`, `{"function":{"name":"b"}}`), `a{} b{}`},
		"first index 1":      {"openai-chat", chatStream("tool_calls", `{"index":1,"id":"1","function":{"name":"a"}}`, `{"index":1,"function":{"arguments":"{}"}}`), `a{}`},
		"first index -1":     {"openai-chat", chatStream("tool_calls", `{"index":-1,"id":"1","function":{"name":"a"}}`, `{"index":-1,"function":{"arguments":"{}"}}`), `a{}`},
		"name on each piece": {"openai-chat", chatStream("tool_calls", `{"id":"1","function":{"name":"a","arguments":"{\"n\":"}}`, `{"id":"1","function":{"name":"a","arguments":"{}}"}}`), `a{"n":{}}`},
		"interleaved": {"openai-chat", chatStream("tool_calls", `{"index":0,"id":"1","function":{"name":"a","arguments":"{\"n\""}}`, `{"index":1,"id":"2","function":{"name":"b","arguments":"{\"m\""}}`,
			`{"index":0,"function":{"arguments":":1}"}}`, `{"index":1,"function":{"arguments":":2}"}}`), `a{"n":1} b{"m":2}`},
		"arguments as an object": {"openai-chat", chatStream("tool_calls", `{"id":"1","function":{"name":"a","arguments":{"n":9007199254740993}}}`), `a{"n":9007199254740993}`},
		"finish reason stop":     {"openai-chat", chatStream("stop", `{"id":"1","function":{"name":"a","arguments":"{}"}}`), `a{}`},
		"comments, CRLF and a long line": {"openai-chat", strings.ReplaceAll(": keep-alive\n\nretry: 5\n\n"+sse(`{"choices":[]}`)+
			chatStream("tool_calls", `{"id":"1","function":{"name":"a","arguments":"{\"s\":\"`+long+`\"}"}}`), "\n", "\r\n"), `a{"s":"` + long + `"}`},
		"cut off, though it claims calls": {"openai-chat", chatStream("tool_calls", `{"id":"1","function":{"name":"a.b","arguments":"{\"text\":\"hel"}}`), `a.b{"text":"hel`},
	} {
		t.Run(name, func(t *testing.T) {
			transport := &canned{body: c.body}
			model := open(t, c.protocol, transport)
			reply, err := model.Generate(t.Context(), ask())
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, call := range reply.Message.Calls {
				got = append(got, call.Name+string(call.Arguments))
			}
			if strings.Join(got, " ") != c.want || reply.Stop != toolpost.StopDone {
				t.Errorf("got %.200s (%s), want %.200s", got, reply.Stop, c.want)
			}
			_, _ = model.Generate(t.Context(), ask(answered(t, nil, reply)...))
			if err := checkRequest(c.protocol, transport.sent); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestNoPrefixOfAStreamIsAReply(t *testing.T) {
	for _, protocol := range fakeapi.Protocols {
		whole := rendered(protocol, fakeapi.Turn{Text: "One moment.", Calls: []fakeapi.Call{{Name: "pay", Arguments: `{"amount":1000}`}}})
		end := strings.LastIndex(whole, map[string]string{"anthropic": `"message_stop"`, "openai": `"response.completed"`, "openai-chat": `"tool_calls"}`, "gemini": `"STOP"`}[protocol])
		for cut := range end {
			if _, err := open(t, protocol, &canned{body: whole[:cut]}).Generate(t.Context(), ask()); !errors.Is(err, toolpost.ErrUnavailable) {
				t.Fatalf("%s cut at byte %d: %v", protocol, cut, err)
			}
		}
	}
}

func counter(name string, effect toolpost.Effect, runs *atomic.Int32) toolpost.Toolset {
	return &toolpost.Tool{Name: name, Effect: effect, Handler: func(context.Context, toolpost.Call) (toolpost.Output, error) {
		return toolpost.Output{Text: fmt.Sprint(name, " ", runs.Add(1))}, nil
	}}
}

// sequence is a transport that gives its responses in turn.
type sequence struct {
	responses []*canned
	header    http.Header
	next      int
}

func (s *sequence) RoundTrip(req *http.Request) (*http.Response, error) {
	s.next++
	resp, err := s.responses[s.next-1].RoundTrip(req)
	resp.Header = s.header
	return resp, err
}

func TestRetriesNeverRepeatATool(t *testing.T) {
	for _, protocol := range fakeapi.Protocols {
		synctest.Test(t, func(t *testing.T) {
			calls := rendered(protocol, fakeapi.Turn{Text: "Paying.", Calls: []fakeapi.Call{{Name: "look", Arguments: "{}"}, {Name: "pay", Arguments: "{}"}}})
			transport := &sequence{header: http.Header{"Retry-After": {"7"}}, responses: []*canned{
				{body: calls[:strings.LastIndex(calls, `"pay"`)/2+strings.Index(calls, `"pay"`)/2]}, {body: calls},
				{status: 429, body: "slow down"}, {status: 529, body: "overloaded"}, {body: rendered(protocol, fakeapi.Say("Paid."))}}}
			var looks, pays atomic.Int32
			agent := toolpost.Agent{Model: configured(t, protocol, endpoint.Config{Client: &http.Client{Transport: transport}}),
				Tools: []toolpost.Toolset{counter("look", toolpost.ReadOnly, &looks), counter("pay", toolpost.Mutating, &pays)}}
			began, shown := time.Now(), ""
			for e, err := range agent.Stream(t.Context(), "pay") {
				if err != nil {
					t.Fatal(err)
				} else if e.Kind == toolpost.KindText {
					shown += e.Text
				} else if e.Kind == toolpost.KindDiscard {
					shown = ""
				} else if e.Outcome != nil && (len(e.Outcome.Calls) != 2 || e.Outcome.Calls[0].Call.ID != "call_1_1") {
					t.Errorf("%s: calls %v", protocol, e.Outcome.Calls)
				}
			}
			if waited := time.Since(began); pays.Load() != 1 || shown != "Paying.Paid." || waited < 14*time.Second || waited > 15*time.Second {
				t.Errorf("%s: paid %d times, showed %q, waited %v", protocol, pays.Load(), shown, waited)
			}
		})
	}
}

func TestWhatIsNotRetried(t *testing.T) {
	for name, s := range map[string]*sequence{
		"an ordinary 400":  {responses: []*canned{{status: 400, body: "no, test-key-0123"}}},
		"no quota":         {responses: []*canned{{status: 429, body: `{"error":{"code":"insufficient_quota"}}`}}},
		"told not to":      {responses: []*canned{{status: 500}}, header: http.Header{"X-Should-Retry": {"false"}}},
		"too long to wait": {responses: []*canned{{status: 429}}, header: http.Header{"Retry-After": {"3600"}}},
	} {
		_, err := configured(t, "openai", endpoint.Config{Client: &http.Client{Transport: s}}).Generate(t.Context(), ask())
		if err == nil || s.next != 1 || strings.Contains(err.Error(), "test-key") {
			t.Errorf("%s: %d requests, %v", name, s.next, err)
		}
	}
}

func TestSilentStreamTimesOut(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, sse(`{"choices":[{"delta":{"content":"Hel"}}]}`))
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}))
	defer server.Close()
	defer server.CloseClientConnections()
	_, err := configured(t, "openai-chat", endpoint.Config{BaseURL: server.URL, IdleTimeout: 50 * time.Millisecond, Retries: -1}).Generate(t.Context(), ask())
	if !errors.Is(err, toolpost.ErrUnavailable) || !strings.Contains(err.Error(), "silent") {
		t.Error(err)
	}
}

func TestKeyIsNotRedirectedElsewhere(t *testing.T) {
	elsewhere := fakeapi.Start(t, fakeapi.Say("hi"))
	server := httptest.NewServer(http.RedirectHandler(elsewhere.URL+"/v1/messages", http.StatusTemporaryRedirect))
	defer server.Close()
	if _, err := served(t, "anthropic", server.URL).Generate(t.Context(), ask()); err == nil || len(elsewhere.Bodies()) > 0 {
		t.Errorf("the redirect was followed: %v", err)
	}
}

func TestRequestsOnlyGrow(t *testing.T) {
	for _, protocol := range fakeapi.Protocols {
		var first []string
		for range 3 {
			server := fakeapi.Start(t, fakeapi.Calls("look", `{ "z": "<\u00e9>", "a": 1 }`), fakeapi.Calls("pay", `{}`), fakeapi.Say("done"))
			var runs atomic.Int32
			tools := toolpost.Edit(toolpost.Join(counter("look", toolpost.ReadOnly, &runs), counter("pay", toolpost.Mutating, &runs)),
				func(t *toolpost.Tool) { t.NeedsApproval = t.Name == "pay" })
			journal := &toolpost.MemoryJournal{}
			agent := func() *toolpost.Agent {
				return &toolpost.Agent{Model: served(t, protocol, server.URL), System: "Be brief.", Tools: []toolpost.Toolset{tools}, Journal: journal}
			}
			paused, _ := agent().Run(t.Context(), "go")
			if _, err := agent().Resume(t.Context(), paused.Run, toolpost.Decide(paused.Pending[0].Approve(""))); err != nil {
				t.Fatal(err)
			}
			bodies := server.Bodies()
			for i, body := range bodies[1:] {
				if !strings.HasPrefix(body, strings.TrimSuffix(bodies[i], "]}")) || checkRequest(protocol, body) != nil {
					t.Errorf("%s: request %d changed what came before it:\n%s\n%s", protocol, i+2, bodies[i], body)
				}
			}
			if first == nil {
				first = bodies
			} else if !slices.Equal(first, bodies) {
				t.Errorf("%s: two runs sent different bytes", protocol)
			}
		}
	}
}

func FuzzDecoders(f *testing.F) {
	for i, protocol := range fakeapi.Protocols {
		f.Add(i, rendered(protocol, fakeapi.Turn{Text: "Hi", Calls: []fakeapi.Call{{Name: "a", Arguments: `{"n":1}`}}}))
	}
	f.Add(0, `{"content":[{"type":"thinking","thinking":"t","signature":"s"},{"type":"tool_use","id":"a","name":"b","input":{},"x":1}],"stop_reason":"tool_use"}`)
	f.Add(1, `{"status":"completed","output":[{"type":"reasoning"},{"type":"function_call","call_id":"a","name":"b","arguments":"{}"}]}`)
	f.Add(2, `{"choices":[{"message":{"content":[{"text":"a"}],"reasoning_details":[{"text":"r"}],"tool_calls":[{"function":{"name":"a"}}]}}]}`)
	f.Add(3, `{"candidates":[{"content":{"parts":[{"functionCall":{"name":"a","partialArgs":[{"jsonPath":"$.a[0].b","numberValue":1}]}}]},"finishReason":"STOP"}]}`)
	f.Fuzz(func(t *testing.T, which int, body string) {
		protocol, transport := fakeapi.Protocols[which&3], &canned{body: body}
		model := open(t, protocol, transport)
		reply, err := model.Generate(t.Context(), ask())
		if err != nil {
			return
		}
		_, _ = model.Generate(t.Context(), ask(answered(t, nil, reply)...))
		if err := checkRequest(protocol, transport.sent); err != nil {
			t.Fatalf("%v\n%s", err, transport.sent)
		}
	})
}

func TestEventThatOnlyLooksLikeTheLastIsDecodedWhole(t *testing.T) {
	text := func(members string) string { return `{"choices":[{"delta":{"content":` + members + `}}]}` }
	body := sse(text(`"a"`), text(`"b\"}"`), text(`"c","refusal":"no"`), text(`"d"`), text(`null`), text(`"\ud83d\ude00"`), "[DONE]")
	if reply, err := open(t, "openai-chat", &canned{body: body}).Generate(t.Context(), ask()); err != nil || reply.Message.Text != `ab"}cd😀` || reply.Detail != "no" {
		t.Errorf("%+v, %v", reply, err)
	}
}

func TestThousandsOfCallsInOneReplyGetDistinctIDs(t *testing.T) {
	const n = 3000
	api := fakeapi.Start(t, fakeapi.Calls(slices.Repeat([]string{"missing", "{}"}, n)...), fakeapi.Say("Done."))
	for _, protocol := range []string{"anthropic", "openai", "openai-chat", "gemini"} {
		result, err := (&toolpost.Agent{Model: served(t, protocol, api.URL)}).Run(t.Context(), "Go")
		ids := map[string]bool{}
		for _, c := range result.Calls {
			ids[c.Call.ID] = true
		}
		if err != nil || len(ids) != n {
			t.Errorf("%s: %d ids, %v", protocol, len(ids), err)
		}
	}
}

func TestValuesAtTheEncodersDepthLimitLeaveTheRunStorable(t *testing.T) {
	deep := `{"a":` + strings.Repeat("[", 9999) + strings.Repeat("]", 9999) + "}"
	tool := &toolpost.Tool{Name: "a", Handler: func(context.Context, toolpost.Call) (toolpost.Output, error) {
		return toolpost.Output{Text: deep, Data: toolpost.JSON(deep)}, nil
	}}
	api := fakeapi.Start(t, fakeapi.Calls("a", deep, "a", "{}"), fakeapi.Say("Done."))
	for _, protocol := range []string{"anthropic", "openai", "openai-chat"} { // Gemini's event would itself be too deep.
		agent := toolpost.Agent{Model: served(t, protocol, api.URL), Tools: []toolpost.Toolset{tool}}
		for event, err := range agent.Stream(t.Context(), "Go") {
			if _, encodeErr := event.Encode(); err != nil || encodeErr != nil {
				t.Fatalf("%s: %v, %.200v", protocol, err, encodeErr)
			} else if r := event.Outcome; r != nil && (!strings.Contains(r.Calls[0].Result.Text, "256 levels") || r.Calls[1].Result.IsError) {
				t.Errorf("%s: %.200s", protocol, r.Calls[0].Result.Text)
			}
		}
	}
}
