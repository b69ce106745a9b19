// Fantasy runs a workload on charm.land/fantasy.
package main

import (
	"context"
	"log"

	"charm.land/fantasy"
	"charm.land/fantasy/providers/anthropic"
	"charm.land/fantasy/providers/openaicompat"

	"github.com/toolpost/toolpost/bench/peers/workload"
)

func main() {
	workload.Main(func(w *workload.Work) func(context.Context) error {
		provider, err := openaicompat.New(openaicompat.WithBaseURL(w.URL), openaicompat.WithAPIKey("none"), openaicompat.WithHTTPClient(workload.Client()))
		if w.Protocol == "anthropic" {
			provider, err = anthropic.New(anthropic.WithBaseURL(w.URL), anthropic.WithAPIKey("none"), anthropic.WithHTTPClient(workload.Client()))
		}
		if err != nil {
			log.Fatal(err)
		}
		model, err := provider.LanguageModel(context.Background(), "fake")
		if err != nil {
			log.Fatal(err)
		}
		var tools []fantasy.AgentTool
		for i := range w.Tools {
			tools = append(tools, fantasy.NewParallelAgentTool(workload.ToolName(i), workload.Description,
				func(_ context.Context, in workload.Input, _ fantasy.ToolCall) (fantasy.ToolResponse, error) {
					return fantasy.NewTextResponse(w.Handle(i, in)), nil
				}))
		}
		agent := fantasy.NewAgent(model, fantasy.WithTools(tools...))
		return func(ctx context.Context) error {
			_, err := agent.Stream(ctx, fantasy.AgentStreamCall{Prompt: workload.Prompt, OnTextDelta: func(_, text string) error { w.Saw(text); return nil }})
			return err
		}
	})
}
