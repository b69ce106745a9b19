package openai

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/wire"
)

// item is one item of a response's output. Members that we do not know are kept in Rest.
type item struct {
	Type         string        `json:"type"`
	ID           string        `json:"id,omitempty"`
	CallID       string        `json:"call_id,omitempty"`
	Name         string        `json:"name,omitempty"`
	Status       string        `json:"status,omitempty"`
	Execution    string        `json:"execution,omitempty"`
	Arguments    toolpost.JSON `json:"arguments,omitzero"`
	Action       toolpost.JSON `json:"action,omitzero"`
	Actions      toolpost.JSON `json:"actions,omitzero"`
	SafetyChecks toolpost.JSON `json:"pending_safety_checks,omitzero"`
	Operation    toolpost.JSON `json:"operation,omitzero"`
	Input        toolpost.JSON `json:"input,omitzero"`
	Caller       toolpost.JSON `json:"caller,omitzero"`
	Content      toolpost.JSON `json:"content,omitzero"`
	Encrypted    string        `json:"encrypted_content,omitempty"`
	Rest         toolpost.JSON `json:",embed"`

	index int
	call  *toolpost.Call
}

type response struct {
	Status     string        `json:"status"`
	Output     []*item       `json:"output"`
	Error      toolpost.JSON `json:"error"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	Usage struct {
		Input        int `json:"input_tokens"`
		Output       int `json:"output_tokens"`
		InputDetails struct {
			Cached     int `json:"cached_tokens"`
			CacheWrite int `json:"cache_write_tokens"`
		} `json:"input_tokens_details"`
		OutputDetails struct {
			Reasoning int `json:"reasoning_tokens"`
		} `json:"output_tokens_details"`
	} `json:"usage"`
}

type event struct {
	Type     string        `json:"type"`
	Index    int           `json:"output_index"`
	Delta    toolpost.JSON `json:"delta"`
	Item     toolpost.JSON `json:"item"`
	Response toolpost.JSON `json:"response"`
}

// decoder takes finished items as the reply, and deltas only as its display.
type decoder struct {
	sink       *wire.Sink
	transcript *wire.Transcript

	event    event
	items    map[int]*item
	has      map[[2]string]bool // each item's type and call id
	reported int
	response *response
}

func (d *decoder) Whole(body []byte) error {
	var r response
	if err := wire.Unmarshal(body, &r); err != nil {
		return err
	} else if wire.Present(r.Error) {
		return wire.ParseFailure(0, body)
	} else if r.Status == "failed" || r.Status == "cancelled" {
		return wire.ParseFailure(0, []byte("the response ended as "+r.Status))
	}
	if r.Status == "completed" || r.Status == "incomplete" || r.Status == "" && r.Output != nil {
		d.response = &r
	}
	return nil
}

func (d *decoder) Event(data []byte) (bool, error) {
	if bytes.HasPrefix(data, []byte("[DONE]")) {
		return true, nil
	}
	e := &d.event
	*e = event{Delta: e.Delta[:0]}
	if err := wire.Unmarshal(data, e); err != nil {
		return false, err
	}
	switch e.Type {
	case "response.output_text.delta":
		d.sink.Text(string(wire.Unquote(e.Delta)))
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		d.sink.Reasoning(string(wire.Unquote(e.Delta)))
	case "response.function_call_arguments.delta":
		d.sink.Count(len(e.Delta) / 2) // The item will count in full.
	case "response.output_item.done":
		d.sink.Count(len(data))
		it := &item{}
		if err := wire.Unmarshal(e.Item, it); err != nil {
			return false, err
		}
		d.add(e.Index, it)
		for ; d.items[d.reported] != nil; d.reported++ {
			if next := d.items[d.reported]; next.Type == "function_call" && next.Status != "incomplete" {
				d.sink.Call(*d.callOf(next))
			}
		}
	case "response.completed", "response.incomplete", "response.failed":
		return true, d.Whole(e.Response)
	case "error":
		return false, wire.ParseFailure(0, data)
	}
	return false, nil
}

func (d *decoder) add(index int, it *item) {
	d.items[index], it.index = it, index
	d.has[[2]string{it.Type, it.CallID}] = true
}

// callOf returns the call that an item asks us to make, if any, and makes the
// item legal to send back.
func (d *decoder) callOf(it *item) *toolpost.Call {
	if it.call != nil {
		return it.call
	}
	name, arguments := strings.TrimSuffix(it.Type, "_call"), []byte(nil)
	switch it.Type {
	case "function_call":
		name, arguments = it.Name, wire.Unquote(it.Arguments)
		it.Name, it.Arguments = wire.Legal(name), jsontree.Encode(wire.ObjectText(arguments))
		if it.Status == "incomplete" && len(arguments) == 0 {
			arguments = []byte("{") // Cut off before its arguments, which is not the same as having none.
		}
	case "custom_tool_call":
		name, arguments = it.Name, jsontree.Encode(object("input", string(wire.Unquote(it.Input))))
	case "tool_search_call":
		if arguments = it.Arguments; it.Execution != "client" {
			return nil
		} else if d.transcript.HasDeferred() {
			name = searchTool
		}
	case "shell_call", "local_shell_call":
		arguments = it.Action
	case "computer_call":
	case "apply_patch_call":
		arguments = it.Operation
	default:
		return nil
	}
	if d.has[[2]string{it.Type + "_output", it.CallID}] {
		return nil // The provider ran it.
	} else if !d.sink.Claim(it.CallID) {
		it.CallID = "call_" + d.transcript.FreshID(it.index)
	}
	if it.call = new(d.transcript.Call(it.CallID, name, arguments)); it.Type == "computer_call" {
		it.call = new(computerCall(it))
	}
	return it.call
}

func (d *decoder) Reply() *toolpost.Reply {
	r := d.response
	if r == nil {
		return nil
	}
	if len(d.items) < len(r.Output) {
		for i, it := range r.Output {
			if d.items[i] == nil && it != nil {
				d.add(i, it)
			}
		}
	}
	m := &toolpost.Message{}
	reply := &toolpost.Reply{Message: m, Stop: toolpost.StopDone, Detail: r.Status, Usage: toolpost.Usage{
		InputTokens: r.Usage.Input, OutputTokens: r.Usage.Output, CachedTokens: r.Usage.InputDetails.Cached,
		CacheWriteTokens: r.Usage.InputDetails.CacheWrite, ReasoningTokens: r.Usage.OutputDetails.Reasoning}}
	if r.Status == "incomplete" {
		reply.Stop, reply.Detail = toolpost.StopTruncated, cmp.Or(r.Incomplete.Reason, r.Status)
		if r.Incomplete.Reason == "content_filter" {
			reply.Stop = toolpost.StopRefused
		}
	}

	var kept []*item
	var text strings.Builder
	for _, index := range slices.Sorted(maps.Keys(d.items)) {
		switch it := d.items[index]; {
		case it.Type == "mcp_approval_request":
			reply.Warnings = append(reply.Warnings, "the provider's MCP tool "+it.Name+" wants an approval, which toolpost does not give; connect to that server with --mcp-config")
			continue
		case it.Type == "message":
			readMessage(it, &text, reply)
		case d.callOf(it) != nil:
			m.Calls = append(m.Calls, *it.call)
		}
		kept = append(kept, d.items[index])
	}
	d.sink.Settle(text.String())
	for len(kept) > 0 && kept[len(kept)-1].Type == "reasoning" { // It is refused without the item that follows it.
		kept = kept[:len(kept)-1]
	}
	m.Native = &toolpost.Native{Provider: provider, Content: wire.Marshal(kept)}
	return reply
}

func readMessage(it *item, text *strings.Builder, reply *toolpost.Reply) {
	var parts []struct {
		Text        string       `json:"text"`
		Refusal     string       `json:"refusal"`
		Annotations []annotation `json:"annotations"`
	}
	_ = wire.Unmarshal(it.Content, &parts) // A message may have no content.
	for _, part := range parts {
		text.WriteString(part.Text)
		if part.Refusal != "" {
			reply.Stop, reply.Detail = toolpost.StopRefused, part.Refusal
		}
		for _, a := range part.Annotations {
			reply.Message.Citations = a.appendTo(reply.Message.Citations)
		}
	}
}
