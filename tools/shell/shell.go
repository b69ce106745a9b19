// Package shell lets a model run shell commands and Python in a sandbox:
// bubblewrap on Linux, and sandbox-exec on macOS.
//
// A command can write only to one folder, reads only that folder and the system's
// programs, has no network, and gets none of our environment.
package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/proc"
)

// Options set up the tool. The zero value is safe. Time is bounded by
// [toolpost.Policy.ToolTimeout].
type Options struct {
	// Memory is how many bytes each process may allocate, on Linux. The default is 2 GiB.
	Memory int64
	// Readable are more folders that commands may read, such as a virtual
	// environment. The bin folder of each is on the PATH.
	Readable []string
	// Unconfined runs commands with all the user's rights, files and network.
	Unconfined bool
}

type runner struct {
	Options
	dir string
}

type input struct {
	Command  string `json:"command" minLength:"1" maxLength:"30000" desc:"The command line, or the Python program"`
	Language string `json:"language" enum:"bash,python" default:"bash" desc:"What command is written in"`
}

// New returns run_shell, which works in dir and needs approval. It fails if
// commands cannot be confined on this machine.
func New(ctx context.Context, dir string, opts Options) (*toolpost.Tool, error) {
	r, err := newRunner(dir, opts)
	if err != nil {
		return nil, fmt.Errorf("shell: %w", err)
	}
	if _, err := r.run(ctx, input{Command: "true"}); err != nil && opts.Unconfined {
		return nil, fmt.Errorf("shell: cannot run bash: %w", err)
	} else if err != nil {
		return nil, fmt.Errorf("shell: commands cannot be confined here: %w\n%s, or run them with all your rights with --shell-unconfined (shell.Options.Unconfined in Go)", err, remedy())
	}
	flow, limits := toolpost.Private|toolpost.Untrusted, "Do not use it for the network or for files elsewhere: it cannot reach them."
	if opts.Unconfined {
		flow, limits = flow|toolpost.Publishes, "Do not use it where another tool does the job."
	}
	tool := toolpost.Func("run_shell", "Runs a bash command or a Python program in the working folder; only files last between calls. "+
		"Use it to process files, analyse data or run tests. "+limits+" Returns what was printed, and the exit status if it failed.", r.run, toolpost.Mutating)
	tool.Group, tool.Flow, tool.NeedsApproval = "local shell", flow, true
	tool.Preview = func(_ context.Context, call toolpost.Call) (string, error) {
		in, err := toolpost.Arguments[input](call)
		return fmt.Sprintf("Runs with %s in %s:\n%s", in.Language, r.dir, in.Command), err
	}
	return tool, nil
}

func newRunner(dir string, opts Options) (*runner, error) {
	var folders []string
	for _, folder := range append([]string{dir}, opts.Readable...) {
		folder, err := realFolder(folder)
		if err != nil {
			return nil, err
		}
		if !opts.Unconfined && holdsHome(folder) {
			return nil, fmt.Errorf("%s holds your home folder, and so your keys: name a project's folder instead", folder)
		}
		folders = append(folders, folder)
	}
	opts.Readable, opts.Memory = folders[1:], cmp.Or(opts.Memory, 2<<30)
	return &runner{opts, folders[0]}, nil
}

func realFolder(path string) (string, error) {
	if info, err := os.Stat(path); err != nil {
		return "", err
	} else if !info.IsDir() {
		return "", fmt.Errorf("%s is not a folder", path)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

func holdsHome(folder string) bool {
	home, _ := os.UserHomeDir()
	home, _ = realFolder(home)
	inside, err := filepath.Rel(folder, cmp.Or(home, "/"))
	return err == nil && filepath.IsLocal(inside)
}

func (r *runner) run(ctx context.Context, in input) (string, error) {
	program := []string{"bash", "-c", in.Command}
	if in.Language == "python" {
		program = []string{"python3", "-u", "-c", in.Command}
	}
	cmd, cleanUp, err := r.command(program)
	if err != nil {
		return "", err
	}
	defer cleanUp()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	out := &output{overflow: stop}
	cmd.Dir, cmd.Stdout, cmd.Stderr = r.dir, out, out

	err = proc.Run(ctx, cmd)
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return cmp.Or(out.String(), "The command succeeded and printed nothing."), nil
	case exited:
		return "", errors.New(strings.TrimSpace(fmt.Sprintf("%s\n[Failed: %v]", strings.TrimSuffix(out.String(), "\n"), exit)))
	case ctx.Err() != nil:
		return "", fmt.Errorf("%s\n[The command was %w: %v. What it had done by then stands.]", out, toolpost.ErrStopped, err.Error())
	}
	return "", err
}
