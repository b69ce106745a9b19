package openai

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/wire"
)

type chatUsage struct {
	Prompt        int `json:"prompt_tokens"`
	Completion    int `json:"completion_tokens"`
	Total         int `json:"total_tokens"`
	PromptDetails struct {
		Cached     int `json:"cached_tokens"`
		CacheWrite int `json:"cache_write_tokens"`
	} `json:"prompt_tokens_details"`
	CompletionDetails struct {
		Reasoning int `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`
}

type chatFunction struct {
	Name string `json:"name"`
	// Arguments should be JSON text, but may be the object itself.
	Arguments wire.Piece `json:"arguments"`
}

type chatFragment struct {
	Index    int           `json:"index"`
	ID       string        `json:"id"`
	Function chatFunction  `json:"function"`
	Extra    toolpost.JSON `json:"extra_content"`
}

// chatDelta is a piece of a message, or a whole one.
type chatDelta struct {
	Content          wire.Piece      `json:"content"`
	Refusal          string          `json:"refusal"`
	ToolCalls        []chatFragment  `json:"tool_calls"`
	FunctionCall     chatFunction    `json:"function_call"`
	Reasoning        wire.Piece      `json:"reasoning"`
	ReasoningContent wire.Piece      `json:"reasoning_content"`
	ReasoningDetails []toolpost.JSON `json:"reasoning_details"`
	Extra            toolpost.JSON   `json:"extra_content"`
	Annotations      []struct {
		Citation annotation `json:"url_citation"`
	} `json:"annotations"`
}

type chatChoice struct {
	Index        int        `json:"index"`
	Delta        chatDelta  `json:"delta"`
	Message      *chatDelta `json:"message"`
	FinishReason string     `json:"finish_reason"`
}

type chatChunk struct {
	Choices []chatChoice  `json:"choices"`
	Usage   *chatUsage    `json:"usage"`
	Error   toolpost.JSON `json:"error"`
	Groq    struct {
		Usage *chatUsage `json:"usage"`
	} `json:"x_groq"`
}

func (c *chatChunk) piece() (string, *wire.Piece) {
	if len(c.Choices) == 0 {
		return "", nil
	}
	switch delta := &c.Choices[0].Delta; {
	case len(delta.ToolCalls) > 0:
		return `"arguments":`, &delta.ToolCalls[0].Function.Arguments
	case len(delta.ReasoningContent.Bytes) > 0:
		return `"reasoning_content":`, &delta.ReasoningContent
	case len(delta.Reasoning.Bytes) > 0:
		return `"reasoning":`, &delta.Reasoning
	default:
		return `"content":`, &delta.Content
	}
}

type partialCall struct {
	index     int
	id, name  string
	arguments []byte
	extra     toolpost.JSON
	call      *toolpost.Call // set once it has been reported
}

type chatDecoder struct {
	sink       *wire.Sink
	transcript *wire.Transcript
	provider   string

	chunks   wire.Events[chatChunk]
	calls    []*partialCall
	reported int
	named    int // how many calls have their final id
	// What has to go back, under the key that it came in.
	reasoning, reasoningContent, thinking []byte
	details                               []*reasoningDetail
	extra                                 toolpost.JSON

	refusal   []byte
	citations []toolpost.Citation
	finish    string
	usage     chatUsage
	complete  bool
}

func (d *chatDecoder) Whole(body []byte) error {
	_, err := d.Event(body)
	d.complete = len(d.chunks.Last.Choices) > 0
	return err
}

func (d *chatDecoder) Event(data []byte) (bool, error) {
	if bytes.HasPrefix(data, []byte("[DONE]")) {
		// Some servers never give a finish reason. An empty stream is still no reply.
		d.complete = d.complete || len(d.calls) > 0 || d.sink.Answer() != ""
		return true, nil
	}
	c := &d.chunks.Last
	if err := d.chunks.Decode(data, (*chatChunk).piece); err != nil {
		return false, err
	} else if wire.Present(c.Error) {
		return false, wire.ParseFailure(0, data)
	}
	if usage := cmp.Or(c.Usage, c.Groq.Usage); usage != nil {
		d.usage = *usage
	}
	for i := range c.Choices {
		choice := &c.Choices[i]
		if choice.Index != 0 {
			continue
		}
		if choice.Message != nil && d.sink.Answer() == "" && len(d.calls) == 0 {
			for i := range choice.Message.ToolCalls { // Each entry is a call, whatever its index says.
				choice.Message.ToolCalls[i].Index = i
			}
			d.take(choice.Message)
		} else {
			d.take(&choice.Delta)
		}
		if choice.FinishReason == "error" {
			return false, wire.ParseFailure(0, data)
		} else if choice.FinishReason != "" {
			d.finish, d.complete = choice.FinishReason, true
		}
	}
	return false, nil
}

func (d *chatDecoder) take(delta *chatDelta) {
	if delta.Content.IsString {
		d.sink.Text(string(delta.Content.Bytes))
	} else if delta.Content.Bytes != nil {
		d.takeParts(delta.Content.Bytes)
	}
	d.reasoning = append(d.reasoning, delta.Reasoning.Bytes...)
	if delta.ReasoningContent.IsString && d.reasoningContent == nil {
		d.reasoningContent = []byte{}
	}
	d.reasoningContent = append(d.reasoningContent, delta.ReasoningContent.Bytes...)
	d.sink.Reasoning(cmp.Or(string(delta.Reasoning.Bytes), string(delta.ReasoningContent.Bytes)))
	for _, raw := range delta.ReasoningDetails {
		d.sink.Count(len(raw))
		d.details = addDetail(d.details, raw)
	}
	if wire.Present(delta.Extra) {
		d.extra = delta.Extra
	}
	d.sink.Count(len(delta.Refusal) + 100*len(delta.Annotations))
	d.refusal = append(d.refusal, delta.Refusal...)
	for _, a := range delta.Annotations {
		d.citations = a.Citation.appendTo(d.citations)
	}
	for i := range delta.ToolCalls {
		d.takeFragment(&delta.ToolCalls[i])
	}
	if len(delta.ToolCalls) == 0 {
		d.takeFragment(&chatFragment{Function: delta.FunctionCall})
	}
}

// takeParts reads Mistral's form of content: thinking and text parts.
func (d *chatDecoder) takeParts(content toolpost.JSON) {
	var parts []struct {
		Text     string `json:"text"`
		Thinking []struct {
			Text string `json:"text"`
		} `json:"thinking"`
	}
	_ = wire.Unmarshal(content, &parts) // Parts of other shapes carry no answer.
	for _, part := range parts {
		for _, thought := range part.Thinking {
			d.thinking = append(d.thinking, thought.Text...)
			d.sink.Reasoning(thought.Text)
		}
		d.sink.Text(part.Text)
	}
}

func (d *chatDecoder) takeFragment(f *chatFragment) {
	arguments := f.Function.Arguments.Bytes
	if f.ID == "" && f.Function.Name == "" && len(arguments) == 0 {
		return
	}
	c := d.continued(f, arguments)
	if c == nil {
		d.reportBefore(len(d.calls))
		c = &partialCall{index: f.Index}
		d.calls = append(d.calls, c)
		d.sink.Count(200 + len(f.Function.Name))
	}
	c.id, c.name, c.arguments = cmp.Or(c.id, f.ID), cmp.Or(c.name, f.Function.Name), append(c.arguments, arguments...)
	if len(bytes.TrimSpace(arguments)) > 0 {
		c.call = nil
	}
	if wire.Present(f.Extra) {
		c.extra = f.Extra
	}
	d.sink.Count(len(arguments))
}

// continued returns the call that a fragment belongs to, or nil if it begins one.
// Servers repeat, omit and share both indexes and ids.
func (d *chatDecoder) continued(f *chatFragment, arguments []byte) *partialCall {
	for _, c := range slices.Backward(d.calls) {
		if c.index != f.Index || f.ID != "" && c.id != "" && f.ID != c.id {
			continue
		}
		startsAnew := f.Function.Name != "" && c.name != "" &&
			(f.Function.Name != c.name || (len(arguments) == 0 && f.ID == "" || bytes.HasPrefix(arguments, []byte("{"))) && isWhole(c.arguments))
		if startsAnew {
			return nil
		}
		return c
	}
	return nil
}

func isWhole(arguments []byte) bool {
	return bytes.HasSuffix(bytes.TrimSpace(arguments), []byte("}")) && toolpost.JSON(arguments).IsValid()
}

// reportBefore passes on the calls that are complete now that a later one begins.
func (d *chatDecoder) reportBefore(end int) {
	for ; d.reported < end && isWhole(d.calls[d.reported].arguments); d.reported++ {
		d.sink.Call(d.finishCall(d.reported))
	}
}

func (d *chatDecoder) finishCall(i int) toolpost.Call {
	c := d.calls[i]
	if c.call == nil {
		if i >= d.named {
			if d.named = i + 1; !d.sink.Claim(c.id) {
				c.id = d.transcript.FreshID(i)
			}
		}
		c.call = new(d.transcript.Call(c.id, c.name, c.arguments))
	}
	return *c.call
}

func (d *chatDecoder) Reply() *toolpost.Reply {
	if !d.complete {
		return nil
	}
	m := &toolpost.Message{Citations: d.citations}
	var calls []any
	for i, c := range d.calls {
		m.Calls = append(m.Calls, d.finishCall(i))
		call := chatCall(c.id, wire.Legal(c.name), wire.ObjectText(c.arguments))
		if c.extra != nil {
			call.Set("extra_content", wire.Object(c.extra))
		}
		calls = append(calls, call)
	}
	m.Native = &toolpost.Native{Provider: d.provider, Content: jsontree.Encode(d.withReasoning(chatReply(d.sink.Answer(), calls)))}

	u := d.usage
	reply := &toolpost.Reply{Message: m, Stop: toolpost.StopDone, Detail: d.finish, Usage: toolpost.Usage{
		// Some servers count reasoning in the total alone.
		InputTokens: u.Prompt, OutputTokens: max(u.Completion, u.Total-u.Prompt), CachedTokens: u.PromptDetails.Cached,
		CacheWriteTokens: u.PromptDetails.CacheWrite, ReasoningTokens: u.CompletionDetails.Reasoning}}
	switch {
	case len(d.refusal) > 0 || d.finish == "content_filter":
		reply.Stop, reply.Detail = toolpost.StopRefused, cmp.Or(string(d.refusal), d.finish)
	case d.finish == "length" || d.finish == "model_length":
		reply.Stop = toolpost.StopTruncated
	}
	return reply
}

func (d *chatDecoder) withReasoning(message *jsontree.Object) *jsontree.Object {
	if len(d.thinking) > 0 {
		parts := []any{object("type", "thinking", "thinking", []any{object("type", "text", "text", string(d.thinking))})}
		if text := d.sink.Answer(); text != "" {
			parts = append(parts, object("type", "text", "text", text))
		}
		message.Set("content", parts)
	}
	if len(d.reasoning) > 0 {
		message.Set("reasoning", string(d.reasoning))
	}
	if d.reasoningContent != nil {
		message.Set("reasoning_content", string(d.reasoningContent))
	}
	for _, detail := range d.details {
		if detail.key != "" {
			detail.members.Set(detail.key, string(detail.text))
		}
		message.Set("reasoning_details", append(message.List("reasoning_details"), detail.members))
	}
	if d.extra != nil {
		message.Set("extra_content", wire.Object(d.extra))
	}
	return message
}

// reasoningDetail is an entry of reasoning_details, whose text comes in pieces.
type reasoningDetail struct {
	members *jsontree.Object
	key     string // text or summary
	text    []byte
}

func addDetail(details []*reasoningDetail, raw toolpost.JSON) []*reasoningDetail {
	piece, err := jsontree.ParseObject(raw)
	if err != nil {
		return details
	}
	detail := &reasoningDetail{members: object()}
	if n := len(details); n > 0 && !piece.Has("data") && details[n-1].members.Text("signature") == "" &&
		details[n-1].members.Text("type") == piece.Text("type") && jsontree.Encode(details[n-1].members.Get("index")).String() == jsontree.Encode(piece.Get("index")).String() {
		detail = details[n-1]
	} else {
		details = append(details, detail)
	}
	for key, value := range piece.All() {
		if text, ok := value.(string); ok && (key == "text" || key == "summary") {
			detail.key, detail.text = key, append(detail.text, text...)
		}
		if value != nil && value != "" || !detail.members.Has(key) {
			detail.members.Set(key, value)
		}
	}
	return details
}
