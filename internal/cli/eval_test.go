package cli_test

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/cli/clitest"
	"github.com/toolpost/toolpost/internal/fakeapi"
	"github.com/toolpost/toolpost/internal/testenv"
)

// on returns the arguments of another command than run, on the server.
func on(api *fakeapi.Server, command string, more ...string) []string {
	return append([]string{command}, api.Run(more...)[1:]...)
}

func lookupExample(name string) string {
	return filepath.Join(testenv.Root(), "examples", "lookup", name)
}

func TestLint(t *testing.T) {
	t.Parallel()
	u := clitest.New(t)
	u.Write("empty.db", "")
	u.Run(0, "lint", "-T", "files", "-T", "sql=empty.db", "-T", "web", "-T", "calc", "-T", "memory", "-T", "docs=.", "-T", "handoff", "-T", "shell=.", "-T", "browser", "-T", "desktop").
		Has("errors: 0, warnings: 0, hints: 0")
	u.Run(0, "lint", "--json", lookupExample("precise.json")).Has(`{"findings":[]}`)
	u.Run(5, "lint", "--json", "--catalogue", lookupExample("vague.json")).Has(`{"tool":"lookup","rule":"name-vague","severity":"warning","message":`)
	u.Run(5, "lint", "--sarif", lookupExample("")).Has(`"ruleId":"parameter-vague"`, `"startLine":2`)
	u.Run(0, "lint", lookupExample("vague.json"), "--off", "name-vague,description-thin,parameter-vague,parameter-undescribed")
	u.Run(2, "lint").Has("no tools")
	u.Run(2, "lint", "--strict", lookupExample("precise.json")).Has("--catalogue")
	u.Run(2, "lint", "--overlay", "overlay.yaml", lookupExample("precise.json")).Has("--catalogue")
	if err := os.Symlink(lookupExample(""), filepath.Join(u.Dir, "link")); err != nil {
		t.Skip(err)
	}
	u.Run(5, "lint", "link").Has(filepath.Join("link", "vague.json:2"))
}

func TestEvalComparesTheLookupExample(t *testing.T) {
	t.Parallel()
	u := clitest.New(t)
	api := fakeapi.StartScript(t, func(_ int, body []byte) fakeapi.Turn {
		if bytes.Contains(body, []byte("lookup_order")) {
			return fakeapi.Calls("lookup_order", `{"order_id":"ORD-1042"}`)
		}
		return fakeapi.Say("I cannot tell.")
	})
	args := on(api, "eval", lookupExample("suite.yaml"), "--junit", "junit.xml")
	u.Run(5, args...).Has("3/10  30%", "1/10  10%", "precise against vague: better on 1, worse on 3", "7 × expected lookup, got (no call)")
	u.Run(0, append(args, "--resume", "--json", "--threshold", "0.1")...).Has(`"bad_arguments":6`, `"needless_call":3`)
	var junit struct {
		Failures []struct{} `xml:"testsuite>testcase>failure"`
	}
	text, _ := os.ReadFile(filepath.Join(u.Dir, "junit.xml"))
	if err := xml.Unmarshal(text, &junit); err != nil || len(junit.Failures) != 16 || len(api.Bodies()) != 20 {
		t.Errorf("%v: %d failures, %d requests", err, len(junit.Failures), len(api.Bodies()))
	}
	u.Run(4, append(args, "--price", "1000,1000", "--max-cost", "0.0001", "-j", "1")...).Has("--resume", "19 trials were not run")
	u.Run(2, append(args, "--variant", "a: {cod: true}")...).Has("did you mean code")
}

func TestEvalKeepsTheLowestCapAndResumesByAnyPath(t *testing.T) {
	t.Parallel()
	u := clitest.New(t)
	u.Write("suite.jsonl", `{"prompt":"Hello","no_call":true}`)
	api := fakeapi.StartScript(t, func(int, []byte) fakeapi.Turn { return fakeapi.Say("Hi.") })
	args := on(api, "eval", "--price", "1000,1000", "-j", "1")
	u.Run(4, append(args, "suite.jsonl", "--variant", "a: {}", "--variant", "b: {max-cost: 0.0001}")...)
	u.Run(4, append(args, "suite.jsonl", "--max-cost", "0.0001", "--variant", "a: {max-cost: 9}", "--variant", "b: {max-cost: 9}")...)
	u.Run(0, append(args, "./suite.jsonl", "--resume", "--variant", "a: {}", "--variant", "b: {}")...)
	if n := len(api.Bodies()); n != 3 {
		t.Errorf("%d requests, want one for each run", n)
	}
}

func TestAVariantsPathsStartAtItsOwnSuite(t *testing.T) {
	t.Parallel()
	u := clitest.New(t)
	u.Write("first.jsonl", `{"prompt":"Hello","no_call":true}`)
	api := fakeapi.StartScript(t, func(int, []byte) fakeapi.Turn { return fakeapi.Say("Hi.") })
	u.Run(5, on(api, "eval", "first.jsonl", lookupExample("suite.yaml"))...).Has("precise against vague")
}

func TestEvalHoldsBackAScriptsWrites(t *testing.T) {
	t.Parallel()
	u := clitest.New(t)
	u.Write("suite.jsonl", `{"prompt":"Save it","calls":[{"tool":"write_file","args":{"path":"a.txt"}}]}`)
	api := fakeapi.Start(t, fakeapi.Calls("run_code", `{"code":"await tools.write_file({path:'a.txt',content:'x'})"}`), fakeapi.Say("Saved."))
	args := on(api, "eval", "suite.jsonl", "-T", "files=.", "--yes", "--variant", "scripts: {code: true}")
	for _, writes := range []bool{false, true} {
		u.Run(0, append(args, fmt.Sprint("--writes=", writes))...)
		if _, err := os.Stat(filepath.Join(u.Dir, "a.txt")); (err == nil) != writes {
			t.Errorf("writes %v: %v", writes, err)
		}
	}
}

func TestEvalCaseReplaysALoggedRun(t *testing.T) {
	t.Parallel()
	u, api := readsNote(t)
	u.Run(0, api.Run("-T", "files", "--id", "r", "Where?")...)
	u.Write("suite.yaml", u.Run(0, "eval", "case", "r").Has("Lisbon").Stdout)
	u.Write("suite.jsonl", u.Run(0, "eval", "case", "--jsonl", "r").Stdout)
	for _, suite := range []string{"suite.yaml", "suite.jsonl"} {
		u.Run(0, on(api, "eval", suite, "-T", "files="+t.TempDir())...)
		if bodies := api.Bodies(); !strings.Contains(bodies[len(bodies)-1], "Lisbon") {
			t.Error("the recorded result was not given")
		}
	}
}

func TestImproveWritesAnOverlayThatEveryCommandApplies(t *testing.T) {
	t.Parallel()
	u := clitest.New(t)
	u.Write("suite.jsonl", strings.Repeat(`{"prompt":"Where is it?","single_turn":true,"calls":[{"tool":"lookup"}]}`+"\n", 18))
	api := fakeapi.StartScript(t, func(_ int, body []byte) fakeapi.Turn {
		switch has := func(text string) bool { return bytes.Contains(body, []byte(text)) }; {
		case has("rejected_rewrite"):
			return fakeapi.Say(`{"lookup":{"description":"Finds a parcel."}}`)
		case has("You improve"):
			return fakeapi.Say(`{"lookup":{"description":"Finds things."}}`)
		case has("parcel") && !has("call_1_1"):
			return fakeapi.Calls("lookup", `{"id":"1"}`)
		}
		return fakeapi.Say("I cannot tell.")
	})
	vague := []string{"--catalogue", lookupExample("vague.json")}
	args := on(api, "improve", append(vague, "suite.jsonl")...)
	u.Run(0, args...).Has("Rewrite 1 rejected", "Rewrite 2 kept", "+description: Finds a parcel.", "0/6 before, 6/6 after", "more than noise")
	u.Run(2, args...).Has("overlay.yaml exists")
	u.Run(3, api.Run(append(vague, "--overlay", "overlay.yaml", "Where is it?")...)...) // It now makes the call, which has no handler.

	u.Write("changed.yaml", "overlay: overlay.yaml\ntools:\n  lookup: {description: Changed., command: [echo]}")
	u.Run(0, "tools", "list", "-f", "changed.yaml").Has("Finds a parcel.", "lookup has changed since")
	u.Write("servers.json", fmt.Sprintf(`{"mcpServers":{"s":{"command":%q,"args":["serve","--no-log","-f","changed.yaml"],"env":%s}}}`, os.Args[0], childEnv(u)))
	u.Run(0, "tools", "list", "--mcp-config", "servers.json").Has("s__lookup", "Finds a parcel.")
}

// childEnv is what makes the test binary act as the command, as a JSON object.
func childEnv(u *clitest.User) string {
	var members []string
	for _, setting := range u.Command().Env {
		if name, value, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "TOOLPOST_") {
			members = append(members, fmt.Sprintf("%q:%q", name, value))
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

func TestEvalPageKeepsTextAsText(t *testing.T) {
	t.Parallel()
	const markup = `</pre><script>document.title='taken'</script><img src=x onerror="document.title='taken'">`
	u := clitest.New(t)
	u.Write("suite.jsonl", fmt.Sprintf(`{"id":%q,"prompt":%[1]q,"calls":[{"tool":"calculate"}]}`, markup))
	api := fakeapi.Start(t, fakeapi.Calls(markup, "{}"), fakeapi.Say(markup))
	u.Run(5, on(api, "eval", "suite.jsonl", "-T", "calc", "--html", "report.html")...)

	args := []string{"--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir=" + t.TempDir(), "--dump-dom", "file://" + filepath.Join(u.Dir, "report.html")}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	dom, err := exec.CommandContext(t.Context(), testenv.Program(t, "chromium"), args...).Output()
	page := string(dom)
	if err != nil || !strings.Contains(page, "<title>Eval: suite</title>") || strings.Contains(page, "<script") || strings.Contains(page, "<img") ||
		strings.Count(page, "&lt;script&gt;") < 5 || !strings.Contains(page, "--heat: 100.0") || !strings.Contains(page, "width: 79.3%") || strings.Contains(page, "ZgotmplZ") {
		t.Errorf("%v\n%s", err, page)
	}
}
