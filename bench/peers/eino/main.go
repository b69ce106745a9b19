// Eino runs a workload on Eino's agent.
package main

import (
	"context"
	"errors"
	"io"
	"log"

	"github.com/cloudwego/eino-ext/components/model/openai"
	"github.com/cloudwego/eino/adk"
	"github.com/cloudwego/eino/components/tool/utils"
	"github.com/cloudwego/eino/schema"

	"github.com/toolpost/toolpost/bench/peers/workload"
)

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func main() {
	workload.Main(func(w *workload.Work) func(context.Context) error {
		ctx := context.Background()
		config := &adk.ChatModelAgentConfig{Name: "agent", Description: "agent", MaxIterations: w.Steps,
			Model: must(openai.NewChatModel(ctx, &openai.ChatModelConfig{BaseURL: w.URL, APIKey: "none", Model: "fake", HTTPClient: workload.Client()}))}
		for i := range w.Tools {
			config.ToolsConfig.Tools = append(config.ToolsConfig.Tools, must(utils.InferTool(workload.ToolName(i), workload.Description,
				func(_ context.Context, in workload.Input) (string, error) { return w.Handle(i, in), nil })))
		}
		runner := adk.NewRunner(ctx, adk.RunnerConfig{Agent: must(adk.NewChatModelAgent(ctx, config)), EnableStreaming: true})
		return func(ctx context.Context) error {
			for events := runner.Query(ctx, workload.Prompt); ; {
				event, ok := events.Next()
				if !ok {
					return nil
				} else if event.Err != nil {
					return event.Err
				}
				for output := event.Output.MessageOutput; output.IsStreaming; {
					chunk, err := output.MessageStream.Recv()
					if errors.Is(err, io.EOF) {
						output.MessageStream.Close()
						break
					} else if err != nil {
						return err
					} else if output.Role == schema.Assistant {
						w.Saw(chunk.Content)
					}
				}
			}
		}
	})
}
