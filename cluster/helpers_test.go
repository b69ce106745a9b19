//go:build unix

package cluster_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"go.temporal.io/sdk/client"
	temporallog "go.temporal.io/sdk/log"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/cluster"
	"github.com/toolpost/toolpost/internal/proc"
	"github.com/toolpost/toolpost/internal/testenv"
	"github.com/toolpost/toolpost/journal/postgres"
)

// The test binary is also the worker, started as: BINARY worker TEMPORAL POSTGRES LEDGER.
func TestMain(m *testing.M) {
	if len(os.Args) != 5 || os.Args[1] != "worker" {
		os.Exit(m.Run())
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	for { // A supervisor would do the same while a service is down.
		temporal, err := dial(os.Args[2])
		journal, journalErr := postgres.Open(ctx, os.Args[3], 0)
		if err == nil && journalErr == nil {
			worker := cluster.Worker{Temporal: temporal, Agents: map[string]*toolpost.Agent{"clerk": clerk(journal, os.Args[4])}}
			if err = worker.Run(ctx); err == nil {
				return
			}
		}
		log.Print(err, journalErr)
		time.Sleep(time.Second)
	}
}

func dial(address string) (client.Client, error) {
	return client.Dial(client.Options{HostPort: address, Logger: temporallog.NewStructuredLogger(slog.New(slog.DiscardHandler))})
}

// plan is a prompt for the scripted model: call Tool at each step but the last.
type plan struct {
	Tool  string
	Steps int
	// Think is how many milliseconds a reply takes.
	Think int
}

func (p plan) String() string {
	text, _ := json.Marshal(p)
	return string(text)
}

type planner struct{}

func (planner) Info() toolpost.ModelInfo { return toolpost.ModelInfo{Window: 200_000} }

func (planner) Generate(ctx context.Context, req *toolpost.Request) (*toolpost.Reply, error) {
	var p plan
	var last struct{ Step int }
	err := json.Unmarshal([]byte(req.Messages[0].Text), &p)
	if n := len(req.Messages); n > 2 {
		err = json.Unmarshal(req.Messages[n-2].Calls[0].Arguments, &last)
	}
	if p.Think > 0 {
		select {
		case <-time.After(time.Duration(p.Think) * time.Millisecond):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	m := &toolpost.Message{Text: "confidential answer"}
	if step := last.Step + 1; step < p.Steps {
		m = &toolpost.Message{Calls: []toolpost.Call{{ID: fmt.Sprint("c", step), Name: p.Tool, Arguments: fmt.Appendf(nil, `{"Step":%d}`, step)}}}
	}
	return &toolpost.Reply{Message: m}, err
}

// clerk's writes each add a line, "RUN STEP", to the ledger file.
func clerk(journal toolpost.Journal, ledger string) *toolpost.Agent {
	type input struct{ Step int }
	write := func(ctx context.Context, in input) (string, error) {
		file, err := os.OpenFile(ledger, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
		if err != nil {
			return "", err
		}
		defer file.Close()
		_, err = fmt.Fprintln(file, toolpost.ScopeOf(ctx).Run(), in.Step)
		return "written", err
	}
	read := func(name string, size int) *toolpost.Tool {
		return toolpost.Func(name, "", func(context.Context, input) (string, error) { return strings.Repeat("confidential ", size/13), nil }, toolpost.ReadOnly)
	}
	refund := toolpost.Func("refund", "", write, toolpost.Mutating)
	refund.NeedsApproval = true
	return &toolpost.Agent{Model: planner{}, Journal: journal, Budget: toolpost.Budget{Steps: 1000},
		Tools: []toolpost.Toolset{toolpost.Func("write", "", write, toolpost.Mutating), refund, read("read", 1000), read("page", 20_000)}}
}

type testCluster struct {
	*cluster.Client
	t        testing.TB
	database *testenv.PostgresServer
	server   *testenv.TemporalServer
	ledger   string
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newCluster(t testing.TB) *testCluster {
	c := &testCluster{t: t, database: testenv.Postgres(t), server: testenv.Temporal(t), ledger: filepath.Join(t.TempDir(), "ledger")}
	journal := must(postgres.Open(t.Context(), c.database.URL, 0))
	c.Client = &cluster.Client{Temporal: must(dial(c.server.Address)), Journal: journal}
	t.Cleanup(func() {
		c.Temporal.Close()
		journal.Close()
	})
	return c
}

type workerProcess struct {
	*proc.Process
	signal func(os.Signal) error
}

func (c *testCluster) startWorker() workerProcess {
	cmd := exec.Command(must(os.Executable()), "worker", c.server.Address, c.database.URL, c.ledger)
	p := must(proc.Start(cmd))
	c.t.Cleanup(p.Kill)
	return workerProcess{p, cmd.Process.Signal}
}

func (c *testCluster) start(run string, p plan) {
	must(c.Start(c.t.Context(), "clerk", p.String(), toolpost.WithID(run)))
}

// writes counts each line of the ledger.
func (c *testCluster) writes() map[string]int {
	text, _ := os.ReadFile(c.ledger)
	counts := map[string]int{}
	for line := range strings.Lines(string(text)) {
		counts[strings.TrimSpace(line)]++
	}
	return counts
}

// reach waits for a run's next record of a kind.
func (c *testCluster) reach(run string, kind toolpost.Kind) {
	c.t.Helper()
	for event, err := range c.Events(c.t.Context(), run, len(must(c.Journal.Read(c.t.Context(), run, 0)))) {
		if event.Kind == kind {
			return
		} else if event.Outcome != nil {
			c.t.Fatalf("%s ended with no %s record: %v", run, kind, err)
		}
	}
}
