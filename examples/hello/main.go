// Hello gives a model one Go function.
//
//	ANTHROPIC_API_KEY=… go run ./examples/hello
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/provider/anthropic"
)

type order struct {
	ID string `json:"order_id" desc:"Order number, such as A-1042" pattern:"^A-[0-9]{4}$"`
}

func main() {
	status := toolpost.Func("get_order_status", "Looks up where an order is.",
		func(ctx context.Context, o order) (string, error) { return o.ID + " is in Rotterdam", nil },
		toolpost.ReadOnly)

	agent := toolpost.Agent{Model: anthropic.New("claude-sonnet-5-5"), Tools: []toolpost.Toolset{status}}
	result, err := agent.Run(context.Background(), "Where is my order A-1042?")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Text)
}
