package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/codemode"
	"github.com/toolpost/toolpost/provider/embedding"
	"github.com/toolpost/toolpost/search"
)

// embedderFeature sets the embedder that search_tools, search_docs and recall share.
func embedderFeature(flags *pflag.FlagSet) stage {
	name := flags.String("embedder", "", "rank tools, documents and notes by meaning too, with this `PROVIDER/MODEL`")
	baseURL := flags.String("embedder-url", "", "the base `URL` of the embedding model")
	return func(_ context.Context, s *setup) error {
		if *name == "" && *baseURL != "" {
			return usage("--embedder-url needs --embedder")
		} else if *name == "" {
			return nil
		}
		dir, err := home()
		if err != nil {
			return err
		}
		model, err := embedding.Open(*name, *baseURL, filepath.Join(dir, "vectors"))
		if err != nil {
			return fmt.Errorf("--embedder: %w", err)
		}
		s.embedder = model
		s.onExit(model.Close)
		return nil
	}
}

var searchModes = []string{search.Auto: "auto", search.On: "on", search.Off: "off"}

// searchFeature puts the tools behind search and code mode, so it comes after all that add any.
func searchFeature(flags *pflag.FlagSet) stage {
	var config codemode.Config
	mode := flags.String("search", "", fmt.Sprintf("offer search_tools and call_tool in place of the tools: `on|off|auto` (above %d tools; the default for a model)", search.AutoAbove))
	flags.StringArrayVar(&config.Search.Pin, "pin", nil, "always offer the tools that match this `glob`, even with search")
	flags.BoolVar(&config.Search.CallTool, "call-tool", false, "use call_tool even where the provider can load tools on demand")
	code := flags.Bool("code", false, "offer run_code, whose scripts call the tools")
	flags.IntVar(&config.MaxCalls, "code-calls", 1000, "most tool calls in one script")
	megabytes := flags.Int("code-memory", 256, "most memory for one script, in `MB`")
	return func(_ context.Context, s *setup) error {
		chosen := slices.Index(searchModes, *mode)
		switch {
		case chosen >= 0:
			config.Search.Mode = search.Mode(chosen)
		case *mode != "":
			return fmt.Errorf("--search takes on, off or auto, not %q", *mode)
		case !*code && flags.Lookup("model") == nil: // Someone who lists or serves tools means all of them.
			config.Search.Mode = search.Off
		}
		if config.MaxCalls < 1 || *megabytes < 1 || *megabytes > 1<<20 {
			return usage("--code-calls must be more than zero, and --code-memory from 1 to %d", 1<<20)
		}
		for _, name := range []string{"tool-choice", "programmatic"} { // The provider has to see these.
			if flag := flags.Lookup(name); flag != nil {
				config.Search.Pin = append(slices.Clip(config.Search.Pin), valuesOf(flag)...)
			}
		}
		config.Search.Embedder, config.MaxMemory = s.embedder, *megabytes<<20
		if all := toolpost.Join(s.tools...); *code {
			s.tools = []toolpost.Toolset{codemode.New(all, config)}
		} else if config.Search.Mode != search.Off {
			s.tools = []toolpost.Toolset{search.New(all, config.Search)}
		}
		return nil
	}
}

// withSearchValue reads a bare --search as --search=on. pflag lets a flag have
// either an optional value or one in the next argument, and this one has both.
func withSearchValue(args []string) []string {
	args = slices.Clone(args)
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		if args[i] != "--search" {
			continue
		}
		if next := append(args[i+1:len(args):len(args)], "-")[0]; strings.HasPrefix(next, "-") || strings.Contains(next, " ") {
			args[i] += "=on"
		}
	}
	return args
}
