package cli

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/lint"
)

func lintCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lint [flags] [CATALOGUE...]",
		Short: "Find what makes tools hard for a model to use",
		Long: `Checks tool definitions, with no model. The tools that the flags name are checked
as one set. Each CATALOGUE file, or each one in a folder, is checked by itself.
Errors and warnings exit with 5; hints do not.`,
		Example: "  toolpost lint --mcp-config servers.json\n  toolpost lint tools.json --off 'list-unbounded:list_tabs' --sarif",
	}
	flags := cmd.Flags()
	asJSON := flags.Bool("json", false, "print the findings as JSON")
	asSARIF := flags.Bool("sarif", false, "print the findings as SARIF")
	noHints := flags.Bool("no-hints", false, "leave out hints")
	listRules := flags.Bool("rules", false, "list the rules")
	off := flags.StringSlice("off", nil, "turn off a `rule`, or with RULE:GLOB only for some tools")
	s := a.withTools(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if *listRules {
			return a.print(ruleTable())
		} else if *asJSON && *asSARIF {
			return usage("--json and --sarif cannot be used together")
		}
		findings, err := s.lint(cmd.Context(), paths, *off)
		if err != nil {
			return exit{exitUsage, err}
		}
		findings = slices.DeleteFunc(findings, func(f lint.Finding) bool { return *noHints && f.Severity == lint.Hint })
		switch {
		case *asJSON:
			err = a.printJSON(map[string][]lint.Finding{"findings": findings})
		case *asSARIF:
			err = a.printJSON(lint.SARIF(findings))
		default:
			err = a.print(describeFindings(findings))
		}
		if err == nil && lint.Fails(findings) {
			return exit{code: exitFindings}
		}
		return err
	}
	return cmd
}

func (s *setup) lint(ctx context.Context, paths, off []string) (findings []lint.Finding, err error) {
	checked := false
	if len(paths) == 0 || slices.ContainsFunc(append(toolSources(s.flags), "file"), s.flags.Changed) {
		if err := s.build(ctx); err != nil {
			return nil, err
		}
		tools, err := toolpost.Join(s.tools...).Tools(ctx)
		if err != nil {
			return nil, err
		}
		if findings, err = lint.Check(ctx, toolpost.Tools(tools), off...); err != nil {
			return nil, err
		}
		checked = len(tools) > 0
	} else if s.flags.Changed("strict") || s.flags.Changed("overlay") {
		return nil, usage("a CATALOGUE argument is checked as it is written; for --strict or --overlay, name it with --catalogue")
	}
	for _, root := range paths {
		if info, err := os.Stat(root); err == nil && info.IsDir() {
			root += string(filepath.Separator) // So that a link to a folder is followed.
		}
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || path != root && !slices.Contains([]string{".json", ".jsonl"}, strings.ToLower(filepath.Ext(path))) {
				return err
			}
			found, err := lint.File(ctx, path, off...)
			findings, checked = append(findings, found...), true
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if !checked {
		return nil, usage("there are no tools to lint; name a catalogue, or use -T, --mcp-config or -f")
	}
	return findings, nil
}

func describeFindings(findings []lint.Finding) string {
	var text strings.Builder
	counts := map[lint.Severity]int{}
	for _, f := range findings {
		counts[f.Severity]++
		fmt.Fprintln(&text, f)
	}
	return text.String() + fmt.Sprintf("errors: %d, warnings: %d, hints: %d", counts[lint.Error], counts[lint.Warning], counts[lint.Hint])
}

func ruleTable() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, rule := range lint.Rules() {
		fmt.Fprintf(table, "%s\t%s\n", rule.ID, rule.Finds)
	}
	table.Flush()
	return text.String()
}
