// Package clitest runs the toolpost command in a child process, for tests.
//
// The child is the test binary itself, so nothing is built: a test package's
// TestMain calls [Main]. Package fakeapi gives it a model to talk to.
package clitest

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/cli"
	"github.com/toolpost/toolpost/internal/testenv"
)

const childVariable = "TOOLPOST_TEST_CHILD"

// Main runs the tests, or the command if this is a child.
func Main(m *testing.M) {
	if os.Getenv(childVariable) != "" {
		os.Exit(cli.Main(os.Args[1:]))
	}
	os.Exit(m.Run())
}

// User is someone with a folder and a home of their own, no keys, and no local server.
type User struct {
	T         *testing.T
	Dir, Home string
	// Env is more variables, as NAME=value.
	Env []string
	// Stdin is piped to each command.
	Stdin string
}

// New returns a new user.
func New(t *testing.T) *User { return &User{T: t, Dir: t.TempDir(), Home: t.TempDir()} }

// Write puts a file in the user's folder.
func (u *User) Write(name, content string) {
	u.T.Helper()
	root, err := os.OpenRoot(u.Dir)
	if err == nil {
		err = errors.Join(root.WriteFile(name, []byte(content), 0o700), root.Close())
	}
	if err != nil {
		u.T.Fatal(err)
	}
}

// Command returns a toolpost command that has not been started.
func (u *User) Command(args ...string) *exec.Cmd {
	self, _ := os.Executable()
	cmd := exec.Command(self, args...)
	cmd.Dir, cmd.Stdin = u.Dir, strings.NewReader(u.Stdin)
	cmd.Env = append([]string{childVariable + "=1", "PATH=" + os.Getenv("PATH"), "HOME=" + u.Home, "TOOLPOST_HOME=" + u.Home,
		"TOOLPOST_CACHE=" + testenv.Cache(), "TOOLPOST_LOCAL_URLS=", "GORACE=atexit_sleep_ms=0"}, u.Env...)
	return cmd
}

// Output is what a command printed.
type Output struct {
	t              *testing.T
	Stdout, Stderr string
	Code           int
}

// Try runs a command, whatever its exit code.
func (u *User) Try(args ...string) Output {
	u.T.Helper()
	var stdout, stderr bytes.Buffer
	cmd := u.Command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		u.T.Fatal(err)
	}
	return Output{u.T, stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Run runs a command that must exit with code.
func (u *User) Run(code int, args ...string) Output {
	u.T.Helper()
	out := u.Try(args...)
	if out.Code != code {
		u.T.Fatalf("toolpost %s: exit %d, want %d\nstdout: %.2000s\nstderr: %.2000s", strings.Join(args, " "), out.Code, code, out.Stdout, out.Stderr)
	}
	return out
}

// Has checks that each text is in stdout or stderr.
func (o Output) Has(texts ...string) Output {
	o.t.Helper()
	for _, text := range texts {
		if !strings.Contains(o.Stdout, text) && !strings.Contains(o.Stderr, text) {
			o.t.Errorf("%q is missing from\nstdout: %.2000s\nstderr: %.2000s", text, o.Stdout, o.Stderr)
		}
	}
	return o
}

// Outcome is what --json prints.
type Outcome struct {
	Run, Status, Text, Error string
	Data                     toolpost.JSON
	Calls                    []Call
	Pending                  []toolpost.Pending
	Usage                    toolpost.Usage
}

// Call is a call in an [Outcome].
type Call struct {
	ID, Name, Output string
	Arguments        toolpost.JSON
	IsError          bool
	Calls            []Call
}

// JSON decodes the output of --json.
func (o Output) JSON() (outcome Outcome) {
	o.t.Helper()
	if err := json.Unmarshal([]byte(o.Stdout), &outcome, json.MatchCaseInsensitiveNames(true)); err != nil {
		o.t.Fatalf("%v in %.2000s", err, o.Stdout)
	}
	return outcome
}
