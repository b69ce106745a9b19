// Anthropic runs a workload on the Anthropic Go SDK's tool runner.
package main

import (
	"context"
	"log"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/toolrunner"

	"github.com/toolpost/toolpost/bench/peers/workload"
)

func main() {
	workload.Main(func(w *workload.Work) func(context.Context) error {
		client := anthropic.NewClient(option.WithBaseURL(w.URL), option.WithAPIKey("none"), option.WithHTTPClient(workload.Client()))
		var tools []anthropic.BetaTool
		for i := range w.Tools {
			tool, err := toolrunner.NewBetaToolFromJSONSchema(workload.ToolName(i), workload.Description,
				func(_ context.Context, in workload.Input) (anthropic.BetaToolResultBlockParamContentUnion, error) {
					return anthropic.BetaToolResultBlockParamContentUnion{OfText: &anthropic.BetaTextBlockParam{Text: w.Handle(i, in)}}, nil
				})
			if err != nil {
				log.Fatal(err)
			}
			tools = append(tools, tool)
		}
		return func(ctx context.Context) error {
			runner := client.Beta.Messages.NewToolRunnerStreaming(tools, anthropic.BetaToolRunnerParams{DisableThread: true,
				BetaMessageNewParams: anthropic.BetaMessageNewParams{Model: "fake", MaxTokens: 8192,
					Messages: []anthropic.BetaMessageParam{anthropic.NewBetaUserMessage(anthropic.NewBetaTextBlock(workload.Prompt))}}})
			for events, err := range runner.AllStreaming(ctx) {
				if err != nil {
					return err
				}
				for event, err := range events {
					if err != nil {
						return err
					}
					w.Saw(event.Delta.Text)
				}
			}
			return nil
		}
	})
}
