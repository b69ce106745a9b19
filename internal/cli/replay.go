package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/replay"
)

func replayCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay RUN",
		Short: "Run a logged task again with its recorded results, and show where it diverges",
		Long: `Gives a run's prompts to a model again. No tool runs: each call gets its recorded
result. Use -m for another model, -s for another system prompt, and --catalogue
or -T for changed definitions.`,
		Example: "  toolpost replay k3x9 -m openai/gpt-5.6-terra\n  toolpost replay k3x9 --catalogue reworded.json",
		Args:    cobra.ExactArgs(1),
	}
	asJSON := cmd.Flags().Bool("json", false, "print the comparison as JSON")
	s := a.withAgent(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		journal, err := a.openJournal(ctx)
		if err != nil {
			return err
		}
		records, err := journal.Read(ctx, args[0], 0)
		if err != nil {
			return err
		}
		// The log has the definitions, so the run's own servers need not start.
		if err := s.restore(records, append(toolSources(s.flags), "server-tool")...); err != nil {
			return err
		}
		agent, err := s.agent(ctx, nil)
		if err != nil {
			return err
		}
		report, err := replay.Run(ctx, *agent, records)
		if err != nil {
			return err
		} else if *asJSON {
			return a.printJSON(struct {
				Divergence *replay.Divergence `json:"divergence"`
				Recorded   outcome            `json:"recorded"`
				Replayed   outcome            `json:"replayed"`
			}{report.Divergence, outcomeOf(report.Recorded), outcomeOf(report.Replayed)})
		}
		return a.print(describeReplay(report))
	}
	return cmd
}

func describeReplay(r *replay.Report) string {
	text := "No divergence: every step made the same calls.\n"
	if d := r.Divergence; d != nil {
		text = fmt.Sprintf("The replay diverges at step %d.\n  recorded: %s\n  replayed: %s\n", d.Step, describeCalls(d.Recorded), describeCalls(d.Replayed))
	}
	if text += "Recorded answer: " + r.Recorded.Text + "\n"; r.Replayed.Error != "" {
		return text + "The replay stopped: " + r.Replayed.Error
	}
	return text + "Replayed answer: " + r.Replayed.Text
}

func describeCalls(calls []toolpost.Call) string {
	if len(calls) == 0 {
		return "no call"
	}
	var list []string
	for _, call := range calls {
		list = append(list, oneLine(call.Name+" "+string(call.Arguments), 300))
	}
	return strings.Join(list, "; ")
}
