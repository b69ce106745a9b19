package improve

import (
	"context"
	"slices"
	"sync"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/eval"
	"github.com/toolpost/toolpost/eval/overlay"
	"github.com/toolpost/toolpost/internal/declare"
)

// Rewritable marks the one toolset whose descriptions may change. It is needed
// only behind search or code mode, which have to see the new words: pass them its result.
func Rewritable(set toolpost.Toolset) toolpost.Toolset {
	return toolpost.ToolsetFunc(func(ctx context.Context) ([]*toolpost.Tool, error) {
		if intercept, ok := ctx.Value(interceptKey{}).(interceptor); ok {
			return intercept(set).Tools(ctx)
		}
		return set.Tools(ctx)
	})
}

type interceptKey struct{}

type interceptor func(marked toolpost.Toolset) toolpost.Toolset

// rewritable lists the tools that are marked, or all if none are.
func (s *search) rewritable(ctx context.Context) ([]*toolpost.Tool, error) {
	all := toolpost.Join(s.base.Agent.Tools...)
	set := all
	find := interceptor(func(marked toolpost.Toolset) toolpost.Toolset { set, s.marked = marked, true; return marked })
	if _, err := all.Tools(context.WithValue(ctx, interceptKey{}, find)); err != nil {
		return nil, err
	}
	tools, err := set.Tools(ctx)
	return slices.DeleteFunc(slices.Clone(tools), func(t *toolpost.Tool) bool { return t.Group == declare.OwnGroup }), err
}

// variant returns the agent with an overlay, which may be nil.
func (s *search) variant(name string, o *overlay.Overlay) eval.Variant {
	v := s.base
	if v.Name = name; o == nil {
		return v
	}
	var once sync.Once
	var reworded toolpost.Toolset
	apply := interceptor(func(marked toolpost.Toolset) toolpost.Toolset {
		once.Do(func() { reworded = o.Apply(marked, nil) })
		return reworded
	})
	all := toolpost.Join(v.Agent.Tools...)
	if !s.marked {
		all = Rewritable(all)
	}
	v.Agent.Tools = []toolpost.Toolset{toolpost.ToolsetFunc(func(ctx context.Context) ([]*toolpost.Tool, error) {
		return all.Tools(context.WithValue(ctx, interceptKey{}, apply))
	})}
	return v
}
