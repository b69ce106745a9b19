package cli

import (
	"errors"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/cassette"
	"github.com/toolpost/toolpost/internal/demo"
	"github.com/toolpost/toolpost/provider"
	"github.com/toolpost/toolpost/provider/endpoint"
)

func demoCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "demo",
		Short:   "Watch a model call two Go tools; needs no key",
		Long:    "Asks a question of two Go tools over sample data. With no model to be found, the model's side is replayed from a recording.",
		Example: "  toolpost demo\n  toolpost demo -m local/qwen3-0.6b",
		Args:    cobra.NoArgs,
	}
	view := a.withView(cmd)
	var settings modelSettings
	settings.declare(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		model, err := a.openModel(ctx, &settings)
		opening := "Asking " + settings.name + "."
		if errors.Is(err, provider.ErrNoModel) {
			var recording *cassette.Cassette
			if recording, err = cassette.Parse(demo.Recording); err == nil {
				opening = "No live model was found, so the model's side is replayed from a recording; the tools run for real."
				model, err = a.openOffline(ctx, recordedModel(recording), endpoint.Config{Client: &http.Client{Transport: recording}})
			}
		}
		if err != nil {
			return err
		}
		if opening += "\n> " + demo.Prompt; view.json || view.jsonl {
			a.note("%s", opening)
		} else if err := a.print(opening); err != nil {
			return err
		}
		agent := toolpost.Agent{Model: model, Tools: []toolpost.Toolset{demo.Tools()}, Policy: toolpost.Policy{MaxResult: -1}, Budget: toolpost.Budget{Steps: 8}, Logger: a.logger()}
		_, err = view.follow(agent.Stream(ctx, demo.Prompt))
		return err
	}
	return cmd
}
