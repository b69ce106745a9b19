package toolpost

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// step asks the model for its next reply and records it. It returns the batch
// for the reply's calls, in which reads may already be running.
func (c *conversation) step(ctx context.Context) (*batch, error) {
	if len(c.thread.early) > 0 { // An earlier process died in the middle of a reply.
		if err := c.record(Record{Kind: KindDiscard, Parent: c.id}); err != nil {
			return nil, err
		}
	}
	for overflows := 0; ; {
		req, err := c.request(ctx)
		if err != nil {
			return nil, err
		}
		calls, err := c.generate(ctx, req)
		switch {
		case err == nil:
			return calls, nil
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case errors.Is(err, ErrBadRequest) && req.Choice.Forced() && strings.Contains(err.Error(), "tool_choice"):
			c.askInText = true
		case errors.Is(err, ErrContextOverflow) && overflows < 3:
			overflows++
			c.window = c.thread.tokens()
			if shrunk, compactErr := c.compact(); compactErr != nil || !shrunk {
				return nil, cmp.Or(compactErr, err)
			}
		default:
			return nil, err
		}
	}
}

func (c *conversation) request(ctx context.Context) (*Request, error) {
	if err := c.freezePreamble(); err != nil {
		return nil, err
	}
	if c.window > 0 && c.thread.tokens() > c.window*4/5 {
		if _, err := c.compact(); err != nil {
			return nil, err
		}
	}
	req := &Request{Choice: c.unmetChoice(), OneCall: c.agent.OneCall, Cache: &c.cache}
	if c.agent.Choice == ChooseNone {
		req.Choice = ChooseNone
	}
	if req.Choice.Forced() && c.askInText {
		if c.thread.last() == c.thread.task {
			if err := c.nudge(demand(req.Choice)); err != nil {
				return nil, err
			}
		}
		req.Choice = ChooseAuto
	}
	req.Preamble, req.Messages = *c.thread.preamble, slices.Clip(c.thread.messages)
	return req, context.Cause(ctx)
}

// generate makes one request, starting reads as their calls arrive.
func (c *conversation) generate(ctx context.Context, req *Request) (*batch, error) {
	calls, streamed := c.newBatch(ctx), false
	discard := func() error {
		started := calls.discard()
		if calls = c.newBatch(ctx); !started && !streamed {
			return nil
		}
		streamed = false
		return c.record(Record{Kind: KindDiscard, Parent: c.id})
	}
	req.OnDelta = func(d Delta) {
		switch {
		case d.Reset:
			_ = discard() // A broken journal stays broken, and the reply's record will say so.
		case d.Call != nil && req.Choice != ChooseNone:
			c.claiming.Lock()
			defer c.claiming.Unlock()
			calls.startEarly(c.identify(d.Call.normalized(), len(calls.tasks), nil), c.id)
		case d.Text != "":
			streamed = true
			c.stream(Record{Kind: KindText, Parent: c.id, Text: d.Text})
		case d.Reasoning != "":
			streamed = true
			c.stream(Record{Kind: KindReasoning, Parent: c.id, Text: d.Reasoning})
		}
	}

	began, sentBytes := time.Now(), c.thread.preambleBytes+c.thread.messageBytes
	reply, err := c.agent.Model.Generate(ctx, req)
	if err != nil {
		return nil, cmp.Or(discard(), err)
	}
	rec := Record{Kind: KindReply, Parent: c.id, Message: new(*reply.Message), Model: cmp.Or(reply.Model, c.model.Name),
		Stop: cmp.Or(reply.Stop, StopDone), Text: reply.Detail, Usage: &reply.Usage, Duration: time.Since(began),
		Choice: req.Choice, OneCall: req.OneCall}
	rec.Message.Role = RoleAssistant
	warnings := append(slices.Clip(reply.Warnings), c.readTextCalls(rec.Message)...)
	// Text that takes over twelve bytes a token has not all been read.
	if counted := reply.Usage.InputTokens; counted > 0 && sentBytes > 12_000 && counted < sentBytes/12 && !hasMedia(req.Messages) {
		warnings = append(warnings, "the server counted far fewer prompt tokens than were sent, so it may be cutting the prompt short; raise its context size")
	}

	early := calls.calls()
	if (rec.Stop != StopDone && rec.Stop != StopPaused) || !startsWith(rec.Message.Calls, early) {
		streamed, early = false, nil
		if err := discard(); err != nil {
			return nil, err
		}
	}
	// Ids are claimed and recorded in one move, since sub-agents may be doing the same.
	c.claiming.Lock()
	siblings := map[string]bool{}
	for _, call := range rec.Message.Calls[len(early):] {
		call = c.identify(call.normalized(), len(early), siblings)
		early, siblings[call.ID] = append(early, call), true
	}
	rec.Message.Calls = early
	err = c.record(rec)
	c.claiming.Unlock()
	for _, warning := range warnings {
		err = cmp.Or(err, c.warn(warning))
	}
	if err != nil {
		calls.discard()
		return nil, err
	}
	calls.confirm()
	return calls, nil
}

func startsWith(calls, early []Call) bool {
	return len(calls) >= len(early) && slices.EqualFunc(calls[:len(early)], early, func(a, b Call) bool {
		return a.Name == b.Name && bytes.Equal(a.normalized().Arguments, b.Arguments)
	})
}

// identify gives the call at a position in its reply an id that neither the run
// nor its siblings have used.
func (r *run) identify(call Call, position int, siblings map[string]bool) Call {
	given := call.ID
	for n := position; call.ID == "" || siblings[call.ID] || r.state(call.ID).call.ID != ""; n++ {
		r.read(func(l *ledger) { call.ID = fmt.Sprintf("%s_%d", cmp.Or(given, "call"), l.known+1+n) })
		call.ProviderID = given
	}
	return call
}
