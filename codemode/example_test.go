package codemode_test

import (
	"context"
	"fmt"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/codemode"
	"github.com/toolpost/toolpost/toolposttest"
)

func ExampleNew() {
	tools := toolpost.Func("list_prices", "Lists every price, in cents.",
		func(context.Context, struct{}) ([]int, error) { return []int{250, 1999, 75}, nil }, toolpost.ReadOnly)
	model := toolposttest.Script(
		toolposttest.Call("run_code", `{"code":"return Math.max(...await tools.list_prices())"}`),
		toolposttest.Say("$19.99"))

	agent := toolpost.Agent{Model: model, Tools: []toolpost.Toolset{
		codemode.New(tools, codemode.Config{}),
	}}

	result, err := agent.Run(context.Background(), "What is our highest price?")
	fmt.Println(result.Calls[0].Result.Text, err)
	// Output: 1999 <nil>
}
