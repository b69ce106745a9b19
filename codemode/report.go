package codemode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/codemode/internal/sandbox"
	"github.com/toolpost/toolpost/internal/preview"
)

// listedCalls is how many calls a report names.
const listedCalls = 60

// success is what the script logged and returned, and any failure that it missed.
func (s *script) success() string {
	text := strings.TrimSuffix(s.output.String()+s.returned.Text, "\n")
	text = cmp.Or(text, "The script finished. It returned and logged nothing.")
	if unseen := slices.DeleteFunc(slices.Clone(s.calls), func(t *task) bool { return !t.unseen }); len(unseen) > 0 {
		text += "\n\nThese calls failed, and were not awaited:\n" + list(unseen)
	}
	return text
}

// report is a failure for the model to read. Each call's outcome is in it, so
// the gate has no doubt to add.
type report string

func (r report) Error() string { return string(r) }
func (r report) Unwrap() error { return toolpost.ErrStopped }

// failure tells the model enough to go on without repeating what was done.
func (s *script) failure(ctx context.Context, err error) error {
	f, ok := errors.AsType[*fault](err)
	if !ok {
		f = &fault{text: err.Error()}
	}
	// With no memory left to make an error, the engine throws null.
	outOfMemory := fmt.Sprintf("out of memory (the limit is %d MB)", s.limits.MaxMemory>>20)
	switch {
	case ctx.Err() != nil:
		f.text = "it " + strings.Replace(context.Cause(ctx).Error(), "context canceled", "was cancelled", 1) + " and was stopped"
	case errors.Is(err, sandbox.ErrMemory), f.text == "InternalError: out of memory":
		f.text = outOfMemory
	case f.text == "null":
		f.text = outOfMemory + ", or it threw null"
	}

	text := "The script failed: " + preview.Clip(f.text, 4000)
	if lines := strings.Split(s.code, "\n"); f.line > 0 {
		n := min(int(f.line), len(lines))
		text += fmt.Sprintf("\nAt line %d: %s", n, preview.Clip(strings.TrimSpace(lines[n-1]), 200))
	}
	if len(s.calls) > 0 {
		finished := slices.DeleteFunc(slices.Clone(s.calls), func(t *task) bool { return !t.finished() })
		text += fmt.Sprintf("\n\n%d of its %d calls finished. Do not repeat them: readResult(id) gives their results.\n%s", len(finished), len(s.calls), list(s.calls))
	}
	if s.output.Len() > 0 {
		text += "\n\nOutput so far:\n" + strings.TrimSuffix(s.output.String(), "\n")
	}
	return report(text)
}

func (t *task) finished() bool { return closed(t.done) && t.err == nil }

func closed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// list names calls with their outcomes. Of too many, it leaves out the middle.
func list(calls []*task) string {
	if len(calls) > listedCalls {
		return fmt.Sprintf("%s\n… %d more …\n%s", list(calls[:listedCalls/2]), len(calls)-listedCalls, list(calls[len(calls)-listedCalls/2:]))
	}
	lines := make([]string, len(calls))
	for i, t := range calls {
		call := preview.Clip(t.Name, 128) + " " + preview.Clip(t.Text, 80)
		switch {
		case !closed(t.done) && closed(t.started):
			lines[i] = call + ": was still running, and may have taken effect"
		case !t.finished():
			lines[i] = call + ": did not finish"
		case t.result.IsError:
			lines[i] = fmt.Sprintf("%s %s failed: %s", t.result.CallID, call, preview.Clip(strings.Join(strings.Fields(t.result.Text), " "), 200))
		default:
			lines[i] = t.result.CallID + " " + call
		}
	}
	return strings.Join(lines, "\n")
}
