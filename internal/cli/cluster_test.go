//go:build unix

package cli_test

import (
	"net/http"
	"syscall"
	"testing"

	"github.com/toolpost/toolpost/internal/fakeapi"
	"github.com/toolpost/toolpost/internal/testenv"
)

func TestRunOnACluster(t *testing.T) {
	t.Parallel()
	u, _ := pays(t)
	api := fakeapi.Start(t, fakeapi.Calls("edit_file", payment(1), "edit_file", payment(2)), fakeapi.Say("Paid."), fakeapi.Say("You are welcome."))
	database, health := testenv.Postgres(t), testenv.FreeAddress(t)
	u.Env = []string{"TOOLPOST_JOURNAL=" + database.URL, "TEMPORAL_ADDRESS=" + testenv.Temporal(t).Address}
	u.Write("worker.yaml", "model: anthropic/x\nbase_url: "+api.URL+"\ntoolsets: [files=.]\n")
	worker := u.Command("worker", "-f", "worker.yaml", "--health", health)
	if err := worker.Start(); err != nil {
		t.Fatal(err)
	}
	defer worker.Process.Kill() //nolint:errcheck // Only a failed test leaves it running.

	u.Run(2, "run", "--cluster", "--deny", "edit_file", "Pay").Has("workers' own settings")
	paused := u.Run(3, "run", "--cluster", "--json", "Pay").JSON()
	u.Run(0, "resume", paused.Run, "--approve", "call_1_1", "--deny", "call_1_2").Has("Paid.")
	u.Run(0, "run", "-c", "Thanks").Has("You are welcome.", "queued")
	u.Run(0, "logs", paused.Run).Has("approved by")
	wantLedger(t, u.Dir, "paid1 END")

	for _, want := range []int{http.StatusOK, http.StatusServiceUnavailable} {
		resp, err := http.Get("http://" + health + "/health")
		if err != nil || resp.StatusCode != want {
			t.Fatalf("%v, %v, want %d", resp, err, want)
		}
		resp.Body.Close()
		database.Stop()
	}
	if _ = worker.Process.Signal(syscall.SIGTERM); worker.Wait() != nil {
		t.Error(worker.ProcessState)
	}
}
