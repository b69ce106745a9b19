package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"
	"github.com/tailscale/hujson"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/userfile"
)

// agentSetup adds the model, the request and the budgets to a [setup].
type agentSetup struct {
	*setup
	system, schema, choice    string
	serverTools, programmatic []string
	oneCall, textCalls        bool
	unguardedServerTools      bool
	budget                    toolpost.Budget
	noLog                     bool

	meta toolpost.JSON // the saved flags
}

// withAgent gives a command every flag of an agent. Call agent when it runs.
func (a *app) withAgent(cmd *cobra.Command) *agentSetup {
	model, flags := &modelSettings{}, cmd.Flags()
	model.declare(flags)
	s := &agentSetup{}
	flags.StringVarP(&s.system, "system", "s", "", "the system prompt's `text`")
	flags.StringVar(&s.schema, "schema", "", "a JSON Schema `file` that the answer must fit")
	flags.StringVar(&s.choice, "tool-choice", "auto", "auto, none, any, or the `name` of a tool that must be called")
	flags.BoolVar(&s.oneCall, "one-call", false, "ask for one call at a time")
	flags.BoolVar(&s.textCalls, "text-calls", false, "also run calls that the model writes as text")
	flags.StringArrayVar(&s.serverTools, "server-tool", nil, "a `tool` that the provider runs: web_search, web_fetch, code_execution, or its JSON")
	flags.StringArrayVar(&s.programmatic, "programmatic", nil, "let the provider's code execution call the tool of this `name`")
	flags.BoolVar(&s.unguardedServerTools, "unguarded-server-tools", false, "allow the provider's web tools beside private data")
	flags.IntVar(&s.budget.Steps, "max-steps", 50, "most requests to the model in one turn")
	flags.IntVar(&s.budget.Calls, "max-calls", 0, "most tool calls in one turn")
	flags.IntVar(&s.budget.Tokens, "max-tokens", 0, "most tokens, in and out, in one turn")
	flags.Float64Var(&s.budget.Cost, "max-cost", 0, "most US `dollars` in one turn")
	flags.DurationVar(&s.budget.Time, "timeout", 0, "most time for one turn, not counting pauses")
	flags.BoolVar(&s.noLog, "no-log", false, "keep nothing; the run cannot be resumed")
	transient(flags, "no-log")
	isPath(flags, "schema")
	s.setup = a.withTools(cmd)
	s.model = model
	return s
}

// agent builds the tools, opens the model and notes the flags to save.
func (s *agentSetup) agent(ctx context.Context, journal toolpost.Journal) (*toolpost.Agent, error) {
	for _, name := range []string{"max-steps", "max-calls", "max-tokens", "max-cost", "timeout", "tool-timeout", "parallel"} {
		if flag := s.flags.Lookup(name); flag.Changed && strings.ContainsAny(flag.Value.String()[:1], "-0N") && !strings.HasPrefix(flag.Value.String(), "0.") {
			return nil, usage("--%s must be more than zero", name)
		}
	}
	kept := s.save()
	if err := s.build(ctx); err != nil {
		return nil, err
	}
	agent := &toolpost.Agent{System: s.system, Tools: s.tools, OneCall: s.oneCall, TextCalls: s.textCalls,
		Policy: s.policy, Budget: s.budget, Journal: s.watched(journal), Logger: s.logger()}
	agent.Policy.UnguardedServerTools = s.unguardedServerTools
	if s.choice != "auto" {
		agent.Choice = toolpost.Choice(s.choice)
	}
	for _, tool := range s.serverTools {
		if strings.HasPrefix(tool, "{") {
			agent.ServerTools = append(agent.ServerTools, toolpost.ServerTool{Raw: toolpost.JSON(tool)})
		} else {
			agent.ServerTools = append(agent.ServerTools, toolpost.ServerTool{Kind: tool})
		}
		if raw := agent.ServerTools[len(agent.ServerTools)-1].Raw; raw != nil && !raw.IsValid() {
			return nil, usage("--server-tool: %s is not JSON", tool)
		}
	}
	if len(s.programmatic) > 0 {
		agent.Tools = []toolpost.Toolset{toolpost.Edit(toolpost.Join(s.tools...), func(t *toolpost.Tool) { t.Programmatic = slices.Contains(s.programmatic, t.Name) })}
	}
	var err error
	if s.schema != "" {
		if agent.Output, err = userfile.Read(s.schema); err == nil {
			agent.Output, err = hujson.Minimize(append(agent.Output, '\n')) // A last comment needs its newline.
		}
		if err != nil {
			return nil, usage("--schema %s: %w", s.schema, err)
		}
	}

	named := s.model.name != ""
	if agent.Model, err = s.openModel(ctx, s.model); err != nil {
		return nil, err
	}
	if !named { // Resume must not find another.
		s.note("Using %s.", s.model.name)
		kept.Flags["model"], kept.Flags["base-url"] = []string{s.model.name}, []string{s.model.config.BaseURL}
	}
	if url := baseURLFromEnv(s.model.name); url != "" && s.model.config.BaseURL == "" { // Nor send the conversation elsewhere.
		kept.Flags["base-url"] = []string{withoutSecrets(url)}
	}
	for _, name := range []string{"base-url", "no-stream", "no-cache", "max-output-tokens", "effort", "thinking-budget", "temperature", "context-window", "extra"} {
		if flag := s.flags.Lookup(name); flag.Value.String() != flag.DefValue {
			kept.Model[name] = withoutSecrets(flag.Value.String())
		}
	}
	kept.mask(s.policy.Secrets)
	s.meta, err = json.Marshal(kept, json.Deterministic(true))
	return agent, err
}

// journal opens the journal, or one in memory for --no-log.
func (s *agentSetup) journal(ctx context.Context) (toolpost.Journal, error) {
	if s.noLog {
		return &toolpost.MemoryJournal{}, nil
	}
	return s.openJournal(ctx)
}
