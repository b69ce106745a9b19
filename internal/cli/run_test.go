package cli_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/cli/clitest"
	"github.com/toolpost/toolpost/internal/fakeapi"
)

func readsNote(t *testing.T) (*clitest.User, *fakeapi.Server) {
	u := clitest.New(t)
	u.Write("note.txt", "The launch is in Lisbon.\n")
	return u, fakeapi.Start(t, fakeapi.Calls("read_file", `{"path":"note.txt"}`), fakeapi.Say("In Lisbon."), fakeapi.Say("You are welcome."))
}

func TestRunOnEveryProtocol(t *testing.T) {
	t.Parallel()
	for _, protocol := range fakeapi.Protocols {
		u, api := readsNote(t)
		out := u.Run(0, "run", "-m", protocol+"/never/heard-of", "--base-url", api.URL, "-T", "files=.", "-s", "Be brief.", "Where?")
		if out.Stdout != "In Lisbon.\n" || !strings.Contains(out.Stderr, "✓ read_file") || !strings.Contains(api.Bodies()[1], "The launch is in Lisbon.") {
			t.Errorf("%s: %+v", protocol, out)
		}
		run := u.Run(0, "run", "-c", "--json", "Thanks").JSON()
		if run.Text != "You are welcome." || !strings.HasPrefix(api.Bodies()[2], strings.TrimSuffix(api.Bodies()[1], "]}")) {
			t.Errorf("%s: a new process did not go on from the same bytes: %+v", protocol, run)
		}
		if got := u.Run(0, "logs", run.Run, "--request", "2").Stdout; got != api.Bodies()[1]+"\n" {
			t.Errorf("%s: logs gives the request as\n%s\nnot\n%s", protocol, got, api.Bodies()[1])
		}
	}
}

func TestJSONHasTheContractsShapeWhateverTheOutcome(t *testing.T) {
	t.Parallel()
	u, api := readsNote(t)
	u.Write("tools.jsonl", "\ufeff"+`{"name":"read_file","inputSchema":{"type":"object"}}`+"\r\n\r\n")
	refusing := fakeapi.Start(t, fakeapi.Turn{Status: 401, Text: `{"error":{"message":"Bad key"}}`})
	for _, c := range []struct {
		code         int
		status, says string
		args         []string
	}{
		{0, "done", `"error":null`, api.Run("-T", "files")},
		{1, "failed", "Bad key", refusing.Run()},
		{1, "failed", "cut off", fakeapi.Start(t, fakeapi.Turn{Text: "Half", Truncated: true}).Run()},
		{2, "failed", "unknown flag", api.Run("--frobnicate")},
		{2, "failed", "price of openai-chat/fake is unknown", refusing.Run("--max-cost", "1")},
		{2, "failed", "more than zero", api.Run("--max-steps", "0")},
		{2, "failed", "three ways", []string{"run"}},
		{2, "failed", "ANTHROPIC_API_KEY", []string{"run", "-m", "anthropic/claude-sonnet-5-5"}},
		{2, "failed", "there is no toolset", api.Run("-T", "file")},
		{3, "paused", `"reason":"needs_output"`, api.Run("--catalogue", "tools.jsonl", "--yes")},
		{4, "budget", "1 steps", api.Run("-T", "files", "--max-steps", "1")},
		{4, "budget", "$0.0001", api.Run("-T", "files", "--max-cost", "0.0001", "--price", "3,15")},
	} {
		out := u.Run(c.code, append(c.args, "--json", "go")...)
		var members map[string]json.RawMessage
		_ = json.Unmarshal([]byte(out.Stdout), &members)
		if len(members) != 8 || members["calls"][0] != '[' || members["pending"][0] != '[' || out.JSON().Status != c.status || !strings.Contains(out.Stdout, c.says) {
			t.Errorf("%v printed %s", c.args, out.Stdout)
		}
	}
	if n := len(refusing.Bodies()); n != 1 {
		t.Errorf("%d requests, though one run had no price", n)
	}
}

func TestPromptFromStdin(t *testing.T) {
	t.Parallel()
	u, api := clitest.New(t), fakeapi.Start(t, fakeapi.Say("ok"))
	u.Stdin = "\ufeffpiped é\r\n"
	u.Run(0, api.Run()...)
	u.Run(0, api.Run("Review", "-")...)

	idle, keptOpen, _ := os.Pipe()
	defer keptOpen.Close()
	defer idle.Close()
	cmd := u.Command(api.Run("Alone")...)
	if cmd.Stdin = idle; cmd.Run() != nil {
		t.Error("it failed with an idle stdin")
	}
	for i, want := range []string{`"piped é"`, `"Review\n\npiped é"`, `"Alone"`} {
		if !strings.Contains(api.Bodies()[i], want) {
			t.Errorf("%s lacks %s", api.Bodies()[i], want)
		}
	}
}

func TestRecordAndReplayKeepNoKey(t *testing.T) {
	t.Parallel()
	const key = "sk-test-0123456789"
	u, api := readsNote(t)
	u.Write("note.txt", "The key is "+key)
	u.Env = []string{"ANTHROPIC_API_KEY=" + key, "ANTHROPIC_BASE_URL=" + api.URL}
	u.Run(0, "run", "-T", "files", "--record", "traffic.json", "Where?").Has("Using anthropic/")
	u.Run(0, "run", "-m", "anthropic/x", "--base-url", strings.Replace(api.URL, "://", "://me:"+key+"@", 1), "Hi")
	down := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer down.Close()
	u.Run(1, "run", "-m", "anthropic/x", "--base-url", down.URL+"?api-key=other-"+key[3:], "-s", "Use "+key, "--extra", `{"k":"`+key+`"}`, "Hi")
	stored, _ := filepath.Glob(filepath.Join(u.Home, "journal.db*"))
	for _, path := range append(stored, filepath.Join(u.Dir, "traffic.json")) {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(key[3:])) {
			t.Errorf("%s holds the key", path)
		}
	}
	u.Env = nil
	if got := u.Run(0, "run", "-T", "files", "--replay", "traffic.json", "--json", "Where?").JSON(); got.Text != "In Lisbon." || len(api.Bodies()) != 4 {
		t.Errorf("%+v after %d requests", got, len(api.Bodies()))
	}
}

func TestListeningServerIsFound(t *testing.T) {
	t.Parallel()
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"data":[{"id":"embed-1"},{"id":"small"}]}`)
	})
	mux.Handle("/", fakeapi.Script(func(int, []byte) fakeapi.Turn { return fakeapi.Say("Hello.") }))
	server := httptest.NewServer(mux)
	defer server.Close()
	u := clitest.New(t)
	u.Env = []string{"TOOLPOST_LOCAL_URLS=" + server.URL + "/v1"}
	u.Run(0, "run", "--no-log", "Hi").Has("/small", "Hello.")
	if kept, _ := os.ReadDir(u.Home); len(kept) > 0 {
		t.Errorf("--no-log kept %v", kept)
	}
}

func TestDemoNeedsNoModel(t *testing.T) {
	t.Parallel()
	out := clitest.New(t).Run(0, "demo").Has("✓ get_order_status", "✓ convert_currency", "Rotterdam", "54")
	if first, _, _ := strings.Cut(out.Stdout, "\n"); !strings.Contains(first, "replayed from a recording") {
		t.Errorf("the first line is %q", first)
	}
}

func TestToolsCall(t *testing.T) {
	t.Parallel()
	u, _ := readsNote(t)
	call := []string{"tools", "call", "-T", "files=" + u.Dir}
	u.Run(0, append(call, "read_file", fmt.Sprintf(`{"path":%q}`, filepath.Join(u.Dir, "note.txt")))...).Has("Lisbon")
	u.Run(1, append(call, "read_file", `{}`)...).Has("path: is required")
	u.Run(1, append(call, "red_file", `{}`)...).Has("nearest names are: read_file")
	u.Run(1, append(call, "write_file", `{"path":"a","content":""}`, "--yes", "--deny", "write_*")...).Has("Denied")
	u.Run(3, append(call, "write_file", `{"path":"a","content":""}`)...).Has("--yes")
	if _, err := os.Stat(filepath.Join(u.Dir, "a")); err == nil {
		t.Error("the file was written")
	}
	u.Run(0, "tools", "list", "-T", "files", "--json").Has(`{"tools":[{"name":"list_files"`, `"inputSchema":{`)
	u.Run(0, "--version").Has("toolpost version")
	u.Run(0, "completion", "bash").Has("complete")
}

func TestRequestFlags(t *testing.T) {
	t.Parallel()
	u := clitest.New(t)
	var picture bytes.Buffer
	_ = png.Encode(&picture, image.NewGray(image.Rect(0, 0, 1, 1)))
	u.Write("a.png", picture.String())
	u.Write("a.pdf", "%PDF-1.4")
	u.Write("answer.json", "\ufeff{\"type\":\"object\", // the answer\r\n\"properties\":{\"n\":{\"type\":\"integer\"}},\"required\":[\"n\"],}")
	u.Write("tools.json", `{"tools":[{"name":"find.it","inputSchema":{"type":"object"}}]}`)
	for protocol, wants := range map[string][]string{
		"anthropic":   {`"tool_choice":{"type":"tool","name":"find_it","disable_parallel_tool_use":true}`, `"strict":true`, `"type":"image"`, `"type":"document"`, "web_search_", `"effort":"low"`, "cache_control"},
		"openai":      {`"tool_choice":{"type":"function","name":"find_it"}`, `"parallel_tool_calls":false`, `"strict":true`, "input_image", "input_file", `"web_search"`, `"store":false`},
		"openai-chat": {`"function":{"name":"find_it"}}`, `"strict":true`, "image_url", "file_data", `"reasoning_effort":"low"`},
		"gemini":      {`"allowedFunctionNames":["find_it"]`, "image/png", "application/pdf", "googleSearch", `"thinkingLevel":"LOW"`},
	} {
		api := fakeapi.Start(t, fakeapi.Calls("find_it", "{}"))
		args := []string{"run", "-m", protocol + "/x", "--base-url", api.URL, "--json", "go"}
		more := []string{"--catalogue", "tools.json", "--tool-choice", "find.it", "--one-call", "--strict", "-a", "a.png", "-a", "a.pdf", "--effort", "low"}
		if protocol != "openai-chat" {
			more = append(more, "--server-tool", "web_search")
		}
		u.Run(3, append(args, more...)...).Has(`"name":"find.it"`)
		for _, want := range wants {
			if !strings.Contains(api.Bodies()[0], want) {
				t.Errorf("%s: %s lacks %s", protocol, api.Bodies()[0], want)
			}
		}

		args[4] = fakeapi.Start(t, fakeapi.Say(`{"n":"many"}`), fakeapi.Say(`{"n":3}`)).URL
		if got := u.Run(0, append(args, "--schema", "answer.json")...).JSON(); string(got.Data) != `{"n":3}` {
			t.Errorf("%s: the answer is %s", protocol, got.Data)
		}
	}
}

func TestChat(t *testing.T) {
	t.Parallel()
	u, api := readsNote(t)
	u.Stdin = "Where?\n\nThanks\n"
	if out := u.Run(0, "chat", "-m", "gemini/x", "--base-url", api.URL, "-T", "files"); out.Stdout != "In Lisbon.\nYou are welcome.\n" {
		t.Errorf("%+v", out)
	}
}
