package sandbox

import (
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
	// startLimit ends a child that never gets as far as this package.
	startLimit = 30 * time.Second
)

// ErrMemory means that the child died for lack of memory.
var ErrMemory = errors.New("out of memory")

// Process is the host's end of a child. One goroutine at a time sends and receives.
type Process struct {
	wire
	child  *proc.Process
	stderr proc.Tail
	pipes  []*os.File
}

// needsEnvironment is set once the program has failed to start without its variables.
var needsEnvironment atomic.Bool

// launch returns a new child once it is ready.
//
// Go starts some of the program's own packages before this one. If they cannot
// do without the environment, the child gets it, and drops it before the script runs.
func launch() (*Process, error) {
	if !needsEnvironment.Load() {
		if p, err := start(nil); err == nil {
			return p, nil
		}
	}
	p, err := start(os.Environ())
	needsEnvironment.Store(err == nil)
	return p, err
}

func start(env []string) (*Process, error) {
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
		Env: append(env, "TZ=UTC", "GOMAXPROCS=1", "GOGC=off", "GOTRACEBACK=none")}
	p.child, err = proc.Start(cmd)
	childOut.Close()
	if err != nil {
		return nil, errors.Join(err, toChild.Close(), fromChild.Close())
	}
	defer time.AfterFunc(startLimit, p.child.Kill).Stop()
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
	if strings.Contains(said, "out of memory") || strings.Contains(said, " allocate") {
		return ErrMemory
	}
	said, _, _ = strings.Cut(said, "\n\n")
	return fmt.Errorf("the script's process ended (%w) %s", errors.Join(p.child.Wait(), err), said)
}

// Interrupt asks the script to say where it is, and then kills the child.
func (p *Process) Interrupt() { p.child.Stop(grace) }

// Close kills the child and waits for it.
func (p *Process) Close() {
	p.child.Kill()
	for _, pipe := range p.pipes {
		pipe.Close()
	}
}
