// Package toolposttest helps to test programs that use toolpost: a scripted
// model, recorded HTTP traffic, and a conformance suite for journals.
package toolposttest

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/toolpost/toolpost"
)

// Turn writes one reply of a scripted model.
type Turn func(req *toolpost.Request) (*toolpost.Reply, error)

// Say is a turn that answers with text.
func Say(text string) Turn {
	return func(*toolpost.Request) (*toolpost.Reply, error) {
		return &toolpost.Reply{Message: &toolpost.Message{Text: text}}, nil
	}
}

// Call is a turn that calls one tool.
func Call(name, arguments string) Turn { return Calls(name, arguments) }

// Calls is a turn that calls several tools, given as alternating names and
// arguments. The calls of a conversation get the ids call_1, call_2 and so on.
func Calls(namesAndArguments ...string) Turn {
	return func(req *toolpost.Request) (*toolpost.Reply, error) {
		n := 0
		for _, m := range req.Messages {
			n += len(m.Calls)
		}
		m := &toolpost.Message{}
		for pair := range slices.Chunk(namesAndArguments, 2) {
			n++
			m.Calls = append(m.Calls, toolpost.Call{ID: fmt.Sprint("call_", n), Name: pair[0], Arguments: toolpost.JSON(pair[1])})
		}
		return &toolpost.Reply{Message: m}, nil
	}
}

// Fail is a turn that fails.
func Fail(err error) Turn {
	return func(*toolpost.Request) (*toolpost.Reply, error) { return nil, err }
}

// Model is a scripted [toolpost.Model]. It proves what a program does with a
// reply, never how good a real model's replies are. Like a provider, it refuses
// a history that fails [CheckHistory].
type Model struct {
	toolpost.ModelInfo
	// Reply writes every reply.
	Reply Turn

	mu       sync.Mutex
	requests []*toolpost.Request
}

// Script returns a model that takes the turns in order. It finds its place by
// counting the replies in the history, so it can serve many runs, and resumed ones.
func Script(turns ...Turn) *Model {
	return &Model{ModelInfo: toolpost.ModelInfo{Name: "test/scripted"}, Reply: func(req *toolpost.Request) (*toolpost.Reply, error) {
		n := 0
		for _, m := range req.Messages {
			if m.Role == toolpost.RoleAssistant {
				n++
			}
		}
		if n >= len(turns) {
			return nil, fmt.Errorf("the script has %d turns, and reply %d was asked for", len(turns), n+1)
		}
		return turns[n](req)
	}}
}

// Info implements [toolpost.Model].
func (m *Model) Info() toolpost.ModelInfo { return m.ModelInfo }

// Requests returns the requests so far.
func (m *Model) Requests() []*toolpost.Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Generate implements [toolpost.Model]. A reply with no usage counts as 100
// tokens in and 10 out.
func (m *Model) Generate(ctx context.Context, req *toolpost.Request) (*toolpost.Reply, error) {
	m.mu.Lock()
	m.requests = append(m.requests, req)
	m.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := CheckHistory(req.Messages); err != nil {
		return nil, &toolpost.ModelError{Kind: toolpost.ErrBadRequest, Model: m.Name, Message: err.Error()}
	}
	reply, err := m.Reply(req)
	if err != nil {
		return nil, err
	}
	reply.Message.Role = toolpost.RoleAssistant
	if reply.Stop == "" {
		reply.Stop = toolpost.StopDone
	}
	if reply.Usage == (toolpost.Usage{}) {
		reply.Usage = toolpost.Usage{InputTokens: 100, OutputTokens: 10}
	}
	reply.Usage.Cost = m.Price.Cost(reply.Usage)
	if req.OnDelta != nil {
		if reply.Message.Text != "" {
			req.OnDelta(toolpost.Delta{Text: reply.Message.Text})
		}
		for _, call := range reply.Message.Calls {
			req.OnDelta(toolpost.Delta{Call: &call})
		}
	}
	return reply, nil
}

// LastResults returns the results that the request gives the model, if it ends with any.
func LastResults(req *toolpost.Request) []toolpost.ToolResult {
	return req.Messages[len(req.Messages)-1].Results
}

// CheckHistory reports the first way in which messages break the rule that each
// call has a unique id and one result, directly after it and in call order.
func CheckHistory(messages []*toolpost.Message) error {
	var open []toolpost.Call
	seen := map[string]bool{}
	for i, m := range messages {
		if !slices.EqualFunc(open, m.Results, func(c toolpost.Call, r toolpost.ToolResult) bool { return c.ID == r.CallID }) {
			return fmt.Errorf("message %d has %d results, which do not answer the %d calls before it", i, len(m.Results), len(open))
		}
		open = m.Calls
		for _, call := range open {
			if call.ID == "" || seen[call.ID] || !call.Arguments.IsValid() {
				return fmt.Errorf("message %d: call %q has a missing or repeated id, or arguments that are not JSON", i, call.ID)
			}
			seen[call.ID] = true
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("the last %d calls have no results", len(open))
	}
	return nil
}
