package cli

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/toolpost/toolpost/mcp"
)

// foundServers is the file of MCP servers that is looked for in the current folder.
const foundServers = ".mcp.json"

// chainVariable lists, for a toolpost that is itself started as a server, the
// files whose servers led to it.
const chainVariable = "TOOLPOST_STARTED_BY"

func mcpFeature(flags *pflag.FlagSet) stage {
	paths := flags.StringArray("mcp-config", nil, "a JSON `file` of MCP servers, as Claude, Cursor and VS Code write it")
	toolSource(flags, "mcp-config")
	isPath(flags, "mcp-config")
	return func(ctx context.Context, s *setup) error {
		servers, err := s.mcpServers(*paths)
		if err != nil || len(servers) == 0 {
			return err
		}
		opts := mcp.Options{Logger: slog.New(warnings{s.logger().Handler(), s.app})}
		if dir, err := home(); err == nil {
			opts.TokenDir = filepath.Join(dir, "tokens")
		}
		if s.quietTerminal {
			opts.Elicit = mcp.Relay
		} else if s.interactive {
			opts.Elicit = (&elicitor{app: s.app}).ask
			opts.SignIn = func(_ context.Context, server, url string) error {
				s.warn("to sign in to %s, open this page:\n%s", server, url)
				return nil
			}
		}
		client, err := mcp.Connect(ctx, servers, opts)
		if err != nil {
			return err
		}
		s.onExit(client.Close)
		s.tools, s.policy.Secrets = append(s.tools, client), append(s.policy.Secrets, servers.Secrets()...)
		return nil
	}
}

// mcpServers gathers the servers of toolpost.yaml and of the JSON files.
func (s *setup) mcpServers(paths []string) (mcp.Config, error) {
	files := map[string]mcp.Config{}
	// A server's own folder often has its client's .mcp.json, which lists that server.
	if file := s.configFile(); file == nil && len(paths) == 0 && !s.quietTerminal {
		path, err := s.found(foundServers)
		if path == "" {
			return nil, err
		}
		paths = []string{path}
	} else if file != nil {
		var err error
		if files[file.Path], err = file.Servers(); err != nil {
			return nil, err
		}
	}
	for _, path := range paths {
		absolute, err := filepath.Abs(path)
		if err == nil {
			files[absolute], err = mcp.ReadConfig(path)
		}
		if err != nil {
			return nil, err
		}
	}
	all, chain := mcp.Config{}, filepath.SplitList(os.Getenv(chainVariable))
	for _, path := range slices.Sorted(maps.Keys(files)) {
		for name, server := range files[path] {
			if _, taken := all[name]; taken {
				return nil, fmt.Errorf("two files have an MCP server named %s; rename the one in %s", name, path)
			} else if slices.Contains(chain, path) {
				return nil, fmt.Errorf("%s starts a toolpost that reads it again; keep a gateway's servers in a file of their own", path)
			}
			env := map[string]string{chainVariable: strings.Join(append(slices.Clip(chain), path), string(filepath.ListSeparator))}
			maps.Copy(env, server.Env)
			server.Env = env
			all[name] = server
		}
	}
	return all, nil
}

// warnings shows a library's warnings as the command's own, and logs the rest.
type warnings struct {
	slog.Handler
	app *app
}

func (w warnings) Enabled(ctx context.Context, level slog.Level) bool {
	return level == slog.LevelWarn || w.Handler.Enabled(ctx, level)
}

func (w warnings) Handle(ctx context.Context, r slog.Record) error {
	if r.Level != slog.LevelWarn {
		return w.Handler.Handle(ctx, r)
	}
	for attr := range r.Attrs {
		r.Message += " " + attr.String()
	}
	w.app.warn("%s", r.Message)
	return nil
}
