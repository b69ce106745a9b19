// Package overlay rewords tools that you need not own. An overlay can replace
// descriptions and nothing else, so names, types and handlers stay as they are.
package overlay

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/aymanbagabas/go-udiff"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/eval/internal/yamlfile"
	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/userfile"
)

// Overlay holds new descriptions, by tool name.
type Overlay struct {
	Tools map[string]Rewrite `json:"tools"`
}

// Rewrite is the new wording of one tool. What is empty stays as it was.
type Rewrite struct {
	// Fingerprint is the [toolpost.Tool.Fingerprint] that the wording was written for.
	Fingerprint string `json:"fingerprint,omitempty"`
	Description string `json:"description,omitempty"`
	// Parameters holds descriptions by name; a nested one is named as in address.city.
	Parameters map[string]string `json:"parameters,omitempty"`
}

// Load reads an overlay file, in YAML or JSON.
func Load(path string) (*Overlay, error) {
	text, err := userfile.Read(path)
	if err != nil {
		return nil, err
	}
	o := &Overlay{}
	if _, err := yamlfile.Decode(text, o); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return o, nil
}

// YAML returns the overlay as a file that [Load] reads.
func (o *Overlay) YAML() ([]byte, error) { return yamlfile.Encode(o) }

// Apply offers the tools of set in the overlay's words. warn hears, once each, of
// a tool that has changed since they were written or is gone. Nil logs to [slog.Default].
func (o *Overlay) Apply(set toolpost.Toolset, warn func(message string)) toolpost.Toolset {
	if warn == nil {
		warn = func(message string) { slog.Warn("overlay: " + message) }
	}
	var mu sync.Mutex
	var listed, reworded []*toolpost.Tool // Search and the gate keep their work while the tools are the same.
	warned := map[string]bool{}
	return toolpost.ToolsetFunc(func(ctx context.Context) ([]*toolpost.Tool, error) {
		tools, err := set.Tools(ctx)
		if err != nil {
			return nil, err
		}
		mu.Lock()
		defer mu.Unlock()
		if !slices.Equal(tools, listed) {
			var warnings []string
			listed = slices.Clone(tools)
			reworded, warnings = o.reword(tools)
			for _, message := range warnings {
				if !warned[message] {
					warned[message] = true
					warn(message)
				}
			}
		}
		return reworded, nil
	})
}

func (o *Overlay) reword(tools []*toolpost.Tool) (reworded []*toolpost.Tool, warnings []string) {
	unused := maps.Clone(o.Tools)
	reworded = make([]*toolpost.Tool, len(tools))
	for i, t := range tools {
		rewrite, ok := o.Tools[t.Name]
		if reworded[i] = t; !ok {
			continue
		}
		delete(unused, t.Name)
		if rewrite.Fingerprint != "" && rewrite.Fingerprint != t.Fingerprint() {
			warnings = append(warnings, t.Name+" has changed since its new wording was written; check that it still holds")
		}
		var missing []string
		if reworded[i], missing = rewrite.apply(t); len(missing) > 0 {
			warnings = append(warnings, t.Name+" has no parameter "+strings.Join(missing, " or "))
		}
	}
	if len(unused) > 0 {
		warnings = append(warnings, "there is no tool "+strings.Join(slices.Sorted(maps.Keys(unused)), " or ")+" to reword")
	}
	return reworded, warnings
}

func (r Rewrite) apply(t *toolpost.Tool) (_ *toolpost.Tool, missing []string) {
	if t = new(*t); r.Description != "" {
		t.Description = r.Description
	}
	root, _ := jsontree.ParseObject(t.InputSchema) // Without a schema, every parameter is missing.
	for _, name := range slices.Sorted(maps.Keys(r.Parameters)) {
		if p := parameter(root, name); p == nil {
			missing = append(missing, name)
		} else if r.Parameters[name] != "" {
			p.Set("description", r.Parameters[name])
			t.InputSchema = jsontree.Encode(root)
		}
	}
	return t, missing
}

func parameter(s *jsontree.Object, name string) *jsontree.Object {
	if s.Object("items") != nil {
		s = s.Object("items")
	}
	if outer, inner, nested := strings.Cut(name, "."); nested && !s.Object("properties").Has(name) {
		return parameter(s.Object("properties").Object(outer), inner)
	}
	return s.Object("properties").Object(name)
}

// Diff shows what the overlay changes in tools, as a unified diff.
func (o *Overlay) Diff(tools []*toolpost.Tool) string {
	var diff strings.Builder
	reworded, _ := o.reword(tools)
	for i, t := range tools {
		wording := func(t *toolpost.Tool) string {
			root, _ := jsontree.ParseObject(t.InputSchema)
			text := "description: " + t.Description + "\n"
			for _, name := range slices.Sorted(maps.Keys(o.Tools[t.Name].Parameters)) {
				text += "parameter " + name + ": " + parameter(root, name).Text("description") + "\n"
			}
			return text
		}
		diff.WriteString(udiff.Unified("a/"+t.Name, "b/"+t.Name, wording(t), wording(reworded[i])))
	}
	return diff.String()
}
