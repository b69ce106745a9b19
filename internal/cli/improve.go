package cli

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/eval"
	"github.com/toolpost/toolpost/eval/improve"
)

func improveCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "improve SUITE...",
		Short: "Have a model rewrite the descriptions of tools that fail a suite",
		Long: `Splits the cases three ways: the rewriter reads the failures of one part, the second
chooses among its rewrites, and the third is scored once at the end. It prints a
diff and writes an overlay for --overlay. Names and types never change.`,
		Example: "  toolpost improve suite.yaml --mcp-config servers.json --rewriter anthropic/claude-sonnet-5-5",
		Args:    cobra.MinimumNArgs(1),
	}
	flags, im, rewriter := cmd.Flags(), &improve.Improver{}, &modelSettings{}
	flags.StringVar(&rewriter.name, "rewriter", "", "the `model` that rewrites (default: the one under test)")
	flags.StringVar(&rewriter.config.BaseURL, "rewriter-url", "", "the base `URL` of the rewriter")
	flags.IntVar(&im.Rounds, "rounds", 3, "how many rewrites to try")
	output := flags.StringP("output", "o", "overlay.yaml", "the overlay `file` to write")
	asJSON := flags.Bool("json", false, "print the result as JSON")
	s := a.withEval(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		ctx := cmd.Context()
		if _, err := os.Lstat(*output); err == nil {
			return usage("%s exists; remove it, or name another file with -o", *output)
		} else if _, err := os.Stat(filepath.Dir(*output)); err != nil {
			return usage("%s cannot be written: %w", *output, err)
		} else if im.Rounds < 1 {
			return usage("--rounds must be more than zero")
		}
		suite, err := s.load("improve", paths)
		if err != nil {
			return err
		}
		v, err := s.variant(ctx, nil, ".", map[string]*toolpost.Agent{})
		if err != nil {
			return err
		}
		if rewriter.name != "" || rewriter.config.BaseURL != "" {
			if rewriter.config.BaseURL == "" && sameProvider(rewriter.name, s.model.name) {
				rewriter.config.BaseURL = s.model.config.BaseURL
			}
			if im.Rewriter, err = a.openModel(ctx, rewriter); err != nil {
				return err
			}
		}
		if err := s.begin([]eval.Variant{v}); err != nil {
			return err
		}
		im.Runner, im.Seed, im.Log = s.runner, s.seed, func(message string) { a.note("%s", message) }
		result, err := im.Run(ctx, suite)
		if result.Overlay != nil {
			text, fault := result.Overlay.YAML()
			if fault == nil {
				fault = os.WriteFile(*output, text, 0o666)
			}
			if err = errors.Join(err, fault); fault == nil {
				defer a.note("Wrote %s. Use it with --overlay %s.", *output, shellWord(*output))
			}
		} else if err != nil {
			return err
		}
		if *asJSON {
			return errors.Join(err, a.printJSON(result))
		}
		return errors.Join(err, a.print(result.String()))
	}
	return cmd
}
