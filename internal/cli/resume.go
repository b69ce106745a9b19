package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/toolpost/toolpost"
)

// answers are the flags that decide pending calls.
type answers struct {
	approve, deny, edit, output []string
	reason                      string
}

func (w *answers) declare(flags *pflag.FlagSet) {
	flags.StringArrayVar(&w.approve, "approve", nil, "run the pending `CALL`, or all; for one that may have run, run it again")
	flags.StringVar(&w.reason, "reason", "", "`why` calls are denied, for the model")
	flags.StringArrayVar(&w.edit, "edit", nil, "approve a call with other arguments, as `CALL=JSON`")
	flags.StringArrayVar(&w.output, "output", nil, "give a call's result, as `CALL=TEXT`")
	transient(flags, "approve", "reason", "edit", "output")
	flags.Lookup("deny").Usage = "skip the pending `CALL`, or all; a glob that matches a tool denies that tool"
}

// takeDenials takes out of --deny the values that name calls. The rest are rules.
func (w *answers) takeDenials(flags *pflag.FlagSet, records []toolpost.Record) error {
	list := flags.Lookup("deny").Value.(pflag.SliceValue)
	return list.Replace(slices.DeleteFunc(list.GetSlice(), func(value string) bool {
		// Taken for a rule, a mistyped id would leave its call to "--approve all".
		isCall := value == "all" || wasAsked(records, value) || slices.Contains(w.approve, "all") && !namesTools(records, value)
		if isCall {
			w.deny = append(w.deny, value)
		}
		return isCall
	}))
}

// namesTools reports whether value is a glob, or the name of a tool that the run knows.
func namesTools(records []toolpost.Record, value string) bool {
	return strings.ContainsAny(value, "*?[") || slices.Contains(savedIn(records).Flags["deny"], value) || slices.ContainsFunc(records, func(r toolpost.Record) bool {
		return r.Kind == toolpost.KindPending && r.Pending.Name == value ||
			r.Kind == toolpost.KindPreamble && slices.ContainsFunc(r.Preamble.Tools, func(d toolpost.Definition) bool { return d.Name == value })
	})
}

func wasAsked(records []toolpost.Record, id string) bool {
	return slices.ContainsFunc(records, func(r toolpost.Record) bool { return r.Kind == toolpost.KindPending && r.Pending.ID == id })
}

// openQuestions returns the calls that wait for a decision. A run that was
// interrupted or failed while it had some does not list them in its result.
func openQuestions(records []toolpost.Record) (open []toolpost.Pending) {
	if result := toolpost.Summarize(records); result.Status == toolpost.StatusPaused || result.Status == toolpost.StatusDone {
		return result.Pending
	}
	settled := map[string]bool{}
	for _, r := range slices.Backward(records) {
		switch {
		case r.Kind == toolpost.KindDecision:
			settled[r.Decision.Call] = true
		case r.Kind == toolpost.KindStarted:
			settled[r.Call.ID] = true
		case r.Kind == toolpost.KindResult:
			settled[r.Result.CallID] = true
		case r.Kind == toolpost.KindPending && !settled[r.Pending.ID]:
			settled[r.Pending.ID], open = true, append(open, *r.Pending)
		}
	}
	slices.Reverse(open)
	return open
}

// decisions answers the calls that the run waits on. A call's own flag beats "all",
// and a denial beats an approval.
func (w *answers) decisions(a *app, records []toolpost.Record) ([]toolpost.Decision, error) {
	pending := openQuestions(records)
	valueFor := func(pairs []string, id string) (value string, found bool) {
		for _, pair := range pairs {
			if rest, ok := strings.CutPrefix(pair, id+"="); ok {
				value, found = rest, true
			}
		}
		return value, found
	}
	ids := slices.Concat(w.approve, w.deny)
	for i, pair := range slices.Concat(w.edit, w.output) {
		id, value, ok := strings.Cut(pair, "=")
		if !ok || id == "all" || i < len(w.edit) && value == "" { // An empty edit would approve the call as it is.
			return nil, usage("--edit takes one call as CALL=JSON, and --output as CALL=TEXT; got %q", pair)
		}
		ids = append(ids, id)
	}
	for _, id := range ids {
		switch {
		case slices.ContainsFunc(pending, func(p toolpost.Pending) bool { return p.ID == id || id == "all" }):
		case id == "all":
			a.warn("no call of this run is waiting for a decision")
		case wasAsked(records, id):
			a.warn("%s has already been decided, so this answer is ignored", id)
		default:
			return nil, usage("%s is not a pending call of this run; 'toolpost logs --pending' lists them", id)
		}
	}
	var decisions []toolpost.Decision
	for _, p := range pending {
		d := p.Approve(whoami())
		edit, edited := valueFor(w.edit, p.ID)
		output, supplied := valueFor(w.output, p.ID)
		named := edited || supplied || slices.Contains(w.approve, p.ID)
		switch {
		case slices.Contains(w.deny, p.ID), !named && slices.Contains(w.deny, "all"):
			d.Verdict, d.Reason = toolpost.Denied, w.reason
		case supplied:
			d.Verdict, d.Output = toolpost.Supplied, output
		case named, slices.Contains(w.approve, "all") && p.Reason != toolpost.NeedsOutput:
			d.Arguments = toolpost.JSON(edit)
		default:
			continue
		}
		decisions = append(decisions, d)
	}
	return decisions, nil
}

func resumeCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume RUN",
		Short: "Go on with a run that paused, stopped or crashed",
		Long: `Goes on with a run, using its saved model, tools and rules. Calls that finished
do not run again. Any flag of run can be given, to raise a budget for example.`,
		Example: `  toolpost resume k3x9 --approve all
  toolpost resume k3x9 --deny call_7 --reason "Too much"
  toolpost resume k3x9 --output call_7="It was paid" --max-steps 100`,
		Args: cobra.ExactArgs(1),
	}
	view := a.withView(cmd)
	s := a.withAgent(cmd)
	var given answers
	given.declare(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, run := cmd.Context(), args[0]
		journal, err := s.journal(ctx)
		if err != nil {
			return err
		}
		records, err := journal.Read(ctx, run, 0)
		if err != nil {
			return err
		}
		if err := given.takeDenials(s.flags, records); err != nil {
			return err
		}
		decisions, err := given.decisions(a, records)
		if err != nil {
			return err
		}
		if result := toolpost.Summarize(records); result.Status == toolpost.StatusDone {
			a.note("The run had already finished.")
			return view.finish(result, nil)
		}
		resume, err := s.runner(ctx, journal, "", records)
		if err != nil {
			return err
		}
		view.resumable = true
		_, err = view.follow(resume(ctx, "", toolpost.Continue(run), toolpost.Decide(decisions...)))
		return err
	}
	return cmd
}
