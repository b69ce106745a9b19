package toolpost_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/toolposttest"
)

// once makes one call through an agent and returns the result that the model read.
func once(t *testing.T, tool *toolpost.Tool, name, arguments string) toolpost.ToolResult {
	t.Helper()
	return done(t)(newAgent(script(calls(name, arguments), say("ok")), tool).Run(t.Context(), "go")).Messages[2].Results[0]
}

type lookup struct {
	Customer int64  `json:"customer_id,omitzero"`
	Email    string `json:"email,omitempty" format:"email"`
	Sort     string `json:"sort" enum:"new,old" default:"new"`
	Page     uint8  `json:"page,omitzero"`
}

func (l lookup) Check() error {
	if (l.Customer == 0) == (l.Email == "") {
		return errors.New("give exactly one of customer_id or email")
	}
	return nil
}

func TestBadCallsNeverRun(t *testing.T) {
	var e effects
	tool := gated(toolpost.Func("find_customer", "", func(context.Context, lookup) (string, error) { e.add("ran"); return "", nil }, toolpost.ReadOnly))
	for arguments, wants := range map[string][]string{
		`{"email":"x","sort":"big","page":300,"extra":1}`: {"email:", `sort: must be one of "new", "old"`, "page: must be at most 255", "extra: is not a known", "call it again"},
		`{}`:                                    {"exactly one of"},
		`{"customer_id":1,"CUSTOMER_ID":2}`:     {"CUSTOMER_ID"},
		`{"customer_id":99999999999999999999}`:  {"invalid"},
		`{"email":"a@b.c`:                       {"truncated"},
		`[1]`:                                   {"must be object"},
		`{"customer_id":1} {"customer_id":2}`:   {"not valid JSON"},
		`{"customer_id":1,"customer_id":10000}`: {"duplicate"},
	} {
		result := once(t, tool, "find_customer", arguments)
		equal(t, result.IsError, true)
		contains(t, result.Text, wants...)
	}
	contains(t, once(t, tool, "find_costumer", "{}").Text, "does not exist", "nearest names are: find_customer")
	equal(t, e.String(), "")
}

func TestValuesKeepTheirForm(t *testing.T) {
	type echo struct {
		In    lookup
		Note  string
		Items []int
	}
	tool := toolpost.Func("echo", "", func(_ context.Context, l lookup) (echo, error) { return echo{In: l, Note: "a < b && c"}, nil }, toolpost.ReadOnly)
	equal(t, once(t, tool, "echo", `{"customer_id":"9007199254740993","email":null,}`).Text,
		`{"In":{"customer_id":9007199254740993,"sort":"new"},"Note":"a < b && c","Items":[]}`)
}

func TestUnusableTypeFailsBeforeAnyRequest(t *testing.T) {
	model := script()
	_, err := newAgent(model, toolpost.Func("bad", "", func(context.Context, struct{ C chan int }) (string, error) { return "", nil }, toolpost.ReadOnly)).Run(t.Context(), "go")
	equal(t, errors.Is(err, toolpost.ErrConfig), true)
	contains(t, err.Error(), "tool bad", "field C")
	equal(t, len(model.Requests()), 0)
}

func TestFailingHandlersLeaveTheRunAndTheirSiblingsAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var e effects
		failing := func(name string, fail func() error) *toolpost.Tool {
			return raw(name, toolpost.ReadOnly, func(context.Context, toolpost.Call) (string, error) { return "", fail() })
		}
		badCheck := e.tool("check", toolpost.ReadOnly)
		badCheck.Check = func(context.Context, toolpost.Call) error { panic("in the check") }
		agent := newAgent(script(calls("error", "", "panic", "", "hang", "", "exit", "", "check", "", "empty", "", "fine", ""), say("ok")),
			failing("error", func() error { return errors.New("no luck") }), failing("panic", func() error { panic("boom") }),
			failing("hang", func() error { time.Sleep(time.Hour); return nil }), failing("exit", func() error { runtime.Goexit(); return nil }),
			badCheck, failing("empty", func() error { return nil }), e.tool("fine", toolpost.ReadOnly))
		began := time.Now()
		r := done(t)(agent.Run(t.Context(), "go"))
		for i, want := range []string{"no luck", "panic: boom", "timed out after 1m0s", "exited", "in the check", "empty result", "fine done"} {
			contains(t, r.Calls[i].Result.Text, want)
			equal(t, r.Calls[i].Result.IsError, i < 5)
		}
		equal(t, time.Since(began).Round(time.Second), time.Minute)
		equal(t, e.String(), "fine")
		time.Sleep(time.Hour) // The late result goes nowhere.
	})
}

func TestFatalErrorEndsTheRun(t *testing.T) {
	var e effects
	broken := errors.New("broken")
	r, err := newAgent(script(calls("a", "", "b", "")), e.tool("b", toolpost.Mutating),
		raw("a", toolpost.Mutating, func(context.Context, toolpost.Call) (string, error) { return "", toolpost.Fatal(broken) })).Run(t.Context(), "go")
	ends(t, toolpost.StatusFailed)(r, err)
	equal(t, errors.Is(err, broken), true)
	equal(t, e.String(), "")
}

func TestDoubtIsKept(t *testing.T) {
	for name, c := range map[string]struct {
		fail  func(ctx context.Context) error
		doubt bool
	}{
		"timeout":             {func(ctx context.Context) error { <-ctx.Done(); return errors.New("canceling statement") }, true},
		"lost connection":     {func(context.Context) error { return &url.Error{Err: io.EOF} }, true},
		"reset":               {func(context.Context) error { return &net.OpError{Op: "read", Err: errors.New("reset")} }, true},
		"marked":              {func(context.Context) error { return toolpost.ErrUncertain }, true},
		"never connected":     {func(context.Context) error { return &net.OpError{Op: "dial", Err: errors.New("refused")} }, false},
		"stopped by the tool": {func(ctx context.Context) error { <-ctx.Done(); return toolpost.ErrStopped }, false},
		"declined":            {func(context.Context) error { return errors.New("declined") }, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				runs := 0
				agent := newAgent(script(calls("pay", ""), calls("pay", ""), say("ok")), raw("pay", toolpost.Mutating, func(ctx context.Context, _ toolpost.Call) (string, error) {
					if runs++; runs > 1 {
						return "paid", nil
					}
					return "", c.fail(ctx)
				}))
				// An approver that says yes to all has still not accepted the risk.
				agent.Policy.Approve = func(context.Context, toolpost.Pending) (toolpost.Decision, error) {
					return toolpost.Decision{Verdict: toolpost.Approved}, nil
				}
				r, err := agent.Run(t.Context(), "go")
				if c.doubt {
					equal(t, waiting(paused(t)(r, err)), "call_2:may_have_run")
					contains(t, r.Calls[0].Result.Text, "may have taken effect")
					_, err = agent.Resume(t.Context(), r.Run, approve("call_2"))
					equal(t, errors.Is(err, toolpost.ErrNotPending), true)
					equal(t, runs, 1)
					r, err = agent.Resume(t.Context(), r.Run, toolpost.Decide(r.Pending[0].Approve("")))
				}
				equal(t, done(t)(r, err).Calls[1].Result.Text, "paid")
			})
		})
	}
}

type everySecond struct{}

func (everySecond) Wait(context.Context) error { time.Sleep(time.Second); return nil }

func TestRules(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var e effects
		model := script(calls("drop", "", "admin", "", "few", `{"n":1}`, "few", `{"n":2}`, "asks", ""), say("ok"))
		agent := newAgent(model, e.tool("drop", toolpost.Mutating), e.tool("admin", toolpost.Mutating), e.tool("few", toolpost.Mutating), gated(e.tool("asks", toolpost.Mutating)))
		agent.Policy.Rules = []toolpost.Rule{{Action: toolpost.Deny, Tool: "dr*", Reason: "never"}, {Action: toolpost.Allow},
			{Action: toolpost.Deny, Tool: "admin", Principal: "guest/*"}, {Tool: "few", MaxCalls: 1, Rate: everySecond{}}}
		began := time.Now()
		r := done(t)(agent.Run(t.Context(), "go", toolpost.As("guest/a/1")))
		equal(t, e.String(), "few asks")
		equal(t, time.Since(began), time.Second)
		contains(t, r.Calls[0].Result.Text, "never")
		equal(t, model.Requests()[0].Tools[0].Name, "few") // Denied tools are not offered.

		_, err := agent.Resume(t.Context(), r.Run, toolpost.As("guest/b"))
		equal(t, errors.Is(err, toolpost.ErrNoRun), true)
		done(t)(agent.Run(t.Context(), "go", toolpost.As("staff")))
		equal(t, e.count("admin"), 1)

		agent.Policy.Rules = []toolpost.Rule{{Action: toolpost.Deny, Tool: "drop["}}
		_, err = agent.Run(t.Context(), "go")
		equal(t, errors.Is(err, toolpost.ErrConfig), true)
	})
}

func TestDryRunPlansWritesAndRunsReads(t *testing.T) {
	var e effects
	write := gated(e.tool("write", toolpost.Idempotent))
	write.Preview = func(context.Context, toolpost.Call) (string, error) { return "+a line", nil }
	agent := newAgent(script(calls("read", "", "write", "", "outer", ""), say("ok")), e.tool("read", toolpost.ReadOnly), write, delegator("outer", "write"))
	agent.Policy.DryRun = true
	r := done(t)(agent.Run(t.Context(), "go"))
	equal(t, e.String(), "read")
	equal(t, r.Calls[1].Result.Planned && r.Calls[2].Inner[0].Result.Planned, true)
	contains(t, r.Calls[1].Result.Text, "+a line")
}

func returning(name, text string) *toolpost.Tool {
	return raw(name, toolpost.ReadOnly, func(context.Context, toolpost.Call) (string, error) { return text, nil })
}

func TestLargeResultIsPreviewedPagedAndSearched(t *testing.T) {
	whole := strings.Repeat("é世", 500_000) + "needle" + strings.Repeat("é世", 500_000)
	r := done(t)(newAgent(script(calls("big", ""),
		calls("read_result", `{"id":"call_1","offset":1001}`, "read_result", `{"id":"call_1","query":"NEEDLE"}`, "read_result", `{"id":"call_1","query":"absent"}`), say("ok")),
		returning("big", whole)).Run(t.Context(), "go"))
	for i, wants := range [][]string{{"5000006 bytes", `id "call_1"`}, {"Bytes 1002 to"}, {"needle", "[offset 2499"}, {"No match"}} {
		text := r.Calls[i].Result.Text
		contains(t, text, wants...)
		equal(t, len(text) <= 25_000 && utf8.ValidString(text), true)
	}
}

func TestPreviewOfJSONIsJSON(t *testing.T) {
	whole := `{"total":9007199254740993,"rows":[` + strings.Repeat(`{"name":"a row","tags":["x"]},`, 9999) + `{}],"next":"c2"}`
	var shown struct {
		TotalBytes int           `json:"total_bytes"`
		Preview    toolpost.JSON `json:"preview"`
	}
	equal(t, json.Unmarshal([]byte(once(t, returning("big", whole), "big", "").Text), &shown), nil)
	equal(t, shown.TotalBytes, len(whole))
	contains(t, string(shown.Preview), `"total":9007199254740993`, `{"name":"a row","tags":["x"]}`, "9950 more items", `"next":"c2"`)
}

func TestOneStepsResultsShareACap(t *testing.T) {
	pairs := []string{"small", ""}
	for range 20 {
		pairs = append(pairs, "big", "")
	}
	r := done(t)(newAgent(script(calls(pairs...), say("ok")), returning("big", strings.Repeat("x", 24_000)), returning("small", "whole")).Run(t.Context(), "go"))
	total := 0
	for _, result := range r.Messages[2].Results {
		total += len(result.Text)
	}
	equal(t, total > 50_000 && total <= 100_000, true)
	equal(t, r.Calls[0].Result.Text, "whole")
}

func TestBackgroundJobs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := raw("slow", toolpost.ReadOnly, func(ctx context.Context, _ toolpost.Call) (string, error) {
			toolpost.ScopeOf(ctx).Progress("half way")
			select {
			case <-time.After(100 * time.Second):
				return "built", nil
			case <-ctx.Done():
				return "", context.Cause(ctx)
			}
		})
		slow.Background = true
		wait := calls("job_status", `{"id":"call_1.job"}`)
		model := script(calls("slow", "", "slow", ""), wait, calls("job_status", `{"id":"call_2.job","action":"cancel"}`), wait, wait, wait, say("ok"))
		progress := 0
		for e, err := range newAgent(model, slow).Stream(t.Context(), "go") {
			if e.Kind == toolpost.KindProgress {
				progress++
			} else if e.Outcome != nil {
				for i, want := range []string{"call_1.job", "call_2.job", "half way", "cancelled", "running", "running", "built"} {
					contains(t, done(t)(e.Outcome, err).Calls[i].Result.Text, want)
				}
			}
		}
		equal(t, progress, 2)
	})
}

func TestPaginate(t *testing.T) {
	type query struct {
		toolpost.Paging
		toolpost.Verbosity
	}
	tool := toolpost.Func("list", "", func(_ context.Context, q query) (toolpost.Page[string], error) {
		return toolpost.Paginate([]string{"a", "b", fmt.Sprint(q.Detailed())}, q.Paging)
	}, toolpost.ReadOnly)
	equal(t, once(t, tool, "list", `{"limit":2}`).Text, `{"items":["a","b"],"total":3,"next_cursor":"2"}`)
	equal(t, once(t, tool, "list", `{"cursor":"2","response_format":"detailed"}`).Text, `{"items":["true"],"total":3}`)
	contains(t, once(t, tool, "list", `{"cursor":"9"}`).Text, "Next step:")
}

func TestMemoryJournal(t *testing.T) {
	toolposttest.TestJournal(t, func(*testing.T) func() toolpost.Journal {
		j := &toolpost.MemoryJournal{}
		return func() toolpost.Journal { return j }
	})
}
