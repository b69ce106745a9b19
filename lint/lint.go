// Package lint finds what makes tool definitions hard for a model to use. It needs no model.
package lint

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/declare"
)

// Severity says how sure and how serious a finding is.
type Severity string

// The severities. Errors and warnings fail a check, and hints do not.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Hint    Severity = "hint"
)

// Finding is one problem.
type Finding struct {
	// Tool is empty for a finding about the whole set.
	Tool     string   `json:"tool"`
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	// Place is a JSON Pointer into the tool's definition, as MCP lists it.
	Place string `json:"place"`
	Fix   string `json:"fix"`
	// File and Line are set by [File].
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitzero"`
}

func (f Finding) String() string {
	where := cmp.Or(f.Tool, "(all tools)") + strings.NewReplacer("/inputSchema/properties/", " ", "/properties/", ".", "/inputSchema", "", "/items", "[]", "/", " ").Replace(f.Place)
	if f.File != "" {
		where = fmt.Sprintf("%s:%d: %s", f.File, f.Line, where)
	}
	return visible(fmt.Sprintf("%s: %s: %s [%s]", where, f.Severity, f.Message, f.Rule)) + "\n    " + f.Fix
}

// Fails reports whether any finding is an error or a warning.
func Fails(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity != Hint })
}

// Check lints tools that are offered together. Each of off turns a rule off: for
// all tools as RULE, or for some as RULE:GLOB.
func Check(ctx context.Context, set toolpost.Toolset, off ...string) ([]Finding, error) {
	rules := Rules()
	for _, entry := range off {
		id, glob, _ := strings.Cut(entry, ":")
		if _, err := path.Match(glob, ""); err != nil {
			return nil, fmt.Errorf("%s: %w", entry, err)
		} else if !slices.ContainsFunc(rules, func(r Rule) bool { return r.ID == id }) {
			return nil, fmt.Errorf("there is no rule %q; toolpost lint --rules lists them", id)
		}
	}
	listed, err := set.Tools(ctx)
	if err != nil {
		return nil, err
	}
	var tools []*tool
	for _, t := range listed {
		if t.Group != declare.OwnGroup { // Their author is not the user.
			tools = append(tools, read(t, len(tools)))
		}
	}
	byTool := make([][]Finding, len(tools)+1)
	for _, rule := range rules {
		rule.check(tools, func(t *tool, severity Severity, place, format string, args ...any) {
			t = cmp.Or(t, &tool{Tool: &toolpost.Tool{}, index: len(tools)})
			if !isOff(off, rule.ID, t.Name) {
				byTool[t.index] = append(byTool[t.index], Finding{Tool: t.Name, Rule: rule.ID, Severity: severity,
					Message: fmt.Sprintf(format, args...), Place: place, Fix: rule.Fix})
			}
		})
	}
	return slices.Concat(byTool...), nil
}

func isOff(off []string, rule, tool string) bool {
	return slices.ContainsFunc(off, func(entry string) bool {
		id, glob, _ := strings.Cut(entry, ":")
		matches, _ := path.Match(glob, tool) // Check has seen the pattern.
		return id == rule && (glob == "" || matches)
	})
}

// TB is the part of [testing.TB] that [Test] uses.
type TB interface {
	Helper()
	Context() context.Context
	Errorf(format string, args ...any)
	Logf(format string, args ...any)
}

// Test is [Check] for go test: errors and warnings fail it, and hints are logged.
func Test(t TB, set toolpost.Toolset, off ...string) {
	t.Helper()
	findings, err := Check(t.Context(), set, off...)
	if err != nil {
		t.Errorf("lint: %v", err)
	}
	for _, f := range findings {
		if f.Severity == Hint {
			t.Logf("%v", f)
		} else {
			t.Errorf("%v", f)
		}
	}
}
