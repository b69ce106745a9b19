package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/jsontree"
)

// rule names its tools under the key that says what happens to them.
type rule struct {
	Allow []glob `json:"allow,omitempty" desc:"Tools that run unasked"`
	Ask   []glob `json:"ask,omitempty" desc:"Tools that wait for approval"`
	Deny  []glob `json:"deny,omitempty" desc:"Tools that never run"`
	Limit []glob `json:"limit,omitempty" desc:"Tools that only get max_calls or rate"`

	Principal glob                 `json:"principal,omitempty" desc:"A glob on who the run acts for"`
	When      map[string]condition `json:"when,omitempty" desc:"Conditions by argument, such as amount or items.price; all must hold"`
	Reason    string               `json:"reason,omitempty" desc:"Told to the model on deny, and to the approver on ask"`
	MaxCalls  int                  `json:"max_calls,omitzero" min:"1" desc:"How often each tool may run in one run"`
	Rate      string               `json:"rate,omitempty" pattern:"^[1-9][0-9]{0,8}/(s|m|h)$" desc:"Such as 10/m; calls wait their turn"`
}

func (r *rule) action() (action toolpost.Action, tools []glob, err error) {
	given := 0
	for kind, globs := range map[toolpost.Action][]glob{toolpost.Allow: r.Allow, toolpost.Ask: r.Ask, toolpost.Deny: r.Deny, "": r.Limit} {
		if len(globs) > 0 {
			action, tools, given = kind, globs, given+1
		}
	}
	if given != 1 {
		err = errors.New("a rule has exactly one of allow, ask, deny and limit")
	} else if action == "" && r.MaxCalls == 0 && r.Rate == "" {
		err = errors.New("a limit needs max_calls or rate")
	}
	return action, tools, err
}

// Rules returns the file's rules. It checks their conditions against the tools,
// and passes each glob that matches none of them to unmatched.
func (f *File) Rules(tools []*toolpost.Tool, unmatched func(error)) ([]toolpost.Rule, error) {
	covered := func(g glob, path ...string) []*toolpost.Tool {
		matching := slices.DeleteFunc(slices.Clone(tools), func(t *toolpost.Tool) bool { return !g.matches(t.Name) })
		if len(matching) == 0 {
			unmatched(f.fault(fmt.Errorf("%s matches no tool", g), path...))
		}
		return matching
	}
	for i, o := range f.spec.Overrides {
		covered(o.Tool, "overrides", strconv.Itoa(i))
	}
	for name, tool := range f.spec.Tools {
		for _, g := range cmp.Or(tool.Agent, &agentSpec{}).Tools {
			covered(g, "tools", name, "agent", "tools")
		}
	}
	var rules []toolpost.Rule
	for i, spec := range f.spec.Rules {
		at := []string{"rules", strconv.Itoa(i)}
		action, globs, err := spec.action()
		if err != nil {
			return nil, f.fault(err, at...)
		}
		r := toolpost.Rule{Action: action, Principal: string(spec.Principal), Reason: spec.Reason, MaxCalls: spec.MaxCalls}
		if count, unit, ok := strings.Cut(spec.Rate, "/"); ok {
			n, _ := strconv.Atoi(count) // The schema has seen both.
			period, _ := time.ParseDuration("1" + unit)
			r.Rate = rate.NewLimiter(rate.Every(period/time.Duration(n)), 1)
		}
		var matching []*toolpost.Tool
		for _, g := range globs {
			matching = append(matching, covered(g, at...)...)
		}
		if len(spec.When) > 0 {
			if r.When, err = f.when(spec.When, matching, action != toolpost.Allow, at); err != nil {
				return nil, err
			}
		}
		for _, g := range globs {
			r.Tool = string(g)
			rules = append(rules, r)
		}
	}
	return rules, nil
}

// when joins conditions. In doubt it holds for a rule that restricts, and does
// not for one that allows.
func (f *File) when(conditions map[string]condition, tools []*toolpost.Tool, restricts bool, at []string) (func(toolpost.Call) bool, error) {
	parameters := map[string]*jsontree.Object{}
	known := map[string]bool{}
	for _, t := range tools {
		root, _ := jsontree.ParseObject(t.InputSchema) // Without a schema there is nothing to check against.
		parameters[t.Name] = root.Object("properties")
		for _, name := range root.Object("properties").Keys() {
			known[name] = true
		}
	}
	steps := map[string][]string{}
	for argument, c := range conditions {
		if steps[argument] = strings.Split(argument, "."); known[argument] {
			steps[argument] = []string{argument}
		}
		at := append(slices.Clip(at), "when", argument)
		if len(known) > 0 && !known[steps[argument][0]] {
			return nil, f.fault(unknownKey(steps[argument][0], slices.Sorted(maps.Keys(known))), at...)
		} else if c.empty() {
			return nil, f.fault(errors.New("the condition is empty"), at...)
		}
	}
	return func(call toolpost.Call) bool {
		args, err := jsontree.ParseObject(call.Arguments)
		if err != nil {
			return restricts
		}
		for argument, c := range conditions {
			name := steps[argument][0]
			value := args.Get(name)
			if value == nil {
				value = parameters[call.Name].Object(name).Get("default")
			}
			if !c.holdsAt(value, steps[argument][1:], restricts) {
				return false
			}
		}
		return true
	}, nil
}
