package gemini

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/wire"
)

// part is one part of a reply. Members that we do not know are kept in Rest.
type part struct {
	Text      *string       `json:"text,omitzero"`
	Thought   bool          `json:"thought,omitzero"`
	Call      *functionCall `json:"functionCall,omitzero"`
	Signature string        `json:"thoughtSignature,omitempty"`
	Rest      toolpost.JSON `json:",embed"`

	text []byte // Text, with that of the parts merged into this one
}

type functionCall struct {
	ID           string        `json:"id,omitempty"`
	Name         string        `json:"name"`
	Args         toolpost.JSON `json:"args,omitzero"`
	PartialArgs  []partialArg  `json:"partialArgs,omitempty"`
	WillContinue bool          `json:"willContinue,omitzero"`
}

type partialArg struct {
	Path   string        `json:"jsonPath"`
	String *string       `json:"stringValue"`
	Number toolpost.JSON `json:"numberValue"`
	Bool   toolpost.JSON `json:"boolValue"`
}

type usage struct {
	Prompt     int `json:"promptTokenCount"`
	ToolPrompt int `json:"toolUsePromptTokenCount"`
	Cached     int `json:"cachedContentTokenCount"`
	Output     int `json:"candidatesTokenCount"`
	Thoughts   int `json:"thoughtsTokenCount"`
}

type source struct {
	URI   string `json:"uri"`
	Title string `json:"title"`
}

type chunk struct {
	Candidates []struct {
		Content struct {
			Parts []*part `json:"parts"`
		} `json:"content"`
		FinishReason  string `json:"finishReason"`
		FinishMessage string `json:"finishMessage"`
		Continuation  string `json:"continuationToken"`
		Grounding     struct {
			Chunks []struct {
				Web  source `json:"web"`
				File source `json:"retrievedContext"`
			} `json:"groundingChunks"`
		} `json:"groundingMetadata"`
	} `json:"candidates"`
	Usage    usage `json:"usageMetadata"`
	Feedback struct {
		BlockReason string `json:"blockReason"`
	} `json:"promptFeedback"`
	Error toolpost.JSON `json:"error"`
}

type decoder struct {
	sink       *wire.Sink
	transcript *wire.Transcript
	screen     *toolpost.Screen // set if the model has its own functions for it

	parts        []*part
	message      toolpost.Message
	open         *functionCall // a call whose arguments are still coming
	openArgs     any
	finish       string
	blocked      bool
	continuation string
	usage        usage
}

func (d *decoder) Whole(body []byte) error {
	_, err := d.Event(body)
	return err
}

// Event never reports the last event: usage may follow the finish reason.
func (d *decoder) Event(data []byte) (bool, error) {
	var c chunk
	if err := wire.Unmarshal(data, &c); err != nil {
		return false, err
	} else if wire.Present(c.Error) {
		return false, wire.ParseFailure(0, data)
	}
	d.usage = cmp.Or(c.Usage, d.usage)
	if len(c.Candidates) == 0 {
		if c.Feedback.BlockReason != "" {
			d.finish, d.blocked = c.Feedback.BlockReason, true
		}
		return false, nil
	}
	candidate := &c.Candidates[0]
	for _, p := range candidate.Content.Parts {
		if p != nil {
			d.take(p)
		}
	}
	for _, g := range candidate.Grounding.Chunks {
		if s := cmp.Or(g.Web, g.File); s != (source{}) {
			d.sink.Count(len(s.URI) + len(s.Title))
			d.message.Citations = append(d.message.Citations, toolpost.Citation{URL: s.URI, Title: s.Title})
		}
	}
	d.continuation = cmp.Or(candidate.Continuation, d.continuation)
	switch reason := candidate.FinishReason; reason {
	case "", "FINISH_REASON_UNSPECIFIED":
	case "MISSING_THOUGHT_SIGNATURE", "TOO_MANY_TOOL_CALLS", "PUP_LIMITED_DISABLED", "NO_IMAGE", "OTHER":
		return false, &wire.Failure{Kind: toolpost.ErrBadGeneration, Message: strings.TrimSpace(reason + " " + candidate.FinishMessage)}
	default:
		d.finish = reason
	}
	return false, nil
}

func (d *decoder) take(p *part) {
	d.sink.Count(len(p.Signature) + len(p.Rest) + 8)
	switch {
	case p.Call != nil:
		d.takeCall(p)
		return
	case p.Text == nil:
		if p.Signature == "" && len(p.Rest) == 0 {
			return
		}
	case p.Thought:
		d.sink.Reasoning(*p.Text)
	default:
		d.sink.Text(*p.Text)
	}
	if p.Text != nil {
		p.text = []byte(*p.Text)
	}
	// Plain pieces of text join up. A signature stays on the part that carried it.
	plain := func(p *part) bool { return p.Text != nil && p.Signature == "" && len(p.Rest) == 0 }
	if n := len(d.parts); plain(p) && n > 0 && plain(d.parts[n-1]) && d.parts[n-1].Thought == p.Thought {
		d.parts[n-1].text = append(d.parts[n-1].text, p.text...)
	} else if !plain(p) || len(p.text) > 0 {
		d.parts = append(d.parts, p)
	}
}

func (d *decoder) takeCall(p *part) {
	piece := *p.Call
	d.sink.Count(len(piece.Args) + len(piece.Name))
	if d.open == nil || piece.Name != "" {
		if d.open != nil {
			d.finishCall([]byte("{")) // It never ended.
		} else if piece.Name == "" {
			return
		}
		d.open, d.openArgs, d.parts = p.Call, nil, append(d.parts, p)
	}
	for _, arg := range piece.PartialArgs {
		steps := strings.FieldsFunc(strings.TrimPrefix(arg.Path, "$"), func(r rune) bool { return r == '.' || r == '[' })
		if len(steps) <= jsontree.MaxDepth {
			d.sink.Count(len(arg.Path) + len(*cmp.Or(arg.String, new(""))))
			d.openArgs = arg.place(d.openArgs, steps)
		}
	}
	if !piece.WillContinue && d.openArgs != nil {
		d.finishCall(jsontree.Encode(d.openArgs))
	} else if !piece.WillContinue {
		d.finishCall(wire.Unquote(d.open.Args))
	}
}

func (d *decoder) finishCall(arguments []byte) {
	call := d.transcript.Call(d.open.ID, d.open.Name, arguments)
	if d.screen != nil && d.transcript.Tool(call.Name) == nil {
		call = computerCall(d.screen, call)
	}
	*d.open = functionCall{ID: d.open.ID, Name: wire.Legal(d.open.Name), Args: wire.Object(arguments)}
	d.open, d.message.Calls = nil, append(d.message.Calls, call)
	d.sink.Call(call)
}

// place puts a streamed argument at its path, whose steps are names and "3]" for
// indexes. A string adds to the one that is there.
func (a partialArg) place(into any, steps []string) any {
	if len(steps) == 0 {
		if earlier, _ := into.(string); a.String != nil {
			return earlier + *a.String
		}
		return toolpost.JSON(cmp.Or(string(a.Number), string(a.Bool), "null"))
	}
	if index, err := strconv.Atoi(strings.TrimSuffix(steps[0], "]")); err == nil && strings.HasSuffix(steps[0], "]") {
		list, _ := into.([]any)
		if index < 0 || index >= len(list) {
			return append(list, a.place(nil, steps[1:]))
		}
		list[index] = a.place(list[index], steps[1:])
		return list
	}
	members, _ := into.(*jsontree.Object)
	members = cmp.Or(members, object())
	name := strings.Trim(steps[0], `'"]`)
	members.Set(name, a.place(members.Get(name), steps[1:]))
	return members
}

func (d *decoder) Reply() *toolpost.Reply {
	if d.finish == "" {
		return nil
	}
	if d.open != nil {
		d.finishCall([]byte("{"))
	}
	for _, p := range d.parts {
		if p.Text != nil {
			p.Text = new(string(p.text))
		}
	}
	u := d.usage
	d.message.Native = &toolpost.Native{Provider: provider, Content: wire.Marshal(d.parts)}
	reply := &toolpost.Reply{Message: &d.message, Stop: toolpost.StopRefused, Detail: d.finish, Usage: toolpost.Usage{
		InputTokens: u.Prompt + u.ToolPrompt, OutputTokens: u.Output + u.Thoughts, CachedTokens: u.Cached, ReasoningTokens: u.Thoughts}}
	if d.blocked {
		return reply
	}
	switch d.finish {
	case "STOP":
		reply.Stop = toolpost.StopDone
	case "CONTINUATION":
		reply.Stop, d.message.Native.State = toolpost.StopTruncated, d.continuation
	case "MAX_TOKENS":
		reply.Stop = toolpost.StopTruncated
	case "MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "MALFORMED_RESPONSE":
		reply.Stop = toolpost.StopMalformed
	}
	return reply
}
