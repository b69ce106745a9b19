package eval_test

import (
	"context"
	"fmt"
	"log"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/eval"
	"github.com/toolpost/toolpost/toolposttest"
)

func ExampleRunner() {
	ctx := context.Background()
	agent := toolpost.Agent{
		Model: toolposttest.Script(toolposttest.Call("lookup_order", `{"order_id":"A-1042"}`), toolposttest.Say("It has shipped.")),
		Tools: []toolpost.Toolset{&toolpost.Tool{Name: "lookup_order"}},
	}

	suite := &eval.Suite{Cases: []eval.Case{{
		Prompt: "Where is order A-1042?",
		Calls:  []eval.Expect{{Tool: "lookup_order", Args: eval.Matcher(`{"order_id": "A-1042"}`)}},
	}}}
	runner := eval.Runner{Variants: []eval.Variant{{Name: "shop", Agent: agent}}, Repeats: 3}
	report, err := runner.Run(ctx, suite)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Variants[0].Pass)
	// Output: 100% (21–100)
}
