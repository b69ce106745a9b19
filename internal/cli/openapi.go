package cli

import (
	"context"
	"errors"

	"github.com/spf13/pflag"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/tools/openapi"
)

func openapiBuiltin(flags *pflag.FlagSet) opener {
	var opts openapi.Options
	flags.StringVar(&opts.BaseURL, "openapi-url", "", "with -T openapi, the `URL` that replaces the document's servers")
	flags.StringArrayVar(&opts.Include, "openapi-include", nil, "with -T openapi, keep the operations whose name, tag, method or path matches this `glob`")
	flags.StringArrayVar(&opts.Exclude, "openapi-exclude", nil, "with -T openapi, drop the operations that match this `glob`")
	return func(_ context.Context, s *setup, file string) (toolpost.Toolset, error) {
		if file == "" {
			return nil, errors.New("name the document, as in -T openapi=openapi.yaml")
		}
		api, err := openapi.Load(file, opts)
		if err != nil {
			return nil, err
		}
		s.noteSkipped(file, api.Skipped)
		s.policy.Secrets = append(s.policy.Secrets, api.Secrets...)
		return api, nil
	}
}

func (s *setup) noteSkipped(file string, operations []openapi.Skipped) {
	for _, op := range operations {
		s.note("%s: %s is left out: %s.", file, op.Name, op.Reason)
	}
}
