package sandbox

import (
	"context"
	"sync/atomic"
	"time"
)

// spareLife is how long an unused child is kept.
const spareLife = time.Minute

// A child takes as long to start as the whole program does, so one is started
// ahead. None ever runs two scripts.
var spare atomic.Pointer[launching]

type launching struct {
	done    chan struct{}
	process *Process
	err     error
}

func (l *launching) run() {
	l.process, l.err = launch()
	close(l.done)
}

func (l *launching) discard() {
	if <-l.done; l.err == nil {
		l.process.Close()
	}
}

// Prepare starts a child in the background for the next [Take], unless there is one.
func Prepare() {
	if spare.Load() != nil {
		return
	}
	if l := (&launching{done: make(chan struct{})}); spare.CompareAndSwap(nil, l) {
		go l.run()
		time.AfterFunc(spareLife, func() {
			if spare.CompareAndSwap(l, nil) {
				l.discard()
			}
		})
	}
}

// Take returns a child that waits for a [Run]. The caller closes it.
func Take(ctx context.Context) (*Process, error) {
	l := spare.Swap(nil)
	if l != nil && l.stale() {
		l.discard()
		l = nil
	}
	if l == nil {
		l = &launching{done: make(chan struct{})}
		go l.run()
	}
	select {
	case <-l.done:
		Prepare()
		return l.process, l.err
	case <-ctx.Done():
		go l.discard()
		return nil, context.Cause(ctx)
	}
}

// stale reports whether the child failed to start, or has died while it waited.
func (l *launching) stale() bool {
	select {
	case <-l.done:
	default:
		return false
	}
	if l.err != nil {
		return true
	}
	select {
	case <-l.process.child.Done():
		return true
	default:
		return false
	}
}
