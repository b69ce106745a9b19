package wire

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/schema"
)

// Encoder writes a protocol's requests.
type Encoder interface {
	// Head returns the members of the request that stay the same from step to step.
	Head(t *Transcript) (*jsontree.Object, error)
	// Message appends m as any number of list items, each after a comma. before
	// is the message before it, or an empty one.
	Message(dst []byte, t *Transcript, before, m *toolpost.Message) []byte
}

// Protocol says how a provider's requests are put together.
type Protocol struct {
	Encoder Encoder // also the key of its transcript in a [toolpost.Cache]
	Dialect schema.Dialect
	List    string        // the member that holds the messages
	Extra   toolpost.JSON // the user's own members
}

// Transcript is a conversation as one model has encoded it. Each message is
// encoded once, and a request joins the pieces.
type Transcript struct {
	System      string
	Tools       []Tool
	ServerTools []toolpost.ServerTool
	Output      *schema.Adapted // set if the provider is to enforce it
	Warnings    []string
	// Opening is list items that go before the messages, each after a comma.
	Opening []byte
	// IDs are the call ids that the messages use.
	IDs map[string]bool

	preamble           toolpost.Preamble
	byName, byWireName map[string]int
	protocol           Protocol
	extra              *jsontree.Object
	head               []byte
	messages           []*toolpost.Message
	pieces             [][]byte
}

var scratch = sync.Pool{New: func() any { return new([]byte) }}

// Encode returns the request's transcript, encoding only what is new in it.
func (p Protocol) Encode(req *toolpost.Request) (*Transcript, error) {
	var t *Transcript
	if req.Cache != nil {
		cached, _ := req.Cache.Load(p.Encoder)
		t, _ = cached.(*Transcript)
	}
	if t == nil || !t.leadsTo(req) {
		var err error
		if t, err = p.begin(req.Preamble); err != nil {
			return nil, fmt.Errorf("%w: %w", toolpost.ErrConfig, err)
		}
		if req.Cache != nil {
			req.Cache.Store(p.Encoder, t)
		}
	}
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	before := &toolpost.Message{}
	for i, m := range req.Messages {
		if i >= len(t.messages) {
			for _, call := range m.Calls {
				t.IDs[cmp.Or(call.ProviderID, call.ID)] = true
			}
			if *buffer = p.Encoder.Message((*buffer)[:0], t, before, m); len(*buffer) > 0 {
				t.pieces = append(t.pieces, bytes.Clone(*buffer))
			}
			t.messages = append(t.messages, m)
		}
		before = m
	}
	return t, nil
}

func (p Protocol) begin(preamble toolpost.Preamble) (*Transcript, error) {
	t := &Transcript{System: preamble.System, ServerTools: preamble.ServerTools, IDs: map[string]bool{}, preamble: preamble, protocol: p}
	t.adaptOutput(preamble.Output, p.Dialect)
	t.adaptTools(preamble.Tools, p.Dialect)
	for _, tool := range t.ServerTools {
		if len(tool.Raw) > 0 && !tool.Raw.IsValid() {
			return nil, fmt.Errorf("a server tool is not JSON: %s", tool.Raw)
		}
	}
	head, err := p.Encoder.Head(t)
	if err != nil {
		return nil, err
	}
	if len(p.Extra) > 0 {
		if t.extra, err = jsontree.ParseObject(p.Extra); err != nil {
			return nil, fmt.Errorf("the extra request fields: %w", err)
		}
	}
	for key, value := range t.extra.All() {
		head.Set(key, value)
	}
	head.Delete(p.List)
	head.Set(p.List, []any{})
	t.head = bytes.TrimSuffix(jsontree.Encode(head), []byte("]}"))
	if len(t.Opening) > 0 {
		t.pieces = [][]byte{t.Opening}
	}
	return t, nil
}

// leadsTo reports whether the request only adds to what has been encoded.
func (t *Transcript) leadsTo(req *toolpost.Request) bool {
	p := t.preamble
	return p.System == req.System && same(p.Tools, req.Tools) && same(p.ServerTools, req.ServerTools) && same(p.Output, req.Output) &&
		len(req.Messages) >= len(t.messages) && slices.Equal(t.messages, req.Messages[:len(t.messages)])
}

func same[T any](a, b []T) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }

// Body joins the request, with tail's members after the messages.
func (t *Transcript) Body(tail *jsontree.Object) Body {
	body := append(append(make(Body, 0, len(t.pieces)+2), t.head), t.pieces...)
	if len(body) > 1 {
		body[1] = body[1][1:] // The first item has no comma.
	}
	end := []byte("]")
	for key, value := range tail.All() {
		if !t.extra.Has(key) {
			end = jsontree.Append(append(jsontree.AppendString(append(end, ','), key), ':'), value)
		}
	}
	return append(body, append(end, '}'))
}

// Own returns m's native content if it came from this provider.
func Own(m *toolpost.Message, provider string) toolpost.JSON {
	if m.Native == nil || m.Native.Provider != provider {
		return nil
	}
	return m.Native.Content
}

// ResultID returns the id by which a provider knows the i-th call of a reply.
// foreign rewrites the id of a reply that came from elsewhere.
func ResultID(reply *toolpost.Message, i int, provider string, foreign func(string) string) string {
	if i >= len(reply.Calls) {
		return ""
	} else if Own(reply, provider) == nil {
		return foreign(reply.Calls[i].ID)
	}
	return cmp.Or(reply.Calls[i].ProviderID, reply.Calls[i].ID)
}

// FreshID makes up an id for a call whose own is missing or taken. It depends only
// on the history, so a replayed run gets the same one.
func (t *Transcript) FreshID(position int) string {
	return Hash(fmt.Sprint(len(t.messages), position, len(t.IDs)))[:9]
}

// Flagged is a result's text for a protocol that has no error flag.
func Flagged(r *toolpost.ToolResult) string {
	if r.IsError {
		return "Error: " + r.Content()
	}
	return r.Content()
}

// Item appends a list item after a comma.
func Item(dst []byte, v any) []byte { return jsontree.Append(append(dst, ','), v) }
