package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/toolpost/toolpost"
)

// builtin declares the flags of a -T toolset, if it has any, and returns its opener.
type builtin func(flags *pflag.FlagSet) opener

// opener makes the toolset for -T NAME=arg.
type opener func(ctx context.Context, s *setup, arg string) (toolpost.Toolset, error)

func builtinFeature(flags *pflag.FlagSet) stage {
	all := builtins()
	names := slices.Sorted(maps.Keys(all))
	chosen := flags.StringArrayP("toolset", "T", nil, "a built-in toolset, as `NAME[=ARG]`: "+strings.Join(names, ", "))
	toolSource(flags, "toolset")
	openers := map[string]opener{}
	for _, name := range names {
		openers[name] = all[name](flags)
	}
	return func(ctx context.Context, s *setup) error {
		for i, spec := range *chosen {
			name, arg, _ := strings.Cut(spec, "=")
			if openers[name] == nil {
				return fmt.Errorf("-T: there is no toolset %q; the toolsets are %s", name, strings.Join(names, ", "))
			} else if slices.Contains((*chosen)[:i], spec) {
				continue
			}
			set, err := openers[name](ctx, s, arg)
			if err != nil {
				return fmt.Errorf("-T %s: %w", name, err)
			}
			s.tools = append(s.tools, set)
		}
		return nil
	}
}
