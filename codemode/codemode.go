// Package codemode lets a model call tools from a script, so that only what the
// script returns or logs enters its context.
//
// A script runs in a child process, which is the running program started again.
// This package takes it over before main, so there is nothing to install or to
// call. Some other packages will have run their init functions by then.
// One child is kept ready for the next script, for up to a minute.
package codemode

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/codemode/internal/sandbox"
	"github.com/toolpost/toolpost/internal/declare"
	"github.com/toolpost/toolpost/search"
)

// Config sets up code mode. The zero value is ready to use.
type Config struct {
	// Search says when tools are found on demand, and not all declared at once.
	Search search.Config

	// Timeout bounds a script with its calls. The default is [toolpost.Policy.ToolTimeout].
	Timeout time.Duration
	// MaxMemory is in bytes. It also bounds the sum of the arguments and values
	// that a script sends out. The default is 256 MB.
	MaxMemory int
	// MaxOutput is how many bytes a script may log and return. The default is 1 MB.
	MaxOutput int
	// MaxCalls is how many tool calls a script may make. The default is 1,000.
	MaxCalls int
}

// New returns run_code, whose scripts call the tools of set. Each such call
// passes the gate as a child of the script's.
func New(set toolpost.Toolset, config Config) toolpost.Toolset {
	config.Search.ForScripts = true
	config.MaxMemory = cmp.Or(config.MaxMemory, 256<<20)
	config.MaxOutput = cmp.Or(config.MaxOutput, 1<<20)
	config.MaxCalls = cmp.Or(config.MaxCalls, 1000)
	return &toolset{set: search.New(set, config.Search), config: config}
}

type toolset struct {
	set    toolpost.Toolset
	config Config
	last   atomic.Pointer[offer]
}

// offer is what the gate gets for a list of tools and those of them that scripts are told of.
type offer struct{ listed, declared, tools []*toolpost.Tool }

func (s *toolset) Tools(ctx context.Context) ([]*toolpost.Tool, error) {
	if c := &s.config; c.Timeout < 0 || c.MaxMemory < 0 || c.MaxOutput < 0 || c.MaxCalls < 0 {
		return nil, errors.New("the limits of code mode cannot be negative")
	}
	listed, err := s.set.Tools(ctx)
	if err != nil {
		return nil, err
	}
	sandbox.Prepare() // While the model writes.
	scope := toolpost.ScopeOf(ctx)
	var declared []*toolpost.Tool
	for _, t := range listed {
		if forScripts(t) && scope.Permits(t) {
			declared = append(declared, t)
		}
	}
	if last := s.last.Load(); last != nil && slices.Equal(last.listed, listed) && slices.Equal(last.declared, declared) {
		return last.tools, nil
	}
	tools := append(make([]*toolpost.Tool, 0, len(listed)+1), s.runCode(listed, declared))
	for _, t := range listed {
		if forScripts(t) {
			t = new(*t)
			t.Hidden = true
		}
		tools = append(tools, t)
	}
	s.last.Store(&offer{slices.Clone(listed), declared, tools})
	return tools, nil
}

func forScripts(t *toolpost.Tool) bool {
	return !t.Hidden && !t.Deferred && t.Group != declare.OwnGroup && !declare.NeedsDirectCalls(t)
}

const instructions = `Runs JavaScript or TypeScript: the body of an async function. Call a tool with ` +
	"`await tools.NAME({...})`" + ` or tools["NAME"]; JSON results arrive as values, and a failure throws. Promise.all runs reads in parallel. ` +
	`You see only what the script returns or logs, so do all the steps in one script and return little. ` +
	`store(key, value) and load(key) keep values for later scripts; readResult(id) gives an earlier call's whole result. ` +
	`There are no files, network or imports.`

func (s *toolset) runCode(listed, declared []*toolpost.Tool) *toolpost.Tool {
	description := []string{instructions}
	if len(declared) > 0 {
		description = append(description, "The methods of `tools`:")
	}
	// Sorted, since servers connect in any order.
	for _, t := range slices.SortedFunc(slices.Values(declared), func(a, b *toolpost.Tool) int { return cmp.Compare(a.Name, b.Name) }) {
		description = append(description, declare.Tool(t, true))
	}
	return &toolpost.Tool{
		Name:        declare.FreeName("run_code", listed),
		Description: strings.Join(description, "\n\n"),
		InputSchema: toolpost.JSON(`{"type":"object","properties":{"code":{"type":"string","maxLength":200000}},"required":["code"],"additionalProperties":false}`),
		Effect:      toolpost.Delegating,
		Group:       declare.OwnGroup,
		Timeout:     s.config.Timeout,
		Handler: func(ctx context.Context, call toolpost.Call) (toolpost.Output, error) {
			in, err := toolpost.Arguments[struct {
				Code string `json:"code"`
			}](call)
			if err != nil {
				return toolpost.Output{}, err
			}
			return newScript(ctx, in.Code, &s.config).run(ctx)
		},
	}
}
