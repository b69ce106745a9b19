package cli

import (
	"cmp"
	"context"

	"github.com/spf13/pflag"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/userfile"
	"github.com/toolpost/toolpost/tools/files"
)

func filesBuiltin(*pflag.FlagSet) opener {
	return func(_ context.Context, s *setup, dir string) (toolpost.Toolset, error) {
		set, err := files.Open(userfile.Resolve(".", cmp.Or(dir, ".")))
		if err != nil {
			return nil, err
		}
		s.onExit(set.Close)
		return set, nil
	}
}
