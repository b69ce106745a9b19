package sqlite_test

import (
	"context"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/journal/sqlite"
	"github.com/toolpost/toolpost/toolposttest"
)

func open(t testing.TB, path string) *sqlite.Journal {
	t.Helper()
	j, err := sqlite.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { j.Close() })
	return j
}

func TestConformance(t *testing.T) {
	toolposttest.TestJournal(t, func(t *testing.T) func() toolpost.Journal {
		path := filepath.Join(t.TempDir(), "a folder?#", "journal.db")
		if runtime.GOOS == "windows" {
			path = filepath.Join(t.TempDir(), "journal.db")
		}
		return func() toolpost.Journal { return open(t, path) }
	})
}

func shop(j toolpost.Journal, refunds *int) *toolpost.Agent {
	type order struct {
		ID int64 `json:"id"`
	}
	find := toolpost.Func("find", "Finds an order.", func(_ context.Context, o order) (order, error) { return o, nil }, toolpost.ReadOnly)
	find.Flow = toolpost.Private
	refund := toolpost.Func("refund", "Refunds an order.", func(context.Context, order) (string, error) { *refunds++; return "refunded", nil }, toolpost.Mutating)
	refund.NeedsApproval = true
	clerk := toolpost.Agent{Model: toolposttest.Script(toolposttest.Call("refund", `{"id":"7"}`), toolposttest.Say("done")), Tools: []toolpost.Toolset{refund}}
	return &toolpost.Agent{Journal: j, Tools: []toolpost.Toolset{find, refund, clerk.AsTool("clerk", "Handles refunds.")}, Model: toolposttest.Script(
		toolposttest.Calls("find", `{"id":9007199254740993}`, "refund", `{"id":1}`), toolposttest.Call("clerk", `{"task":"Refund 7."}`), toolposttest.Say("Both are refunded."))}
}

var golden = flag.Bool("golden", false, "write the golden journal of the current format, if there is none")

// Each format version has a journal in testdata that is never written again.
func TestGoldenJournalsResume(t *testing.T) {
	current := fmt.Sprintf("testdata/v%d.db", toolpost.FormatVersion)
	if _, err := os.Stat(current); err != nil && *golden {
		j := open(t, current)
		agent := shop(j, new(0))
		r, _ := agent.Run(t.Context(), "Refund both.", toolpost.WithID("golden"), toolpost.As("customer"))
		_, _ = agent.Resume(t.Context(), "golden", toolpost.Decide(r.Pending[0].Approve("operator")))
		j.Close()
		os.RemoveAll(current + "-locks")
	}
	for version := 1; version <= toolpost.FormatVersion; version++ {
		data, err := os.ReadFile(fmt.Sprintf("testdata/v%d.db", version))
		path := filepath.Join(t.TempDir(), "journal.db")
		if err != nil || os.WriteFile(path, data, 0o600) != nil {
			t.Fatal(err)
		}
		j, refunds := open(t, path), 0
		runs, err := j.Runs(t.Context(), toolpost.RunFilter{Status: toolpost.StatusPaused})
		if err != nil || len(runs) != 1 {
			t.Fatalf("v%d lists %v, %v", version, runs, err)
		}
		r, err := shop(j, &refunds).Resume(t.Context(), "golden", toolpost.As("customer"), toolpost.Decide(runs[0].Pending[0].Approve("")))
		if err != nil || refunds != 1 || r.Text != "Both are refunded." || r.Calls[0].Result.Text != `{"id":9007199254740993}` {
			t.Errorf("v%d: %d refunds, %+v, %v", version, refunds, r, err)
		}
	}
}

func execute(t *testing.T, path, sql string) {
	t.Helper()
	conn, err := sqlite3.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if err := conn.Exec(sql); err != nil {
		t.Fatal(err)
	}
}

func TestRefusals(t *testing.T) {
	for change, want := range map[string]string{
		`PRAGMA user_version=99`: "upgrade toolpost",
		`UPDATE records SET record = replace(record, '"v":1', '"v":99')`: "upgrade toolpost",
		`PRAGMA application_id=0`:                            "not a toolpost journal",
		`UPDATE records SET record = '{"v":1' WHERE seq = 2`: "damaged record",
	} {
		path := filepath.Join(t.TempDir(), "journal.db")
		_, _ = shop(open(t, path), new(0)).Run(t.Context(), "go", toolpost.WithID("run"))
		execute(t, path, change)
		j, err := sqlite.Open(path)
		if err == nil {
			_, err = j.Read(t.Context(), "run", 0)
			j.Close()
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gave %v, want %q", change, err, want)
		}
	}
}

func TestTornWriteFallsBackToTheRecordBefore(t *testing.T) {
	dir, crashed := t.TempDir(), t.TempDir()
	j := open(t, filepath.Join(dir, "j.db"))
	_, _ = shop(j, new(0)).Run(t.Context(), "go", toolpost.WithID("run"))
	whole, _ := j.Read(t.Context(), "run", 0)
	for name, cut := range map[string]int{"j.db": 0, "j.db-wal": 100} {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil || os.WriteFile(filepath.Join(crashed, name), data[:len(data)-cut], 0o600) != nil {
			t.Fatal(err)
		}
	}
	torn := open(t, filepath.Join(crashed, "j.db"))
	records, err := torn.Read(t.Context(), "run", 0)
	if r, _ := shop(torn, new(0)).Resume(t.Context(), "run"); err != nil || len(records) != len(whole)-1 || r.Status != toolpost.StatusPaused {
		t.Errorf("%d of %d records, %v, and the run is %s", len(records), len(whole), err, r.Status)
	}
}

func TestFilesArePrivate(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	_, _ = shop(open(t, filepath.Join(dir, "j.db")), new(0)).Run(t.Context(), "go")
	_ = filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s: %v, %v", path, info.Mode(), err)
		}
		return nil
	})
}

// stepper makes a run of so many steps, each with one call that returns 1 KB.
func stepper(j toolpost.Journal, effect toolpost.Effect, steps int) *toolpost.Agent {
	page := strings.Repeat("lorem ipsum ", 85)
	tool := &toolpost.Tool{Name: "page", Effect: effect, Handler: func(context.Context, toolpost.Call) (toolpost.Output, error) { return toolpost.Output{Text: page}, nil }}
	return &toolpost.Agent{Model: counting{}, Tools: []toolpost.Toolset{tool}, Journal: j, Budget: toolpost.Budget{Steps: steps}}
}

type counting struct{}

func (counting) Info() toolpost.ModelInfo { return toolpost.ModelInfo{} }

func (counting) Generate(_ context.Context, req *toolpost.Request) (*toolpost.Reply, error) {
	call := toolpost.Call{Name: "page", Arguments: fmt.Appendf(nil, `{"n":%d}`, len(req.Messages))}
	return &toolpost.Reply{Message: &toolpost.Message{Calls: []toolpost.Call{call}}}, nil
}

func BenchmarkStep(b *testing.B) {
	for _, name := range []string{"none", "read", "write"} {
		b.Run(name, func(b *testing.B) {
			agent := stepper(nil, toolpost.ReadOnly, 100)
			if name != "none" {
				agent = stepper(open(b, filepath.Join(b.TempDir(), "j.db")), map[string]toolpost.Effect{"read": toolpost.ReadOnly}[name], 100)
			}
			for b.Loop() {
				if r, _ := agent.Run(b.Context(), "go"); r.Steps != 100 {
					b.Fatal(r.Error)
				}
			}
			b.ReportMetric(b.Elapsed().Seconds()*1000/float64(100*b.N), "ms/step")
		})
	}
}

func BenchmarkResume1000Steps(b *testing.B) {
	agent := stepper(open(b, filepath.Join(b.TempDir(), "j.db")), toolpost.ReadOnly, 1000)
	r, _ := agent.Run(b.Context(), "go")
	for b.Loop() {
		if r, _ := agent.Resume(b.Context(), r.Run); r.Steps != 1000 {
			b.Fatal(r.Error)
		}
	}
}
