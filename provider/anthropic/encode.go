package anthropic

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/wire"
)

const ephemeral = `{"type":"ephemeral"}`

var object = jsontree.NewObject

type encoder struct{ *Model }

func (e encoder) Head(t *wire.Transcript) (*jsontree.Object, error) {
	head := object("model", e.Name)
	if e.Cloud != nil && e.Cloud.Version != "" {
		head = object("anthropic_version", e.Cloud.Version)
	}
	maxTokens := 8192
	if _, version := e.generation(); version > 0 && !e.NoStream {
		maxTokens = 32_000
	}
	head.Set("max_tokens", cmp.Or(e.MaxTokens, max(maxTokens, e.ThinkingBudget+4096)))
	if !e.NoStream {
		head.Set("stream", true)
	}
	if e.Temperature != nil {
		head.Set("temperature", jsontree.Number(strconv.FormatFloat(*e.Temperature, 'f', -1, 64)))
	}
	output := object()
	if e.ThinkingBudget > 0 {
		head.Set("thinking", object("type", "enabled", "budget_tokens", e.ThinkingBudget))
	} else if _, version := e.generation(); e.Effort != "" && version >= 46 {
		head.Set("thinking", object("type", "adaptive"))
	}
	if e.Effort != "" {
		output.Set("effort", e.Effort)
	}
	if t.Output != nil {
		output.Set("format", object("type", "json_schema", "schema", t.Output.Schema))
	}
	if len(output.Keys()) > 0 {
		head.Set("output_config", output)
	}

	computer, _ := e.computerForm(t)
	tools, shared, err := encodeTools(t, computer)
	if len(tools) > 0 {
		head.Set("tools", tools)
	}
	if !wire.Blank(t.System) {
		shared = object("type", "text", "text", t.System)
		head.Set("system", []any{shared})
	}
	if !e.NoCache {
		if shared != nil { // Other runs can read the cache up to here.
			shared.Set("cache_control", toolpost.JSON(ephemeral))
		}
		if e.Cloud == nil {
			head.Set("cache_control", toolpost.JSON(ephemeral))
		}
	}
	return head, err
}

// encodeTools also returns the last tool that may carry a cache marker.
func encodeTools(t *wire.Transcript, computer string) (tools []any, last *jsontree.Object, err error) {
	canRunCode := slices.ContainsFunc(t.ServerTools, func(s toolpost.ServerTool) bool { return s.Kind == toolpost.CodeExecution().Kind })
	for _, tool := range t.Tools {
		if computer != "" && tool.Name == "computer" {
			last = computerTool(computer, tool.Screen)
			tools = append(tools, last)
			continue
		}
		o := object("name", tool.WireName)
		if tool.Description != "" {
			o.Set("description", tool.Description)
		}
		o.Set("input_schema", tool.Adapted.Schema)
		if tool.Adapted.Strict {
			o.Set("strict", true)
		}
		if tool.Programmatic && canRunCode {
			o.Set("allowed_callers", []any{"direct", serverTypes["code_execution"]})
		}
		if tool.Deferred {
			o.Set("defer_loading", true)
		} else {
			last = o
		}
		tools = append(tools, o)
	}
	for _, tool := range t.ServerTools {
		if len(tool.Raw) == 0 && serverTypes[tool.Kind] == "" {
			return nil, nil, fmt.Errorf("anthropic has no server tool %q", tool.Kind)
		} else if len(tool.Raw) == 0 {
			tool = Web{}.tool(tool.Kind)
		}
		tools = append(tools, wire.Object(tool.Raw))
	}
	return tools, last, nil
}

func (encoder) Message(dst []byte, t *wire.Transcript, before, m *toolpost.Message) []byte {
	role, blocks := "user", []any(nil)
	switch m.Role {
	case toolpost.RoleAssistant:
		role = "assistant"
		if own := wire.Own(m, provider); own != nil && !m.Native.Stale && (len(m.Calls) > 0 || !wire.Blank(m.Text)) {
			return wire.Item(dst, object("role", role, "content", own))
		}
		blocks = replyBlocks(t, m)
	case toolpost.RoleTool:
		for i := range m.Results {
			id := wire.ResultID(before, i, provider, wire.PortableID)
			result := resultBlock(t, id, &m.Results[i])
			if toolset := toolsetOf(before, i, id); toolset != "" {
				result.Set("toolset_name", toolset)
			}
			blocks = append(blocks, result)
		}
	default:
		blocks = contentBlocks(m.Text, m.Media)
	}
	if len(blocks) == 0 {
		return dst
	}
	return wire.Item(dst, object("role", role, "content", blocks))
}

// replyBlocks encodes a reply that cannot simply be echoed: it is another
// provider's, its reasoning is stale, or it may have nothing to say.
func replyBlocks(t *wire.Transcript, m *toolpost.Message) (blocks []any) {
	var own []block
	if content := wire.Own(m, provider); content != nil && wire.Unmarshal(content, &own) == nil {
		substance := false
		for _, b := range own {
			if !b.isReasoning() || !m.Native.Stale {
				blocks = append(blocks, wire.Marshal(b))
			}
			substance = substance || !b.isReasoning() && (b.Text == nil || !wire.Blank(*b.Text))
		}
		if !substance {
			return nil
		}
		return blocks
	}
	blocks = contentBlocks(m.Text, nil)
	for _, call := range m.Calls {
		blocks = append(blocks, object("type", "tool_use", "id", wire.PortableID(call.ID), "name", t.WireName(call.Name), "input", wire.Object(call.Arguments)))
	}
	return blocks
}

func resultBlock(t *wire.Transcript, id string, r *toolpost.ToolResult) *jsontree.Object {
	result := object("type", "tool_result", "tool_use_id", id)
	var references []any
	for _, name := range r.Reveals {
		if tool := t.Tool(name); tool != nil && tool.Deferred {
			references = append(references, object("type", "tool_reference", "tool_name", tool.WireName))
		}
	}
	switch {
	case len(references) > 0: // They cannot be mixed with text.
		result.Set("content", references)
	case len(r.Media) > 0 && !r.IsError:
		result.Set("content", contentBlocks(r.Content(), r.Media))
	default:
		result.Set("content", cmp.Or(r.Content(), "(empty)"))
	}
	if r.IsError {
		result.Set("is_error", true)
	}
	return result
}

func contentBlocks(text string, media []toolpost.Media) (blocks []any) {
	// An image may take 5 MB once encoded, and a whole request 32 MB.
	media, note := wire.Attachments(media, func(m toolpost.Media) bool {
		return wire.IsImage(m) && len(m.Data) <= 3_750_000 || wire.IsPDF(m) && len(m.Data) <= 22<<20
	})
	for _, m := range media {
		kind := "document"
		if wire.IsImage(m) {
			kind = "image"
		}
		blocks = append(blocks, object("type", kind, "source", object("type", "base64", "media_type", m.Type, "data", wire.Base64(m))))
	}
	if text += note; !wire.Blank(text) {
		blocks = append(blocks, object("type", "text", "text", text))
	}
	return blocks
}
