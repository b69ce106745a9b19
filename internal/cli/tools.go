package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/declare"
)

func toolsCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "tools", Short: "List, search and call tools, with no model", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(toolsCommands(a)...)
	return cmd
}

// withoutOwn leaves out the gate's own tools, which the user did not ask for.
func withoutOwn(tools []*toolpost.Tool) []*toolpost.Tool {
	return slices.DeleteFunc(tools, func(t *toolpost.Tool) bool {
		return t.Group == declare.OwnGroup && (t.Name == "read_result" || t.Name == "job_status")
	})
}

func toolsCallCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "call NAME [JSON]",
		Short:   "Make one call through the gate and print its result",
		Long:    "Makes one call through the gate, as a model would. JSON may be - for stdin. An error result exits with 1.",
		Example: `  toolpost tools call -T files=. search_files '{"pattern":"TODO"}'`,
		Args:    cobra.RangeArgs(1, 2),
	}
	s := a.withTools(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		ctx := cmd.Context()
		if args = append(args, "{}"); args[1] == "-" {
			if args[1], err = readStdin(ctx); err != nil {
				return err
			}
		}
		session, err := s.session(ctx, nil)
		if err != nil {
			return err
		}
		results, err := session.Call(ctx, toolpost.Call{Name: args[0], Arguments: toolpost.JSON(args[1])})
		if pause, ok := errors.AsType[*toolpost.PauseError](err); ok {
			q := pause.Pending[0]
			if a.showQuestion(q); q.Routine {
				a.warn("not run. Let it run with --yes or --allow %s", shellWord(q.Name))
			}
			return exit{code: exitPaused}
		} else if err != nil {
			return err
		}
		for _, m := range results[0].Media {
			a.note("The result includes %s of %d bytes.", m.Type, len(m.Data))
		}
		if err = a.print(results[0].Text); results[0].IsError {
			return exit{code: exitFailed}
		}
		return err
	}
	return cmd
}
