package anthropic

import (
	"cmp"
	"errors"
	"slices"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/wire"
)

// block is a content block. Members that we do not know are kept in Rest.
type block struct {
	Type      string          `json:"type"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Toolset   string          `json:"toolset_name,omitempty"`
	Input     toolpost.JSON   `json:"input,omitzero"`
	Text      *string         `json:"text,omitzero"`
	Thinking  *string         `json:"thinking,omitzero"`
	Signature string          `json:"signature,omitempty"`
	Content   toolpost.JSON   `json:"content,omitzero"`
	Encrypted toolpost.JSON   `json:"encrypted_content,omitzero"`
	Citations []toolpost.JSON `json:"citations,omitempty"`
	Rest      toolpost.JSON   `json:",embed"`

	streamed []byte // the deltas of whichever member this type of block streams
	closed   bool
	call     *toolpost.Call
}

func (b *block) isReasoning() bool { return b.Type == "thinking" || b.Type == "redacted_thinking" }

type usage struct {
	Input      int `json:"input_tokens"`
	Output     int `json:"output_tokens"`
	CacheRead  int `json:"cache_read_input_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
	Details    struct {
		Thinking int `json:"thinking_tokens"`
	} `json:"output_tokens_details"`
}

// ending is what a whole message and a message_delta have in common.
type ending struct {
	StopReason  string `json:"stop_reason"`
	StopDetails struct {
		Explanation string `json:"explanation"`
	} `json:"stop_details"`
	Container struct {
		ID string `json:"id"`
	} `json:"container"`
}

type message struct {
	ending
	Content []*block      `json:"content"`
	Usage   usage         `json:"usage"`
	Error   toolpost.JSON `json:"error"`
}

type event struct {
	Type    string   `json:"type"`
	Index   int      `json:"index"`
	Message *message `json:"message"`
	Block   *block   `json:"content_block"`
	Usage   usage    `json:"usage"`
	Delta   struct {
		ending
		Text        wire.Piece    `json:"text"`
		PartialJSON wire.Piece    `json:"partial_json"`
		Thinking    wire.Piece    `json:"thinking"`
		Signature   string        `json:"signature"`
		Content     string        `json:"content"`
		Encrypted   toolpost.JSON `json:"encrypted_content"`
		Citation    toolpost.JSON `json:"citation"`
	} `json:"delta"`
}

func (e *event) piece() (string, *wire.Piece) {
	switch {
	case e.Block != nil, e.Message != nil: // We keep and change these, so they must be decoded anew.
		return "", &wire.Piece{}
	case e.Delta.Text.IsString:
		return `"text":`, &e.Delta.Text
	case e.Delta.Thinking.IsString:
		return `"thinking":`, &e.Delta.Thinking
	}
	return `"partial_json":`, &e.Delta.PartialJSON
}

type decoder struct {
	sink       *wire.Sink
	transcript *wire.Transcript
	computer   string // the type of the computer tool, if it is in the provider's own form

	events   wire.Events[event]
	blocks   []*block
	byIndex  map[int]*block
	reported int // how many blocks have been looked at for calls
	ending   ending
	usage    usage
	complete bool
}

func (d *decoder) Whole(body []byte) error {
	var m message
	if err := wire.Unmarshal(body, &m); err != nil {
		return err
	} else if wire.Present(m.Error) {
		return wire.ParseFailure(0, body)
	}
	d.begin(&m)
	d.complete = m.StopReason != "" || m.Content != nil
	return nil
}

// begin takes a message, which even at the start of a stream may have content.
func (d *decoder) begin(m *message) {
	d.ending, d.usage = m.ending, m.Usage
	for i, b := range m.Content {
		if b != nil {
			d.open(i, b)
			d.close(b)
		}
	}
}

func (d *decoder) Event(data []byte) (bool, error) {
	e := &d.events.Last
	if err := d.events.Decode(data, (*event).piece); err != nil {
		return false, err
	}
	switch b := d.byIndex[e.Index]; {
	case e.Type == "content_block_delta" && b != nil && !b.closed:
		d.extend(b, e)
	case e.Type == "content_block_delta":
		return false, errors.New("the stream has a delta for a block that is not open")
	case e.Type == "content_block_start" && e.Block != nil:
		d.sink.Count(len(data))
		d.open(e.Index, e.Block)
	case e.Type == "content_block_stop" && b != nil:
		d.close(b)
	case e.Type == "message_start" && e.Message != nil:
		d.sink.Count(len(data))
		d.begin(e.Message)
	case e.Type == "message_delta":
		container := cmp.Or(e.Delta.Container.ID, d.ending.Container.ID)
		d.ending = e.Delta.ending
		d.ending.Container.ID = container
		u := e.Usage // Its counts are totals, but it may leave some out.
		u.Input, u.CacheRead, u.CacheWrite = cmp.Or(u.Input, d.usage.Input), cmp.Or(u.CacheRead, d.usage.CacheRead), cmp.Or(u.CacheWrite, d.usage.CacheWrite)
		u.Output = cmp.Or(u.Output, d.usage.Output)
		d.usage = u
	case e.Type == "message_stop":
		d.complete = true
	case e.Type == "error":
		return false, wire.ParseFailure(0, data)
	}
	return d.complete, nil
}

func (d *decoder) open(index int, b *block) {
	if d.byIndex == nil {
		d.byIndex = map[int]*block{}
	}
	d.byIndex[index], d.blocks = b, append(d.blocks, b)
	if b.Type == "text" && b.Text != nil {
		d.sink.Text(*b.Text)
	} else if b.Thinking != nil {
		d.sink.Reasoning(*b.Thinking)
	}
}

func (d *decoder) extend(b *block, e *event) {
	delta := &e.Delta
	d.sink.Text(string(delta.Text.Bytes))
	d.sink.Reasoning(string(delta.Thinking.Bytes))
	d.sink.Count(len(delta.PartialJSON.Bytes) + len(delta.Content) + len(delta.Signature) + len(delta.Citation))
	_, piece := e.piece()
	b.streamed = append(append(b.streamed, piece.Bytes...), delta.Content...)
	b.Signature += delta.Signature
	if wire.Present(delta.Citation) {
		b.Citations = append(b.Citations, delta.Citation)
	}
	if wire.Present(delta.Encrypted) {
		b.Encrypted = delta.Encrypted
	}
}

// close puts a block's deltas in their place and makes it legal to send back.
func (d *decoder) close(b *block) {
	if b.closed {
		return
	}
	b.closed = true
	switch {
	case b.Type == "text":
		b.Text = new(*cmp.Or(b.Text, new("")) + string(b.streamed))
	case b.Type == "thinking":
		b.Thinking = new(*cmp.Or(b.Thinking, new("")) + string(b.streamed))
	case len(b.streamed) == 0:
	case b.Type == "compaction":
		b.Content = jsontree.Encode(string(b.streamed))
	default:
		b.Input = b.streamed
	}
	if b.Type == "tool_use" {
		if b.ID != wire.PortableID(b.ID) || d.transcript.IDs[b.ID] || !d.sink.Claim(b.ID) {
			b.ID = "toolu_" + d.transcript.FreshID(slices.Index(d.blocks, b))
		}
		if b.call = computerCall(d.computer, b); b.call == nil {
			b.call = new(d.transcript.Call(b.ID, b.Name, b.Input))
		}
		b.Name = wire.Legal(b.Name)
	}
	if b.Input != nil || b.call != nil {
		b.Input = wire.Object(b.Input)
	}
	for ; d.reported < len(d.blocks) && d.blocks[d.reported].closed; d.reported++ {
		if call := d.blocks[d.reported].call; call != nil {
			d.sink.Call(*call)
		}
	}
}

func (d *decoder) Reply() *toolpost.Reply {
	if !d.complete {
		return nil
	}
	m := &toolpost.Message{}
	var kept []*block
	for _, b := range d.blocks {
		if !b.closed && b.Type == "tool_use" && len(b.streamed) == 0 {
			b.streamed = []byte("{") // It was cut off before its arguments, which is not the same as having none.
		}
		d.close(b)
		switch {
		case b.Type == "fallback": // Another model took over, so the calls before it are void.
			kept = slices.DeleteFunc(kept, func(earlier *block) bool { return earlier.call != nil })
			m.Calls = nil
		case b.Type == "text" && *b.Text == "", b.Type == "thinking" && b.Signature == "" && d.ending.StopReason == "max_tokens":
			continue
		case b.call != nil:
			m.Calls = append(m.Calls, *b.call)
		}
		kept = append(kept, b)
		for _, raw := range b.Citations {
			c, _ := jsontree.ParseObject(raw)
			m.Citations = append(m.Citations, toolpost.Citation{URL: cmp.Or(c.Text("url"), c.Text("source")), Title: cmp.Or(c.Text("title"), c.Text("document_title")), Text: c.Text("cited_text")})
		}
	}
	// A server tool's call that the end of the turn cut off from its result is refused when it comes back.
	cutOff := slices.Contains([]string{"max_tokens", "model_context_window_exceeded", "refusal"}, d.ending.StopReason)
	for cutOff && len(kept) > 0 && kept[len(kept)-1].Type == "server_tool_use" {
		kept = kept[:len(kept)-1]
	}
	m.Native = &toolpost.Native{Provider: provider, Content: wire.Marshal(kept), State: d.ending.Container.ID}

	u := d.usage
	reply := &toolpost.Reply{Message: m, Stop: toolpost.StopDone, Detail: d.ending.StopReason, Usage: toolpost.Usage{
		InputTokens: u.Input + u.CacheRead + u.CacheWrite, OutputTokens: u.Output,
		CachedTokens: u.CacheRead, CacheWriteTokens: u.CacheWrite, ReasoningTokens: u.Details.Thinking}}
	switch d.ending.StopReason {
	case "pause_turn", "compaction":
		reply.Stop = toolpost.StopPaused
	case "max_tokens", "model_context_window_exceeded":
		reply.Stop = toolpost.StopTruncated
	case "refusal":
		reply.Stop, reply.Detail = toolpost.StopRefused, cmp.Or(d.ending.StopDetails.Explanation, "refusal")
	}
	return reply
}
