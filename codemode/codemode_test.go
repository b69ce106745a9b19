package codemode_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/codemode"
	"github.com/toolpost/toolpost/search"
	"github.com/toolpost/toolpost/toolposttest"
)

func many(n int) toolpost.Tools {
	weather := says("weather", `{"celsius":21}`)
	weather.OutputSchema = toolpost.JSON(`{"properties":{"celsius":{"type":"number"}},"required":["celsius"]}`)
	tools := toolpost.Tools{weather, says("secret", "")}
	for i := range n {
		tools = append(tools, says(fmt.Sprint("filler_", i), ""))
	}
	return tools
}

const weatherDeclared = "weather(args: {}): Promise<{celsius: number}>"

func converse(t *testing.T, tools toolpost.Toolset, turns ...toolposttest.Turn) (result *toolpost.Result, names, descriptions string) {
	t.Helper()
	model := toolposttest.Script(append(turns, toolposttest.Say("done"))...)
	model.DeferredTools = true
	agent := toolpost.Agent{Model: model, Tools: []toolpost.Toolset{tools}, Policy: toolpost.Policy{Rules: []toolpost.Rule{{Action: toolpost.Deny, Tool: "secret"}}}}
	result, err := agent.Run(t.Context(), "go")
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range model.Requests()[len(turns)].Tools {
		names, descriptions = names+d.Name+" ", descriptions+d.Description
	}
	return result, strings.TrimSpace(names), descriptions
}

func TestFewToolsAreDeclaredInOneOrder(t *testing.T) {
	reversed := many(5)
	slices.Reverse(reversed)
	_, names, descriptions := converse(t, codemode.New(many(5), codemode.Config{}))
	_, _, again := converse(t, codemode.New(reversed, codemode.Config{}))
	if contains(t, descriptions, weatherDeclared); names != "run_code read_result" || strings.Contains(descriptions, "secret") || again != descriptions {
		t.Errorf("offered %s:\n%s\n%s", names, descriptions, again)
	}
}

func TestManyToolsAreFoundOnDemand(t *testing.T) {
	for want, tools := range map[string]toolpost.Toolset{
		"run_code search_tools read_result":           codemode.New(many(50), codemode.Config{Search: search.Config{Pin: []string{"filler_7"}}}),
		"run_code search_tools call_tool read_result": codemode.New(many(9), codemode.Config{Search: search.Config{Pin: []string{"filler_7"}, Mode: search.On}}),
	} {
		result, names, descriptions := converse(t, tools, toolposttest.Call("search_tools", `{"query":"weather"}`),
			runCode(`return [(await tools.weather()).celsius, await tools.search_tools({query: "weather"})]`))
		if names != want || strings.Contains(descriptions, weatherDeclared) {
			t.Errorf("offered %s:\n%s", names, descriptions)
		}
		contains(t, descriptions, "filler_7(args")
		contains(t, result.Calls[0].Result.Text, weatherDeclared)
		contains(t, result.Calls[1].Result.Text, "[21,", weatherDeclared)
	}
}

// The program has a package that prints as it starts, and cannot start without a variable.
func TestAUsersOwnProgram(t *testing.T) {
	program := filepath.Join(t.TempDir(), "program.exe")
	if out, err := exec.Command("go", "build", "-o", program, "./testdata/program").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	cmd := exec.Command(program)
	cmd.Env = append(os.Environ(), "DATABASE_URL=somewhere")
	if out, err := cmd.CombinedOutput(); err != nil || string(out) != "connecting...main\n42\n42\n" {
		t.Errorf("%v\n%s", err, out)
	}
}
