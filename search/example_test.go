package search_test

import (
	"context"
	"fmt"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/search"
	"github.com/toolpost/toolpost/toolposttest"
)

func ExampleNew() {
	tools := shop(500)
	model := toolposttest.Script(toolposttest.Call("search_tools", `{"query":"where is a parcel"}`), toolposttest.Say("Found it."))

	agent := toolpost.Agent{Model: model, Tools: []toolpost.Toolset{
		search.New(tools, search.Config{Pin: []string{"refund_*"}}),
	}}

	result, err := agent.Run(context.Background(), "Where is order 7?")
	fmt.Println(result.Calls[0].Result.Text, err)
	// Output:
	// // Says where a parcel is.
	// get_order(args: {
	// id: number // The order's number (minimum 1)
	// }) <nil>
}
