//go:build unix

package proc_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/toolpost/toolpost/internal/proc"
)

// stubborn is a launcher whose child ignores SIGTERM and holds stdout open.
func stubborn() *exec.Cmd {
	return exec.Command("sh", "-c", `trap '' TERM; sh -c 'echo ready; sleep 60' & wait`)
}

// watch starts cmd, waits until it is ready, and returns a check that every
// process that holds its stdout is gone.
func watch(t *testing.T, cmd *exec.Cmd, start func()) (allGone func()) {
	t.Helper()
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close() })
	cmd.Stdout = w
	start()
	w.Close()
	if _, err := bufio.NewReader(r).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	return func() {
		t.Helper()
		_ = r.SetReadDeadline(time.Now().Add(20 * time.Second))
		if _, err := io.ReadAll(r); err != nil {
			t.Fatalf("a process is still alive: %v", err)
		}
	}
}

func TestStopKillsTheWholeGroup(t *testing.T) {
	cmd := stubborn()
	var p *proc.Process
	allGone := watch(t, cmd, func() { p, _ = proc.Start(cmd) })
	p.Stop(50 * time.Millisecond)
	allGone()
}

func TestChildrenDieWhenWeAreKilled(t *testing.T) {
	if os.Getenv("PROC_TEST_PARENT") != "" {
		_ = proc.Run(t.Context(), exec.Command("true"))
		cmd := stubborn()
		cmd.Stdout, cmd.ExtraFiles = nil, []*os.File{os.Stdout}
		watch(t, cmd, func() { _, _ = proc.Start(cmd) })
		os.Stdout.WriteString("ready\n")
		time.Sleep(time.Minute)
	}
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), "PROC_TEST_PARENT=1")
	allGone := watch(t, parent, func() { _ = parent.Start() })
	_ = parent.Process.Kill()
	_ = parent.Wait()
	allGone()
}

func TestRunEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := proc.Run(ctx, stubborn()); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatal(err)
	}
}

func TestEnvironHoldsBackKeys(t *testing.T) {
	t.Setenv("SOME_NEW_PROVIDER_KEY", "hunter2")
	env := proc.Environ(map[string]string{"A": "b"})
	if strings.Contains(strings.Join(env, " "), "hunter2") || !slices.Contains(env, "A=b") || !slices.Contains(env, "PATH="+os.Getenv("PATH")) {
		t.Fatal(env)
	}
}

func TestTailIsBounded(t *testing.T) {
	var tail proc.Tail
	for range 100 {
		_, _ = io.WriteString(&tail, strings.Repeat("é", 999))
	}
	_, _ = io.WriteString(&tail, "the end\n")
	if s := tail.String(); len(s) > 2000 || !strings.HasPrefix(s, "é") || !strings.HasSuffix(s, "éthe end") {
		t.Fatal(s)
	}
}
