package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/config"
)

// configFlag is -f. It carries the file from the stage that reads it to those that use it.
type configFlag struct {
	path string
	file *config.File
}

func (c *configFlag) String() string        { return c.path }
func (c *configFlag) Type() string          { return "string" }
func (c *configFlag) Set(path string) error { c.path = path; return nil }

// configFile returns the command's toolpost.yaml, or nil.
func (s *setup) configFile() *config.File { return s.flags.Lookup("file").Value.(*configFlag).file }

// configFeature reads toolpost.yaml and sets flags from it.
func configFeature(flags *pflag.FlagSet) stage {
	given := &configFlag{}
	flags.VarP(given, "file", "f", "a toolpost.yaml `file` (default: the one in this folder, once trusted)")
	flags.Bool("no-config", false, "ignore the toolpost.yaml and .mcp.json in this folder")
	isPath(flags, "file")
	return func(_ context.Context, s *setup) (err error) {
		path := given.path
		if path == "" {
			if path, err = s.found(config.Name, "toolpost.yml"); path == "" {
				return err
			}
		}
		if given.file, err = config.Load(path, s.settingFlags()); err != nil {
			return err
		}
		for _, setting := range given.file.Settings {
			if s.flags.Changed("model") && setting.Flag == "base-url" && given.file.Setting("model") != "" && !sameProvider(s.model.name, given.file.Setting("model")) {
				continue // It is another provider's address, and must not get this one's key.
			}
			if err := s.preset(setting.Flag, setting.Values...); err != nil {
				return given.file.Fault(setting, cmp.Or(errors.Unwrap(err), err))
			}
		}
		return nil
	}
}

// settingFlags returns the flags that are also keys of toolpost.yaml: those that a run saves.
func (a *app) settingFlags() *pflag.FlagSet {
	all, settings := &cobra.Command{}, pflag.NewFlagSet("", pflag.ContinueOnError)
	a.withAgent(all)
	settings.SortFlags = false
	all.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Annotations["transient"] == nil && !slices.Contains([]string{"file", "no-config", "secret-env"}, flag.Name) {
			settings.AddFlag(flag)
		}
	})
	return settings
}

// configToolsFeature adds the tools of toolpost.yaml, and applies its overrides
// and rules to those and all before them.
func configToolsFeature(*pflag.FlagSet) stage {
	return func(ctx context.Context, s *setup) error {
		file := s.configFile()
		if file == nil {
			return nil
		}
		var all toolpost.Toolset
		var opening sync.Mutex // Each model adds to what is closed on exit.
		own, err := file.Tools(config.Host{
			Model: func(name, baseURL string) (toolpost.Model, error) {
				opening.Lock()
				defer opening.Unlock()
				return s.agentModel(ctx, name, baseURL)
			},
			Tools: toolpost.ToolsetFunc(func(ctx context.Context) ([]*toolpost.Tool, error) { return all.Tools(ctx) }),
		})
		if err != nil {
			return err
		}
		apis, err := file.APIs(s.noteSkipped)
		if err != nil {
			return err
		}
		all = file.Override(toolpost.Join(slices.Concat(s.tools, apis, []toolpost.Toolset{own})...))
		tools, err := all.Tools(ctx)
		if err != nil {
			return err
		}
		for _, name := range []string{"run_code", "search_tools", "call_tool", "read_result", "job_status"} { // These come later.
			tools = append(tools, &toolpost.Tool{Name: name})
		}
		rules, err := file.Rules(tools, func(unmatched error) { s.warn("%v", unmatched) })
		s.tools = []toolpost.Toolset{all}
		s.policy.Rules, s.policy.Secrets = append(s.policy.Rules, rules...), append(s.policy.Secrets, file.Secrets...)
		return err
	}
}

// agentModel opens the model of an agent tool. It is nil for the run's own.
func (s *setup) agentModel(ctx context.Context, name, baseURL string) (toolpost.Model, error) {
	file := s.configFile()
	own, ownURL := file.Setting("model"), file.Setting("base-url")
	if s.flags.Lookup("model") != nil {
		if own, ownURL = s.model.name, s.model.config.BaseURL; cmp.Or(name, own) == own && baseURL == "" {
			return nil, nil
		}
	}
	m := &modelSettings{name: cmp.Or(name, own), replay: s.model.replay}
	if m.config.BaseURL, m.config.NoStream = baseURL, s.model.config.NoStream; baseURL == "" && sameProvider(m.name, own) {
		m.config.BaseURL = ownURL
	}
	return s.openModel(ctx, m)
}

func sameProvider(a, b string) bool {
	a, _, _ = strings.Cut(a, "/")
	b, _, _ = strings.Cut(b, "/")
	return a == b
}
