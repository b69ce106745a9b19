package cli

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/toolpost/toolpost/catalogue"
)

func catalogueFeature(flags *pflag.FlagSet) stage {
	paths := flags.StringArray("catalogue", nil, "a `file` of tool definitions with no handlers: a tools/list result, or JSON Lines")
	toolSource(flags, "catalogue")
	return func(_ context.Context, s *setup) error {
		tools, err := catalogue.Load(*paths...)
		if len(tools) > 0 {
			s.tools = append(s.tools, tools)
		}
		return err
	}
}
