package toolpost_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/toolposttest"
)

// sleeper is a tool that takes as many seconds as its argument says.
func sleeper(name string, effect toolpost.Effect, e *effects) *toolpost.Tool {
	type wait struct{ S int }
	return toolpost.Func(name, "", func(ctx context.Context, w wait) (string, error) {
		select {
		case <-time.After(time.Duration(w.S) * time.Second):
			e.add(fmt.Sprint(name, w.S))
			return fmt.Sprint(name, w.S), nil
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}, effect)
}

// endless is a model that makes the calls of next at each step, counted from 1.
func endless(next func(step int) []string) *toolposttest.Model {
	var step atomic.Int32
	return &toolposttest.Model{Reply: func(req *toolpost.Request) (*toolpost.Reply, error) {
		if pairs := next(int(step.Add(1))); pairs != nil {
			return calls(pairs...)(req)
		}
		return say("ok")(req)
	}}
}

func endingIn(stop toolpost.Stop, turn toolposttest.Turn) toolposttest.Turn {
	return func(req *toolpost.Request) (*toolpost.Reply, error) {
		reply, err := turn(req)
		reply.Stop = stop
		return reply, err
	}
}

func TestReadsOverlapAndWritesKeepTheirPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var e effects
		began := time.Now()
		r := done(t)(newAgent(script(calls("r", `{"S":3}`, "r", `{"S":2}`, "w", `{"S":5}`, "w", `{"S":4}`, "r", `{"S":1}`), say("ok")),
			sleeper("r", toolpost.ReadOnly, &e), sleeper("w", toolpost.Mutating, &e)).Run(t.Context(), "go"))
		equal(t, e.String(), "r2 r3 w5 w4 r1")
		equal(t, time.Since(began), 13*time.Second)
		equal(t, r.Messages[2].Results[0].Text+r.Messages[2].Results[1].Text, "r3r2")
	})
}

func TestParallelCallsAreCapped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var e effects
		agent := newAgent(script(calls(strings.Fields(strings.Repeat(`r {"S":1} `, 50))...), say("ok")), sleeper("r", toolpost.ReadOnly, &e))
		agent.Policy.Parallel = 4
		began := time.Now()
		var runs sync.WaitGroup
		for range 3 {
			runs.Go(func() { done(t)(agent.Run(t.Context(), "go")) })
		}
		runs.Wait()
		equal(t, time.Since(began), 13*time.Second)
		equal(t, e.count("r1"), 150)
	})
}

// streaming is a model whose first reply reports its calls, and takes ten more seconds to end.
func streaming(stop toolpost.Stop, pairs ...string) *toolposttest.Model {
	return script(func(req *toolpost.Request) (*toolpost.Reply, error) {
		reply, _ := endingIn(stop, calls(pairs...))(req)
		for _, call := range reply.Message.Calls {
			req.OnDelta(toolpost.Delta{Call: &call})
		}
		req.OnDelta = nil
		time.Sleep(10 * time.Second)
		return reply, nil
	}, say("ok"))
}

func TestOnlyHarmlessReadsStartEarly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var e effects
		sends := sleeper("s", toolpost.ReadOnly, &e)
		sends.Flow = toolpost.Sends
		tools := []*toolpost.Tool{sleeper("r", toolpost.ReadOnly, &e), sleeper("w", toolpost.Mutating, &e), sends}
		for pairs, want := range map[string]time.Duration{`r {"S":8}`: 10, `w {"S":8}`: 18, `s {"S":8}`: 18, `w {"S":1} r {"S":8}`: 19} {
			began := time.Now()
			done(t)(newAgent(streaming(toolpost.StopDone, strings.Fields(pairs)...), tools...).Run(t.Context(), "go"))
			equal(t, time.Since(began), want*time.Second)
		}
	})
}

func TestCutOffReplyRunsNoCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for stop, want := range map[toolpost.Stop]error{toolpost.StopTruncated: toolpost.ErrTruncated, toolpost.StopRefused: toolpost.ErrRefused} {
			var e effects
			agent := newAgent(streaming(stop, "r", `{"S":1}`, "w", `{"S":1}`), sleeper("r", toolpost.ReadOnly, &e), sleeper("w", toolpost.Mutating, &e))
			r, err := agent.Run(t.Context(), "go")
			equal(t, errors.Is(err, want), true)
			contains(t, ends(t, toolpost.StatusFailed)(r, err).Calls[0].Result.Text, "Not run") // The early read's result is gone.
			done(t)(agent.Resume(t.Context(), r.Run))
			equal(t, e.count("w1"), 0)
		}
	})
}

func TestCancelLeavesOneResultForEachCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for seconds, want := range map[int]string{20: "w20", 100: "may have taken effect"} {
			var e effects
			agent := newAgent(script(calls("w", `{"S":1}`, "w", fmt.Sprintf(`{"S":%d}`, seconds), "i", `{"S":2}`), say("ok")),
				sleeper("w", toolpost.Mutating, &e), sleeper("i", toolpost.Idempotent, &e))
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
			r := ends(t, toolpost.StatusInterrupted)(agent.Run(ctx, "go"))
			cancel()
			for i, want := range []string{"w1", want, "never started"} {
				contains(t, r.Messages[2].Results[i].Text, want)
			}
			done(t)(agent.Resume(t.Context(), r.Run))
			equal(t, e.count("w1")+e.count("i2"), 2)
		}
	})
}

func TestLeavingTheStreamStopsTheWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // It fails if a goroutine is left.
		var e effects
		for event := range newAgent(script(calls("r", `{"S":30}`, "w", `{"S":1}`)), sleeper("r", toolpost.ReadOnly, &e), sleeper("w", toolpost.Mutating, &e)).Stream(t.Context(), "go") {
			if event.Kind == toolpost.KindStarted {
				break
			}
		}
		time.Sleep(time.Hour)
		equal(t, e.String(), "")
	})
}

func TestRepeatedAndMissingIDsBecomeUnique(t *testing.T) {
	var e effects
	same := func(*toolpost.Request) (*toolpost.Reply, error) {
		return &toolpost.Reply{Message: &toolpost.Message{Calls: []toolpost.Call{{ID: "read:0", Name: "a"}, {ID: "read:0", Name: "b"}, {Name: "a"}}}}, nil
	}
	r := done(t)(newAgent(script(same, same, say("ok")), e.tool("a", toolpost.ReadOnly), e.tool("b", toolpost.Mutating)).Run(t.Context(), "go"))
	equal(t, e.String(), "a b a a b a")
	equal(t, r.Calls[3].Call.ProviderID, "read:0")
}

func TestRepairHistory(t *testing.T) {
	results := func(ids ...string) *toolpost.Message {
		m := &toolpost.Message{Role: toolpost.RoleTool}
		for _, id := range ids {
			m.Results = append(m.Results, toolpost.ToolResult{CallID: id, Output: toolpost.Output{Text: "for " + id}})
		}
		return m
	}
	asks := &toolpost.Message{Role: toolpost.RoleAssistant, Calls: []toolpost.Call{{ID: "a"}, {ID: "b"}}}
	broken := []*toolpost.Message{results("stray"), asks, {Role: toolpost.RoleUser, Text: "wait"}, results("b", "stray"), asks}
	repaired := toolpost.RepairHistory(broken)
	equal(t, toolposttest.CheckHistory(repaired), nil)
	equal(t, repaired[1].Results[0].IsError, true)
	equal(t, repaired[1].Results[1].Text, "for b")
	equal(t, reflect.DeepEqual(toolpost.RepairHistory(repaired), repaired), true)
	done(t)(newAgent(script(nil, nil, say("ok"))).Run(t.Context(), "go", toolpost.WithHistory(broken)))
}

func overBudget(t *testing.T, limit string, agent *toolpost.Agent) *toolpost.Result {
	t.Helper()
	r, err := agent.Run(t.Context(), "go")
	if e, ok := errors.AsType[*toolpost.BudgetError](err); !ok || e.Limit != limit {
		t.Fatalf("got %v, want the %s limit", err, limit)
	}
	return ends(t, toolpost.StatusBudget)(r, err)
}

func TestBudgets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var e effects
		busy := func(b toolpost.Budget) *toolpost.Agent {
			model := endless(func(step int) []string { return []string{"r", fmt.Sprintf(`{"S":%d}`, step%50)} })
			model.Price = &toolpost.Price{Input: 1000}
			agent := newAgent(model, sleeper("r", toolpost.ReadOnly, &e))
			agent.Budget = b
			return agent
		}
		equal(t, overBudget(t, "steps", busy(toolpost.Budget{})).Usage.InputTokens, 5000)
		equal(t, overBudget(t, "tokens", busy(toolpost.Budget{Tokens: 300})).Steps, 3)
		equal(t, overBudget(t, "cost", busy(toolpost.Budget{Cost: 0.35})).Steps, 4)
		equal(t, overBudget(t, "time", busy(toolpost.Budget{Time: 5 * time.Second})).Steps, 3)

		agent := busy(toolpost.Budget{Steps: 2})
		r := overBudget(t, "steps", agent)
		equal(t, ends(t, toolpost.StatusBudget)(agent.Resume(t.Context(), r.Run)).Steps, 2)
		agent.Budget.Steps = 3
		equal(t, ends(t, toolpost.StatusBudget)(agent.Resume(t.Context(), r.Run)).Steps, 3)
	})
}

func TestCallBudgetIsSharedAndSpentInOrder(t *testing.T) {
	var e effects
	agent := newAgent(script(calls("outer", "", "a", "", "a", "", "a", "", "a", "")), delegator("outer", "a"), e.tool("a", toolpost.ReadOnly))
	agent.Budget.Calls = 2
	for i, c := range overBudget(t, "calls", agent).Calls {
		equal(t, c.Result.IsError, i >= 2)
	}
	equal(t, e.count("a"), 2)
}

func TestCostLimitNeedsAPrice(t *testing.T) {
	model := script(say("ok"))
	_, err := (&toolpost.Agent{Model: model, Budget: toolpost.Budget{Cost: 1}}).Run(t.Context(), "go")
	equal(t, errors.Is(err, toolpost.ErrConfig), true)
	equal(t, len(model.Requests()), 0)
}

func TestGoingInCircles(t *testing.T) {
	var e effects
	polls := 0
	changing := raw("poll", toolpost.ReadOnly, func(context.Context, toolpost.Call) (string, error) { polls++; return fmt.Sprint(polls), nil })
	failing := raw("fail", toolpost.ReadOnly, func(_ context.Context, c toolpost.Call) (string, error) { return "", errors.New(string(c.Arguments)) })
	waits := returning("wait", "not yet")
	waits.Waits = true
	for name, c := range map[string]struct {
		next  func(step int) []string
		steps int
	}{
		"the same call":  {func(s int) []string { return []string{"a", []string{`{"x":1,"y":2}`, `{"y":2, "x":1}`}[s%2]} }, 4},
		"A-B-A-B":        {func(s int) []string { return []string{[]string{"a", "b"}[s%2], ""} }, 6},
		"keeps failing":  {func(s int) []string { return []string{"fail", fmt.Sprintf(`{"n":%d}`, s)} }, 6},
		"polling":        {func(int) []string { return []string{"poll", ""} }, 50},
		"declared waits": {func(int) []string { return []string{"wait", ""} }, 50},
	} {
		t.Run(name, func(t *testing.T) {
			limit := map[bool]string{true: "steps", false: "circles"}[c.steps == 50]
			r := overBudget(t, limit, newAgent(endless(c.next), e.tool("a", toolpost.ReadOnly), e.tool("b", toolpost.ReadOnly), changing, failing, waits))
			equal(t, r.Steps, c.steps)
			equal(t, strings.Count(fmt.Sprint(r.Calls), "Warning:"), map[string]int{"circles": 1}[limit])
		})
	}
}

func TestForcedChoiceIsReleased(t *testing.T) {
	var e effects
	model := script(calls("a", ""), say("ok"))
	agent := newAgent(model, e.tool("a", toolpost.ReadOnly))
	agent.Choice = "a"
	done(t)(agent.Run(t.Context(), "go"))
	equal(t, fmt.Sprint(model.Requests()[0].Choice, "|", model.Requests()[1].Choice), "a|")

	model = script(say("no"), calls("a", ""), say("ok"))
	model.NoForcedChoice, agent.Model = true, model
	contains(t, done(t)(agent.Run(t.Context(), "go")).Messages[1].Text, "must call the tool a")
	equal(t, model.Requests()[0].Choice, toolpost.ChooseAuto)

	agent.Model = &toolposttest.Model{Reply: func(req *toolpost.Request) (*toolpost.Reply, error) {
		if req.Choice.Forced() {
			return nil, &toolpost.ModelError{Kind: toolpost.ErrBadRequest, Message: "tool_choice is not supported"}
		}
		return say("no")(req)
	}}
	_, err := agent.Run(t.Context(), "go")
	equal(t, errors.Is(err, toolpost.ErrNoAnswer), true)
}

func TestDecode(t *testing.T) {
	type city struct {
		Size int `json:"size" min:"1"`
	}
	native := script(say(`{"size":0}`), say("```json\n{\"size\":\"3\"}\n```"))
	native.Output = true
	for _, model := range []*toolposttest.Model{native, script(say("three"), calls("final_answer", `{"size":0}`), calls("final_answer", `{"size":3}`))} {
		got, r, err := toolpost.Decode[city](t.Context(), newAgent(model), "go")
		done(t)(r, err)
		equal(t, got.Size, 3)
		equal(t, model.Requests()[0].Output != nil, model == native)
	}
	list, _, err := toolpost.Decode[[]city](t.Context(), newAgent(script(calls("final_answer", `{"value":[{"size":2}]}`))), "go")
	equal(t, fmt.Sprint(list, err), "[{2}] <nil>")
	for _, turn := range []toolposttest.Turn{say("no"), calls("final_answer", `{}`)} {
		_, r, err := toolpost.Decode[city](t.Context(), newAgent(&toolposttest.Model{Reply: turn}), "go")
		equal(t, errors.Is(err, toolpost.ErrNoAnswer) && r.Steps == 3, true)
	}
}

func warnings(t *testing.T, agent *toolpost.Agent, prompt string) (all string) {
	for e, err := range agent.Stream(t.Context(), prompt) {
		if equal(t, err, nil); e.Kind == toolpost.KindWarning {
			all += e.Text
		}
	}
	return all
}

func TestCallsInTextRunOnlyWhenAskedFor(t *testing.T) {
	for _, text := range []string{`Sure. <tool_call>{"name":"a","arguments":{}}</tool_call>`, `[{"name":"a","parameters":{}}]`} {
		var e effects
		agent := newAgent(script(say(text), say(`{"name":"not a tool"}`)), e.tool("a", toolpost.Mutating))
		contains(t, warnings(t, agent, "go"), "as text")
		equal(t, e.String(), "")
		agent.TextCalls = true
		equal(t, warnings(t, agent, "go"), "")
		equal(t, e.String(), "a")
	}
}

func TestSilentTruncationIsNoticed(t *testing.T) {
	contains(t, warnings(t, newAgent(script(say("ok"))), strings.Repeat("word ", 12_000)), "cutting the prompt short")
}

func TestFallback(t *testing.T) {
	down := script(toolposttest.Fail(&toolpost.ModelError{Kind: toolpost.ErrUnavailable}))
	contains(t, warnings(t, newAgent(toolpost.Fallback(down, script(say("ok")))), "go"), "answered instead")
	_, err := newAgent(toolpost.Fallback(script(toolposttest.Fail(toolpost.ErrAuth)), script(say("ok")))).Run(t.Context(), "go")
	equal(t, errors.Is(err, toolpost.ErrAuth), true)
}

func TestNewToolStartsANewPreamble(t *testing.T) {
	var e effects
	thinks := func(req *toolpost.Request) (*toolpost.Reply, error) {
		reply, err := calls("a", "")(req)
		reply.Message.Native = &toolpost.Native{Content: toolpost.JSON("[]")}
		return reply, err
	}
	a, b, gone := e.tool("a", toolpost.Mutating), e.tool("b", toolpost.Mutating), e.tool("gone", toolpost.Mutating)
	model := script(thinks, thinks, calls("b", ""), say("ok"))
	done(t)((&toolpost.Agent{Model: model, Tools: []toolpost.Toolset{toolpost.ToolsetFunc(func(context.Context) ([]*toolpost.Tool, error) {
		return []toolpost.Tools{{a, gone}, {a}, {a, b}}[e.count("a")], nil
	})}}).Run(t.Context(), "go"))
	for i, want := range []string{"gone false", "b true"} { // A tool that has gone costs neither cache nor reasoning.
		req := model.Requests()[i+1]
		equal(t, fmt.Sprint(req.Tools[1].Name, " ", req.Messages[1].Native.Stale), want)
	}
}

func tokensOf(req *toolpost.Request) (bytes int) {
	for _, m := range req.Messages {
		bytes += len(m.Text) + 60*len(m.Calls)
		for _, result := range m.Results {
			bytes += len(result.Text)
		}
	}
	return bytes / 3
}

func TestLongRunStaysInsideTheWindow(t *testing.T) {
	for name, c := range map[string]struct{ limit, told int }{"known": {200_000, 200_000}, "found by overflow": {200_000, 0}, "tiny": {12_000, 0}} {
		t.Run(name, func(t *testing.T) {
			step, overflows := 0, 0
			model := &toolposttest.Model{ModelInfo: toolpost.ModelInfo{Window: c.told}, Reply: func(req *toolpost.Request) (*toolpost.Reply, error) {
				if req.System != "system" || req.Messages[0].Text != "the task" {
					return nil, errors.New("the system prompt or the task is gone")
				} else if tokensOf(req) > c.limit {
					overflows++
					return nil, &toolpost.ModelError{Kind: toolpost.ErrContextOverflow}
				}
				reply := &toolpost.Reply{Message: &toolpost.Message{}, Usage: toolpost.Usage{InputTokens: tokensOf(req)}}
				if step++; step < 499 {
					reply.Message.Calls = []toolpost.Call{{ID: fmt.Sprint("c", step), Name: "page", Arguments: fmt.Appendf(nil, `{"n":%d}`, step)}}
				} else if step == 499 {
					reply.Message.Calls = []toolpost.Call{{Name: "read_result", Arguments: toolpost.JSON(`{"id":"c1","query":"n"}`)}}
				}
				return reply, nil
			}}
			agent := newAgent(model, raw("page", toolpost.ReadOnly, func(_ context.Context, c toolpost.Call) (string, error) {
				return string(c.Arguments) + strings.Repeat("x", 20_000), nil
			}))
			agent.System, agent.Budget.Steps = "system", 500
			r := done(t)(agent.Run(t.Context(), "the task"))
			contains(t, r.Calls[498].Result.Text, `{"n":1}`)
			if c.told > 0 && overflows > 0 || c.limit > 100_000 && overflows > 2 {
				t.Errorf("%d overflows", overflows)
			}
		})
	}
}

func TestHistoryStaysValidWhateverGoesWrong(t *testing.T) {
	for seed := range uint64(400) {
		synctest.Test(t, func(t *testing.T) { // It fails if a goroutine is left.
			r := rand.New(rand.NewPCG(seed, 0))
			var e effects
			unruly := func(name string, effect toolpost.Effect) *toolpost.Tool {
				return toolpost.Func(name, "", func(ctx context.Context, in struct{ Do int }) (string, error) {
					if effect == toolpost.Mutating {
						e.add(toolpost.ScopeOf(ctx).Key())
					}
					time.Sleep([]time.Duration{0, time.Second, 2 * time.Minute}[in.Do%3])
					if in.Do > 7 {
						panic("boom")
					}
					return "fine", ctx.Err()
				}, effect)
			}
			model := &toolposttest.Model{Reply: func(req *toolpost.Request) (*toolpost.Reply, error) {
				var pairs []string
				for range r.IntN(5) {
					pairs = append(pairs, []string{"r", "r", "w", "i", "outer", "nope"}[r.IntN(6)], fmt.Sprintf([]string{`{"Do":%d}`, `{"Do":%d}`, `{"Do":%d}`, `{"Do":%d`}[r.IntN(4)], r.IntN(10)))
				}
				reply, _ := calls(pairs...)(req)
				for attempt := r.IntN(2); attempt >= 0; attempt-- {
					for _, call := range reply.Message.Calls[:r.IntN(len(reply.Message.Calls)+1)] {
						req.OnDelta(toolpost.Delta{Call: &call})
						time.Sleep(time.Duration(r.IntN(3)) * time.Second)
					}
					req.OnDelta(toolpost.Delta{Reset: attempt > 0})
				}
				req.OnDelta = nil
				reply.Stop = []toolpost.Stop{toolpost.StopTruncated, toolpost.StopMalformed, toolpost.StopDone}[min(r.IntN(12), 2)]
				if r.IntN(8) == 0 {
					return nil, toolpost.ErrUnavailable
				}
				return reply, nil
			}}
			agent := newAgent(model, unruly("r", toolpost.ReadOnly), unruly("w", toolpost.Mutating), unruly("i", toolpost.Idempotent), delegator("outer", "r", "w"))
			agent.Policy.Parallel = 2
			for turn, start := 0, toolpost.WithID("run"); turn < 4; turn, start = turn+1, toolpost.Continue("run") {
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration(r.IntN(200_000))*time.Millisecond)
				result, err := agent.Run(ctx, []string{"go", ""}[min(turn, r.IntN(2))], start)
				cancel()
				if problem := toolposttest.CheckHistory(result.Messages); problem != nil || errors.Is(err, toolpost.ErrBadRequest) {
					t.Fatalf("seed %d: %v, %v", seed, problem, err)
				}
			}
			time.Sleep(time.Hour)
			for key := range strings.FieldsSeq(e.String()) {
				equal(t, e.count(key), 1)
			}
		})
	}
}

func TestLeavingTheStreamAtAReplyStopsItsWrite(t *testing.T) {
	var e effects
	for event := range newAgent(script(calls("w", "")), e.tool("w", toolpost.Mutating)).Stream(t.Context(), "go") {
		if event.Kind == toolpost.KindReply {
			time.Sleep(10 * time.Millisecond)
			break
		}
	}
	equal(t, e.String(), "")
}

func TestCancellationWithItsOwnCauseIsAnInterruption(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(errDiskFull)
	r, err := newAgent(script()).Run(ctx, "go")
	ends(t, toolpost.StatusInterrupted)(r, err)
	equal(t, errors.Is(err, errDiskFull) && errors.Is(err, context.Canceled), true)
}

func TestNoCallRunsWhenTheChoiceIsNone(t *testing.T) {
	var e effects
	agent := newAgent(script(calls("read", `{}`, "write", `{}`), say("Fine.")), e.tool("read", toolpost.ReadOnly), e.tool("write", toolpost.Mutating))
	agent.Choice = toolpost.ChooseNone
	r := done(t)(agent.Run(t.Context(), "Go"))
	equal(t, e.String(), "")
	contains(t, r.Calls[1].Result.Text, "no tool may be called")
}

func TestSubAgentsSideBySideShareTheLastCall(t *testing.T) {
	var e effects
	helper := newAgent(script(calls("write", `{}`), say("Done.")), e.tool("write", toolpost.Mutating)).AsTool("helper", "Helps.")
	helper.Concurrent = true
	agent := newAgent(script(calls("helper", `{"task":"a"}`, "helper", `{"task":"b"}`), say("Done.")), helper)
	var both sync.WaitGroup
	both.Add(2)
	agent.Budget.Calls, agent.Policy.Rules = 1, []toolpost.Rule{{Tool: "write", Rate: meeting{&both}}}
	ends(t, toolpost.StatusBudget)(agent.Run(t.Context(), "Go"))
	equal(t, e.String(), "write")
}
