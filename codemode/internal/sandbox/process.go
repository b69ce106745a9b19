package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"github.com/toolpost/toolpost/internal/proc"
)

const (
	// childArgument makes this program the child.
	childArgument = "--toolpost-script-sandbox"
	// greeting ends whatever the program's other packages print as they start.
	greeting = "toolpost script sandbox ready\n"
	// grace is how long an interrupted child has to say where it was.
	grace = 60 * time.Millisecond
)

// ErrMemory means that the child died for lack of memory.
var ErrMemory = errors.New("out of memory")

// Process is the host's end of a child. One goroutine at a time uses it.
type Process struct {
	wire
	child   *proc.Process
	stderr  proc.Tail
	pipes   []*os.File
	unwatch func() bool
}

// needsEnvironment is set once the program has failed to start without its variables.
var needsEnvironment atomic.Bool

// Start returns a child that waits for a [Run]. When ctx ends, the script is
// interrupted and then killed.
//
// Go starts some of the program's own packages before this one. If they cannot
// do without the environment, the child gets it, and drops it before the script runs.
func Start(ctx context.Context) (*Process, error) {
	if !needsEnvironment.Load() {
		if p, err := start(ctx, nil); err == nil || ctx.Err() != nil {
			return p, err
		}
	}
	p, err := start(ctx, os.Environ())
	needsEnvironment.Store(err == nil)
	return p, err
}

func start(ctx context.Context, env []string) (*Process, error) {
	self, err := executable()
	if err != nil {
		return nil, err
	}
	childIn, toChild, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childIn.Close()
	fromChild, childOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, toChild.Close())
	}
	p := &Process{wire: newWire(fromChild, toChild), pipes: []*os.File{toChild, fromChild}}
	cmd := &exec.Cmd{Path: self, Args: []string{os.Args[0], childArgument}, Stdin: childIn, Stdout: childOut, Stderr: &p.stderr,
		Env: append(env, "TZ=UTC", "GOMAXPROCS=1", "GOTRACEBACK=none")}
	p.child, err = proc.Start(cmd)
	childOut.Close()
	if err != nil {
		return nil, errors.Join(err, toChild.Close(), fromChild.Close())
	}
	p.unwatch = context.AfterFunc(ctx, func() { p.child.Stop(grace) })
	for line := ""; !strings.HasSuffix(line, greeting); {
		if line, err = p.in.ReadString('\n'); err != nil {
			defer p.Close()
			return nil, p.death(err)
		}
	}
	return p, nil
}

func executable() (string, error) {
	const self = "/proc/self/exe" // It is still this program after a deploy has replaced the file.
	if _, err := os.Stat(self); err == nil && runtime.GOOS == "linux" {
		return self, nil
	}
	return os.Executable()
}

// Send gives the child a message. If the child has gone, Receive says why.
func (p *Process) Send(m Message) {
	p.write(m)
	_ = p.out.Flush()
}

// Receive returns the child's next message.
func (p *Process) Receive() (Message, error) {
	m, err := p.read()
	if err != nil {
		return m, p.death(err)
	}
	return m, nil
}

func (p *Process) death(err error) error {
	if !p.child.Exits(grace) {
		return err
	}
	said := p.stderr.String()
	if strings.Contains(said, "out of memory") || strings.Contains(said, "cannot allocate") {
		return ErrMemory
	}
	said, _, _ = strings.Cut(said, "\n\n")
	return fmt.Errorf("the script's process ended (%w) %s", errors.Join(p.child.Wait(), err), said)
}

// Close kills the child and waits for it.
func (p *Process) Close() {
	p.unwatch()
	p.child.Kill()
	for _, pipe := range p.pipes {
		pipe.Close()
	}
}
