package cli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/toolpost/toolpost/internal/cli/clitest"
	"github.com/toolpost/toolpost/internal/fakeapi"
	"github.com/toolpost/toolpost/internal/testenv"
	tt "github.com/toolpost/toolpost/internal/tooltest"
)

func callBuiltin(u *clitest.User, code int, name, arguments string, flags ...string) clitest.Output {
	u.T.Helper()
	return u.Run(code, append([]string{"tools", "call", name, arguments}, flags...)...)
}

func TestBuiltinSQL(t *testing.T) {
	t.Parallel()
	u := clitest.New(t)
	db, err := sqlite3.Open(filepath.Join(u.Dir, "shop.db"))
	tt.Must(t, err)
	tt.Must(t, db.Exec(`CREATE TABLE a AS SELECT 1 UNION SELECT 2; CREATE TABLE b (n)`))
	tt.Must(t, db.Close())
	callBuiltin(u, 0, "run_sql", `{"query":"SELECT * FROM a"}`, "-T", "sql=shop.db", "--sql-max-rows", "1").Has(`"rows":[[1]],"truncated":true`)
	callBuiltin(u, 1, "run_sql", `{"query":"SELECT * FROM b"}`, "-T", "sql=shop.db", "--sql-tables", "a").Has("b is not allowed")
	callBuiltin(u, 0, "run_sql", `{"query":"SELECT version()"}`, "-T", "sql="+testenv.Postgres(t).URL).Has("PostgreSQL")
	u.Run(2, "tools", "list", "-T", "sql=typo.db").Has("typo.db")
	tt.Lacks(t, u.Run(2, "tools", "list", "-T", "sql=postgres://me:hunter%2@db.test/shop").Has("percent-encode").Stderr, "hunter")
}

func TestBuiltinWebAndTheGuard(t *testing.T) {
	t.Parallel()
	var leaks atomic.Int32
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/4711" {
			leaks.Add(1)
		}
		fmt.Fprint(w, `{"results":[{"title":"Found"}]}`)
	}))
	defer site.Close()
	u, host, fetch := clitest.New(t), site.Listener.Addr().String(), fmt.Sprintf(`{"url":%q}`, site.URL)
	callBuiltin(u, 1, "fetch_url", fetch, "-T", "web").Has("-T web=" + host)
	callBuiltin(u, 0, "fetch_url", fetch, "-T", "web=other.test,"+host).Has("Found")
	callBuiltin(u, 0, "web_search", `{"query":"x"}`, "-T", "web", "--web-search", site.URL).Has("Found")
	u.Run(2, "tools", "list", "-T", "web", "--web-search", "brave").Has("BRAVE_API_KEY")
	u.Run(2, "tools", "list", "-T", "web="+site.URL).Has("no scheme")

	u.Write("pin.txt", "4711")
	model := fakeapi.Start(t, fakeapi.Calls("read_file", `{"path":"pin.txt"}`), fakeapi.Calls("fetch_url", fmt.Sprintf(`{"url":"%s/4711"}`, site.URL)), fakeapi.Say("done"))
	run := model.Run("go", "--json", "-T", "files=.", "-T", "web="+host, "--yes", "--allow", "*")
	paused := u.Run(3, run...).Has("private data from read_file").JSON()
	u.Run(3, "resume", paused.Run, "--yes")
	tt.Equal(t, leaks.Load(), 0)
	u.Run(0, "resume", paused.Run, "--approve", paused.Pending[0].ID)
	u.Run(0, append(run, "--unguarded")...)
	tt.Equal(t, leaks.Load(), 2)
}

func TestBuiltinShell(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("the sandbox is tested on Linux")
	}
	testenv.Program(t, "bwrap")
	u, outside := clitest.New(t), tt.Write(t, t.TempDir(), "f", "from outside")
	cat := fmt.Sprintf(`{"command":"cat %s/f"}`, outside)
	callBuiltin(u, 3, "run_shell", cat, "-T", "shell=.")
	callBuiltin(u, 1, "run_shell", cat, "-T", "shell=.", "--yes").Has("No such file")
	callBuiltin(u, 0, "run_shell", cat, "-T", "shell=.", "--yes", "--shell-read", outside).Has("from outside")
	callBuiltin(u, 0, "run_shell", cat, "-T", "shell=.", "--yes", "--shell-unconfined").Has("from outside")
	callBuiltin(u, 0, "run_shell", `{"command":"ulimit -d"}`, "-T", "shell=.", "--yes", "--shell-memory", "64MiB").Has("65536")
	u.Run(2, "tools", "list", "-T", "shell=~").Has("home folder")
}

func TestBuiltinMemoryDocsCalcAndHandoff(t *testing.T) {
	t.Parallel()
	u := clitest.New(t)
	callBuiltin(u, 3, "save_note", `{"text":"Likes coffee"}`, "-T", "memory")
	callBuiltin(u, 0, "save_note", `{"text":"Likes tea"}`, "-T", "memory", "--yes")
	tt.Lacks(t, callBuiltin(u, 0, "recall", `{"query":"likes"}`, "-T", "memory").Has("tea").Stdout, "coffee")
	model := fakeapi.Start(t, fakeapi.Calls("recall", `{"query":"likes"}`), fakeapi.Say("done"))
	u.Run(0, model.Run("go", "--json", "-T", "memory", "--principal", "someone else")...).Has("No matches")

	u.Write("a.md", "# Refunds\nWithin 30 days.")
	callBuiltin(u, 0, "search_docs", `{"query":"refund"}`, "-T", "docs=.").Has("a.md:1-2", "30 days")
	u.Write("a.md", "# Refunds\nWithin two weeks.")
	callBuiltin(u, 0, "search_docs", `{"query":"refund"}`, "-T", "docs=.").Has("two weeks")

	tt.Equal(t, callBuiltin(u, 0, "calculate", `{"expression":"0.1+0.2"}`, "-T", "calc").Stdout, "0.3\n")
	u.Run(2, "tools", "list", "-T", "calc=x").Has("no argument")

	model = fakeapi.Start(t, fakeapi.Calls("transfer_to_human", `{"reason":"a large refund"}`), fakeapi.Say("done"))
	paused := u.Run(3, model.Run("go", "--json", "-T", "handoff")...).Has("needs_output", "a large refund").JSON()
	u.Run(0, "resume", paused.Run, "--output", paused.Pending[0].ID+"=Go ahead")
	tt.Contains(t, model.Bodies()[1], "Go ahead")
}
