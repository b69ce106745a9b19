package toolpost

import (
	"context"
	"slices"
)

// Toolset supplies tools. It is asked before every request to the model, so the
// list may change during a run; an unchanged one should be cheap to return.
type Toolset interface {
	Tools(ctx context.Context) ([]*Tool, error)
}

// ToolsetFunc makes a [Toolset] of a function.
type ToolsetFunc func(ctx context.Context) ([]*Tool, error)

// Tools calls f.
func (f ToolsetFunc) Tools(ctx context.Context) ([]*Tool, error) { return f(ctx) }

// Tools is a fixed list of tools.
type Tools []*Tool

// Tools returns the list.
func (list Tools) Tools(context.Context) ([]*Tool, error) {
	for _, t := range list {
		if t.err != nil {
			return nil, t.err
		}
	}
	return list, nil
}

// Join makes one toolset of several.
func Join(sets ...Toolset) Toolset {
	return ToolsetFunc(func(ctx context.Context) ([]*Tool, error) {
		all := make([]*Tool, 0, len(sets))
		for _, set := range sets {
			if t, ok := set.(*Tool); ok && t.err == nil {
				all = append(all, t)
				continue
			}
			tools, err := set.Tools(ctx)
			if err != nil {
				return nil, err
			}
			all = append(all, tools...)
		}
		return all, nil
	})
}

// Filter keeps the tools for which keep is true.
func Filter(set Toolset, keep func(*Tool) bool) Toolset {
	return ToolsetFunc(func(ctx context.Context) ([]*Tool, error) {
		tools, err := set.Tools(ctx)
		return slices.DeleteFunc(slices.Clone(tools), func(t *Tool) bool { return !keep(t) }), err
	})
}

// Edit offers copies of the tools, each changed by edit.
func Edit(set Toolset, edit func(*Tool)) Toolset {
	return ToolsetFunc(func(ctx context.Context) ([]*Tool, error) {
		tools, err := set.Tools(ctx)
		copies := make([]*Tool, len(tools))
		for i, t := range tools {
			copies[i] = new(*t)
			edit(copies[i])
		}
		return copies, err
	})
}

// Prefix puts prefix before the name of each tool.
func Prefix(set Toolset, prefix string) Toolset {
	return Edit(set, func(t *Tool) { t.Name = prefix + t.Name })
}
