package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/timeline"
	"github.com/toolpost/toolpost/internal/wire"
)

type logsOptions struct {
	*app
	json, jsonl, html, pending, remove bool
	request, limit                     int
	olderThan                          time.Duration
}

func logsCommand(a *app) *cobra.Command {
	o := &logsOptions{app: a}
	cmd := &cobra.Command{
		Use:   "logs [RUN]",
		Short: "List runs, or show what happened in one",
		Example: `  toolpost logs --pending
  toolpost logs k3x9 --html > run.html
  toolpost logs k3x9 --request 2
  toolpost logs --delete --older-than 720h`,
		Args: cobra.MaximumNArgs(1),
	}
	flags := cmd.Flags()
	flags.BoolVar(&o.json, "json", false, "print JSON")
	flags.BoolVar(&o.jsonl, "jsonl", false, "print the run's records as JSON Lines")
	flags.BoolVar(&o.html, "html", false, "print the run as one self-contained page")
	flags.IntVar(&o.request, "request", 0, "print the request of this `step`, as it was sent")
	flags.BoolVar(&o.pending, "pending", false, "list the calls that wait for a decision, in all runs")
	flags.IntVarP(&o.limit, "limit", "n", 0, "list at most this many runs")
	flags.BoolVar(&o.remove, "delete", false, "delete RUN, or the runs that --older-than selects")
	flags.DurationVar(&o.olderThan, "older-than", 0, "select runs that last changed this long ago")
	cmd.MarkFlagsMutuallyExclusive("json", "jsonl", "html", "request", "delete")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		journal, err := a.openJournal(ctx)
		switch {
		case err != nil:
			return err
		case len(args) == 0 && (o.jsonl || o.html || flags.Changed("request")):
			return usage("name a run; 'toolpost logs' lists them")
		case len(args) == 0:
			return o.list(ctx, journal)
		case o.remove:
			return journal.Delete(ctx, args[0])
		}
		records, err := journal.Read(ctx, args[0], 0)
		if err != nil {
			return err
		} else if flags.Changed("request") {
			return o.showRequest(ctx, records)
		}
		return o.show(records)
	}
	return cmd
}

func (o *logsOptions) list(ctx context.Context, journal toolpost.Journal) error {
	filter := toolpost.RunFilter{Limit: max(o.limit, 0)}
	if o.pending {
		filter.Status = toolpost.StatusPaused
	}
	if o.olderThan > 0 {
		filter.Before = time.Now().Add(-o.olderThan)
	} else if o.remove {
		return usage("--delete needs a run, or --older-than")
	}
	runs, err := journal.Runs(ctx, filter)
	switch {
	case err != nil:
		return err
	case o.json:
		return o.printJSON(runs)
	case o.remove:
		return o.deleteOld(ctx, journal, runs)
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, map[bool]string{false: "RUN\tSTATUS\tUPDATED\tPROMPT", true: "RUN\tCALL\tREASON\tTOOL"}[o.pending])
	for _, run := range runs {
		if !o.pending {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", run.Run, run.Status, run.Updated.Local().Format(time.DateTime), harmless(oneLine(run.Prompt, 60)))
			continue
		}
		for _, p := range run.Pending {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", run.Run, harmless(oneLine(p.ID, 200)), p.Reason, harmless(oneLine(p.Name+" "+string(p.Arguments), 100)))
		}
	}
	table.Flush()
	return o.print(text.String())
}

// deleteOld keeps runs that are in use, and paused ones unless --pending asks for them.
func (o *logsOptions) deleteOld(ctx context.Context, journal toolpost.Journal, runs []toolpost.RunInfo) error {
	deleted := 0
	for _, run := range runs {
		if run.Status == toolpost.StatusPaused && !o.pending {
			continue
		} else if err := journal.Delete(ctx, run.Run); err == nil {
			deleted++
		} else if !errors.Is(err, toolpost.ErrRunBusy) {
			return err
		}
	}
	o.note("Deleted %d runs, and kept %d that are paused or in use.", deleted, len(runs)-deleted)
	return nil
}

func (o *logsOptions) show(records []toolpost.Record) error {
	switch {
	case o.json:
		return o.printJSON(outcomeOf(toolpost.Summarize(records)))
	case o.html:
		return timeline.New(records).WriteHTML(o.stdout)
	case !o.jsonl:
		return o.print(harmless(timeline.New(records).String()))
	}
	for _, r := range records {
		if err := o.printRecord(r); err != nil {
			return err
		}
	}
	return nil
}

// showRequest encodes a step's request again, which gives the same bytes.
func (o *logsOptions) showRequest(ctx context.Context, records []toolpost.Record) error {
	steps := 0
	for req, reply := range toolpost.Requests(records) {
		if steps++; steps != o.request {
			continue
		}
		var settings modelSettings
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		settings.declare(flags)
		for name, value := range savedIn(records[:reply.Seq]).Model {
			_ = flags.Set(name, value) // It was read from this very flag.
		}
		config, err := settings.endpoint()
		if err != nil {
			return err
		}
		var sent capture
		config.Client = &http.Client{Transport: &sent}
		model, err := o.openOffline(ctx, reply.Model, config)
		if err != nil {
			return err
		} else if _, err := model.Generate(ctx, req); sent == nil {
			return err
		}
		return o.print(string(sent))
	}
	return usage("there is no step %d: the run has %d", o.request, steps)
}

// capture is a transport that keeps a request's body and sends nothing.
type capture []byte

func (c *capture) RoundTrip(req *http.Request) (_ *http.Response, err error) {
	*c, err = io.ReadAll(req.Body)
	return nil, errors.Join(err, wire.ErrFinal)
}
