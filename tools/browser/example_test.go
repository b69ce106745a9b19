package browser_test

import (
	"context"
	"fmt"
	"log"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/toolposttest"
	"github.com/toolpost/toolpost/tools/browser"
)

func Example() {
	model := toolposttest.Script(toolposttest.Call("browser", `{"action":"click","ref":7}`))

	chromium, err := browser.New(browser.Options{Allow: []string{"localhost:8080"}})
	if err != nil {
		log.Fatal(err)
	}
	defer chromium.Close()
	agent := toolpost.Agent{Model: model, Tools: []toolpost.Toolset{chromium}}

	result, _ := agent.Run(context.Background(), "Order a red kettle.")
	fmt.Println(result.Status, result.Pending[0].Reason)
	// Output: paused needs_approval
}
