package mcp

import (
	"cmp"
	"context"
	"crypto/rand"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpost/toolpost"
)

// caller is one client's use of the gate.
type caller struct {
	session   *toolpost.Session
	reporters sync.Map // the func(string) that reports a call's progress, by its id
	waiting   sync.Map // the *pause that a repeated call takes up, by its request state
}

func (s *service) newCaller(ctx context.Context) (c *caller, err error) {
	c = &caller{}
	c.session, err = s.gate.Open(ctx, toolpost.As(s.config.Principal), toolpost.Watch(func(r toolpost.Record) {
		if r.Kind == toolpost.KindProgress {
			outermost, _, _ := strings.Cut(r.Call.ID, ".")
			if report, ok := c.reporters.Load(outermost); ok {
				report.(func(string))(r.Text)
			}
		}
	}))
	return c, err
}

type requestKey struct{}

// RequestOf returns the MCP request that a handler serves, or nil. Through its
// Session, a tool that is written for MCP can reach the client.
func RequestOf(ctx context.Context) *sdk.CallToolRequest {
	req, _ := ctx.Value(requestKey{}).(*sdk.CallToolRequest)
	return req
}

func (s *service) call(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	c, err := s.callerOf(req.Session)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.WithValue(ctx, requestKey{}, req))
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()

	call := toolpost.Call{ID: "call_" + rand.Text()[:16], Name: req.Params.Name, Arguments: toolpost.JSON(req.Params.Arguments)}
	if req.Params.RequestState != "" {
		if call, err = c.takeUp(req); err != nil {
			return nil, err
		}
	}
	if token := req.Params.GetProgressToken(); token != nil {
		defer c.reportProgress(ctx, req.Session, token, call.ID)()
	}
	for {
		results, err := c.session.Call(ctx, call)
		paused, ok := errors.AsType[*toolpost.PauseError](err)
		switch {
		case !ok && ctx.Err() != nil:
			return nil, ctx.Err()
		case !ok && err != nil:
			return resultOf(toolpost.ToolResult{IsError: true, Output: toolpost.Output{Text: cmp.Or(results[0].Text, err.Error())}}, nil), nil
		case !ok:
			tool := s.lookup(call.Name)
			if tool == nil && results[0].IsError && strings.HasPrefix(results[0].Text, fmt.Sprintf("The tool %q does not exist", call.Name)) {
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: results[0].Text}
			}
			return resultOf(results[0], tool), nil
		}
		call.ID = results[0].CallID
		if again, err := c.ask(ctx, req, &pause{call, paused.Pending}); again != nil || err != nil {
			return again, err
		}
	}
}

// reportProgress passes a call's progress on until stop returns. A client that
// reads slowly misses some, and does not hold up the gate.
func (c *caller) reportProgress(ctx context.Context, session *sdk.ServerSession, token any, id string) (stop func()) {
	texts, finished, sent := make(chan string, 16), make(chan struct{}), make(chan struct{})
	var started atomic.Bool
	send := func() {
		defer close(sent)
		for n := 1.0; ; n++ {
			var text string
			select {
			case text = <-texts:
			case <-finished:
				if len(texts) == 0 {
					return
				}
				text = <-texts
			}
			// If the client is gone, sending the result says so.
			_ = session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Progress: n, Message: text})
		}
	}
	c.reporters.Store(id, func(text string) {
		if !started.Swap(true) {
			go send()
		}
		select {
		case texts <- text:
		default:
		}
	})
	return func() {
		c.reporters.Delete(id)
		if close(finished); started.Swap(true) {
			<-sent
		}
	}
}

func resultOf(r toolpost.ToolResult, tool *toolpost.Tool) *sdk.CallToolResult {
	result := &sdk.CallToolResult{IsError: r.IsError, Content: []sdk.Content{}}
	if r.Text != "" {
		result.Content = append(result.Content, &sdk.TextContent{Text: r.Text})
	}
	for _, m := range r.Media {
		result.Content = append(result.Content, contentOf(m))
	}
	data := r.Data
	if data == nil && tool != nil && tool.OutputSchema != nil && !r.IsError {
		data = toolpost.JSON(r.Text)
	}
	if data.Kind() == '{' && data.IsValid() {
		result.StructuredContent = stdjson.RawMessage(data)
	}
	return result
}

func contentOf(m toolpost.Media) sdk.Content {
	switch kind, _, _ := strings.Cut(m.Type, "/"); kind {
	case "image":
		return &sdk.ImageContent{MIMEType: m.Type, Data: m.Data}
	case "audio":
		return &sdk.AudioContent{MIMEType: m.Type, Data: m.Data}
	}
	resource := &sdk.ResourceContents{URI: m.Name, MIMEType: m.Type, Blob: m.Data}
	if uri, err := url.Parse(m.Name); err != nil || !uri.IsAbs() {
		resource.URI = "toolpost:///" + url.PathEscape(m.Name)
	}
	if (strings.HasPrefix(m.Type, "text/") || strings.HasSuffix(m.Type, "json")) && utf8.Valid(m.Data) {
		resource.Text, resource.Blob = string(m.Data), nil
	}
	return &sdk.EmbeddedResource{Resource: resource}
}
