package wire

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/preview"
	"github.com/toolpost/toolpost/internal/toolname"
	"github.com/toolpost/toolpost/schema"
)

// Tool is a definition in the form that a provider accepts. Its Description
// includes the examples.
type Tool struct {
	toolpost.Definition
	WireName string
	Adapted  *schema.Adapted
}

// Anthropic's limits on strict mode, for one request.
const maxStrictTools, maxOptional, maxUnions = 20, 24, 16

func (t *Transcript) adaptTools(definitions []toolpost.Definition, dialect schema.Dialect) {
	t.Tools = make([]Tool, 0, len(definitions))
	t.byName, t.byWireName = make(map[string]int, len(definitions)), make(map[string]int, len(definitions))
	wanted := make(map[string]int, len(definitions))
	for _, d := range definitions {
		wanted[Legal(d.Name)]++
	}
	strictTools, optional, unions := 0, 0, 0
	var overLimit []string
	if t.Output != nil {
		optional, unions = t.Output.Optional, t.Output.Unions
	}
	for _, d := range definitions {
		a, err := dialect.Adapt(d.InputSchema, d.Strict && !d.Programmatic)
		if err != nil {
			t.Warn("the tool %s is left out: %v", d.Name, err)
			continue
		}
		if a.NotStrict != "" {
			t.Warn("the tool %s is sent without strict mode: %s", d.Name, a.NotStrict)
		}
		if a.Strict && dialect == schema.Anthropic {
			if strictTools == maxStrictTools || optional+a.Optional > maxOptional || unions+a.Unions > maxUnions {
				a, _ = dialect.Adapt(d.InputSchema, false)
				overLimit = append(overLimit, d.Name)
			} else {
				strictTools, optional, unions = strictTools+1, optional+a.Optional, unions+a.Unions
			}
		}
		tool := Tool{Definition: d, WireName: Legal(d.Name), Adapted: a}
		if tool.WireName != d.Name && wanted[tool.WireName] > 1 {
			tool.WireName = toolname.Distinct(tool.WireName, d.Name)
		}
		for _, example := range d.Examples {
			tool.Description += "\nExample: " + string(Object(example))
		}
		t.byName[d.Name], t.byWireName[tool.WireName] = len(t.Tools), len(t.Tools)
		t.Tools = append(t.Tools, tool)
	}
	if len(overLimit) > 0 {
		t.Warn("%d tools are sent without strict mode, as the request is at the provider's limits: %s", len(overLimit), preview.Clip(strings.Join(overLimit, ", "), 300))
	}
}

// adaptOutput prefers the provider's own mode. Where the schema does not fit it,
// the system prompt asks for the answer instead.
func (t *Transcript) adaptOutput(text toolpost.JSON, dialect schema.Dialect) {
	if len(text) == 0 {
		return
	}
	if a, err := dialect.Adapt(text, true); err == nil && a.Strict && !a.Renames() {
		t.Output = a
		return
	}
	t.System = strings.TrimSpace(t.System + "\n\nYour final answer must be only JSON that fits this schema: " + string(Object(text)))
}

// Warn adds a warning to every reply.
func (t *Transcript) Warn(format string, args ...any) {
	t.Warnings = append(t.Warnings, fmt.Sprintf(format, args...))
}

// Tool returns the tool of that name, or nil if it was not sent.
func (t *Transcript) Tool(name string) *Tool {
	if i, ok := t.byName[name]; ok {
		return &t.Tools[i]
	}
	return nil
}

// WireName returns the name that the provider knows a tool by.
func (t *Transcript) WireName(name string) string {
	if tool := t.Tool(name); tool != nil {
		return tool.WireName
	}
	return Legal(name)
}

// HasDeferred reports whether any tool is for the provider to load on demand.
func (t *Transcript) HasDeferred() bool {
	return slices.ContainsFunc(t.Tools, func(tool Tool) bool { return tool.Deferred })
}

// Call maps a call as the provider wrote it back to the tool's own name and schema.
func (t *Transcript) Call(id, wireName string, arguments []byte) toolpost.Call {
	call := toolpost.Call{ID: id, Name: wireName, Arguments: arguments}
	if len(bytes.TrimSpace(arguments)) == 0 {
		call.Arguments = toolpost.JSON("{}")
	}
	if i, ok := t.byWireName[wireName]; ok {
		call.Name, call.Arguments = t.Tools[i].Name, t.Tools[i].Adapted.Restore(call.Arguments)
	}
	return call
}

// Legal returns a name that every provider accepts: the name itself if it can.
func Legal(name string) string {
	legal := toolname.Sanitize(name)
	if legal == "" || legal[0] == '-' || legal[0] >= '0' && legal[0] <= '9' {
		legal = "_" + legal
	}
	if len(legal) > 64 {
		return toolname.Distinct(legal, name)
	}
	return legal
}

// Hash returns 64 hexadecimal digits that depend on s alone.
func Hash(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:])
}

// PortableID rewrites another provider's call id, always in the same way, to the
// alphabet and length that all but Mistral accept.
func PortableID(id string) string {
	if id != "" && len(id) <= 40 && toolname.Sanitize(id) == id {
		return id
	}
	return "call_" + Hash(id)[:24]
}
