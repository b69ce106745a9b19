package eval_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/eval"
	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/testenv"
)

func jsonLines(t *testing.T, path string) (lines []*jsontree.Object) {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(text) {
		object, _ := jsontree.ParseObject(line)
		lines = append(lines, object)
	}
	return lines
}

// choose makes arguments of an answer: the first accepted value of each member
// that is required or cannot be left out.
func choose(accepted *jsontree.Object, required []any) *jsontree.Object {
	arguments := jsontree.NewObject()
	for key := range accepted.All() {
		values := accepted.List(key)
		if slices.ContainsFunc(values, func(v any) bool { return v == "" }) && !slices.Contains(required, any(key)) || len(values) == 0 {
			continue
		}
		value := values[max(slices.IndexFunc(values, func(v any) bool { return v != "" }), 0)]
		if required != nil { // Deeper dicts are not unpacked.
			value = unpack(value)
		}
		arguments.Set(key, value)
	}
	return arguments
}

func unpack(value any) any {
	switch v := value.(type) {
	case *jsontree.Object:
		if !slices.ContainsFunc(v.Keys(), func(key string) bool { return v.List(key) == nil }) {
			return choose(v, nil)
		}
	case []any:
		items := slices.Clone(v)
		for i := range items {
			if _, isDict := items[i].(*jsontree.Object); isDict {
				items[i] = unpack(items[i])
			}
		}
		return items
	}
	return value
}

func ownAnswer(question, answer *jsontree.Object) (calls []eval.Call) {
	for _, item := range answer.List("ground_truth") {
		name, required := item.(*jsontree.Object).Keys()[0], []any{}
		for _, f := range question.List("function") {
			if f := f.(*jsontree.Object); f.Text("name") == name {
				required = append(required, f.Object("parameters").List("required")...)
			}
		}
		arguments := choose(item.(*jsontree.Object).Object(name), required)
		for key, value := range arguments.All() {
			if strings.Contains(question.Text("id"), "java") {
				arguments.Set(key, jsontree.Text(value))
			}
		}
		calls = append(calls, eval.Call{Tool: name, Arguments: jsontree.Encode(arguments), Round: 1})
	}
	return calls
}

func mutants(calls []eval.Call) map[string][]eval.Call {
	edited := func(edit func(call *eval.Call, arguments *jsontree.Object)) []eval.Call {
		changed := slices.Clone(calls)
		arguments, _ := jsontree.ParseObject(changed[0].Arguments)
		edit(&changed[0], arguments)
		changed[0].Arguments = jsontree.Encode(arguments)
		return changed
	}
	all := map[string][]eval.Call{
		"one call fewer":   calls[1:],
		"one call more":    append(slices.Clone(calls), calls[0]),
		"another name":     edited(func(c *eval.Call, _ *jsontree.Object) { c.Tool += "x" }),
		"another argument": edited(func(_ *eval.Call, a *jsontree.Object) { a.Set("surplus", true) }),
	}
	if len(calls[0].Arguments) > 2 {
		all["another value"] = edited(func(_ *eval.Call, a *jsontree.Object) {
			if n, ok := a.Get(a.Keys()[0]).(jsontree.Number); ok {
				a.Set(a.Keys()[0], "7"+jsontree.Number(strings.TrimPrefix(string(n), "-")))
			} else {
				a.Set(a.Keys()[0], "something else")
			}
		})
		all["an argument fewer"] = edited(func(_ *eval.Call, a *jsontree.Object) { a.Delete(a.Keys()[0]) })
	}
	return all
}

// unpassable are the answers that contradict their own definitions: each needs a
// parameter that is not defined, or accepts no value for one that is required.
var unpassable = []string{"live_multiple_862-181-3", "live_multiple_964-207-0", "live_simple_106-63-0", "live_simple_112-68-0"}

func TestBFCLAnswersPassAndMutantsFail(t *testing.T) {
	t.Parallel()
	dir := testenv.Data(t, "bfcl")
	paths, _ := filepath.Glob(filepath.Join(dir, "BFCL_*.json"))
	questions, passed, failed := 0, 0, 0
	for _, path := range paths {
		suite, err := eval.Load(path)
		if err != nil {
			t.Fatal(err)
		}
		if questions += len(suite.Cases); strings.Contains(path, "relevance") {
			c, some := suite.Cases[0], eval.Outcome{Calls: []eval.Call{{Tool: "a.b", Arguments: toolpost.JSON("{}"), Round: 1}}}
			if wantsNone := strings.Contains(path, "irrelevance"); c.Score(eval.Outcome{}).Pass != wantsNone || c.Score(some).Pass == wantsNone {
				t.Errorf("%s is scored wrongly", c.ID)
			}
			continue
		}
		answers := jsonLines(t, filepath.Join(dir, "possible_answer", filepath.Base(path)))
		for i, question := range jsonLines(t, path) {
			c, calls := suite.Cases[i], ownAnswer(question, answers[i])
			if score := c.Score(eval.Outcome{Calls: calls}); score.Pass == slices.Contains(unpassable, c.ID) {
				t.Errorf("%s: passes %v: %s", c.ID, score.Pass, score.Why())
			} else if score.Pass {
				passed++
			}
			for how, mutant := range mutants(calls) {
				if failed++; c.Score(eval.Outcome{Calls: mutant}).Pass {
					t.Errorf("%s passes with %s", c.ID, how)
				}
			}
		}
	}
	t.Logf("%d questions; %d answers pass; %d mutants", questions, passed, failed)
}

func TestBFCLRules(t *testing.T) {
	for _, c := range []struct {
		category, parameter, accepted, value string
		pass                                 bool
	}{
		{"simple", `"float"`, `[2.0]`, `2`, true},
		{"simple", `"integer"`, `[2]`, `2.0`, false},
		{"simple", `"integer"`, `[2]`, `"2"`, false},
		{"simple", `"string"`, `["New York, NY"]`, `"newyork_ny"`, true},
		{"simple", `"array","items":{"type":"float"}`, `[[1.0]]`, `[1]`, false},
		{"simple", `"array","items":{"type":"string"}`, `[["a","b"]]`, `["b","a"]`, false},
		{"simple", `"array","items":{"type":"string"}`, `["my_list"]`, `"mylist"`, false},
		{"simple", `"dict"`, `[{"a":[1],"b":["",2]}]`, `{"a":1}`, true},
		{"simple", `"dict"`, `[{"a":[1]}]`, `{"a":1,"b":2}`, false},
		{"simple_java", `"long"`, `[42]`, `"42L"`, true},
		{"simple_java", `"long"`, `[42]`, `42`, false},
		{"simple_java", `"Array","items":{"type":"integer"}`, `[[1,2]]`, `"new int[]{1, 2}"`, true},
		{"simple_java", `"ArrayList","items":{"type":"long"}`, `[[1,2]]`, `"new ArrayList<>(Arrays.asList(1L, 2L))"`, true},
		{"simple_java", `"HashMap"`, `[{"a":[1],"b":["x"]}]`, `"new HashMap<String, Object>() {{ put(\"a\", 1); put(\"b\", \"x\"); }}"`, true},
		{"simple_javascript", `"dict"`, `[{"a":[true]}]`, `"{a: true}"`, true},
	} {
		dir := t.TempDir()
		write(t, filepath.Join(dir, "possible_answer", "q.json"), `{"id":"`+c.category+`_0","ground_truth":[{"f":{"p":`+c.accepted+`}}]}`)
		suite, err := eval.Load(write(t, filepath.Join(dir, "q.json"), `{"id":"`+c.category+`_0","question":[[{"role":"user","content":"Go"}]],`+
			`"function":[{"name":"f","parameters":{"type":"dict","properties":{"p":{"type":`+c.parameter+`}}}}]}`))
		if err != nil {
			t.Fatal(err)
		}
		if score := suite.Cases[0].Score(eval.Outcome{Calls: []eval.Call{{Tool: "f", Arguments: toolpost.JSON(`{"p":` + c.value + `}`)}}}); score.Pass != c.pass {
			t.Errorf("%+v: %s", c, score.Why())
		}
	}
}
