// Openai runs a workload on a plain loop over openai-go, which validates nothing.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/toolpost/toolpost/bench/peers/workload"
	"github.com/toolpost/toolpost/schema"
)

func main() {
	workload.Main(func(w *workload.Work) func(context.Context) error {
		client := openai.NewClient(option.WithBaseURL(w.URL), option.WithAPIKey("none"), option.WithHTTPClient(workload.Client()))
		var parameters openai.FunctionParameters
		text, _ := schema.For[workload.Input]()
		_ = json.Unmarshal(text, &parameters)
		var tools []openai.ChatCompletionToolUnionParam
		indexes := map[string]int{}
		for i := range w.Tools {
			indexes[workload.ToolName(i)] = i
			tools = append(tools, openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{Name: workload.ToolName(i), Description: openai.String(workload.Description), Parameters: parameters}))
		}
		return func(ctx context.Context) error {
			params := openai.ChatCompletionNewParams{Model: "fake", Tools: tools, Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(workload.Prompt)}}
			for {
				var reply openai.ChatCompletionAccumulator
				stream := client.Chat.Completions.NewStreaming(ctx, params)
				for stream.Next() {
					chunk := stream.Current()
					if reply.AddChunk(chunk); len(chunk.Choices) > 0 {
						w.Saw(chunk.Choices[0].Delta.Content)
					}
				}
				if err := errors.Join(stream.Err(), stream.Close()); err != nil || len(reply.Choices[0].Message.ToolCalls) == 0 {
					return err
				}
				message := reply.Choices[0].Message
				results := make([]openai.ChatCompletionMessageParamUnion, len(message.ToolCalls))
				var group sync.WaitGroup
				for i, call := range message.ToolCalls {
					group.Go(func() {
						var in workload.Input
						_ = json.Unmarshal([]byte(call.Function.Arguments), &in) // A failure shows in the counts.
						results[i] = openai.ToolMessage(w.Handle(indexes[call.Function.Name], in), call.ID)
					})
				}
				group.Wait()
				params.Messages = append(append(params.Messages, message.ToParam()), results...)
			}
		}
	})
}
