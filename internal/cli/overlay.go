package cli

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/eval/improve"
	"github.com/toolpost/toolpost/eval/overlay"
)

// overlayFeature rewords the tools, before search and code mode take them in.
func overlayFeature(flags *pflag.FlagSet) stage {
	paths := flags.StringArray("overlay", nil, "a `file` of new descriptions for the tools, as improve writes")
	isPath(flags, "overlay")
	return func(_ context.Context, s *setup) error {
		for _, path := range *paths {
			o, err := overlay.Load(path)
			if err != nil {
				return err
			}
			s.tools = []toolpost.Toolset{o.Apply(toolpost.Join(s.tools...), func(message string) { s.warn("%s: %s", path, message) })}
		}
		if flags.Lookup("rewriter") != nil { // The rewrites that improve tries go here too.
			s.tools = []toolpost.Toolset{improve.Rewritable(toolpost.Join(s.tools...))}
		}
		return nil
	}
}
