package openai

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/wire"
	"github.com/toolpost/toolpost/provider/endpoint"
	"github.com/toolpost/toolpost/schema"
)

const provider = "openai"

// searchTool is the tool that stands for the API's own tool search when any tool is deferred.
const searchTool = "search_tools"

// Model is a model behind the Responses API. It is used without state: nothing
// is stored at the provider, and reasoning goes back encrypted.
type Model struct{ endpoint.Config }

// New returns a model that is set up from OPENAI_API_KEY and OPENAI_BASE_URL.
func New(name string) *Model {
	return &Model{endpoint.Config{Name: name, APIKey: os.Getenv("OPENAI_API_KEY"), BaseURL: cmp.Or(os.Getenv("OPENAI_BASE_URL"), vendor)}}
}

var (
	searchesTools = regexp.MustCompile(`^gpt-(5\.[4-9]|[6-9])`)
	neverReasons  = regexp.MustCompile(`^(gpt-[34]|chatgpt)`)
)

// Info implements [toolpost.Model].
func (m *Model) Info() toolpost.ModelInfo {
	return toolpost.ModelInfo{Name: provider + "/" + m.Name, Window: m.Window, Price: m.Price, Output: true, OutputWithTools: true,
		DeferredTools: m.BaseURL == vendor && searchesTools.MatchString(m.Name)}
}

// Generate implements [toolpost.Model].
func (m *Model) Generate(ctx context.Context, req *toolpost.Request) (*toolpost.Reply, error) {
	t, err := wire.Protocol{Encoder: encoder{m}, Dialect: schema.OpenAI, List: "input", Extra: m.Extra}.Encode(req)
	if err != nil {
		return nil, err
	}
	tail := choiceMembers(t, req)
	if req.Choice.Forced() && req.Choice != toolpost.ChooseAny {
		tail.Set("tool_choice", object("type", "function", "name", t.WireName(string(req.Choice))))
		if own := m.computerTool(t); own != nil && req.Choice == "computer" {
			tail.Set("tool_choice", object("type", own.Text("type")))
		}
	}
	x := wire.Exchange{
		Config: &m.Config, Provider: provider, KeyVariable: "OPENAI_API_KEY", NeedsKey: m.BaseURL == vendor,
		URL: wire.Join(m.BaseURL, "/responses"), Header: headers(&m.Config), Body: t.Body(tail), Transcript: t, OnDelta: req.OnDelta,
		NewDecoder: func(sink *wire.Sink) wire.Decoder {
			return &decoder{sink: sink, transcript: t, items: map[int]*item{}, has: map[[2]string]bool{}}
		},
	}
	return x.Send(ctx)
}

// WebSearch is [toolpost.WebSearch], limited to some domains.
func WebSearch(domains ...string) toolpost.ServerTool {
	tool := object("type", "web_search")
	if len(domains) > 0 {
		tool.Set("filters", object("allowed_domains", wire.Marshal(domains)))
	}
	return toolpost.ServerTool{Kind: toolpost.WebSearch().Kind, Raw: jsontree.Encode(tool)}
}

// serverTools has the portable tools. Web search is also how this API opens pages.
var serverTools = map[string]string{
	"web_search":     `{"type":"web_search"}`,
	"web_fetch":      `{"type":"web_search"}`,
	"code_execution": `{"type":"code_interpreter","container":{"type":"auto"}}`,
}

type encoder struct{ *Model }

func (e encoder) Head(t *wire.Transcript) (*jsontree.Object, error) {
	head := commonHead(&e.Config)
	head.Set("store", false)
	if !neverReasons.MatchString(e.Name) {
		head.Set("include", []any{"reasoning.encrypted_content"})
	}
	if e.MaxTokens > 0 {
		head.Set("max_output_tokens", e.MaxTokens)
	}
	if e.Effort != "" {
		head.Set("reasoning", object("effort", e.Effort))
	}
	if t.Output != nil {
		head.Set("text", object("format", object("type", "json_schema", "name", "answer", "strict", true, "schema", t.Output.Schema)))
	}
	var tools []any
	for i := range t.Tools {
		if tool := &t.Tools[i]; tool.Name == searchTool && t.HasDeferred() {
			tools = append(tools, object("type", "tool_search", "execution", "client", "description", tool.Description, "parameters", tool.Adapted.Schema))
		} else if tool.Name == "computer" && e.computerTool(t) != nil {
			own := e.computerTool(t)
			if tools = append(tools, own); own.Text("type") == "computer_use_preview" {
				head.Set("truncation", "auto") // That model demands it.
			}
		} else {
			tools = append(tools, function(tool))
		}
	}
	if slices.ContainsFunc(t.Tools, func(tool wire.Tool) bool { return tool.Programmatic }) {
		tools = append(tools, object("type", "programmatic_tool_calling"))
	}
	sent := map[string]bool{}
	for _, tool := range t.ServerTools {
		raw := cmp.Or(string(tool.Raw), serverTools[tool.Kind])
		if raw == "" {
			return nil, fmt.Errorf("openai has no server tool %q", tool.Kind)
		} else if !sent[raw] {
			tools, sent[raw] = append(tools, wire.Object([]byte(raw))), true
		}
	}
	if len(tools) > 0 {
		head.Set("tools", tools)
	}
	if t.System != "" {
		head.Set("instructions", t.System)
	}
	if !e.NoCache && e.BaseURL == vendor { // Requests with one key are routed to one cache.
		head.Set("prompt_cache_key", wire.Hash(string(jsontree.Encode(head)))[:32])
	}
	return head, nil
}

func function(tool *wire.Tool) *jsontree.Object {
	o := object("type", "function", "name", tool.WireName, "description", tool.Description, "parameters", tool.Adapted.Schema, "strict", tool.Adapted.Strict)
	if tool.Deferred {
		o.Set("defer_loading", true)
	}
	if tool.Programmatic {
		o.Set("allowed_callers", []any{"direct", "programmatic"})
	}
	return o
}

func (encoder) Message(dst []byte, t *wire.Transcript, before, m *toolpost.Message) []byte {
	switch own := wire.Own(m, provider); {
	case m.Role == toolpost.RoleTool:
		var asked []*item
		_ = wire.Unmarshal(wire.Own(before, provider), &asked) // Another provider's reply has only function calls.
		byID := make(map[string]*item, len(asked))
		for _, it := range slices.Backward(asked) {
			byID[it.CallID] = it
		}
		var remarks string
		for i := range m.Results {
			id := wire.ResultID(before, i, provider, wire.PortableID)
			if call := cmp.Or(byID[id], &item{Type: "function_call"}); call.Type == "computer_call" {
				output, remark := computerOutput(t, call, m, i)
				dst, remarks = wire.Item(dst, output), strings.TrimSpace(remarks+"\n"+remark)
			} else {
				dst = wire.Item(dst, output(t, call, id, &m.Results[i]))
			}
		}
		if remarks != "" {
			dst = wire.Item(dst, object("role", "user", "content", remarks))
		}
	case m.Role != toolpost.RoleAssistant:
		dst = wire.Item(dst, object("role", "user", "content", content(m.Text, m.Media)))
	case wire.Blank(m.Text) && len(m.Calls) == 0:
	case own != nil && !m.Native.Stale:
		dst = append(append(dst, ','), own[1:len(own)-1]...)
	case own != nil:
		var items []*item
		_ = wire.Unmarshal(own, &items) // We wrote it.
		for _, it := range withoutReasoning(items) {
			dst = wire.Item(dst, wire.Marshal(it))
		}
	default:
		if !wire.Blank(m.Text) {
			dst = wire.Item(dst, object("role", "assistant", "content", m.Text))
		}
		for _, call := range m.Calls {
			dst = wire.Item(dst, object("type", "function_call", "call_id", wire.PortableID(call.ID), "name", t.WireName(call.Name), "arguments", string(wire.Object(call.Arguments))))
		}
	}
	return dst
}

// withoutReasoning also drops the ids and hosted calls that would tie the other
// items to the missing reasoning.
func withoutReasoning(items []*item) []*item {
	return slices.DeleteFunc(items, func(it *item) bool {
		if it.Type == "message" || it.Type == "function_call" || it.Type == "computer_call" {
			it.ID = ""
		}
		return slices.Contains([]string{"reasoning", "web_search_call", "code_interpreter_call", "file_search_call"}, it.Type)
	})
}

// output answers a call in the form that its type needs.
func output(t *wire.Transcript, call *item, id string, r *toolpost.ToolResult) *jsontree.Object {
	o, text := object("type", call.Type+"_output", "call_id", id), wire.Flagged(r)
	switch call.Type {
	case "tool_search_call":
		found := []any{}
		for _, name := range r.Reveals {
			if tool := t.Tool(name); tool != nil {
				found = append(found, function(tool))
			}
		}
		return object("type", "tool_search_output", "call_id", id, "execution", "client", "status", "completed", "tools", found)
	case "shell_call":
		exitCode := map[bool]int{true: 1}[r.IsError]
		o.Set("output", []any{object("stdout", text, "stderr", "", "outcome", object("type", "exit", "exit_code", exitCode))})
	case "apply_patch_call":
		o.Set("status", map[bool]string{false: "completed", true: "failed"}[r.IsError])
		o.Set("output", text)
	default:
		o.Set("output", content(text, r.Media))
	}
	if wire.Present(call.Caller) {
		o.Set("caller", call.Caller)
	}
	return o
}

// content returns text, or a list of parts if there are attachments to send.
func content(text string, media []toolpost.Media) any {
	media, note := wire.Attachments(media, func(m toolpost.Media) bool { return len(m.Data) <= maxMedia && (wire.IsImage(m) || wire.IsPDF(m)) })
	if text += note; len(media) == 0 {
		return text
	}
	var parts []any
	if text != "" {
		parts = append(parts, object("type", "input_text", "text", text))
	}
	for _, m := range media {
		if wire.IsImage(m) {
			parts = append(parts, object("type", "input_image", "detail", "auto", "image_url", wire.DataURL(m)))
		} else {
			parts = append(parts, object("type", "input_file", "filename", cmp.Or(m.Name, "document.pdf"), "file_data", wire.DataURL(m)))
		}
	}
	return parts
}
