// Package search lets a model find tools on demand, so that a request need not
// carry every definition.
//
// [New] wraps a toolset. The model is offered search_tools and call_tool, whose
// definitions stay the same whatever it finds, so the provider's cache holds.
package search

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"slices"
	"sync"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/declare"
)

// Mode says when tools go behind search.
type Mode int

// The modes.
const (
	Auto Mode = iota // when there are more than [AutoAbove]
	On
	Off
)

// AutoAbove is about where models begin to choose badly among tools.
const AutoAbove = 30

// Config sets up search. The zero value is ready to use.
type Config struct {
	Mode Mode
	// Pin lists globs, as in [path.Match], for tools that are always offered.
	Pin []string
	// Embedder adds ranking by meaning. While it fails, words alone rank.
	Embedder Embedder
	// CallTool uses call_tool even where the provider can load tools on demand.
	// That uploads less, but the provider no longer holds the model to a schema.
	CallTool bool
	// ForScripts is set by code mode: definitions show result types, and there
	// is no call_tool unless Mode is On.
	ForScripts bool
}

// New returns the tools of set behind search. Share the result between runs, as
// it keeps the index.
func New(set toolpost.Toolset, config Config) toolpost.Toolset {
	if config.Mode == Off {
		return set
	}
	return &toolset{set: set, config: config}
}

type toolset struct {
	set    toolpost.Toolset
	config Config

	mu     sync.Mutex
	recent []*view // newest first
}

// keptViews is how many different sets of tools and rules are served without rebuilding.
const keptViews = 8

// view is the toolset as one run sees it.
type view struct {
	listed    []*toolpost.Tool
	permitted []bool // for each listed tool
	deferred  bool   // the provider loads what is found

	config   *Config
	findable []bool
	index    func() *Index // of listed, built on first use
	offered  []*toolpost.Tool
}

func (s *toolset) Tools(ctx context.Context) ([]*toolpost.Tool, error) {
	listed, err := s.set.Tools(ctx)
	if err != nil || s.config.Mode == Auto && len(listed) <= AutoAbove {
		return listed, err
	}
	scope := toolpost.ScopeOf(ctx)
	v := &view{listed: listed, permitted: make([]bool, len(listed)), config: &s.config,
		deferred: scope.Model().DeferredTools && !s.config.CallTool && !s.config.ForScripts}
	for i, t := range listed {
		v.permitted[i] = scope.Permits(t)
	}
	if v, err = s.remember(v); err != nil {
		return nil, err
	}
	// Rules that deny the way in must not take every other tool with it.
	if own := v.offered[len(listed):]; s.config.Mode == Auto && slices.ContainsFunc(own, func(t *toolpost.Tool) bool { return !t.Hidden && !scope.Permits(t) }) {
		return listed, nil
	}
	return v.offered, nil
}

// remember returns an equal view from before, or completes this one.
func (s *toolset) remember(v *view) (*view, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, old := range s.recent {
		if old.deferred == v.deferred && slices.Equal(old.listed, v.listed) && slices.Equal(old.permitted, v.permitted) {
			return old, nil
		}
	}
	listed := slices.Clone(v.listed)
	v.listed, v.index = listed, sync.OnceValue(func() *Index { return NewIndex(listed, s.config.Embedder) })
	// Wrappers such as Prefix make new copies of the same tools at every step.
	if i := slices.IndexFunc(s.recent, func(old *view) bool { return slices.EqualFunc(old.listed, listed, indexedAlike) }); i >= 0 {
		v.index = s.recent[i].index
	}
	if err := v.offer(); err != nil {
		return nil, err
	}
	s.recent = slices.Insert(s.recent[:min(len(s.recent), keptViews-1)], 0, v)
	return v, nil
}

func indexedAlike(a, b *toolpost.Tool) bool {
	return a.Name == b.Name && a.Description == b.Description && a.Group == b.Group && bytes.Equal(a.InputSchema, b.InputSchema)
}

// offer fills in what the gate gets: the listed tools, out of sight unless they
// are pinned, and then our own.
func (v *view) offer() error {
	v.findable, v.offered = make([]bool, len(v.listed)), slices.Clone(v.listed)
	var concealed []int
	shown := 0
	for i, t := range v.listed {
		if v.findable[i] = v.permitted[i] && !t.Hidden && t.Group != declare.OwnGroup; !v.findable[i] {
			continue
		}
		shown++
		if pinned, err := v.config.pins(t); err != nil {
			return err
		} else if !pinned {
			concealed = append(concealed, i)
		}
	}
	if len(concealed) == 0 || v.config.Mode == Auto && shown <= AutoAbove {
		return nil
	}
	copies := make([]toolpost.Tool, len(concealed))
	for n, i := range concealed {
		copies[n] = *v.listed[i]
		copies[n].Hidden, copies[n].Deferred = !v.deferred, v.deferred
		v.offered[i] = &copies[n]
	}
	call := callTool(declare.FreeName("call_tool", v.listed))
	call.Hidden = v.deferred || v.config.ForScripts && v.config.Mode != On
	v.offered = append(v.offered, v.searchTool(overview(copies), call), call)
	return nil
}

func (c *Config) pins(t *toolpost.Tool) (bool, error) {
	for _, pattern := range c.Pin {
		if matches, err := path.Match(pattern, t.Name); err != nil {
			return false, fmt.Errorf("cannot pin %q: %w", pattern, err)
		} else if matches || pattern == t.Name {
			return true, nil
		}
	}
	return declare.NeedsDirectCalls(t), nil
}
