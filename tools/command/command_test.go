//go:build unix

package command_test

import (
	"strings"
	"testing"
	"time"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/tools/command"
)

const input = `{"type":"object","required":["a"],"properties":{"a":{},"b":{"type":"string"},"n":{"default":7}}}`

func run(t *testing.T, timeout time.Duration, arguments string, argv ...string) toolpost.ToolResult {
	t.Helper()
	tool, err := command.New(command.Spec{Name: "t", InputSchema: toolpost.JSON(input), Command: argv, Env: map[string]string{"GIVEN": "yes"}})
	if err != nil {
		t.Fatal(err)
	}
	gate := toolpost.Gate{Tools: []toolpost.Toolset{tool}, Policy: toolpost.Policy{ToolTimeout: timeout}}
	session, err := gate.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	results, err := session.Call(t.Context(), toolpost.Call{Name: "t", Arguments: toolpost.JSON(arguments)})
	if err != nil {
		t.Fatal(err)
	}
	return results[0]
}

func TestCalls(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", "provider-key")
	show := func(rest ...string) []string {
		return append([]string{"sh", "-c", `printf '<%s>' "$@"`, "sh"}, rest...)
	}
	for _, c := range []struct {
		name, arguments string
		argv            []string
		want            string
		fails           bool
	}{
		{"a value stays one argument", `{"a":"x y; $(echo z) {{n}} *"}`, show("{{a}}"), "<x y; $(echo z) {{n}} *>", false},
		{"absent is dropped, defaults are used", `{"a":12345678901234567890}`, show("{{a}}", "--b={{b}}", "{{ n }}"), "<12345678901234567890><7>", false},
		{"an array spreads", `{"a":["x",2,""]}`, show("{{a}}"), "<x><2><>", false},
		{"a value is no option", `{"a":"--force"}`, show("{{a}}"), `cannot begin with "-"`, true},
		{"nor is an item", `{"a":["x","-r"]}`, show("{{a}}"), `cannot begin with "-"`, true},
		{"nor a number", `{"a":-9}`, show("{{a}}"), `cannot begin with "-"`, true},
		{"nor one behind an empty value", `{"a":"-r","b":""}`, show("{{b}}{{a}}"), `cannot begin with "-"`, true},
		{"a dash is fine in its place", `{"a":"-r"}`, show("--x={{a}}", "--", "{{a}}"), "<--x=-r><--><-r>", false},
		{"NUL", `{"a":"x\u0000"}`, show("{{a}}"), "NUL", true},
		{"stdin", `{"a":"é"}`, []string{"cat"}, `{"a":"é","n":7}`, false},
		{"no keys", `{"a":1}`, []string{"sh", "-c", `echo "$GIVEN[$ANTHROPIC_API_KEY]${#TOOLPOST_CALL_KEY}"`}, "yes[]32", false},
		{"failure", `{"a":1}`, []string{"sh", "-c", "echo oops >&2; exit 3"}, "exit status 3\noops", true},
		{"no such program", `{"a":1}`, []string{"no-such-program"}, "not found", true},
		{"endless output", `{"a":1}`, []string{"yes"}, "more than 16 MB", true},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := run(t, 0, c.arguments, c.argv...)
			if r.IsError != c.fails || r.Uncertain || !strings.Contains(r.Text, c.want) || !c.fails && r.Text != c.want {
				t.Errorf("got %+v, want %q", r, c.want)
			}
		})
	}
}

func TestATimeoutKillsAndLeavesNoDoubt(t *testing.T) {
	var r toolpost.ToolResult
	for range 3 { // A loaded machine may take longer to kill than the gate waits.
		if r = run(t, 100*time.Millisecond, `{"a":1}`, "sh", "-c", "sleep 60 & wait"); !r.Uncertain && strings.Contains(r.Text, "stopped: timed out") {
			return
		}
	}
	t.Errorf("%+v", r)
}

func TestUnsafeTemplatesAreRefused(t *testing.T) {
	for want, argv := range map[string][]string{
		"fixed program":          {"{{a}}"},
		"not one of its param":   {"echo", "{{typo}}"},
		"bash would run":         {"/bin/bash", "-ec", "echo {{a}}"},
		"python3.12 would run":   {"python3.12", "-c", "print({{a}})"},
		"run.bat would read":     {"run.bat", "{{a}}"},
		"take the next argument": {"head", "-n", "{{b}}", "{{a}}"},
	} {
		if _, err := command.New(command.Spec{Name: "t", InputSchema: toolpost.JSON(input), Command: argv}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", argv, err, want)
		}
	}
}
