package mcp

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	stdjson "encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/preview"
)

// firstStateless is the revision of the protocol that dropped sessions. From it
// on, a server asks by returning its questions, and the client repeats the call.
const firstStateless = "2026-07-28"

// answerTime is how long we keep a question for a client to repeat its call.
const answerTime = time.Hour

// pause is a call and the questions that it waits on.
type pause struct {
	call    toolpost.Call
	pending []toolpost.Pending
}

// ask settles a pause's questions, or returns the result that puts them to the client.
func (c *caller) ask(ctx context.Context, req *sdk.CallToolRequest, p *pause) (*sdk.CallToolResult, error) {
	if len(p.pending) == 0 {
		return nil, fmt.Errorf("%s paused with no question to answer", p.call.Name)
	}
	questions := sdk.InputRequestMap{}
	for _, q := range p.pending {
		var d toolpost.Decision
		switch {
		case q.Reason == toolpost.NeedsOutput:
			d = refusal(q, q.Name+" has no handler on this server")
		case !canAsk(req):
			d = refusal(q, cannotAsk(q))
		case req.ProtocolVersion() >= firstStateless:
			questions[q.ID] = question(q)
			continue
		default:
			answer, err := req.Session.Elicit(ctx, question(q))
			if d = decision(q, answer); err != nil {
				d = refusal(q, "it needs approval, and asking for it failed: "+err.Error())
			}
		}
		if err := c.session.Decide(d); err != nil {
			return nil, err
		}
	}
	if len(questions) == 0 {
		return nil, nil
	}
	state := rand.Text()
	c.waiting.Store(state, p)
	time.AfterFunc(answerTime, func() { c.waiting.Delete(state) })
	return &sdk.CallToolResult{InputRequests: questions, RequestState: state}, nil
}

// takeUp records the answers in a repeated call, and returns the call that they
// are about. A request state works once.
func (c *caller) takeUp(req *sdk.CallToolRequest) (toolpost.Call, error) {
	kept, _ := c.waiting.LoadAndDelete(req.Params.RequestState)
	p, ok := kept.(*pause)
	if !ok || p.call.Name != req.Params.Name || !sameArguments(p.call.Arguments, toolpost.JSON(req.Params.Arguments)) {
		return toolpost.Call{}, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "the requestState has expired, was already used, or belongs to another call"}
	}
	for _, q := range p.pending {
		if answer, ok := req.Params.InputResponses[q.ID].(*sdk.ElicitResult); ok && q.Reason != toolpost.NeedsOutput {
			if err := c.session.Decide(decision(q, answer)); err != nil {
				return p.call, err
			}
		}
	}
	return p.call, nil
}

func sameArguments(a, b toolpost.JSON) bool {
	a, b = a.Clone(), b.Clone()
	_, _ = a.Canonicalize(), b.Canonicalize() // Absent arguments compare as they are.
	return bytes.Equal(a, b)
}

func canAsk(req *sdk.CallToolRequest) bool {
	modes := cmp.Or(req.ClientCapabilities(), &sdk.ClientCapabilities{}).Elicitation
	return modes != nil && (modes.Form != nil || modes.URL == nil)
}

func question(q toolpost.Pending) *sdk.ElicitParams {
	parts := []string{fmt.Sprintf("Run %s with %s?", q.Name, preview.Clip(string(q.Arguments), 4000)), q.Detail, preview.Clip(q.Preview, 4000)}
	return &sdk.ElicitParams{Mode: "form", Message: strings.TrimSpace(strings.Join(parts, "\n")),
		RequestedSchema: stdjson.RawMessage(`{"type":"object","properties":{}}`)}
}

func decision(q toolpost.Pending, answer *sdk.ElicitResult) toolpost.Decision {
	const by = "MCP client"
	if answer != nil && answer.Action == "accept" {
		return q.Approve(by)
	}
	return toolpost.Decision{Call: q.ID, Verdict: toolpost.Denied, By: by}
}

func refusal(q toolpost.Pending, reason string) toolpost.Decision {
	return toolpost.Decision{Call: q.ID, Verdict: toolpost.Denied, Reason: reason, By: "toolpost"}
}

func cannotAsk(q toolpost.Pending) string {
	reason := q.Name + " needs approval, and this MCP client cannot ask for it (it has no elicitation)"
	switch {
	case q.Reason == toolpost.MayHaveRun:
		return reason + ". " + q.Detail + "The user can check, and then restart this server"
	case q.Leak != nil:
		return reason + ". " + q.Detail + " If that is safe, the user can change these tools' flow labels in toolpost.yaml"
	case q.Detail != "":
		return reason + ". " + strings.TrimRight(q.Detail, ". ")
	}
	return reason + ". The user can allow it with a rule, such as --allow " + q.Name
}

// Relay is the [Options.Elicit] of a gateway: it puts a server's question to the
// client whose call raised it. The question is cancelled if that client is not
// known, or cannot be asked in the middle of a call.
func Relay(ctx context.Context, server string, q *sdk.ElicitParams) (*sdk.ElicitResult, error) {
	req := RequestOf(ctx)
	if req == nil || !canAsk(req) || req.ProtocolVersion() >= firstStateless {
		return &sdk.ElicitResult{Action: "cancel"}, nil
	}
	return req.Session.Elicit(ctx, &sdk.ElicitParams{Mode: q.Mode, Message: server + " asks: " + q.Message,
		RequestedSchema: q.RequestedSchema, URL: q.URL, ElicitationID: q.ElicitationID})
}
