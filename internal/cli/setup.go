package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/search"
)

// feature declares flags, and returns the stage that acts on them.
type feature func(flags *pflag.FlagSet) stage

type stage func(ctx context.Context, s *setup) error

// setup is the tools and the policy of one command, as its stages build them.
type setup struct {
	*app
	flags  *pflag.FlagSet
	stages []stage

	tools  []toolpost.Toolset
	policy toolpost.Policy
	// embedder is nil unless the user names an embedding model.
	embedder search.Embedder
	// wrapJournal lets a stage watch runs.
	wrapJournal func(toolpost.Journal) toolpost.Journal
	// model has the model flags. A command without them has the zero settings.
	model *modelSettings
	// quietTerminal means that stdin is not the user's to answer on, as in serve.
	quietTerminal bool
}

// withTools gives a command the flags that choose tools and rules. Call build when it runs.
func (a *app) withTools(cmd *cobra.Command) *setup {
	s := &setup{app: a, flags: cmd.Flags(), model: &modelSettings{}}
	s.flags.SortFlags = false
	for _, declare := range features() {
		s.stages = append(s.stages, declare(s.flags))
	}
	return s
}

// build runs the stages.
func (s *setup) build(ctx context.Context) error {
	for _, run := range s.stages {
		if err := run(ctx, s); err != nil {
			if _, hasCode := errors.AsType[exit](err); hasCode {
				return err
			}
			return exit{exitUsage, err}
		}
	}
	return nil
}

// preset gives a flag the values that a config file has for it. The command line
// wins for a single value, and adds to a list. A flag that this command lacks is ignored.
func (s *setup) preset(name string, values ...string) error {
	flag := s.flags.Lookup(name)
	if flag == nil || len(values) == 0 {
		return nil
	}
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		return list.Replace(append(values, list.GetSlice()...))
	} else if flag.Changed {
		return nil
	}
	if err := flag.Value.Set(values[len(values)-1]); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// session builds the tools and opens a gate on them, for a command with no model.
// A nil journal keeps nothing.
func (s *setup) session(ctx context.Context, journal toolpost.Journal) (*toolpost.Session, error) {
	if err := s.build(ctx); err != nil {
		return nil, err
	}
	gate := toolpost.Gate{Tools: s.tools, Policy: s.policy, Journal: s.watched(journal), Logger: s.logger()}
	session, err := gate.Open(ctx)
	if err == nil {
		s.onExit(session.Close)
	}
	return session, err
}

func (s *setup) watched(journal toolpost.Journal) toolpost.Journal {
	if s.wrapJournal == nil {
		return journal
	}
	return s.wrapJournal(journal)
}
