package toolpost

import (
	"bytes"
	"context"
	"fmt"
	"slices"
)

// listTools brings the gate's tools up to date and checks that the agent can
// run with them.
func (c *conversation) listTools(ctx context.Context) error {
	if err := c.refresh(ctx); err != nil {
		return err
	}
	if len(c.agent.Output) > 0 && c.output == nil {
		var err error
		native := c.model.OutputWithTools || c.model.Output && len(c.tools)+len(c.agent.ServerTools) == 0
		if c.output, err = planOutput(c.agent.Output, native); err != nil {
			return err
		}
		if c.output.tool != nil {
			c.sets = append(slices.Clip(c.sets), c.output.tool)
			return c.listTools(ctx)
		}
	}
	if choice := c.unmetChoice(); choice == ChooseAny && len(c.tools) == 0 {
		return fmt.Errorf("%w: the model must call a tool, but there are none", ErrConfig)
	} else if choice.Forced() && choice != ChooseAny && c.byName[string(choice)] == nil {
		return fmt.Errorf("%w: tool choice: %s", ErrConfig, c.unknown(string(choice)))
	}
	return c.checkServerTools(c.agent.ServerTools)
}

// freezePreamble records the system prompt and the definitions, unless those on
// record still serve. A new preamble costs the provider's cache and the model's
// earlier reasoning, so a tool that has merely gone does not cause one.
func (c *conversation) freezePreamble() error {
	frozen := c.thread.preamble
	if frozen != nil && !c.changed {
		return nil
	}
	c.changed = false
	p := &Preamble{System: c.mask.text(c.agent.System), ServerTools: c.agent.ServerTools, Tools: make([]Definition, 0, len(c.tools))}
	if c.output != nil && c.output.tool == nil {
		p.Output = c.agent.Output
	}
	for _, t := range c.tools {
		if !t.Hidden || t.Name == string(c.agent.Choice) {
			p.Tools = append(p.Tools, t.Definition())
		}
	}
	if frozen != nil && frozen.covers(p) {
		return nil
	}
	for _, d := range p.Tools {
		if c.log != nil && !d.InputSchema.IsValid() { // It could not be stored.
			return fmt.Errorf("%w: the schema of %s is not JSON", ErrConfig, d.Name)
		}
	}
	return c.record(Record{Kind: KindPreamble, Parent: c.id, Preamble: p})
}

func (p *Preamble) covers(q *Preamble) bool {
	frozen := make(map[string]*Definition, len(p.Tools))
	for i := range p.Tools {
		frozen[p.Tools[i].Name] = &p.Tools[i]
	}
	return p.System == q.System && sameJSON(p.Output, q.Output) &&
		slices.EqualFunc(p.ServerTools, q.ServerTools, func(a, b ServerTool) bool { return a.Kind == b.Kind && sameJSON(a.Raw, b.Raw) }) &&
		!slices.ContainsFunc(q.Tools, func(d Definition) bool { return !d.equal(frozen[d.Name]) })
}

func (d *Definition) equal(e *Definition) bool {
	return e != nil && d.Description == e.Description && d.Strict == e.Strict && d.Deferred == e.Deferred &&
		d.Programmatic == e.Programmatic && (d.Screen == e.Screen || d.Screen != nil && e.Screen != nil && *d.Screen == *e.Screen) &&
		sameJSON(d.InputSchema, e.InputSchema) && slices.EqualFunc(d.Examples, e.Examples, sameJSON)
}

func sameJSON(a, b JSON) bool { return bytes.Equal(a, b) || bytes.Equal(canonical(a), canonical(b)) }
