// Package proc runs child processes that cannot outlive us. Each child leads a
// group of its own, and the whole group is killed when the child exits, when it
// is stopped, and when this process ends in any way.
package proc

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
	"runtime"
	"sync"
	"time"
)

// Process is a child and whatever it starts.
type Process struct {
	done chan struct{}
	err  error

	mu    sync.Mutex
	group *group // nil once it has ended, since its id may then be reused
}

// Start starts cmd and waits for it in the background, so do not call cmd.Wait.
// For a stream that must be read to its end, give cmd one end of an [os.Pipe]:
// cmd.StdoutPipe closes as soon as the child exits. A nil cmd.Env means [Environ].
func Start(cmd *exec.Cmd) (*Process, error) {
	if cmd.Env == nil {
		cmd.Env = Environ()
	}
	cmd.WaitDelay = cmp.Or(cmd.WaitDelay, time.Second) // A grandchild may hold the pipes open.
	p := &Process{done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux sends the parent-death signal when the thread that forked ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		var err error
		p.group, err = startGroup(cmd)
		if started <- err; err != nil {
			return
		}
		if err := cmd.Wait(); !errors.Is(err, exec.ErrWaitDelay) {
			p.err = err
		}
		p.mu.Lock()
		p.group.kill()
		p.group.release()
		p.group = nil
		p.mu.Unlock()
		close(p.done)
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// Run starts cmd and waits for it. If ctx ends first, it kills the group and
// returns the context's cause.
func Run(ctx context.Context, cmd *exec.Cmd) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	p, err := Start(cmd)
	if err != nil {
		return err
	}
	select {
	case <-p.done:
		return p.err
	case <-ctx.Done():
		p.Kill()
		return context.Cause(ctx)
	}
}

// Done is closed once the child has exited and its group has been killed.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait returns what [exec.Cmd.Wait] did. It may be called many times.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Exits reports whether the child ends within the given time.
func (p *Process) Exits(within time.Duration) bool {
	select {
	case <-p.done:
		return true
	case <-time.After(within):
		return false
	}
}

// Stop asks the group to end, kills it after grace, and waits.
func (p *Process) Stop(grace time.Duration) {
	if p.signal((*group).terminate); !p.Exits(grace) {
		p.Kill()
	}
}

// Kill ends the group at once, and waits.
func (p *Process) Kill() {
	p.signal((*group).kill)
	<-p.done
}

func (p *Process) signal(send func(*group)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.group != nil {
		send(p.group)
	}
}
