package cli

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/timeline"
)

// printsOutcome marks the commands whose --json prints an [outcome], whatever happens.
const printsOutcome = "outcome"

// view shows a run: as it happens on stderr, and its answer on stdout.
type view struct {
	*app
	json, jsonl bool
	resumable   bool

	calls    map[string]toolpost.Call
	streamed strings.Builder // the current reply, as far as it has been shown
	midLine  bool
}

func (a *app) withView(cmd *cobra.Command) *view {
	v := &view{app: a, calls: map[string]toolpost.Call{}}
	cmd.Annotations = map[string]string{printsOutcome: "true"}
	cmd.Flags().BoolVar(&v.json, "json", false, "print one JSON object at the end, whatever the outcome")
	cmd.Flags().BoolVar(&v.jsonl, "jsonl", false, "print each event as a line of JSON")
	transient(cmd.Flags(), "json", "jsonl")
	cmd.MarkFlagsMutuallyExclusive("json", "jsonl")
	return v
}

// follow shows a run to its end.
func (v *view) follow(events iter.Seq2[toolpost.Event, error]) (*toolpost.Result, error) {
	live := isTerminal(os.Stdout) && !v.json && !v.jsonl
	for e, err := range events {
		if v.jsonl {
			if err := v.printRecord(e.Record); err != nil {
				return &toolpost.Result{}, err
			}
		}
		if e.Kind == toolpost.KindText && e.Parent == "" && live {
			v.streamed.WriteString(e.Text)
			v.midLine = !strings.HasSuffix(e.Text, "\n")
			fmt.Fprint(v.stdout, harmless(e.Text))
			continue
		}
		if v.midLine && (e.Kind == toolpost.KindReply || e.Kind == toolpost.KindDiscard || e.Kind == toolpost.KindEnd) {
			v.midLine = false
			fmt.Fprintln(v.stdout)
		}
		if e.Outcome != nil {
			return e.Outcome, v.finish(e.Outcome, err)
		}
		v.progress(e.Record)
	}
	return &toolpost.Result{}, errors.New("the run's events ended before the run did")
}

func (a *app) printRecord(r toolpost.Record) error {
	line, err := r.Encode()
	if err != nil {
		return err
	}
	return a.print(string(line))
}

func (v *view) progress(r toolpost.Record) {
	switch r.Kind {
	case toolpost.KindReply:
		for _, call := range r.Message.Calls {
			v.calls[call.ID] = call
		}
	case toolpost.KindCall, toolpost.KindStarted:
		v.calls[r.Call.ID] = *r.Call
	case toolpost.KindAnswered, toolpost.KindNudge, toolpost.KindPrompt:
		v.streamed.Reset()
	case toolpost.KindResult:
		if !v.quiet {
			v.say(v.callLine(v.calls[r.Result.CallID], r), "\n")
		}
		delete(v.calls, r.Result.CallID)
	case toolpost.KindProgress:
		v.note("  %s: %s", oneLine(r.Call.Name, 80), oneLine(r.Text, 200))
	case toolpost.KindDiscard:
		v.streamed.Reset()
		v.note("That reply broke off.")
	case toolpost.KindHistory:
		v.note("The history was %s.", r.Text)
	case toolpost.KindWarning:
		v.warn("%s", r.Text)
	}
}

// callLine shows a finished call with its arguments, time and outcome.
func (a *app) callLine(call toolpost.Call, r toolpost.Record) string {
	mark, outcome := a.paint(green, "✓"), oneLine(r.Result.Text, 70)
	switch {
	case r.Result.IsError:
		mark, outcome = a.paint(red, "✗"), oneLine(r.Result.Text, 200)
	case r.Result.Planned:
		mark, outcome = a.paint(yellow, "○"), "not run (dry run)"
	}
	if r.Parent != "" {
		mark = "  " + mark
	}
	return mark + " " + a.paint(bold, oneLine(r.Result.Name, 80)) + " " + a.paint(plain, oneLine(cmp.Or(call.Malformed, string(call.Arguments)), 120)) +
		a.paint(dim, "  "+timeline.Roughly(r.Duration)+"  "+outcome)
}

// finish prints the answer, and what to do next if there is none.
func (v *view) finish(result *toolpost.Result, runErr error) (err error) {
	switch answer := cmp.Or(string(result.Data), result.Text); {
	case v.json:
		err = v.printJSON(outcomeOf(result))
	case v.jsonl, answer == "", answer == v.streamed.String():
	case runErr == nil, errors.Is(runErr, toolpost.ErrTruncated):
		err = v.print(answer)
	}
	seen := map[string]bool{}
	for _, c := range result.Citations {
		if source := strings.TrimSpace(c.Title + " " + c.URL); !seen[source] {
			seen[source] = true
			v.note("Source: %s", oneLine(source, 500))
		}
	}
	v.showPlan(result.Calls)
	if result.Steps > 0 {
		v.note("%s", usageLine(result))
	}

	resume := "toolpost resume " + shellWord(result.Run)
	switch _, paused := errors.AsType[*toolpost.PauseError](runErr); {
	case paused:
		for _, q := range result.Pending {
			v.showQuestion(q)
			if q.Reason == toolpost.NeedsOutput && v.resumable {
				v.warn("paused. Give the result with: %s --output %s=TEXT", resume, shellWord(q.ID))
			} else if v.resumable {
				v.warn("paused. Go on with: %s --approve %s (or --deny)", resume, shellWord(q.ID))
			}
		}
		if !v.resumable {
			v.warn("the run needs an answer, but it is not logged, so it cannot be resumed")
		}
		return errors.Join(exit{code: exitPaused}, err)
	case runErr != nil && v.resumable && result.Steps > 0 && !errors.Is(runErr, toolpost.ErrNotPending):
		runErr = fmt.Errorf("%w\nGo on with: %s", runErr, resume)
	}
	return cmp.Or(runErr, err)
}

func (v *view) showPlan(calls []toolpost.CallResult) {
	for _, c := range calls {
		if c.Result.Planned {
			_, effect, _ := strings.Cut(c.Result.Text, "\n")
			v.say(v.paint(yellow, "Would run: "), v.paint(plain, strings.TrimSpace(c.Call.Name+" "+oneLine(string(c.Call.Arguments), 2000)+"\n"+effect)), "\n")
		}
		v.showPlan(c.Inner)
	}
}

func usageLine(r *toolpost.Result) string {
	line := fmt.Sprintf("run %s · %d steps · %s", r.Run, r.Steps, timeline.Tokens(r.Usage))
	return strings.Replace(line, " 1 steps", " 1 step", 1)
}
