package cli_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/cli/clitest"
	"github.com/toolpost/toolpost/internal/fakeapi"
)

// payment is the arguments of a write that shows in ledger.txt each time that it runs.
func payment(n int) string {
	return fmt.Sprintf(`{"path":"ledger.txt","old":"END","new":"paid%d END"}`, n)
}

func pays(t *testing.T) (*clitest.User, *fakeapi.Server) {
	u := clitest.New(t)
	u.Write("ledger.txt", "END")
	return u, fakeapi.Start(t, fakeapi.Calls("edit_file", payment(1), "edit_file", payment(2)), fakeapi.Say("Paid."))
}

func wantLedger(t *testing.T, dir, want string) {
	t.Helper()
	if got, _ := os.ReadFile(filepath.Join(dir, "ledger.txt")); string(got) != want {
		t.Errorf("the ledger has %q, want %q", got, want)
	}
}

func TestPauseAndResumeFromAnotherFolder(t *testing.T) {
	t.Parallel()
	u, api := pays(t)
	paused := u.Run(3, api.Run("-T", "files=.", "--json", "Pay")...).Has("toolpost resume", "--approve call_1_1", "+paid1").JSON()
	dir := u.Dir
	u.Dir = t.TempDir()
	u.Run(0, "logs", "--pending").Has(paused.Run, "call_1_2", "needs_approval")
	u.Run(2, "resume", paused.Run, "--approve", "call_9")
	u.Run(2, "resume", "no-such-run")
	u.Run(2, "resume", paused.Run, "-T", "files=.").Has("folder where it began")
	for range 2 {
		if got := u.Run(3, "resume", paused.Run, "--approve", "call_1_1", "--json").JSON(); len(got.Pending) != 1 || got.Pending[0].ID != "call_1_2" {
			t.Errorf("pending: %+v", got.Pending)
		}
	}
	u.Run(0, "resume", paused.Run, "--deny", "all", "--reason", "one is enough").Has("Paid.")
	u.Run(0, "resume", paused.Run, "--approve", "call_1_2").Has("already")
	wantLedger(t, dir, "paid1 END")
	u.Run(0, "logs", paused.Run).Has("approved by", "denied by", "one is enough", "tokens in")
	u.Run(0, "logs", "--json").Has(`[{"run":"` + paused.Run + `","status":"done"`)
	u.Run(0, "logs", paused.Run, "--jsonl").Has(`"kind":"decision"`)
	u.Run(0, "logs", "--delete", "--older-than", "1h").Has("Deleted 0")
	u.Run(0, "logs", "--delete", "--older-than", "1ns").Has("Deleted 1")
}

func TestAnAnswerIsNeverLostOrMistaken(t *testing.T) {
	t.Parallel()
	u, api := pays(t)
	u.Run(3, api.Run("-T", "files", "--id", "r", "Pay")...)
	u.Run(2, "resume", "r", "--approve", "all", "--deny", "call_1_l").Has("not a pending call")
	u.Run(2, "resume", "r", "--edit", "call_1_1=").Has("CALL=JSON")
	u.Run(2, "resume", "r", "--output", "call_1_1").Has("CALL=TEXT")
	u.Run(2, "resume", "r", "--tool-choice", "misspelled") // The run is now failed, with its questions open.
	u.Run(0, "resume", "r", "--tool-choice", "auto", "--deny", "call_1_1", "--deny", "write_file", "--approve", "all")
	wantLedger(t, u.Dir, "paid2 END")
}

func TestResumeEditsSuppliesAndRaisesBudgets(t *testing.T) {
	t.Parallel()
	u, api := pays(t)
	u.Run(3, api.Run("-T", "files", "--id", "r", "--max-steps", "1", "Pay")...)
	u.Run(4, "resume", "r", "--edit", "call_1_1="+payment(7), "--output", "call_1_2=paid by hand")
	u.Run(4, "resume", "r")
	u.Run(0, "resume", "r", "--max-steps", "2", "--json").Has("paid by hand")
	wantLedger(t, u.Dir, "paid7 END")
}

func TestDryRunAndReplayChangeNothing(t *testing.T) {
	t.Parallel()
	u, api := pays(t)
	u.Run(0, api.Run("-T", "files", "--dry-run", "--yes", "Pay")...).Has("Would run: edit_file", "+paid2")
	wantLedger(t, u.Dir, "END")

	u.Run(0, api.Run("-T", "files", "--yes", "--id", "r", "Pay")...)
	u.Write("reworded.json", `[{"name":"edit_file","description":"Reworded."}]`)
	u.Run(0, "replay", "r", "--catalogue", "reworded.json").Has("No divergence")
	if bodies := api.Bodies(); !strings.Contains(bodies[len(bodies)-1], "Reworded.") {
		t.Error("the new description was not sent")
	}
	other := fakeapi.Start(t, fakeapi.Calls("edit_file", payment(3)))
	u.Run(0, "replay", "r", "-m", "anthropic/x", "--base-url", other.URL).Has("diverges at step 1", "paid3", "no result for this call")
	wantLedger(t, u.Dir, "paid1 paid2 END")
}

// stalls returns a server that holds its second request until the test lets go.
func stalls(t *testing.T) (api *fakeapi.Server, reached, release chan struct{}) {
	reached, release = make(chan struct{}, 10), make(chan struct{})
	return fakeapi.StartScript(t, func(step int, _ []byte) fakeapi.Turn {
		if step == 1 {
			return fakeapi.Calls("edit_file", payment(1))
		}
		reached <- struct{}{}
		<-release
		return fakeapi.Say("Paid.")
	}), reached, release
}

func TestOneOwnerAtATimeAndCtrlC(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("there is no SIGINT to send")
	}
	u, _ := pays(t)
	api, reached, release := stalls(t)
	var stdout bytes.Buffer
	first := u.Command(api.Run("-T", "files", "--yes", "--id", "r", "--json", "Pay")...)
	if first.Stdout = &stdout; first.Start() != nil {
		t.Fatal("it did not start")
	}
	<-reached
	u.Run(1, "resume", "r").Has("in use by another")
	_ = first.Process.Signal(os.Interrupt)
	if _ = first.Wait(); first.ProcessState.ExitCode() != 130 || !json.Valid(stdout.Bytes()) {
		t.Errorf("exit %v with %s", first.ProcessState, &stdout)
	}
	close(release)
	u.Run(0, "resume", "r").Has("Paid.")
	wantLedger(t, u.Dir, "paid1 END")
}

func TestTwentyProcessesShareAJournal(t *testing.T) {
	u, api := readsNote(t)
	var all sync.WaitGroup
	for range 20 {
		all.Go(func() {
			if out := u.Try(api.Run("-T", "files", "Where?")...); out.Code != 0 {
				t.Error(out.Stderr)
			}
		})
	}
	all.Wait()
	if n := strings.Count(u.Run(0, "logs", "--json").Stdout, `"status":"done"`); n != 20 {
		t.Errorf("%d runs are done", n)
	}
}

func TestJournalThatCannotGrowStopsTheRunBeforeTheTool(t *testing.T) {
	t.Parallel()
	u, _ := pays(t)
	u.Run(0, "logs")
	api := fakeapi.Start(t, fakeapi.Turn{Text: strings.Repeat("long ", 200_000), Calls: []fakeapi.Call{{Name: "edit_file", Arguments: payment(1)}}})
	cmd := u.Command(api.Run("-T", "files", "--yes", "Pay")...)
	shell, err := exec.LookPath("sh")
	if err != nil {
		t.Skip("a limit on file size needs sh")
	}
	cmd.Path, cmd.Args = shell, append([]string{"sh", "-c", `ulimit -f 800; exec "$@"`, "sh"}, cmd.Args...)
	if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(out), "journal cannot be written") || len(api.Bodies()) != 1 {
		t.Errorf("%v: %.1000s", cmd.ProcessState, out)
	}
	u.Run(1, api.Run("-T", "files", "--yes", "--journal", "ledger.txt/journal.db", "Pay")...).Has("journal ledger.txt")
	wantLedger(t, u.Dir, "END")
}

var kills = flag.Int("kills", 8, "how many processes TestKilledAtRandom kills")

func TestKilledAtRandom(t *testing.T) {
	const writes = 12
	api := fakeapi.StartScript(t, func(step int, _ []byte) fakeapi.Turn {
		if step > writes/2 {
			return fakeapi.Say("Paid.")
		}
		return fakeapi.Calls("read_file", `{"path":"ledger.txt"}`, "edit_file", payment(2*step-1), "edit_file", payment(2*step))
	})
	u, random := clitest.New(t), rand.New(rand.NewPCG(4, 2))
	want, killed, doubts := "", 0, 0
	for n := range writes {
		want += fmt.Sprintf("paid%d ", n+1)
	}
	for n := 0; killed < *kills; n++ {
		run := fmt.Sprint("run", n)
		u.Write("ledger.txt", "END")
		var seen []string // the results that any process has reported
		for args := []string(nil); ; {
			if args == nil {
				args = api.Run("-T", "files", "--yes", "--id", run, "Pay")
			}
			cmd := u.Command(append(args, "--jsonl")...)
			stdout, _ := cmd.StdoutPipe()
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			// The kill comes a random time after a random record, so it lands inside the run on any machine.
			var last toolpost.Record
			for events, fuse := json.NewDecoder(stdout), random.IntN(25); ; fuse-- {
				var line json.RawMessage
				if events.Decode(&line) != nil {
					break
				} else if last, _ = toolpost.DecodeRecord(line); last.Kind == toolpost.KindResult {
					seen = append(seen, string(line))
				}
				if fuse == 0 {
					time.AfterFunc(time.Duration(random.IntN(2000))*time.Microsecond, func() { _ = cmd.Process.Kill() })
				}
			}
			_ = cmd.Wait()
			code := cmd.ProcessState.ExitCode()
			if args = nil; code == 0 {
				break
			} else if code == -1 {
				killed++
				continue
			} else if code != 3 || last.Waiting[0].Reason != toolpost.MayHaveRun {
				t.Fatalf("%s: exit %d after %+v", run, code, last)
			}
			// As an operator would, look up whether the write happened.
			doubts++
			var edit struct{ New string }
			_ = json.Unmarshal(last.Waiting[0].Arguments, &edit)
			args = []string{"resume", run, "--approve", last.Waiting[0].ID}
			if ledger, _ := os.ReadFile(filepath.Join(u.Dir, "ledger.txt")); strings.HasSuffix(string(ledger), edit.New) {
				args = []string{"resume", run, "--output", last.Waiting[0].ID + "=It was written."}
			}
		}
		wantLedger(t, u.Dir, want+"END")
		u.Run(0, "logs", run, "--jsonl").Has(seen...)
	}
	t.Logf("%d kills, %d of them during a write", killed, doubts)
}

func TestResumeKeepsTheAddressThatTheEnvironmentGave(t *testing.T) {
	t.Parallel()
	u, api := pays(t)
	u.Env = []string{"OPENAI_BASE_URL=" + api.URL}
	u.Run(3, "run", "-m", "openai/x", "-T", "files", "--id", "r", "Pay")
	u.Env = nil
	u.Run(0, "resume", "r", "--approve", "all").Has("Paid.")
}
