package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/eval"
)

func evalCaseCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "case RUN...",
		Short: "Turn logged runs into a suite",
		Long: `Prints a case for the last turn of each run. It expects the calls that the run made,
and replays their results, so that no tool runs.`,
		Example: "  toolpost eval case k3x9 > suite.yaml\n  toolpost eval case --jsonl k3x9 >> suite.jsonl",
		Args:    cobra.MinimumNArgs(1),
	}
	asLines := cmd.Flags().Bool("jsonl", false, "print each case as a line of JSON")
	cmd.RunE = func(cmd *cobra.Command, runs []string) error {
		journal, err := a.openJournal(cmd.Context())
		if err != nil {
			return err
		}
		var suite eval.Suite
		for _, run := range runs {
			records, err := journal.Read(cmd.Context(), run, 0)
			if err != nil {
				return err
			}
			c, err := eval.FromRun(records)
			if err == nil && *asLines {
				err = a.printJSON(c)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", run, err)
			}
			suite.Cases = append(suite.Cases, c)
		}
		text, err := suite.YAML()
		if err != nil || *asLines {
			return err
		}
		return a.print(string(text))
	}
	return cmd
}
