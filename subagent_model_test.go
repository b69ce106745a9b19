package toolpost_test

import (
	"testing"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/toolposttest"
)

func TestASubAgentWithNoModelUsesTheCallers(t *testing.T) {
	model := &toolposttest.Model{Reply: func(req *toolpost.Request) (*toolpost.Reply, error) {
		switch {
		case req.Messages[0].Text == "inner":
			return toolposttest.Say("from inside")(req)
		case len(req.Messages) == 1:
			return toolposttest.Call("helper", `{"task":"inner"}`)(req)
		}
		return toolposttest.Say(toolposttest.LastResults(req)[0].Text)(req)
	}}
	agent := toolpost.Agent{Model: model, Tools: []toolpost.Toolset{new(toolpost.Agent).AsTool("helper", "Helps.")}}
	if result, err := agent.Run(t.Context(), "outer"); err != nil || result.Text != "from inside" {
		t.Fatal(result, err)
	}
}
