package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"github.com/toolpost/toolpost"
)

func policyFeature(flags *pflag.FlagSet) stage {
	allow := flags.StringArray("allow", nil, "run tools that match this `glob` without asking")
	deny := flags.StringArray("deny", nil, "never run tools that match this `glob`")
	ask := flags.StringArray("ask", nil, "ask before running tools that match this `glob`")
	yes := flags.BoolP("yes", "y", false, `approve ordinary questions; never the guard's, nor "may have run"`)
	dryRun := flags.Bool("dry-run", false, "run reads, and only describe writes")
	ttl := flags.Duration("approval-ttl", 0, "deny a question that has been open this long")
	timeout := flags.Duration("tool-timeout", 0, "time limit for one call or script (default 1m)")
	parallel := flags.Int("parallel", 0, "most calls at once (default 16)")
	maxResult := flags.Int("max-result", 0, "`bytes` of a result that the model sees, or -1 for all (default 25000)")
	strict := flags.Bool("strict", false, "have the provider hold the model to the tools' schemas")
	secrets := flags.StringArray("secret-env", nil, "mask the value of this environment `variable` in results and logs")
	unguarded := flags.Bool("unguarded", false, "turn off the injection guard")

	return func(_ context.Context, s *setup) error {
		p := &s.policy
		for _, rules := range []struct {
			action toolpost.Action
			globs  []string
		}{{toolpost.Allow, *allow}, {toolpost.Ask, *ask}, {toolpost.Deny, *deny}} {
			for _, glob := range rules.globs {
				if glob == "" {
					return fmt.Errorf("--%s needs a tool name or a glob; '*' matches all", rules.action)
				}
				p.Rules = append(p.Rules, toolpost.Rule{Action: rules.action, Tool: glob})
			}
		}
		p.DryRun, p.Unguarded, p.ApprovalTTL = *dryRun, *unguarded, *ttl
		p.ToolTimeout, p.Parallel, p.MaxResult = *timeout, *parallel, *maxResult
		for _, name := range *secrets {
			if os.Getenv(name) == "" {
				return fmt.Errorf("--secret-env: %s is not set", name)
			}
			p.Secrets = append(p.Secrets, os.Getenv(name))
		}
		p.Secrets = append(p.Secrets, providerKeys()...)
		p.Approve = (&approver{setup: s, yes: *yes}).decide
		for i := 0; i < len(s.tools) && *strict; i++ {
			s.tools[i] = toolpost.Edit(s.tools[i], func(t *toolpost.Tool) { t.Strict = true })
		}
		return nil
	}
}
