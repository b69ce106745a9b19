//go:build unix

package cli_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/toolpost/toolpost/internal/cli/clitest"
	"github.com/toolpost/toolpost/internal/fakeapi"
)

// atTerminal runs a command in a terminal with the keys typed ahead, and returns the screen.
func atTerminal(t *testing.T, u *clitest.User, keys string, args ...string) string {
	t.Helper()
	cmd := u.Command(args...)
	cmd.Stdin = nil
	terminal, err := pty.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	_, _ = terminal.WriteString(keys + "\x04")
	var screen bytes.Buffer
	_, _ = screen.ReadFrom(terminal) // It fails when the command exits.
	if err := cmd.Wait(); err != nil {
		t.Errorf("%v:\n%s", err, &screen)
	}
	return screen.String()
}

func TestQuestionsAtATerminal(t *testing.T) {
	t.Parallel()
	u, api := pays(t)
	run := api.Run("-T", "files", "Pay")
	screen := atTerminal(t, u, "what\ne\n{broken\n"+payment(7)+"\nn\nnot now\n", run...)
	if wantLedger(t, u.Dir, "paid7 END"); strings.Count(screen, "Paid.") != 1 || !strings.Contains(api.Bodies()[1], "not now") {
		t.Errorf("the screen has:\n%s", screen)
	}

	atTerminal(t, u, "s\n", run...)
	u.Run(0, run...) // The saved answer holds with no terminal,
	wantLedger(t, u.Dir, "paid7 paid1 paid2 paid1 paid2 END")
	u.Run(3, append(run, "--ask", "edit_*")...) // but not against a rule,
	u.Dir = t.TempDir()
	u.Write("ledger.txt", "END")
	u.Run(3, run...) // nor in another project.
}

func TestTextCannotDriveTheTerminal(t *testing.T) {
	t.Parallel()
	u := clitest.New(t)
	const attack = `\u001b]0;title\u0007\u202e\r`
	api := fakeapi.Start(t, fakeapi.Calls("write_file", `{"path":"a","content":"`+attack+`"}`, "no\x1b]tool", "{}"), fakeapi.Say("Hi \x1b]0;title\a"))
	screen := atTerminal(t, u, "y\n", api.Run("-T", "files", "--id", "r", "go")...) + atTerminal(t, u, "", "logs", "r")
	if strings.Contains(screen, "\x1b]") || strings.ContainsAny(screen, "\a\u202e") || !strings.Contains(screen, `\x1b]0;title`) {
		t.Errorf("the screen has %q", screen)
	}
}
