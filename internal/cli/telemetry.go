package cli

import (
	"context"
	"time"

	"github.com/spf13/pflag"

	"github.com/toolpost/toolpost/telemetry/otlp"
)

// telemetryFeature has no flags: the OTEL_ variables set it up. A collector that
// is down never fails a run.
func telemetryFeature(*pflag.FlagSet) stage {
	return func(ctx context.Context, s *setup) error {
		observer, flush, err := otlp.FromEnv(ctx)
		if err != nil {
			s.warn("%v", err)
		} else if observer != nil {
			s.wrapJournal, s.policy.Wrap = observer.Journal, observer.Wrap(s.policy.Wrap)
			s.onExit(func() error {
				ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
				defer cancel()
				if err := flush(ctx); err != nil {
					s.warn("telemetry: %v", err)
				}
				return nil
			})
		}
		return nil
	}
}
