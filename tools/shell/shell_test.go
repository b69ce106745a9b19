//go:build linux

package shell_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/testenv"
	tt "github.com/toolpost/toolpost/internal/tooltest"
	"github.com/toolpost/toolpost/tools/shell"
)

func confined(t *testing.T, dir string, opts shell.Options) *toolpost.Tool {
	testenv.Program(t, "bwrap")
	tool, err := shell.New(t.Context(), dir, opts)
	tt.Must(t, err)
	return tool
}

func TestCommandsAndPython(t *testing.T) {
	dir := tt.Write(t, t.TempDir(), "in.txt", "3\n4\n")
	c := tt.Open(t, confined(t, dir, shell.Options{}))
	tt.Equal(t, c.OK("run_shell", "command", "awk '{s+=$1} END {print s}' in.txt | tee out.txt"), "7\n")
	tt.Equal(t, tt.Read(t, dir, "out.txt"), "7\n")
	tt.Equal(t, c.OK("run_shell", "language", "python", "command", `print("é", int(open('out.txt').read()) * 6)`), "é 42\n")
	tt.Equal(t, c.Fails("run_shell", "command", "echo out; echo err >&2; exit 3"), "out\nerr\n[Failed: exit status 3]")
	tt.Contains(t, c.OK("run_shell", "command", "cat; sleep 600 &"), "printed nothing")
}

func TestConfinement(t *testing.T) {
	home := tt.Write(t, t.TempDir(), ".ssh/key", "private", "project/.git/config", "", "project/.git/hooks/a", "", "library/data", "shared")
	t.Setenv("HOME", home)
	t.Setenv("SOME_API_KEY", "private")
	dir := filepath.Join(home, "project")
	tt.Must(t, os.Symlink(filepath.Join(home, ".ssh"), filepath.Join(dir, "link")))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	tt.Must(t, err)
	defer listener.Close()
	connect := fmt.Sprintf("echo > /dev/tcp/127.0.0.1/%d", listener.Addr().(*net.TCPAddr).Port)

	c := tt.Open(t, confined(t, dir, shell.Options{Readable: []string{filepath.Join(home, "library")}}))
	for _, command := range []string{"cat ../.ssh/key", "cat link/key", "echo > ../library/data", "test -w /usr", "test -w /", "test -w /etc",
		"echo > .git/config", "echo > .git/hooks/pre-commit", "mv .git old", connect} {
		tt.Lacks(t, c.Fails("run_shell", "command", command), "private")
	}
	tt.Lacks(t, c.OK("run_shell", "command", "env; cat /proc/*/environ; true"), "private")
	tt.Equal(t, c.OK("run_shell", "command", "echo > ../outside; echo > .git/index; cat ../library/data"), "shared")
	if _, err := os.Stat(filepath.Join(home, "outside")); err == nil {
		t.Error("a file was written outside the folder")
	}

	_, err = shell.New(t.Context(), home, shell.Options{})
	tt.Contains(t, fmt.Sprint(err), "holds your home folder")
	free := tt.Open(t, confined(t, dir, shell.Options{Unconfined: true}))
	tt.Equal(t, free.OK("run_shell", "command", connect+" && cat link/key && echo $SOME_API_KEY"), "private\n")
}

func TestBounds(t *testing.T) {
	dir := t.TempDir()
	tool := confined(t, dir, shell.Options{Memory: 100 << 20})
	c := tt.Open(t, tool)
	tt.Contains(t, c.Fails("run_shell", "language", "python", "command", "bytearray(200 << 20)"), "MemoryError")
	long := c.OK("run_shell", "command", "seq 100000")
	tt.Contains(t, long, "1\n2\n", "bytes are left out", "100000\n")
	tt.Equal(t, len(long) < 21_000, true)
	tt.Contains(t, c.Fails("run_shell", "command", "yes"), "100 MiB")

	hasty := *tool
	hasty.Timeout = time.Second
	result := tt.Open(t, &hasty).Result("run_shell", "command", "setsid flock lock sleep 600 & sleep 600")
	tt.Contains(t, result.Text, "timed out")
	c.OK("run_shell", "command", "flock -w 30 lock true") // The lock is free only if its holder was killed.
}

func TestItRefusesToStartWithNoSandbox(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := shell.New(t.Context(), t.TempDir(), shell.Options{})
	tt.Contains(t, fmt.Sprint(err), "cannot be confined", "Install bubblewrap", "--shell-unconfined")
}
