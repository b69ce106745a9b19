package codemode_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/codemode"
	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/toolposttest"
)

func arguments(code string) string { return string(jsontree.Encode(jsontree.NewObject("code", code))) }

func runCode(code string) toolposttest.Turn { return toolposttest.Call("run_code", arguments(code)) }

// tool takes any arguments.
func tool(name string, effect toolpost.Effect, handle func(ctx context.Context, arguments string) (string, error)) *toolpost.Tool {
	return &toolpost.Tool{Name: name, Effect: effect, InputSchema: toolpost.JSON(`{"type":"object"}`),
		Handler: func(ctx context.Context, call toolpost.Call) (toolpost.Output, error) {
			text, err := handle(ctx, string(call.Arguments))
			return toolpost.Output{Text: text}, err
		}}
}

func says(name, text string) *toolpost.Tool {
	return tool(name, toolpost.ReadOnly, func(context.Context, string) (string, error) { return text, nil })
}

func basics() toolpost.Tools {
	return toolpost.Tools{
		tool("echo", toolpost.ReadOnly, func(_ context.Context, arguments string) (string, error) { return arguments, nil }),
		tool("broken", toolpost.ReadOnly, func(context.Context, string) (string, error) { return "", errors.New("no such order") }),
		tool("hang", toolpost.ReadOnly, func(ctx context.Context, _ string) (string, error) { <-ctx.Done(); return "", ctx.Err() }),
	}
}

// open returns a function that runs scripts in one session.
func open(t testing.TB, tools toolpost.Toolset, config codemode.Config, policy toolpost.Policy) func(code string) toolpost.ToolResult {
	t.Helper()
	gate := toolpost.Gate{Tools: []toolpost.Toolset{codemode.New(tools, config)}, Policy: policy}
	session, err := gate.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { session.Close() })
	return func(code string) toolpost.ToolResult {
		results, err := session.Call(t.Context(), toolpost.Call{Name: "run_code", Arguments: toolpost.JSON(arguments(code))})
		if err != nil {
			t.Fatal(err)
		}
		return results[0]
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%.2000s", part, text)
		}
	}
}
