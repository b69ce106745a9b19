package cli

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/search"
)

func toolsListCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the tools that a model would be offered",
		Example: "  toolpost tools list -T files=. --json",
		Args:    cobra.NoArgs,
	}
	asJSON := cmd.Flags().Bool("json", false, "print the definitions as JSON")
	s := a.withTools(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		session, err := s.session(cmd.Context(), nil)
		if err != nil {
			return err
		}
		tools, err := session.Tools(cmd.Context())
		if err != nil {
			return err
		}
		type listed struct {
			Name        string          `json:"name"`
			Description string          `json:"description"`
			InputSchema toolpost.JSON   `json:"inputSchema"`
			Effect      toolpost.Effect `json:"effect"`
			Tokens      int             `json:"tokens"` // an estimate
		}
		var list []listed
		var text strings.Builder
		table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "NAME\tEFFECT\tTOKENS\tDESCRIPTION")
		total := 0
		for _, t := range withoutOwn(tools) {
			tokens := search.Tokens(t)
			total += tokens
			list = append(list, listed{t.Name, t.Description, t.Definition().InputSchema, t.Effect, tokens})
			fmt.Fprintf(table, "%s\t%s\t%d\t%s\n", oneLine(t.Name, 128), t.Effect, tokens, oneLine(t.Description, 80))
		}
		if *asJSON {
			return a.printJSON(map[string][]listed{"tools": list})
		}
		table.Flush()
		defer a.note("These definitions add about %d tokens to each request.", total)
		return a.print(text.String())
	}
	return cmd
}
