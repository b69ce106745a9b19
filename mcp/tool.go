package mcp

import (
	"bytes"
	"cmp"
	"context"
	stdjson "encoding/json"
	"regexp"
	"strings"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/toolname"
)

// tool turns a server's definition into one of ours.
func (u *upstream) tool(def *sdk.Tool) *toolpost.Tool {
	t := &toolpost.Tool{
		Name:         joinName(u.name, def.Name),
		Description:  cmp.Or(def.Description, def.Title),
		InputSchema:  encode(def.InputSchema),
		OutputSchema: encode(def.OutputSchema),
		Group:        u.name,
		Handler: func(ctx context.Context, call toolpost.Call) (toolpost.Output, error) {
			return u.call(ctx, def.Name, call.Arguments)
		},
	}
	label(t, cmp.Or(def.Annotations, &sdk.ToolAnnotations{}), u.config.Trust)
	return t
}

func joinName(server, tool string) string {
	name := server + "__" + tool
	if strings.Contains(server+"_", "__") { // Another server and tool could spell the same.
		return toolname.Distinct(name, server+"\x00"+tool)
	}
	return toolname.Legal(name)
}

// encode sorts keys, since the SDK has lost their order and a prompt cache needs a steady one.
func encode(v any) toolpost.JSON {
	if v == nil {
		return nil
	}
	var text bytes.Buffer
	encoder := stdjson.NewEncoder(&text) // The SDK's numbers are of this package's type.
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // It was decoded from JSON.
	return bytes.TrimSpace(text.Bytes())
}

// label applies a server's hints. Those of any server can add caution, and only
// those of a trusted one can take it away.
func label(t *toolpost.Tool, hints *sdk.ToolAnnotations, trusted bool) {
	saysOpen := hints.OpenWorldHint != nil && *hints.OpenWorldHint
	saysClosed := hints.OpenWorldHint != nil && !saysOpen

	t.NeedsApproval, t.Concurrent = true, hints.ReadOnlyHint
	t.Flow = toolpost.Untrusted | toolpost.Private | toolpost.Sends
	if saysOpen && !hints.ReadOnlyHint {
		t.Flow |= toolpost.Publishes
	}
	if !trusted {
		return
	}
	if hints.ReadOnlyHint {
		t.Effect, t.NeedsApproval = toolpost.ReadOnly, false
	} else if hints.IdempotentHint {
		t.Effect = toolpost.Idempotent
	}
	if saysClosed {
		t.Flow = toolpost.Private
	} else if hints.ReadOnlyHint && !saysOpen {
		// A lookup stays with the trusted server, unless it can be pointed elsewhere.
		server := t.Group
		t.Destination = func(call toolpost.Call) string {
			if mayHoldAddress(call.Arguments) {
				return server
			}
			return ""
		}
	}
}

// mayHoldAddress reports whether JSON has what could be a URL, a host name or an
// IP address, or an escape that could hide one.
func mayHoldAddress(text []byte) bool {
	if bytes.Contains(text, []byte(`:/`)) || bytes.Contains(text, []byte(`\/`)) || bytes.Contains(text, []byte(`\u`)) {
		return true
	}
	// The pattern is slow on long text, so it is tried only at each dot.
	for rest, found := text, true; found; {
		if _, rest, found = bytes.Cut(rest, []byte(".")); found && afterDot().Match(rest[:min(len(rest), 16)]) {
			return true
		}
	}
	return false
}

var afterDot = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\pL\pL|\d+\.\d)`) })
