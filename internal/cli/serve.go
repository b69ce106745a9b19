package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/mcp"
)

func serveCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve [flags]",
		Short: "Serve tools to MCP clients, through the gate",
		Long: `Serves tools over MCP, on stdio or with --http. Every call is validated, checked
against the rules and logged. A call that needs approval asks the client's user.

HTTP on any address but loopback needs a bearer token in TOOLPOST_SERVE_TOKEN.`,
		Example: `  toolpost serve -T files=.
  toolpost serve --mcp-config servers.json --deny '*delete*' --http 8080`,
		Args: cobra.NoArgs,
	}
	address := cmd.Flags().String("http", "", "serve streamable HTTP on this `address`; a bare port is on loopback")
	principal := cmd.Flags().String("principal", "", "`who` the calls act for")
	noLog := cmd.Flags().Bool("no-log", false, "keep no journal of the calls")
	s := a.withTools(cmd)
	s.quietTerminal = true
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		ctx := cmd.Context()
		server := &mcp.Server{Principal: *principal, Token: os.Getenv("TOOLPOST_SERVE_TOKEN")}
		serve := func() error { return server.ServeStdio(ctx, os.Stdin, a.stdout) }
		if *address != "" {
			listener, err := server.Listen(*address)
			if err != nil {
				return err
			}
			defer listener.Close()
			serve = func() error {
				a.note("Serving MCP at http://%s/mcp", listener.Addr())
				return server.ServeListener(ctx, listener)
			}
		}
		if err := s.build(ctx); err != nil {
			return err
		}
		server.Gate = toolpost.Gate{Tools: s.tools, Policy: s.policy, Logger: a.logger()}
		if !*noLog {
			journal, err := a.openJournal(ctx)
			if err != nil {
				return err
			}
			server.Gate.Journal = s.watched(journal)
		}
		return serve()
	}
	return cmd
}
