package cli

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/eval"
)

// evalSetup is what eval and improve share.
type evalSetup struct {
	*agentSetup
	runner eval.Runner
	sample int
	seed   uint64
	resume bool
}

func (a *app) withEval(cmd *cobra.Command) *evalSetup {
	s, flags := &evalSetup{}, cmd.Flags()
	flags.IntVar(&s.runner.Repeats, "repeats", 1, "how often each case is tried")
	flags.IntVarP(&s.runner.Jobs, "jobs", "j", 4, "how many trials run at once")
	flags.BoolVar(&s.runner.Writes, "writes", false, `let tools that write really run; otherwise they answer "OK"`)
	flags.IntVar(&s.sample, "sample", 0, "use only this many of the cases, at random")
	flags.Uint64Var(&s.seed, "seed", 1, "the `number` that decides random choices of cases")
	flags.BoolVar(&s.resume, "resume", false, "keep the trials that the last run of these suites finished")
	s.agentSetup = a.withAgent(cmd)
	flags.Lookup("max-cost").Usage = "most US `dollars` in all"
	return s
}

// load reads the suites and readies the runner, but for its variants.
func (s *evalSetup) load(command string, paths []string) (*eval.Suite, error) {
	if s.runner.Repeats < 1 || s.runner.Jobs < 1 || s.flags.Changed("sample") && s.sample < 1 {
		return nil, usage("--repeats, --jobs and --sample must be more than zero")
	}
	suite, err := eval.Load(paths...)
	if err != nil {
		return nil, exit{exitUsage, err}
	} else if s.sample > 0 {
		suite = suite.Sample(s.sample, s.seed)
	}
	dir, err := home()
	if err != nil {
		return nil, err
	}
	if !s.noLog {
		name := []string{command}
		for _, path := range paths {
			whole, _ := filepath.Abs(path) // Without it, suites share a file, and keys still tell their trials apart.
			name = append(name, whole)
		}
		s.runner.Saved = filepath.Join(dir, "evals", fmt.Sprintf("%.8x.jsonl", sha256.Sum256(fmt.Append(nil, name))))
		err = os.MkdirAll(filepath.Dir(s.runner.Saved), 0o700)
	}
	s.runner.Progress = s.showProgress
	return suite, err
}

// begin forgets the last run's trials, unless they are to be resumed. Call it once
// the settings are known to be good.
func (s *evalSetup) begin(variants []eval.Variant) error {
	s.runner.Variants = variants
	for i := range variants {
		if limit := variants[i].Agent.Budget.Cost; limit > 0 { // There is one cap, so the lowest holds.
			s.runner.MaxCost = min(limit, cmp.Or(s.runner.MaxCost, s.budget.Cost, limit))
		}
		variants[i].Agent.Budget.Cost = 0 // Reaching the cap leaves a trial undone, not failed.
	}
	if s.resume || s.runner.Saved == "" {
		return nil
	}
	return os.RemoveAll(s.runner.Saved)
}

// showProgress draws a bar on a terminal, and elsewhere notes each tenth.
func (a *app) showProgress(done, total int, _ *eval.Trial) {
	const width = 30
	switch filled := width * done / total; {
	case a.quiet:
	case !isTerminal(os.Stderr):
		if total >= 50 && 10*done/total > 10*(done-1)/total {
			a.note("%d of %d trials", done, total)
		}
	case done == total:
		fmt.Fprint(a.stderr, "\r\x1b[K")
	default:
		fmt.Fprintf(a.stderr, "%s%s %d/%d\r", strings.Repeat("█", filled), strings.Repeat("░", width-filled), done, total)
	}
}

func evalCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "eval SUITE...",
		Short: "Test how a model uses tools, and compare variants",
		Long: `Runs a suite of requests and checks the calls that the model makes. A suite is YAML,
JSON Lines or a BFCL file. Tools that write do not run without --writes.
It exits with 5 if any variant passes less than --threshold.`,
		Example: `  toolpost eval suite.yaml --mcp-config servers.json --html report.html
  toolpost eval suite.yaml --variant 'plain: {}' --variant 'scripts: {code: true}'
  toolpost eval case k3x9 > suite.yaml`,
		Args: cobra.MinimumNArgs(1),
	}
	cmd.AddCommand(evalCaseCommand(a))
	flags := cmd.Flags()
	asJSON := flags.Bool("json", false, "print the report as JSON")
	html := flags.String("html", "", "write the report as a page to this `file`")
	junit := flags.String("junit", "", "write the report as JUnit XML to this `file`")
	threshold := flags.Float64("threshold", 1, "the `share` of trials that each variant must pass, from 0 to 1")
	given := flags.StringArray("variant", nil, "a variant to run in place of the suite's, as `'NAME: {FLAG: VALUE}'`")
	s := a.withEval(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if !(*threshold >= 0 && *threshold <= 1) {
			return usage("--threshold is a share from 0 to 1, such as 0.9")
		}
		for _, path := range []string{*html, *junit} {
			if _, err := os.Stat(filepath.Dir(path)); err != nil {
				return usage("%s cannot be written: %w", path, err)
			}
		}
		suite, err := s.load("eval", paths)
		if err != nil {
			return err
		}
		variants, err := s.variants(cmd.Context(), suite, *given)
		if err != nil {
			return err
		} else if err := s.begin(variants); err != nil {
			return err
		}
		report, err := s.runner.Run(cmd.Context(), suite)
		if report == nil || len(report.Trials) == 0 && !*asJSON {
			return err
		} else if err != nil && !s.noLog {
			err = fmt.Errorf("%w\nAdd --resume to go on from here", err)
		}
		if *asJSON {
			err = errors.Join(err, a.printJSON(report))
		} else {
			err = errors.Join(err, a.print(report.String()))
		}
		err = errors.Join(err, writeReport(*html, report.WriteHTML), writeReport(*junit, report.WriteJUnit))
		for _, v := range report.Variants {
			if v.Pass.Rate < *threshold {
				err = cmp.Or[error](err, exit{code: exitFindings})
			}
		}
		return err
	}
	return cmd
}

func writeReport(path string, write func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	var text bytes.Buffer
	if err := write(&text); err != nil {
		return err
	}
	return os.WriteFile(path, text.Bytes(), 0o666)
}
