package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/toolpost/toolpost"
)

// traits are what the file can say of any tool. One that is not set stays as it was.
type traits struct {
	Effect     string   `json:"effect,omitempty" enum:"read_only,idempotent,mutating" desc:"Decides scheduling, and what happens after a crash"`
	Approval   *bool    `json:"approval,omitzero" desc:"Ask before each call, unless a rule allows it"`
	Flow       []string `json:"flow,omitzero" enum:"untrusted,private,sends,publishes" desc:"All the labels for the injection guard; [] is none"`
	Timeout    duration `json:"timeout,omitzero" desc:"Such as 30s or 5m"`
	Background *bool    `json:"background,omitzero" desc:"Answer at once with a job id"`
}

type duration time.Duration

func (d *duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil || parsed <= 0 {
		return errors.New("give a time with its unit, such as 30s or 5m")
	}
	*d = duration(parsed)
	return nil
}

func (tr *traits) apply(t *toolpost.Tool) {
	if tr.Effect != "" && t.Effect != toolpost.Delegating {
		_ = t.Effect.UnmarshalText([]byte(tr.Effect)) // The schema lists the names.
		t.Concurrent = false
	}
	if tr.Approval != nil {
		t.NeedsApproval = *tr.Approval
	}
	if tr.Background != nil {
		t.Background = *tr.Background
	}
	if tr.Timeout != 0 {
		t.Timeout = time.Duration(tr.Timeout)
	}
	if tr.Flow != nil {
		t.Flow = 0
		for label, flow := range map[string]toolpost.Flow{
			"untrusted": toolpost.Untrusted, "private": toolpost.Private, "sends": toolpost.Sends, "publishes": toolpost.Publishes} {
			if slices.Contains(tr.Flow, label) {
				t.Flow |= flow
			}
		}
	}
}

type override struct {
	Tool        glob   `json:"tool" desc:"A glob on tool names, such as github__get_*"`
	Description string `json:"description,omitempty"`
	traits
}

type glob string

func (g *glob) UnmarshalText(text []byte) error {
	if _, err := path.Match(string(text), ""); err != nil || len(text) == 0 {
		return fmt.Errorf("%q is not a glob", text)
	}
	*g = glob(text)
	return nil
}

func (g glob) matches(name string) bool {
	matches, _ := path.Match(string(g), name) // It was checked as it was read.
	return matches
}

// Override applies the traits of the file's servers, and then its overrides, to
// a toolset. A tool that has not changed keeps its copy, as the gate prefers.
func (f *File) Override(set toolpost.Toolset) toolpost.Toolset {
	var mu sync.Mutex
	var copies map[*toolpost.Tool]*toolpost.Tool
	return toolpost.ToolsetFunc(func(ctx context.Context) ([]*toolpost.Tool, error) {
		tools, err := set.Tools(ctx)
		mu.Lock()
		defer mu.Unlock()
		edited, next := make([]*toolpost.Tool, len(tools)), make(map[*toolpost.Tool]*toolpost.Tool, len(tools))
		for i, t := range tools {
			if edited[i] = copies[t]; edited[i] == nil {
				edited[i] = f.overridden(*t)
			}
			next[t] = edited[i]
		}
		copies = next
		return edited, err
	})
}

func (f *File) overridden(t toolpost.Tool) *toolpost.Tool {
	if s, ok := f.spec.MCP[t.Group]; ok {
		s.apply(&t)
	}
	for _, o := range f.spec.Overrides {
		if o.Tool.matches(t.Name) {
			o.apply(&t)
			t.Description = cmp.Or(o.Description, t.Description)
		}
	}
	return &t
}
