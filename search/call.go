package search

import (
	"context"
	"errors"
	"time"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/declare"
)

const callSchema = `{"type":"object","properties":{"name":{"type":"string"},` +
	`"arguments":{"type":"object","additionalProperties":true}},"required":["name"],"additionalProperties":false}`

type forwarded struct {
	Name      string        `json:"name"`
	Arguments toolpost.JSON `json:"arguments"`
}

func callTool(name string) *toolpost.Tool {
	return &toolpost.Tool{
		Name:        name,
		Description: "Runs a tool that a search has found, with the arguments that its definition gives.",
		InputSchema: toolpost.JSON(callSchema),
		Effect:      toolpost.Delegating,
		Group:       declare.OwnGroup,
		Timeout:     365 * 24 * time.Hour, // The inner call has its own.
		Handler:     forward,
		Forwards: func(call toolpost.Call) string {
			in, _ := toolpost.Arguments[forwarded](call) // What cannot be read runs alone.
			return in.Name
		},
	}
}

func forward(ctx context.Context, call toolpost.Call) (toolpost.Output, error) {
	in, err := toolpost.Arguments[forwarded](call)
	if err != nil {
		return toolpost.Output{}, err
	}
	result, err := toolpost.ScopeOf(ctx).Call(in.Name, in.Arguments)
	if err == nil && result.IsError {
		err = errors.New(result.Text)
	}
	return result.Output, err
}
