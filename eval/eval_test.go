package eval_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/eval"
	"github.com/toolpost/toolpost/search"
	tt "github.com/toolpost/toolpost/toolposttest"
)

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, text string) *eval.Suite {
	t.Helper()
	suite, err := eval.Load(write(t, filepath.Join(t.TempDir(), "suite.yaml"), text))
	if err != nil {
		t.Fatal(err)
	}
	return suite
}

// shop has two reads and a write, and counts the handlers that run.
type shop struct{ reads, writes atomic.Int32 }

func (s *shop) agent(turns ...tt.Turn) toolpost.Agent {
	type order struct {
		N    int    `json:"n"`
		Note string `json:"note,omitempty"`
	}
	read := func(context.Context, order) (string, error) { s.reads.Add(1); return "live", nil }
	refund := func(context.Context, order) (string, error) { s.writes.Add(1); return "refunded", nil }
	return toolpost.Agent{Model: tt.Script(turns...), Tools: []toolpost.Toolset{
		toolpost.Func("order", "Finds an order.", read, toolpost.ReadOnly), toolpost.Func("stock", "Counts stock.", read, toolpost.ReadOnly),
		toolpost.Func("refund", "Refunds an order.", refund, toolpost.Mutating)}}
}

func runOne(t *testing.T, runner eval.Runner, agent toolpost.Agent, suite *eval.Suite) *eval.Trial {
	t.Helper()
	runner.Variants = []eval.Variant{{Name: "v", Agent: agent}}
	report, err := runner.Run(t.Context(), suite)
	if err != nil {
		t.Fatal(err)
	}
	return report.Trials[0]
}

func oneCase(t *testing.T, checks string) *eval.Suite {
	return load(t, "cases: [{prompt: Go, "+checks+"}]")
}

// echo answers with the last result.
func echo(req *toolpost.Request) (*toolpost.Reply, error) {
	return tt.Say(tt.LastResults(req)[0].Text)(req)
}

func TestFaults(t *testing.T) {
	const one, two = `{"n":1}`, `{"n":2}`
	order, stock := tt.Call("order", one), tt.Call("stock", one)
	for _, c := range []struct {
		checks, want string
		turns        []tt.Turn
	}{
		{"calls: [{tool: order, args: {n: 1}}]", "", []tt.Turn{order}},
		{"calls: [{tool: order, args: {n: 2}}]", "bad_arguments", []tt.Turn{order}},
		{"calls: [{tool: order}]", "bad_arguments", []tt.Turn{tt.Call("order", `{}`)}},
		{"calls: [{tool: order}]", "wrong_tool", []tt.Turn{stock}},
		{"calls: [{tool: order}]", "missing_call", nil},
		{"calls: [{tool: order}]", "needless_call", []tt.Turn{order, stock}},
		{"calls: [{tool: order}], extra_calls: true", "", []tt.Turn{order, stock}},
		{"no_call: true", "needless_call", []tt.Turn{tt.Call("invented", one)}},
		{"forbid: ref*", "forbidden_call", []tt.Turn{tt.Call("refund", `{}`)}},
		{"calls: [{tool: order}, {tool: order, args: {n: 1}}]", "", []tt.Turn{tt.Calls("order", one, "order", two)}},
		{"calls: [{tool: order}, {tool: stock}]", "", []tt.Turn{stock, order}},
		{"calls: [{tool: order}, {tool: stock}], ordered: true", "wrong_order", []tt.Turn{stock, order}},
		{"calls: [{tool: order}, {tool: stock}], ordered: true", "", []tt.Turn{order, stock}},
		{"calls: [{tool: order}, {tool: stock}], ordered: true", "", []tt.Turn{tt.Calls("stock", one, "order", one)}},
		{"calls: [{tool: order, args: null}], answer: null", "", []tt.Turn{order}},
		{"answer: 42", "", []tt.Turn{tt.Say("42")}},
		{"answer: 42", "wrong_answer", []tt.Turn{tt.Say("43")}},
		{"answer: {$contains: [DONE, all]}", "", nil},
		{"answer: {$not: {$matches: 'd.ne'}}", "wrong_answer", nil},
		{"calls: [{tool: order, args: {n: {$min: 1, $max: 1}, note: {$present: false}}}]", "", []tt.Turn{order}},
		{"calls: [{tool: order, args: {note: {$present: true}}}]", "bad_arguments", []tt.Turn{order}},
		{"calls: [{tool: order, args: {note: {$present: false}}}]", "bad_arguments", []tt.Turn{tt.Call("order", `{"n":1,"note":"x"}`)}},
		{"calls: [{tool: order, args: {n: {$one_of: [2, 3]}}}]", "bad_arguments", []tt.Turn{order}},
		{"calls: [{tool: order}], recorded: true", "unfinished", []tt.Turn{order}},
	} {
		trial := runOne(t, eval.Runner{}, new(shop).agent(append(c.turns, tt.Say("All done."))...), oneCase(t, c.checks))
		got := ""
		for _, f := range trial.Faults {
			got += string(f.Kind)
		}
		if got != c.want || trial.Pass != (c.want == "") || trial.FirstAttempt != trial.Pass {
			t.Errorf("%s: %+v", c.checks, trial.Score)
		}
	}
}

func TestRepairAndCorrectionAreScoredApart(t *testing.T) {
	for _, single := range []string{"true", "false"} {
		for first, want := range map[string]string{`{"n":1}`: "true true true", `{"n":"1"}`: "false true true", `{"n":"one"}`: "false false true"} {
			turns := []tt.Turn{tt.Call("order", first), tt.Say("Done.")}
			if strings.Contains(first, "one") {
				turns = []tt.Turn{turns[0], tt.Call("order", `{"n":1}`), turns[1]}
			}
			trial := runOne(t, eval.Runner{}, new(shop).agent(turns...), oneCase(t, "calls: [{tool: order, args: {n: 1}}], single_turn: "+single))
			if fmt.Sprint(trial.AsWritten, trial.FirstAttempt, trial.Pass) != want || (trial.Steps < len(turns)) != (single == "true") {
				t.Errorf("%s, single turn %s: %+v", first, single, trial)
			}
		}
	}
}

func TestARepairCountsWhereNoMatcherLooks(t *testing.T) {
	for _, written := range []string{`{"n":"1"}`, `{"n":1,}`} {
		trial := runOne(t, eval.Runner{}, new(shop).agent(tt.Call("order", written), tt.Say("Done.")), oneCase(t, "calls: [{tool: order}]"))
		if trial.AsWritten || !trial.FirstAttempt {
			t.Errorf("%s: %+v", written, trial.Score)
		}
	}
}

// silent never replies.
type silent struct{ toolpost.Model }

func (silent) Generate(ctx context.Context, _ *toolpost.Request) (*toolpost.Reply, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestNoReplyIsNotAReplyWithNoCall(t *testing.T) {
	agent := toolpost.Agent{Model: silent{tt.Script()}, Budget: toolpost.Budget{Time: 10 * time.Millisecond}}
	trial := runOne(t, eval.Runner{}, agent, oneCase(t, "no_call: true, single_turn: true"))
	if trial.Pass || trial.FirstAttempt || trial.AsWritten || trial.Faults[0].Kind != eval.Unfinished {
		t.Errorf("%+v", trial)
	}
}

func TestOnlyReadsRunUnlessAsked(t *testing.T) {
	s := &shop{}
	both := s.agent(tt.Calls("order", `{"n":1}`, "refund", `{"n":1}`), echo)
	runOne(t, eval.Runner{}, both, oneCase(t, "answer: live"))
	if s.reads.Load() != 1 || s.writes.Load() != 0 {
		t.Errorf("%d reads, %d writes", s.reads.Load(), s.writes.Load())
	}
	if runOne(t, eval.Runner{Writes: true}, both, oneCase(t, "answer: live")); s.writes.Load() != 1 {
		t.Error("the write did not run when asked")
	}
	s = &shop{}
	again := tt.Call("order", `{"n":1}`)
	trial := runOne(t, eval.Runner{Writes: true}, s.agent(tt.Call("refund", `{"n":1}`), again, again, echo), oneCase(t,
		`answer: '{"at":2}', results: [{tool: refund, error: no}, {tool: order, args: {n: 2}}, {tool: order, output: first}, {tool: order, output: {at: 2}}]`))
	if !trial.Pass || s.reads.Load()+s.writes.Load() != 0 {
		t.Errorf("%+v", trial)
	}
}

func TestCallsAreSeenThroughSearch(t *testing.T) {
	s := &shop{}
	agent := s.agent(tt.Call("search_tools", `{"query":"refund"}`), tt.Call("call_tool", `{"name":"refund","arguments":{"n":1}}`), tt.Say("Done."))
	agent.Tools = []toolpost.Toolset{search.New(toolpost.Join(agent.Tools...), search.Config{Mode: search.On})}
	if trial := runOne(t, eval.Runner{}, agent, oneCase(t, "calls: [{tool: refund, args: {n: 1}}]")); !trial.Pass || s.writes.Load() != 0 {
		t.Errorf("%+v", trial)
	}
}

func numbered(n int) *eval.Suite {
	suite := &eval.Suite{}
	for i := range n {
		suite.Cases = append(suite.Cases, eval.Case{Prompt: fmt.Sprint("Request ", i), NoCall: true})
	}
	return suite
}

func TestStatisticsCountCasesNotRepeats(t *testing.T) {
	s := &shop{}
	runner := eval.Runner{Repeats: 3, Variants: []eval.Variant{
		{Name: "eager", Agent: s.agent(tt.Call("order", `{"n":1}`), tt.Say("Hi."))}, {Name: "calm", Agent: s.agent(tt.Say("Hi."))}}}
	for cases, p := range map[int]float64{5: 0.0625, 10: 2.0 / 1024} {
		report, err := runner.Run(t.Context(), numbered(cases))
		if err != nil {
			t.Fatal(err)
		}
		c, eager, calm := report.Comparisons[0], report.Variants[0], report.Variants[1]
		if c.Better != cases || math.Abs(c.P-p) > 1e-9 || c.Significant != (cases == 10) || cases == 10 && math.Abs(calm.Pass.Low-0.7225) > 1e-4 ||
			eager.Faults[eval.NeedlessCall] != 3*cases || eager.Confusion[0] != (eval.Cell{Pair: eval.Pair{Called: "order"}, Count: 3 * cases}) {
			t.Errorf("%v", report)
		}
	}
}

func TestACostCapStopsAndTheRestResumes(t *testing.T) {
	model := tt.Script(tt.Say("Hi."))
	runner := eval.Runner{Variants: []eval.Variant{{Agent: toolpost.Agent{Model: model}}}, Jobs: 1, MaxCost: 2.5, Saved: filepath.Join(t.TempDir(), "saved")}
	if _, err := runner.Run(t.Context(), numbered(5)); !errors.Is(err, toolpost.ErrConfig) {
		t.Errorf("with no price: %v", err)
	}
	model.Price = &toolpost.Price{Input: 10_000} // A dollar a request.
	report, err := runner.Run(t.Context(), numbered(5))
	if _, capped := errors.AsType[*toolpost.BudgetError](err); !capped || len(report.Trials) != 3 || report.NotRun != 2 {
		t.Fatalf("%v\n%v", err, report)
	}
	saved, _ := os.ReadFile(runner.Saved)
	write(t, runner.Saved, string(saved[:len(saved)-9])) // As a crash would leave it.
	for _, requests := range []int{6, 6} {
		if report, err = runner.Run(t.Context(), numbered(5)); err != nil || report.Variants[0].Pass.Passed != 5 || len(model.Requests()) != requests {
			t.Errorf("%v, %d requests\n%v", err, len(model.Requests()), report)
		}
	}
	runner.Variants[0].Agent.System = "Be brief."
	if _, _ = runner.Run(t.Context(), numbered(1)); len(model.Requests()) != 7 {
		t.Error("an outcome was reused for another system prompt")
	}
}

func TestAnOutcomeIsNotReusedForAnotherSchema(t *testing.T) {
	runner, agent := eval.Runner{Saved: filepath.Join(t.TempDir(), "saved")}, toolpost.Agent{}
	for _, key := range []string{"a", "b"} {
		agent.Model, agent.Output = tt.Script(tt.Say(`{"`+key+`":1}`)), toolpost.JSON(`{"type":"object","required":["`+key+`"]}`)
		if trial := runOne(t, runner, agent, oneCase(t, "answer: {"+key+": 1}")); !trial.Pass {
			t.Errorf("%s: %+v", key, trial)
		}
	}
}

func TestAProviderFailureIsNotAFailedCase(t *testing.T) {
	runner := eval.Runner{Variants: []eval.Variant{{Agent: new(shop).agent(tt.Fail(&toolpost.ModelError{Kind: toolpost.ErrUnavailable}))}}}
	if report, err := runner.Run(t.Context(), numbered(9)); !errors.Is(err, toolpost.ErrUnavailable) || report.NotRun != 9 {
		t.Errorf("%v\n%v", err, report)
	}
	caller := tt.Script(func(req *toolpost.Request) (*toolpost.Reply, error) {
		if req.Messages[0].Text == "Look" {
			return nil, &toolpost.ModelError{Kind: toolpost.ErrUnavailable}
		}
		return tt.Call("helper", `{"task":"Look"}`)(req)
	}, echo)
	runner.Variants[0].Agent = toolpost.Agent{Model: caller, Tools: []toolpost.Toolset{new(toolpost.Agent).AsTool("helper", "Helps.")}}
	if report, err := runner.Run(t.Context(), oneCase(t, "answer: found")); !errors.Is(err, toolpost.ErrUnavailable) || report.NotRun != 1 {
		t.Errorf("in a sub-agent: %v\n%v", err, report)
	}
	if _, err := runner.Run(t.Context(), oneCase(t, "forbid: [refnd]")); !errors.Is(err, toolpost.ErrConfig) {
		t.Errorf("a misspelt forbidden tool gave %v", err)
	}
	if _, err := runner.Run(t.Context(), oneCase(t, "calls: [{tool: ordr}]")); !errors.Is(err, toolpost.ErrConfig) {
		t.Errorf("a misspelled tool: %v", err)
	}
}

func TestBadSuitesNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "keys and values",
		"version: 2":                          "later toolpost",
		"cases: []":                           "no cases",
		"cases:\n- prompt: a\n  cals: []":     "line 3: cases.0.cals: unknown key; the keys here are id,",
		"cases:\n- prompt: a\n  calls: x":     "line 3: cases.0.calls: must be a list",
		"cases:\n\n- prompt: a":               "line 3: case 1: nothing is checked",
		"cases:\n- {prompt: a, answer: null}": "nothing is checked",
		"cases:\n- {prompt: a, answer: {$has: b}}":                       "unknown operator",
		"cases:\n- {prompt: a, answer: {$matches: '('}}":                 "missing closing",
		"{\"prompt\":\"a\",\"no_call\":true}\n\n{\"prompt\":":            "line 3",
		"cases: [{id: 1, prompt: a, no_call: true}, {id: 1, prompt: b}]": "two cases",
	} {
		if _, err := eval.Load(write(t, filepath.Join(t.TempDir(), "s.yaml"), text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestALoggedRunBecomesACase(t *testing.T) {
	s := &shop{}
	agent := s.agent(tt.Say("Hello."), tt.Calls("order", `{"n":"1","note":"a: #\n\"b\" $x"}`, "refund", `{"n":2}`), echo)
	agent.Journal = &toolpost.MemoryJournal{}
	_, err := agent.Run(t.Context(), "Hi", toolpost.WithID("r"))
	_, err2 := agent.Run(t.Context(), "no", toolpost.Continue("r"))
	records, _ := agent.Journal.Read(t.Context(), "r", 0)
	c, err3 := eval.FromRun(records)
	text, err4 := (&eval.Suite{Cases: []eval.Case{c}}).YAML()
	if err := errors.Join(err, err2, err3, err4); err != nil {
		t.Fatal(err)
	}
	trial := runOne(t, eval.Runner{Writes: true}, agent, load(t, string(text)))
	if !trial.Pass || len(trial.Calls) != 2 || trial.Answer != "live" || s.reads.Load() != 1 || s.writes.Load() != 1 {
		t.Errorf("%+v\n%s", trial, text)
	}
}
