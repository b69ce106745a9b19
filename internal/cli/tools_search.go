package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/search"
)

func toolsSearchCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "search [QUERY]",
		Short: "Rank the tools for a query, as search_tools would",
		Long: "Ranks the tools for a query, as search_tools would. With no QUERY, it reads one query\n" +
			"from each line of stdin, and prints one JSON array of names for each.",
		Example: `  toolpost tools search --mcp-config mcp.json "open a pull request"`,
	}
	k := cmd.Flags().IntP("top", "k", 5, "how many tools to find")
	asJSON := cmd.Flags().Bool("json", false, "print a JSON array of names")
	s := a.withTools(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		if *k < 1 {
			return usage("-k must be more than zero")
		} else if len(args) == 0 && isTerminal(os.Stdin) {
			a.note("Type a query on each line, and Ctrl-D to end.")
		}
		// Whatever a config file says, this is the search.
		if err := errors.Join(s.flags.Set("search", "off"), s.flags.Set("code", "false")); err != nil {
			return err
		}
		session, err := s.session(ctx, nil)
		if err != nil {
			return err
		}
		tools, err := session.Tools(ctx)
		if err != nil {
			return err
		} else if tools = withoutOwn(tools); len(tools) == 0 {
			return usage("there are no tools to search; name some with -T, --mcp-config, --catalogue or -f")
		}
		index := search.NewIndex(tools, s.embedder)
		answer := func(query string, asJSON bool) error {
			found, err := index.Find(ctx, query, *k)
			if err != nil {
				return err
			}
			return a.printFound(found, asJSON)
		}
		if len(args) > 0 {
			return answer(strings.Join(args, " "), *asJSON)
		}
		for err == nil {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case query, more := <-a.lines():
				if !more {
					return nil
				}
				err = answer(strings.TrimPrefix(query, "\uFEFF"), true)
			}
		}
		return err
	}
	return cmd
}

func (a *app) printFound(found []*toolpost.Tool, asJSON bool) error {
	var names []string
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, t := range found {
		names = append(names, t.Name)
		fmt.Fprintf(table, "%s\t%s\n", oneLine(t.Name, 128), oneLine(t.Description, 80))
	}
	if asJSON {
		return a.printJSON(names)
	} else if len(found) == 0 {
		a.note("No tool matches.")
		return nil
	}
	table.Flush()
	return a.print(text.String())
}
