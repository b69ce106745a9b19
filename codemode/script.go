package codemode

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/codemode/internal/sandbox"
	"github.com/toolpost/toolpost/internal/preview"
)

// script is the host's side of one attempt at a script.
type script struct {
	code   string
	limits *Config
	scope  *toolpost.Scope
	tape   tape
	child  *sandbox.Process

	calls   []*task           // in the order that they were made
	pending map[int64]*task   // those that the script has no answer to
	timers  []sandbox.Message // in the order that they are due
	ready   chan *task
	ended   chan struct{}

	output   strings.Builder
	flow     toolpost.Flow // of the data that the script has seen
	returned *sandbox.Message
	sent     int // bytes of arguments and values
	chores   int // timers, stores and loads
}

// task is one of the script's calls.
type task struct {
	sandbox.Message
	started chan struct{}
	done    chan struct{}
	result  toolpost.ToolResult
	err     error // the run has paused or is ending
	unseen  bool  // it failed, and the script did not look
}

// fault is why a script failed.
type fault struct {
	text string
	line int64
}

func (f *fault) Error() string { return f.text }

func newScript(ctx context.Context, code string, limits *Config) *script {
	scope := toolpost.ScopeOf(ctx)
	return &script{code: unfence(code), limits: limits, scope: scope, tape: tape{scope, scope.Checkpoints()},
		pending: map[int64]*task{}, ready: make(chan *task), ended: make(chan struct{})}
}

// unfence takes off the Markdown fence that small models put around code, and keeps its lines.
func unfence(code string) string {
	if inner, ok := strings.CutSuffix(strings.TrimSpace(code), "```"); ok && strings.HasPrefix(inner, "```") {
		return inner[max(strings.Index(inner, "\n"), 0):]
	}
	return code
}

func (s *script) run(ctx context.Context) (toolpost.Output, error) {
	err := s.execute(ctx)
	close(s.ended)
	// Calls that were made go ahead, so that a pause lists every question at once.
	for _, t := range s.calls {
		select {
		case <-t.done:
		case <-ctx.Done():
		}
	}
	if err != nil {
		return toolpost.Output{Flow: s.flow}, s.failure(ctx, err)
	}
	return toolpost.Output{Text: s.success(), Flow: s.flow}, nil
}

// execute serves the child until the script and all that it started have finished.
func (s *script) execute(ctx context.Context) error {
	first, err := s.tape.decide(func() (entry, error) { return entry{Seed: rand.Int64N(1 << 53), Time: time.Now().UnixMilli()}, nil })
	if err != nil {
		return err
	}
	if s.child, err = sandbox.Take(ctx); err != nil {
		return fmt.Errorf("the sandbox did not start: %w", err)
	}
	defer s.child.Close()
	defer context.AfterFunc(ctx, s.child.Interrupt)()
	s.child.Send(sandbox.Message{Op: sandbox.Run, Text: s.code, ID: first.Seed, Time: first.Time, Line: int64(s.limits.MaxMemory)})
	for {
		m, err := s.child.Receive()
		if err == nil && m.Op == sandbox.Wait && s.finished() {
			return nil
		} else if err == nil {
			err = s.serve(ctx, m)
		}
		if err != nil {
			return err
		}
	}
}

// finished lets a script that has returned a value leave its timers behind, but never a call.
func (s *script) finished() bool {
	return s.returned != nil && len(s.pending) == 0 && (len(s.timers) == 0 || s.returned.Name != "")
}

func (s *script) serve(ctx context.Context, m sandbox.Message) error {
	if err := s.count(m); err != nil {
		return &fault{err.Error(), m.Line}
	}
	switch m.Op {
	case sandbox.Call:
		s.call(m)
	case sandbox.Timer:
		s.setTimer(m)
	case sandbox.Wait:
		return s.answerNext(ctx)
	case sandbox.Log:
		s.output.WriteString(m.Text + "\n")
	case sandbox.Return:
		s.returned = &m
	case sandbox.Fail:
		return &fault{m.Text, m.Line}
	case sandbox.Store:
		return s.store(m.Name, toolpost.JSON(m.Text))
	case sandbox.Load:
		return s.load(m.Name)
	case sandbox.Result:
		s.readResult(m.Name)
	case sandbox.Ignore, sandbox.Notice:
		for _, t := range s.calls {
			if t.ID == m.ID {
				t.unseen = m.Op == sandbox.Ignore
			}
		}
	}
	return nil
}

// count holds the script to its limits.
func (s *script) count(m sandbox.Message) error {
	switch m.Op {
	case sandbox.Log, sandbox.Return:
		if room := s.limits.MaxOutput - s.output.Len(); len(m.Text) > room {
			s.output.WriteString(preview.Head(m.Text, room))
			return fmt.Errorf("the output is over the limit of %d bytes; return a summary, and store the rest", s.limits.MaxOutput)
		}
	case sandbox.Call:
		if len(s.calls) == s.limits.MaxCalls {
			return fmt.Errorf("a script may make at most %d calls", s.limits.MaxCalls)
		}
	case sandbox.Timer, sandbox.Store, sandbox.Load:
		if s.chores++; s.chores > 10*s.limits.MaxCalls {
			return fmt.Errorf("a script may use setTimeout, store and load at most %d times", 10*s.limits.MaxCalls)
		}
	}
	return s.spend(len(m.Name) + len(m.Text))
}

// spend bounds what a script adds to the host's memory and to the journal.
func (s *script) spend(bytes int) error {
	if s.sent += bytes; s.sent > s.limits.MaxMemory {
		return fmt.Errorf("the script's arguments and kept values are over the limit of %d bytes in all", s.limits.MaxMemory)
	}
	return nil
}

// call takes a call to the gate, after those before it, without holding up the script.
func (s *script) call(m sandbox.Message) {
	t := &task{Message: m, started: make(chan struct{}), done: make(chan struct{})}
	var previous *task
	if len(s.calls) > 0 {
		previous = s.calls[len(s.calls)-1]
	}
	s.calls, s.pending[m.ID] = append(s.calls, t), t
	go func() {
		if previous != nil {
			<-previous.started
		}
		wait := s.scope.Start(m.Name, toolpost.JSON(m.Text))
		close(t.started)
		t.result, t.err = wait()
		close(t.done)
		select {
		case s.ready <- t:
		case <-s.ended:
		}
	}()
}

func (s *script) setTimer(m sandbox.Message) {
	if m.Time == 0 {
		s.dropTimer(m.ID)
		return
	}
	at := sort.Search(len(s.timers), func(i int) bool { return s.timers[i].Time > m.Time })
	s.timers = slices.Insert(s.timers, at, m)
}

func (s *script) dropTimer(id int64) (found bool) {
	i := slices.IndexFunc(s.timers, func(timer sandbox.Message) bool { return timer.ID == id })
	if i >= 0 {
		s.timers = slices.Delete(s.timers, i, i+1)
	}
	return i >= 0
}

// answerNext gives the idle script the outcome of one call or timer: the one
// that an earlier attempt gave it at this point, or else the first to finish.
func (s *script) answerNext(ctx context.Context) error {
	if len(s.pending)+len(s.timers) == 0 {
		return errors.New("it waits for a promise that nothing will ever settle")
	}
	next, err := s.tape.decide(func() (entry, error) {
		id, err := s.awaitAny(ctx)
		return entry{Task: id, Time: time.Now().UnixMilli()}, err
	})
	if err != nil {
		return err
	}
	answer := sandbox.Message{Op: sandbox.JSON}
	if t := s.pending[next.Task]; t != nil {
		if <-t.done; t.err != nil { // It is done, or the gate has its result on record.
			return &fault{t.err.Error(), t.Line}
		}
		delete(s.pending, t.ID)
		answer, t.unseen = s.valueOf(t.result), t.result.IsError && s.returned != nil
	} else if !s.dropTimer(next.Task) {
		return errDiverged
	}
	answer.ID, answer.Time = next.Task, next.Time
	s.child.Send(answer)
	return nil
}

func (s *script) awaitAny(ctx context.Context) (id int64, err error) {
	var due <-chan time.Time
	if len(s.timers) > 0 {
		due = time.After(time.Until(time.UnixMilli(s.timers[0].Time)))
	}
	for {
		select {
		case <-due:
			return s.timers[0].ID, nil
		case t := <-s.ready:
			if t.err != nil {
				return 0, &fault{t.err.Error(), t.Line}
			} else if s.pending[t.ID] == t { // Otherwise it was answered from the tape.
				return t.ID, nil
			}
		case <-ctx.Done():
			if len(s.pending) == 0 {
				return 0, &fault{line: s.timers[0].Line}
			}
			return 0, &fault{line: s.pending[slices.Min(slices.Collect(maps.Keys(s.pending)))].Line}
		}
	}
}
