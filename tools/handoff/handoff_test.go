package handoff_test

import (
	"context"
	"fmt"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/toolposttest"
	"github.com/toolpost/toolpost/tools/handoff"
)

func Example() {
	ctx := context.Background()
	model := toolposttest.Script(toolposttest.Call("transfer_to_human", `{"reason":"A refund over the limit"}`), toolposttest.Say("It is approved."))
	agent := toolpost.Agent{Model: model, Tools: []toolpost.Toolset{handoff.New()}, Journal: &toolpost.MemoryJournal{}}

	result, err := agent.Run(ctx, "Refund my order.")
	fmt.Println(err, string(result.Pending[0].Arguments))

	answer := toolpost.Decision{Call: result.Pending[0].ID, Verdict: toolpost.Supplied, Output: "Go ahead."}
	result, err = agent.Resume(ctx, result.Run, toolpost.Decide(answer))
	fmt.Println(err, result.Calls[0].Result.Text, result.Text)
	// Output:
	// paused: transfer_to_human needs output {"reason":"A refund over the limit"}
	// <nil> Go ahead. It is approved.
}
