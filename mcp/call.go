package mcp

import (
	"cmp"
	"context"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpost/toolpost"
)

// callKey marks a context as that of a call to an upstream.
type callKey struct{}

func (u *upstream) call(ctx context.Context, name string, arguments toolpost.JSON) (toolpost.Output, error) {
	token := strconv.FormatInt(u.counter.Add(1), 10)
	ctx = context.WithValue(ctx, callKey{}, u)
	u.calls.Store(token, ctx)
	defer u.calls.Delete(token)
	ctx, delivered := trackDelivery(ctx)

	for attempt := 1; ; attempt++ {
		conn, err := u.connection(ctx)
		if err != nil {
			return toolpost.Output{}, fmt.Errorf("%w before the call was sent: %w", toolpost.ErrStopped, err)
		}
		params := &sdk.CallToolParams{Name: name, Arguments: stdjson.RawMessage(arguments)}
		params.SetProgressToken(token)
		result, err := conn.CallTool(ctx, params)
		switch {
		case err == nil:
			// Word of a change that this call made may trail its result, so look anyway.
			if tools := conn.toolCapabilities(); tools != nil && tools.ListChanged {
				u.stale.Store(true)
			}
			return outputOf(result)
		case ctx.Err() != nil:
			return toolpost.Output{}, context.Cause(ctx)
		case conn.child == nil && !delivered.Load() && attempt == 1 && !errors.Is(err, errSignIn):
			conn.broken.Store(true) // Most often a restarted server has forgotten the session.
			continue
		case conn.child == nil && !delivered.Load():
			return toolpost.Output{}, fmt.Errorf("MCP server %s did not take the call: %s", u.name, u.mask(err))
		}
		if answer, ok := errors.AsType[*jsonrpc.Error](err); ok && !fromTransport(answer) {
			return toolpost.Output{}, fmt.Errorf("MCP server %s answered with error %d: %s", u.name, answer.Code, answer.Message)
		}
		err = conn.explain(err)
		if errors.Is(err, sdk.ErrConnectionClosed) || errors.Is(err, errExited) {
			conn.broken.Store(true)
		}
		return toolpost.Output{}, fmt.Errorf("MCP server %s failed during the call, so %w: %s", u.name, toolpost.ErrUncertain, u.mask(err))
	}
}

// fromTransport picks out the errors that the SDK makes up when no answer came.
func fromTransport(e *jsonrpc.Error) bool {
	return e.Code == -32005 && e.Message == "rejected by transport" || e.Code == -32004 && e.Message == "connection is closing"
}

func (u *upstream) progress(_ context.Context, req *sdk.ProgressNotificationClientRequest) {
	p := req.Params
	token, _ := p.ProgressToken.(string)
	if ctx, ok := u.calls.Load(token); ok {
		count := fmt.Sprint(p.Progress)
		if p.Total > 0 {
			count += fmt.Sprint(" of ", p.Total)
		}
		toolpost.ScopeOf(ctx.(context.Context)).Progress(cmp.Or(p.Message, count))
	}
}

func (u *upstream) elicit(ctx context.Context, req *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
	if ctx.Value(callKey{}) != u { // Before 2026-07-28, a question does not say which call raised it.
		var calls []context.Context
		for _, call := range u.calls.Range {
			calls = append(calls, call.(context.Context))
		}
		if len(calls) == 1 {
			ctx = calls[0]
		}
	}
	return u.opts.Elicit(ctx, u.name, req.Params)
}

func outputOf(result *sdk.CallToolResult) (toolpost.Output, error) {
	out := toolpost.Output{Data: encode(result.StructuredContent)}
	var texts []string
	for _, content := range result.Content {
		switch c := content.(type) {
		case *sdk.TextContent:
			texts = append(texts, c.Text)
		case *sdk.ImageContent:
			out.Media = append(out.Media, toolpost.Media{Type: c.MIMEType, Data: c.Data})
		case *sdk.AudioContent:
			out.Media = append(out.Media, toolpost.Media{Type: c.MIMEType, Data: c.Data})
		case *sdk.ResourceLink:
			texts = append(texts, describe("Resource link", c.URI, cmp.Or(c.Title, c.Name), c.MIMEType, c.Description))
		case *sdk.EmbeddedResource:
			r := cmp.Or(c.Resource, &sdk.ResourceContents{})
			texts = append(texts, strings.TrimSpace(describe("Resource", r.URI, r.MIMEType)+"\n"+r.Text))
			if len(r.Blob) > 0 {
				out.Media = append(out.Media, toolpost.Media{Type: cmp.Or(r.MIMEType, "application/octet-stream"), Name: r.URI, Data: r.Blob})
			}
		}
	}
	out.Text = cmp.Or(strings.Join(texts, "\n"), string(out.Data))
	if result.IsError {
		return out, errors.New(cmp.Or(out.Text, "the tool failed and gave no reason"))
	}
	return out, nil
}

func describe(kind, uri string, details ...string) string {
	text := "[" + kind + " " + uri
	for _, detail := range details {
		if detail != "" {
			text += " | " + detail
		}
	}
	return text + "]"
}
