package search_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/search"
	tt "github.com/toolpost/toolpost/toolposttest"
)

type orderID struct {
	ID int64 `json:"id" desc:"The order's number" min:"1"`
}

// shop has three tools that matter among n that do not.
func shop(n int) toolpost.Tools {
	echo := func(_ context.Context, in orderID) (orderID, error) { return in, nil }
	tools := toolpost.Tools{
		toolpost.Func("get_order", "Says where a parcel is.", echo, toolpost.ReadOnly),
		toolpost.Func("refund_order", "Gives the customer their money back.", echo, toolpost.Mutating),
		toolpost.Func("delete_order", "Erases all trace of a purchase.", echo, toolpost.Mutating),
	}
	for _, t := range tools {
		t.Group = "orders"
	}
	for i := range n {
		tools = append(tools, &toolpost.Tool{Name: fmt.Sprint("filler_", i), Description: "Mentions get_order, get order and get order again.", Group: fmt.Sprint("group", i%7)})
	}
	return tools
}

func run(t *testing.T, agent toolpost.Agent, turns ...tt.Turn) (*toolpost.Result, []*toolpost.Request) {
	t.Helper()
	model := tt.Script(append(turns, tt.Say("done"))...)
	if agent.Model != nil {
		model.ModelInfo = agent.Model.Info()
	}
	agent.Model = model
	result, err := agent.Run(t.Context(), "go")
	if _, paused := errors.AsType[*toolpost.PauseError](err); err != nil && !paused {
		t.Fatal(err)
	}
	return result, model.Requests()
}

func behind(tools toolpost.Toolset, config search.Config, rules ...toolpost.Rule) toolpost.Agent {
	return toolpost.Agent{Tools: []toolpost.Toolset{search.New(tools, config)}, Policy: toolpost.Policy{Rules: rules}}
}

func offered(req *toolpost.Request) string {
	var names []string
	for _, d := range req.Tools {
		if !d.Deferred {
			names = append(names, d.Name)
		}
	}
	return strings.Join(names, " ")
}

func prefix(req *toolpost.Request) string {
	text, _ := json.Marshal(req.Preamble)
	return string(text)
}

func TestWhatIsOffered(t *testing.T) {
	const ours = "search_tools call_tool read_result"
	for _, c := range []struct {
		agent toolpost.Agent
		want  string
	}{
		{behind(shop(27), search.Config{}), "get_order refund_order"},
		{behind(shop(28), search.Config{}), ours},
		{behind(shop(0), search.Config{Mode: search.On}), ours},
		{behind(shop(99), search.Config{Mode: search.Off}), "get_order refund_order"},
		{behind(shop(99), search.Config{Pin: []string{"get_*"}}), "get_order " + ours},
		{behind(shop(99), search.Config{}, toolpost.Rule{Action: toolpost.Deny, Tool: "filler*"}), "get_order refund_order"},
		{behind(shop(99), search.Config{}, toolpost.Rule{Action: toolpost.Deny, Tool: "search_*"}), "get_order refund_order"},
		{behind(append(shop(99), &toolpost.Tool{Name: "search_tools"}), search.Config{}), "toolpost_search_tools call_tool"},
	} {
		if _, requests := run(t, c.agent); !strings.HasPrefix(offered(requests[0]), c.want) {
			t.Errorf("offered %.100s, want %s", offered(requests[0]), c.want)
		}
	}
	if _, err := search.New(shop(99), search.Config{Pin: []string{"["}}).Tools(t.Context()); err == nil {
		t.Error("a bad glob was accepted")
	}
}

func TestFindingAndCallingLeaveThePrefixAlone(t *testing.T) {
	result, requests := run(t, behind(toolpost.Prefix(shop(50), ""), search.Config{}),
		tt.Call("search_tools", `{"query":"where is my parcel"}`),
		tt.Call("call_tool", `{"name":"get_order","arguments":{"id":9007199254740993}}`),
		tt.Call("call_tool", `{"name":"get_order","arguments":"{\"id\":2}"}`),
		tt.Call("call_tool", `{"name":"get_order","arguments":{"id":0}}`),
		tt.Call("call_tool", `{"name":"get_ordr"}`),
		tt.Call("get_order", `{"id":3}`))
	for i, want := range []string{"get_order(args: {\nid: number // The order's number (minimum 1)\n})", `{"id":9007199254740993}`, `{"id":2}`, "invalid", "nearest names are: get_order", `{"id":3}`} {
		if got := result.Calls[i].Result; !strings.Contains(got.Text, want) || got.IsError != (i == 3 || i == 4) {
			t.Errorf("call %d: %+v, want %s", i, got, want)
		}
		if prefix(requests[i+1]) != prefix(requests[0]) {
			t.Errorf("the prefix changed at step %d", i+2)
		}
	}
}

func TestThePrefixIgnoresTheOrderOfToolsAndStaysSmall(t *testing.T) {
	for n, want := range map[int]string{40: "orders: delete_order, get_order, refund_order", 5000: "orders (3)"} {
		reversed := shop(n)
		slices.Reverse(reversed)
		_, a := run(t, behind(shop(n), search.Config{}))
		_, b := run(t, behind(reversed, search.Config{}))
		if got := prefix(a[0]); got != prefix(b[0]) || !strings.Contains(got, want) || len(got) > 4000 {
			t.Errorf("%s\n%s", got, prefix(b[0]))
		}
	}
}

func TestSearches(t *testing.T) {
	for arguments, want := range map[string][]string{
		`{"query":"get_order"}`:                  {"// Says where"},
		`{"query":"refund_order, get_order"}`:    {"// Gives", "get_order("},
		`{"group":"Orders"}`:                     {"// Says", "refund_order(", "delete_order("},
		`{"query":"get order","group":"group3"}`: {"// Mentions", "filler_3("},
		`{"query":"money","group":"finance"}`:    {"// Gives"},
		`{"query":"refunds for custom"}`:         {"// Gives"},
		`{"group":"group0"}`:                     {"// Mentions", "to get its definition", "more"},
		`{"query":"zebra"}`:                      {"No tool matches"},
		`{"group":"finance"}`:                    {"there is no group"},
		`{}`:                                     {"give a query"},
	} {
		result, _ := run(t, behind(shop(3000), search.Config{}), tt.Call("search_tools", arguments))
		got := result.Calls[0].Result.Text
		if !strings.HasPrefix(got, want[0]) || slices.ContainsFunc(want, func(part string) bool { return !strings.Contains(got, part) }) {
			t.Errorf("%s gave %.300s", arguments, got)
		}
	}
}

func TestDeniedToolsAreNeverFoundOrRun(t *testing.T) {
	agent := behind(shop(50), search.Config{}, toolpost.Rule{Action: toolpost.Deny, Tool: "delete_*", Principal: "guest"})
	for _, principal := range []string{"admin", "guest", "admin"} { // They share one index.
		model := tt.Script(tt.Calls("search_tools", `{"query":"delete_order"}`, "search_tools", `{"query":"erase a purchase"}`,
			"search_tools", `{"group":"orders"}`, "call_tool", `{"name":"delete_order","arguments":{"id":1}}`), tt.Say("done"))
		agent.Model = model
		result, err := agent.Run(t.Context(), "go", toolpost.As(principal))
		if err != nil || result.Calls[3].Result.IsError != (principal == "guest") {
			t.Fatalf("%s: %v, %+v", principal, err, result.Calls)
		}
		for _, text := range []string{prefix(model.Requests()[0]), result.Calls[0].Result.Text, result.Calls[1].Result.Text, result.Calls[2].Result.Text} {
			if strings.Contains(text, "delete_order") != (principal == "admin") {
				t.Errorf("%s saw %s", principal, text)
			}
		}
	}
}

func TestDeferredLoading(t *testing.T) {
	agent := behind(shop(50), search.Config{})
	agent.Model = &tt.Model{ModelInfo: toolpost.ModelInfo{DeferredTools: true}}
	result, requests := run(t, agent, tt.Call("search_tools", `{"query":"parcel"}`), tt.Call("get_order", `{"id":1}`))
	if offered(requests[0]) != "search_tools read_result" || len(requests[0].Tools) != 55 || prefix(requests[0]) != prefix(requests[2]) {
		t.Errorf("offered %s", offered(requests[0]))
	}
	if !slices.Equal(result.Calls[0].Result.Reveals, []string{"get_order"}) || result.Calls[1].Result.IsError {
		t.Errorf("%+v", result.Calls)
	}
	agent.Tools[0] = search.New(shop(50), search.Config{CallTool: true})
	if _, requests := run(t, agent); len(requests[0].Tools) != 3 {
		t.Errorf("CallTool sent %d definitions", len(requests[0].Tools))
	}
}

func TestForwardedReadsOverlapAndWritesKeepTheirOrder(t *testing.T) {
	var together sync.WaitGroup
	together.Add(2)
	var mu sync.Mutex
	var events []string
	note := func(name string, effect toolpost.Effect, wait func()) *toolpost.Tool {
		return toolpost.Func(name, "", func(context.Context, struct{}) (string, error) {
			wait()
			mu.Lock()
			defer mu.Unlock()
			events = append(events, name)
			return "", nil
		}, effect)
	}
	agent := behind(toolpost.Tools{note("read", toolpost.ReadOnly, func() { together.Done(); together.Wait(); time.Sleep(20 * time.Millisecond) }),
		note("slow", toolpost.Mutating, func() { time.Sleep(10 * time.Millisecond) }), note("fast", toolpost.Mutating, func() {}), note("last", toolpost.ReadOnly, func() {})},
		search.Config{Mode: search.On})
	agent.Budget.Time = 20 * time.Second
	var calls []string
	want := []string{"read", "read", "slow", "fast", "last"}
	for _, name := range want {
		calls = append(calls, "call_tool", `{"name":"`+name+`"}`)
	}
	if run(t, agent, tt.Calls(calls...)); !slices.Equal(events, want) {
		t.Error(events)
	}
}

func TestForwardedCallsPauseTogetherAndResume(t *testing.T) {
	journal := &toolpost.MemoryJournal{}
	agent := func() *toolpost.Agent {
		a := behind(shop(50), search.Config{}, toolpost.Rule{Action: toolpost.Ask, Tool: "refund_order"})
		a.Journal, a.Model = journal, tt.Script(tt.Calls("call_tool", `{"name":"refund_order","arguments":{"id":1}}`, "call_tool", `{"name":"delete_order","arguments":{"id":2}}`,
			"call_tool", `{"name":"refund_order","arguments":{"id":3}}`), tt.Call("search_tools", `{"query":"get_order"}`), tt.Say("done"))
		return &a
	}
	paused, err := agent().Run(t.Context(), "go")
	if len(paused.Pending) != 2 || paused.Pending[1].Name != "refund_order" || len(paused.Calls) != 0 {
		t.Fatalf("%v, finished %+v", err, paused.Calls)
	}
	done, err := agent().Resume(t.Context(), paused.Run, toolpost.Decide(paused.Pending[0].Approve(""), paused.Pending[1].Approve("")))
	if err != nil || done.Calls[1].Result.Text != `{"id":2}` || done.Calls[2].Result.Text != `{"id":3}` || !strings.Contains(done.Calls[3].Result.Text, "get_order(") {
		t.Errorf("%v, %+v", err, done.Calls)
	}
}

func TestAToolThatAppearsLaterIsFound(t *testing.T) {
	tools := shop(50)
	grow := toolpost.Func("grow", "", func(context.Context, struct{}) (string, error) {
		tools = append(slices.Clip(tools), &toolpost.Tool{Name: "zebra"})
		return "", nil
	}, toolpost.Mutating)
	agent := behind(toolpost.Join(grow, toolpost.ToolsetFunc(func(context.Context) ([]*toolpost.Tool, error) { return tools, nil })), search.Config{})
	result, _ := run(t, agent, tt.Call("search_tools", `{"query":"zebras"}`), tt.Call("grow", "{}"), tt.Call("search_tools", `{"query":"zebras"}`))
	if got := result.Calls[2].Result.Text; got != "zebra(args: {})" {
		t.Error(got)
	}
}

func TestToolIsStillFoundAfterCompaction(t *testing.T) {
	big := toolpost.Func("big", "Returns a lot.", func(context.Context, orderID) (string, error) { return strings.Repeat("x", 9000), nil }, toolpost.ReadOnly)
	agent, step := behind(append(shop(40), big), search.Config{}), 0
	model := &tt.Model{ModelInfo: toolpost.ModelInfo{Window: 10_000}, Reply: func(req *toolpost.Request) (*toolpost.Reply, error) {
		switch step++; step {
		case 1, 10:
			return tt.Call("search_tools", `{"query":"get_order"}`)(req)
		case 11:
			return tt.Say("done")(req)
		}
		return tt.Call("call_tool", fmt.Sprintf(`{"name":"big","arguments":{"id":%d}}`, step))(req)
	}}
	agent.Model = model
	result, err := agent.Run(t.Context(), "go")
	requests := model.Requests()
	if err != nil || slices.Contains(result.Messages, requests[1].Messages[2]) || prefix(requests[0]) != prefix(requests[10]) {
		t.Fatalf("the history was not compacted under one preamble: %v", err)
	}
	if found := tt.LastResults(requests[10])[0].Text; !strings.Contains(found, "Says where a parcel is.") {
		t.Error(found)
	}
}
