package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/cli/clitest"
	"github.com/toolpost/toolpost/internal/fakeapi"
)

// withManyTools gives the user many.jsonl: get_weather and 40 other tools.
func withManyTools(t *testing.T) *clitest.User {
	u := clitest.New(t)
	lines := `{"name":"get_weather","description":"Gives the forecast.","inputSchema":{"type":"object"}}` + "\n"
	for i := range 40 {
		lines += fmt.Sprintf(`{"name":"filler_%d","description":"Does chore %d.","inputSchema":{"type":"object"}}`+"\n", i, i)
	}
	u.Write("many.jsonl", lines)
	return u
}

func TestToolsSearch(t *testing.T) {
	t.Parallel()
	u := withManyTools(t)
	u.Run(0, "tools", "search", "--catalogue", "many.jsonl", "forecasts").Has("get_weather  Gives the forecast.")
	u.Run(2, "tools", "search", "forecasts").Has("no tools")
	u.Run(2, "tools", "search", "--catalogue", "many.jsonl", "--embedder", "minilm", "x").Has("PROVIDER/MODEL")
	u.Stdin = "\uFEFFget_weather\r\n\nfiller_3\nchore 7"
	got := u.Run(0, "tools", "search", "-k", "1", "--catalogue", "many.jsonl", "--deny", "filler_3").Stdout
	if lines := strings.Split(got, "\n"); len(lines) != 5 || lines[0] != `["get_weather"]` || lines[1] != `[]` || lines[2] == `["filler_3"]` || lines[3] != `["filler_7"]` {
		t.Error(got)
	}
}

func TestToolsListShowsSearchOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	u := withManyTools(t)
	u.Run(0, "tools", "list", "--catalogue", "many.jsonl").Has("TOKENS", "filler_39", "tokens to each request")
	u.Run(0, "tools", "list", "--search", "--code", "--catalogue", "many.jsonl", "--json").Has(`"name":"run_code"`, `"name":"search_tools"`, `"name":"call_tool"`, `"tokens":`)
	u.Run(2, "tools", "list", "--search", "of").Has("on, off or auto")
}

func TestRunSearchesAboveThirtyTools(t *testing.T) {
	t.Parallel()
	u := withManyTools(t)
	api := fakeapi.Start(t, fakeapi.Calls("search_tools", `{"query":"forecast"}`), fakeapi.Calls("call_tool", `{"name":"get_weather","arguments":{}}`))
	outcome := u.Run(3, api.Run("--catalogue", "many.jsonl", "--pin", "filler_9", "--json", "Will it rain?")...).JSON()
	if first := api.Bodies()[0]; strings.Contains(first, "Gives the forecast") || !strings.Contains(first, "chore 9") || outcome.Pending[0].Name != "get_weather" {
		t.Errorf("%+v after %s", outcome, first)
	}
}

func TestAScriptResumesInAnotherProcess(t *testing.T) {
	t.Parallel()
	u := clitest.New(t)
	api := fakeapi.Start(t, fakeapi.Calls("run_code", `{"code":"const content = Date.now() + ' ' + Math.random(); await tools.list_files({path: '.'}); `+
		`await tools.write_file({path: 'out.txt', content}); return content"}`), fakeapi.Say("Written."))
	paused := u.Run(3, api.Run("-T", "files=.", "--code", "--json", "Write it.")...).JSON()
	done := u.Run(0, "resume", paused.Run, "--approve", "all", "--json").JSON()
	written, err := os.ReadFile(filepath.Join(u.Dir, "out.txt"))
	if err != nil || !strings.Contains(string(paused.Pending[0].Arguments), string(written)) || !strings.Contains(done.Calls[0].Output, string(written)) {
		t.Errorf("wrote %s, %v; %+v; %+v", written, err, paused, done)
	}
}
