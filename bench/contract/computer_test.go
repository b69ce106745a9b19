package contract_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"testing"

	anthropicsdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/openai/openai-go/v3/responses"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/provider"
	"github.com/toolpost/toolpost/provider/endpoint"
)

func TestComputerFormsHaveNoUnknownField(t *testing.T) {
	claude := func(call string) string {
		return `{"stop_reason":"tool_use","content":[{"type":"tool_use","id":"a",` + call + `}]}`
	}
	older := claude(`"name":"computer","input":{"action":"screenshot"}`)
	const openai = `{"status":"completed","output":[{"type":"computer_call","id":"i","call_id":"a","status":"completed",
		"actions":[{"type":"click","button":"left","x":1,"y":2}],"pending_safety_checks":[{"id":"c","code":"x","message":"Careful."}]}]}`
	for _, c := range []struct {
		model, reply string
		request      any
	}{
		{"anthropic/claude-opus-5-5", claude(`"name":"screenshot","toolset_name":"computer","input":{}`), anthropicsdk.MessageNewParams{}},
		{"anthropic/claude-opus-4-6", older, anthropicsdk.BetaMessageNewParams{}},
		{"anthropic/claude-sonnet-4-5", older, anthropicsdk.BetaMessageNewParams{}},
		{"openai/gpt-5.4", openai, responses.ResponseNewParams{}},
		{"openai/computer-use-preview", openai, responses.ResponseNewParams{}},
		{"gemini/gemini-2.5-computer-use-preview-10-2025",
			`{"candidates":[{"finishReason":"STOP","content":{"parts":[{"functionCall":{"name":"click_at","args":{"x":1,"y":2}}}]}}]}`, geminiRequest{}},
	} {
		requests := make(chan map[string]any, 10)
		api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var members map[string]any
			body, _ := io.ReadAll(r.Body)
			_ = json.Unmarshal(body, &members)
			requests <- members
			fmt.Fprint(w, c.reply)
		}))
		model, err := provider.Open(t.Context(), c.model, endpoint.Config{BaseURL: api.URL, NoStream: true})
		if err != nil {
			t.Fatal(err)
		}
		tool := &toolpost.Tool{Name: "computer", Screen: &toolpost.Screen{Width: 640, Height: 480, Browser: true},
			Handler: func(context.Context, toolpost.Call) (toolpost.Output, error) {
				return toolpost.Output{Text: "Done.", Media: []toolpost.Media{{Type: "image/png", Data: []byte("png")}}}, nil
			}}
		agent := toolpost.Agent{Model: model, Tools: []toolpost.Toolset{tool}, Choice: "computer", Budget: toolpost.Budget{Steps: 2}}
		agent.Policy.Approve = func(_ context.Context, q toolpost.Pending) (toolpost.Decision, error) { return q.Approve("test"), nil }
		result, _ := agent.Run(t.Context(), "Go.") // The model never stops, so the budget does.
		api.Close()
		close(requests)
		if len(requests) < 2 || result.Calls[0].Result.IsError {
			t.Errorf("%s: %d requests, and %+v", c.model, len(requests), result)
		}
		for request := range requests {
			if paths := misfits("", request, reflect.TypeOf(c.request)); len(paths) > 0 {
				t.Errorf("%s: %v in %v", c.model, paths, request)
			}
		}
	}
}
