// Package timeline lays out a run's records for people, as text or as a page.
package timeline

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/preview"
)

// Entry is one thing that happened: a prompt, a reply, a call or a note.
type Entry struct {
	Kind          string // prompt, model, tool, error or note
	Title         string
	Facts         []string
	Input, Output string
	Depth         int
	// At is working time since the start: the time between processes is left out.
	At, Took time.Duration
	// Context is the size of a reply's request in tokens, and Cached the part read from cache.
	Context, Cached int
}

// Timeline is a run in order of time.
type Timeline struct {
	Run       string
	Status    toolpost.Status
	Principal string
	Began     time.Time
	Length    time.Duration
	Usage     toolpost.Usage
	Entries   []*Entry

	calls map[string]*Entry
	steps int
}

// New lays out records, of which there is at least one.
func New(records []toolpost.Record) *Timeline {
	first := records[0]
	t := &Timeline{Run: first.Text, Principal: first.Principal, Began: first.Time, calls: map[string]*Entry{}}
	for i, r := range records {
		if i > 0 && records[i-1].Kind != toolpost.KindEnd {
			t.Length += max(r.Time.Sub(records[i-1].Time), 0)
		}
		t.Status = cmp.Or(r.Status, toolpost.StatusRunning)
		t.take(r)
	}
	return t
}

func (t *Timeline) add(r toolpost.Record, e Entry) *Entry {
	if parent := t.calls[r.Parent]; parent != nil {
		e.Depth = parent.Depth + 1
	}
	e.At = max(t.Length-e.Took, 0)
	t.Entries = append(t.Entries, &e)
	return &e
}

func (t *Timeline) addCall(r toolpost.Record, call toolpost.Call) {
	t.calls[call.ID] = t.add(r, Entry{Kind: "tool", Title: call.Name, Facts: []string{call.ID}, Input: cmp.Or(call.Malformed, string(call.Arguments))})
}

func (t *Timeline) call(id string) *Entry { return cmp.Or(t.calls[id], &Entry{}) }

func (e *Entry) note(format string, args ...any) {
	e.Facts = append(e.Facts, fmt.Sprintf(format, args...))
}

func (t *Timeline) take(r toolpost.Record) {
	switch r.Kind {
	case toolpost.KindPrompt:
		t.add(r, Entry{Kind: "prompt", Title: "prompt", Input: r.Message.Text})
	case toolpost.KindNudge:
		t.add(r, Entry{Kind: "note", Title: "correction", Input: r.Message.Text})
	case toolpost.KindReply:
		t.steps++
		t.Usage = t.Usage.Add(*r.Usage)
		e := t.add(r, Entry{Kind: "model", Title: fmt.Sprint("step ", t.steps), Facts: []string{r.Model, Tokens(*r.Usage)},
			Output: r.Message.Text, Took: r.Duration, Context: r.Usage.InputTokens, Cached: r.Usage.CachedTokens})
		if r.Stop != toolpost.StopDone {
			e.note("%s", r.Stop)
		}
		for _, call := range r.Message.Calls {
			t.addCall(r, call)
		}
	case toolpost.KindCall:
		t.addCall(r, *r.Call)
	case toolpost.KindPending:
		t.call(r.Pending.ID).note("%s", strings.ReplaceAll(string(r.Pending.Reason), "_", " "))
	case toolpost.KindDecision:
		d := r.Decision
		t.call(d.Call).note("%s by %s at %s", d.Verdict, cmp.Or(d.By, "the program"), r.Time.Local().Format(time.DateTime))
	case toolpost.KindStarted:
		e := t.call(r.Call.ID)
		e.Input = string(r.Call.Arguments)
		for _, repair := range r.Start.Repairs {
			e.note("repaired %s", repair)
		}
	case toolpost.KindResult:
		e := t.call(r.Result.CallID)
		e.Output, e.Took, e.At = r.Result.Text, r.Duration, max(t.Length-r.Duration, 0)
		for _, m := range r.Result.Media {
			e.note("%s, %d bytes", m.Type, len(m.Data))
		}
		if r.Result.IsError {
			e.Kind = "error"
			e.note("failed")
		}
	case toolpost.KindHistory:
		t.add(r, Entry{Kind: "note", Title: "history", Facts: []string{r.Text}})
	case toolpost.KindWarning:
		t.add(r, Entry{Kind: "note", Title: "warning", Output: r.Text})
	case toolpost.KindEnd:
		t.add(r, Entry{Kind: "note", Title: string(r.Status), Output: cmp.Or(r.Text, string(r.Data))})
	}
}

// String shows the run with the start of each input and output.
func (t *Timeline) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "run %s · %s · %s · %s · %s\n", t.Run, t.Status, t.Began.Local().Format(time.DateTime), Roughly(t.Length), Tokens(t.Usage))
	if t.Principal != "" {
		fmt.Fprintf(&b, "for %s\n", t.Principal)
	}
	for _, e := range t.Entries {
		indent, facts := strings.Repeat("  ", e.Depth), e.Facts
		if e.Took > 0 {
			facts = append([]string{Roughly(e.Took)}, facts...)
		}
		fmt.Fprintf(&b, "%8.3fs  %s%s\n", e.At.Seconds(), indent, strings.ReplaceAll(strings.Join(append([]string{e.Title}, facts...), " · "), "\n", " "))
		for i, text := range []string{e.Input, e.Output} {
			for line := range strings.Lines(preview.Clip(text, 600)) {
				fmt.Fprintf(&b, "%11s%s  %c %s\n", "", indent, "><"[i], strings.TrimRight(line, "\r\n"))
			}
		}
	}
	return b.String()
}

// Tokens words usage and cost.
func Tokens(u toolpost.Usage) string {
	line := fmt.Sprintf("%d tokens in", u.InputTokens)
	if u.CachedTokens > 0 {
		line += fmt.Sprintf(" (%d cached)", u.CachedTokens)
	}
	if line += fmt.Sprintf(", %d out", u.OutputTokens); u.Cost != nil && *u.Cost > 0 {
		line += fmt.Sprintf(" · $%.4f", *u.Cost)
	}
	return line
}

// Roughly words a duration with no more digits than matter.
func Roughly(d time.Duration) string {
	switch {
	case d < time.Millisecond:
		return "<1ms"
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	}
	return d.Round(100 * time.Millisecond).String()
}
