package toolpost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/toolpost/toolpost/internal/preview"
	"github.com/toolpost/toolpost/schema"
)

// MaxArguments is the size in bytes of the largest arguments that a call may have.
const MaxArguments = 32 << 20

// builtinGroup is the group of the tools that the runtime adds itself.
const builtinGroup = "toolpost"

// gate decides on calls to one agent's tools. Nothing else leads to a handler.
type gate struct {
	*run
	sets  []Toolset
	rules []Rule
	model ModelInfo
	owner *Agent // nil in a session

	listed  []*Tool // as the toolsets last gave them
	tools   []*Tool // those that are not denied outright, and the runtime's own
	byName  map[string]*Tool
	changed bool // since the preamble was last compared
}

func (r *run) newGate(sets []Toolset, rules []Rule, model ModelInfo) *gate {
	return &gate{run: r, sets: sets, rules: rules, model: model}
}

// refresh lists the tools again. No call may be passing through meanwhile.
func (g *gate) refresh(ctx context.Context) error {
	listed, err := Join(g.sets...).Tools(&scopeContext{ctx, &Scope{gate: g}})
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return fmt.Errorf("%w: %w", ErrConfig, err)
	case g.byName != nil && slices.Equal(listed, g.listed):
		return nil
	}
	byName := make(map[string]*Tool, len(listed)+2)
	tools := make([]*Tool, 0, len(listed)+2)
	for _, t := range listed {
		if t.Name == "" {
			return fmt.Errorf("%w: a tool has no name", ErrConfig)
		} else if byName[t.Name] != nil {
			return fmt.Errorf("%w: two tools are named %s; rename one, or give its toolset a Prefix", ErrConfig, t.Name)
		}
		if byName[t.Name] = t; g.permits(t) {
			tools = append(tools, t)
		}
	}
	add := func(t *Tool) {
		if byName[t.Name] == nil && g.permits(t) {
			byName[t.Name], tools = t, append(tools, t)
		}
	}
	if slices.ContainsFunc(tools, func(t *Tool) bool { return t.Background }) {
		add(jobStatus())
	}
	if g.policy.MaxResult >= 0 && slices.ContainsFunc(tools, func(t *Tool) bool { return t.Group != builtinGroup }) {
		add(readResult())
	}
	g.listed, g.tools, g.byName, g.changed = listed, tools, byName, true
	return nil
}

// permits reports whether any call to the tool could be allowed.
func (g *gate) permits(t *Tool) bool {
	return !slices.ContainsFunc(g.rules, func(r Rule) bool {
		return r.Action == Deny && r.When == nil && r.covers(t.Name, g.ledger.principal)
	})
}

// target returns the tool that will do a call's work, or nil.
func (g *gate) target(call Call) *Tool {
	tool := g.byName[call.Name]
	if tool != nil && tool.Forwards != nil {
		return cmp.Or(g.byName[tool.Forwards(call)], tool)
	}
	return tool
}

// admission is the gate's work on one call.
type admission struct {
	call Call // with its final arguments, once they are checked
	tool *Tool
	past callState

	repairs     []string
	destination string
	knownLink   bool
	rules       []*Rule // those that match
	hold        hold    // on its inner calls
	// outcome is set if the call is settled without its handler.
	outcome *ToolResult
}

func (a *admission) refuse(text string) {
	result := failure(a.call, text)
	if a.past.cutOff() {
		result.Uncertain = true
		result.Text = "An earlier attempt at this call was cut off and may have taken effect. It was not tried again. " + text
	}
	a.outcome = &result
}

// admit takes a call as far as it can go without running it, asking questions as
// they come up. It returns a [PauseError] if one stays open.
func (g *gate) admit(ctx context.Context, call Call) (*admission, error) {
	for {
		a, question := g.screen(ctx, call)
		if question == nil {
			return a, nil
		}
		if err := g.ask(ctx, a, question); err != nil {
			return a, err
		}
	}
}

// screen puts a call through every check, in order, and records nothing. The
// call is then settled, or has a question, or is free to run.
func (g *gate) screen(ctx context.Context, call Call) (a *admission, question *Pending) {
	a = &admission{call: call, tool: g.byName[call.Name], past: g.state(call.ID)}
	defer func() { // A check that panics has not passed.
		if p := recover(); p != nil {
			a.refuse("Not run: " + g.panicked(call, p).Error())
			question = nil
		}
	}()
	switch d := a.past.decision; {
	case d != nil && d.Verdict == Denied:
		a.refuse(d.result(call).Text)
		return a, nil
	case d != nil:
		a.outcome = new(d.result(call))
		if a.tool != nil {
			a.outcome.Flow = a.tool.Flow & (Untrusted | Private)
		}
		return a, nil
	case a.tool == nil:
		a.refuse(g.unknown(call.Name))
		return a, nil
	}
	if g.permits(a.tool) { // A denied tool's schema is not explained, nor its check run.
		if err := g.checkArguments(ctx, a); err != nil {
			a.refuse(err.Error())
			return a, nil
		}
		a.tool = a.tool.forCall(a.call)
	}
	ask, allowed := g.applyRules(a)
	if a.outcome != nil {
		return a, nil
	}
	if g.policy.DryRun && a.past.cutOff() {
		a.refuse("This is a dry run.")
		return a, nil
	} else if g.policy.DryRun && a.tool.Effect.Writes() {
		text := strings.TrimSpace("Dry run: this call was not carried out. Go on as if it had worked.\n" + g.preview(ctx, a))
		a.outcome = &ToolResult{CallID: call.ID, Name: call.Name, Planned: true, Output: Output{Text: text, Flow: a.tool.Flow & (Untrusted | Private)}}
		return a, nil
	}
	if g.refuseOverBudget(a) {
		return a, nil
	}
	a.destination = a.tool.destination(a.call)
	return a, g.question(a, ask, allowed)
}

func (g *gate) checkArguments(ctx context.Context, a *admission) error {
	text := a.call.Arguments
	switch {
	case a.past.edited != nil:
		text = a.past.edited
	case a.call.Malformed != "":
		text = JSON(a.call.Malformed)
	case text.Kind() == 'n':
		text = JSON("{}")
	}
	if len(text) > MaxArguments {
		return fmt.Errorf("Not run: the arguments take %d bytes, and the limit is %d. Split the work into several calls.", len(text), MaxArguments) //nolint:staticcheck // For the model.
	}
	compiled, err := schema.Compile(a.tool.Definition().InputSchema, schema.Options{Typed: a.tool.typed})
	if err != nil {
		return fmt.Errorf("%s cannot be used, because its arguments cannot be checked: %w", a.tool.Name, err)
	}
	check := compiled.Repair
	if g.policy.NoRepair {
		check = compiled.Validate
	}
	checked, err := check(text)
	if err == nil {
		a.call.Arguments, a.call.Malformed, a.repairs = checked.Value, "", checked.Repairs
		if a.tool.Check != nil {
			ctx, cancel := context.WithTimeout(g.scoped(ctx, a), g.policy.timeout(a.tool))
			defer cancel()
			err = a.tool.Check(ctx, a.call)
		}
	}
	switch {
	case errors.Is(err, schema.ErrTruncated):
		return fmt.Errorf("%s was not run: its arguments are truncated (%w). Call it again with complete arguments, and make them shorter if they were long", a.tool.Name, err)
	case err != nil:
		return fmt.Errorf("%s was not run, because its arguments are invalid:\n%w\nCorrect them and call it again", a.tool.Name, err)
	}
	return nil
}

// applyRules refuses the call, or returns the rule that asks and whether one allows.
func (g *gate) applyRules(a *admission) (ask *Rule, allowed bool) {
	for i := range g.rules {
		r := &g.rules[i]
		if !r.covers(a.tool.Name, g.ledger.principal) || r.When != nil && !r.When(a.call) {
			continue
		}
		a.rules = append(a.rules, r)
		switch {
		case r.Action == Deny:
			a.refuse("Denied by policy, so not run: " + cmp.Or(r.Reason, a.tool.Name+" is not allowed here") + ". Do not try to get around this.")
			return nil, false
		case g.refuseOverLimit(a, r):
			return nil, false
		case r.Action == Ask:
			ask = r
		case r.Action == Allow:
			allowed = true
		}
	}
	return ask, allowed
}

// refuseOverLimit refuses the call if its tool has run as often as the rule allows.
func (g *gate) refuseOverLimit(a *admission, r *Rule) (over bool) {
	if r.MaxCalls > 0 && a.past.attempts == 0 {
		g.read(func(l *ledger) { over = l.runs[a.tool.Name] >= r.MaxCalls })
	}
	if over {
		a.refuse(fmt.Sprintf("Not run: %s has reached its limit of %d calls. Go on without it.", a.tool.Name, r.MaxCalls))
	}
	return over
}

// refuseOverBudget refuses the call if the turn has made all the calls that it may.
func (g *gate) refuseOverBudget(a *admission) bool {
	limit := g.budget.Calls
	over := limit > 0 && a.past.attempts == 0 && a.tool.Effect != Delegating && g.spent().calls >= limit
	if over {
		a.refuse(fmt.Sprintf("%s (%d calls).", callBudgetSpent, limit))
	}
	return over
}

// preview returns the tool's own account of what a call would do, if it has one.
func (g *gate) preview(ctx context.Context, a *admission) string {
	if a.tool.Preview == nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(g.scoped(ctx, a), g.policy.timeout(a.tool))
	defer cancel()
	out, err := g.await(ctx, a.call, func(ctx context.Context, call Call) (Output, error) {
		text, err := a.tool.Preview(ctx, call)
		return Output{Text: text}, err
	})
	if err != nil {
		out.Text = "No preview: " + err.Error()
	}
	return preview.Clip(g.mask.text(out.Text), 100_000)
}

// unknown tells the model that a tool does not exist, and which are close.
func (g *gate) unknown(name string) string {
	name = preview.Clip(name, 128)
	if len(g.tools) == 0 {
		return fmt.Sprintf("The tool %q does not exist. There are no tools.", name)
	}
	distances := make(map[string]int, len(g.tools))
	names := make([]string, len(g.tools))
	for i, t := range g.tools {
		a, b := strings.ToLower(name), strings.ToLower(t.Name)
		names[i], distances[t.Name] = t.Name, levenshtein.ComputeDistance(a, b)
		if strings.Contains(a, b) || strings.Contains(b, a) {
			distances[t.Name] = min(distances[t.Name], 2)
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return distances[a] - distances[b] })
	return fmt.Sprintf("The tool %q does not exist. The nearest names are: %s.", name, strings.Join(names[:min(len(names), 3)], ", "))
}
