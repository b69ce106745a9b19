// Toolpost runs a workload with default settings, validation on.
package main

import (
	"context"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/bench/peers/workload"
	"github.com/toolpost/toolpost/provider/anthropic"
	"github.com/toolpost/toolpost/provider/endpoint"
	"github.com/toolpost/toolpost/provider/gemini"
	"github.com/toolpost/toolpost/provider/openai"
)

func main() {
	workload.Main(func(w *workload.Work) func(context.Context) error {
		config := endpoint.Config{Name: "fake", BaseURL: w.URL}
		agent := toolpost.Agent{Budget: toolpost.Budget{Steps: w.Steps}, Model: map[string]toolpost.Model{
			"anthropic":   &anthropic.Model{Config: config},
			"openai-chat": &openai.Chat{Config: config, Host: openai.Hosts()[0]},
			"openai":      &openai.Model{Config: config},
			"gemini":      &gemini.Model{Config: config, Version: "v1"},
		}[w.Protocol]}
		for i := range w.Tools {
			agent.Tools = append(agent.Tools, toolpost.Func(workload.ToolName(i), workload.Description,
				func(_ context.Context, in workload.Input) (string, error) { return w.Handle(i, in), nil }, toolpost.ReadOnly))
		}
		return func(ctx context.Context) error {
			for event, err := range agent.Stream(ctx, workload.Prompt) {
				if err != nil {
					return err
				} else if event.Kind == toolpost.KindText {
					w.Saw(event.Text)
				}
			}
			return nil
		}
	})
}
