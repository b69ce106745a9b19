package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/eval"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/yamltree"
)

// variants builds an agent for each variant that is given, or else for each of the suite's.
func (s *evalSetup) variants(ctx context.Context, suite *eval.Suite, given []string) (variants []eval.Variant, err error) {
	specs, dir := jsontree.NewObject("default", nil), "."
	if len(given) > 0 {
		doc, err := yamltree.Parse([]byte(strings.Join(given, "\n")))
		if err != nil {
			return nil, usage("--variant: %w", err)
		}
		specs, _ = doc.Value.(*jsontree.Object)
	} else if len(suite.Variants) > 0 {
		specs, _ = jsontree.ParseObject(suite.Variants)
		dir = suite.VariantsDir
	}
	if len(specs.Keys()) == 0 {
		return nil, usage("a variant is a name and its settings, as in 'scripts: {code: true}'")
	}
	opened := map[string]*toolpost.Agent{}
	for name, spec := range specs.All() {
		settings, ok := spec.(*jsontree.Object)
		if !ok && spec != nil {
			return nil, usage("variant %s: its settings must be keys and values, as in {code: true}", name)
		}
		v, err := s.variant(ctx, settings, dir, opened)
		if err != nil && len(settings.Keys()) > 0 {
			err = fmt.Errorf("variant %s: %w", name, err)
		}
		if err != nil {
			return nil, err
		}
		v.Name = name
		variants = append(variants, v)
	}
	return variants, nil
}

// variant builds an agent from the command's flags and the settings, which win.
// Variants that differ only in their tools share one of opened, so that a local model starts once.
func (s *evalSetup) variant(ctx context.Context, settings *jsontree.Object, dir string, opened map[string]*toolpost.Agent) (v eval.Variant, err error) {
	cmd := &cobra.Command{}
	own := s.withAgent(cmd)
	if s.flags.Lookup("rewriter") != nil {
		own.flags.AddFlag(s.flags.Lookup("rewriter"))
	}
	own.quietTerminal, own.tools = true, []toolpost.Toolset{eval.CaseTools()}
	set := func(name string, values []string) {
		for _, value := range values {
			err = errors.Join(err, own.flags.Set(name, value))
		}
	}
	s.flags.Visit(func(flag *pflag.Flag) {
		if own.flags.Lookup(flag.Name) != nil {
			set(flag.Name, valuesOf(flag))
		}
	})
	if other := settings.Text("model"); other != "" && s.flags.Changed("model") && !sameProvider(other, s.model.name) {
		own.model.config.BaseURL, own.model.price = "", "" // They are another provider's, and the address must not get this one's key.
	}
	for key, value := range settings.All() {
		setting, fault := config.SettingOf(own.flags, key, value, dir)
		err = errors.Join(err, fault)
		set(setting.Flag, setting.Values)
	}
	if err != nil {
		return v, exit{exitUsage, err}
	}

	ofTools := s.withTools(&cobra.Command{}).flags
	var ofAgent []string
	own.flags.Visit(func(flag *pflag.Flag) {
		if ofTools.Lookup(flag.Name) == nil && flag.Name != "system" || flag.Name == "file" || flag.Name == "no-config" {
			ofAgent = append(ofAgent, flag.Name+"="+flag.Value.String())
		}
	})
	key := strings.Join(ofAgent, "\x00")
	if twin := opened[key]; twin != nil && len(twin.ServerTools) == 0 {
		err = own.build(ctx)
		v.Agent = *twin
		v.Agent.Tools, v.Agent.Policy, v.Agent.System = own.tools, own.policy, own.system
	} else if opened[key], err = own.agent(ctx, nil); err == nil {
		v.Agent = *opened[key]
	}
	// What changes only how far a run gets, or what it costs, does not change a trial.
	own.flags.VisitAll(func(flag *pflag.Flag) {
		if !slices.Contains([]string{"model", "base-url", "max-cost", "idle-timeout", "record", "rewriter"}, flag.Name) && flag.Value.String() != flag.DefValue {
			v.Settings += flag.Name + "=" + flag.Value.String() + "\x00"
		}
	})
	return v, err
}
