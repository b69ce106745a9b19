package toolpost_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/journal/sqlite"
	"github.com/toolpost/toolpost/toolposttest"
)

type customerQuery struct {
	CustomerID int64  `json:"customer_id,omitzero" min:"1" desc:"The customer's number"`
	Email      string `json:"email,omitempty" format:"email" desc:"The customer's address"`
	Status     string `json:"status" enum:"open,shipped,any" default:"any" desc:"Only orders in this state"`
	toolpost.Paging
}

func (q customerQuery) Check() error {
	if (q.CustomerID == 0) == (q.Email == "") {
		return errors.New("give exactly one of customer_id or email")
	}
	return nil
}

func ExampleFunc() {
	orders := []string{"A-1041", "A-1042"}

	list := toolpost.Func("list_orders",
		"Lists a customer's orders, newest first. Use it when you lack an order number. Returns a page of numbers.",
		func(ctx context.Context, q customerQuery) (toolpost.Page[string], error) {
			return toolpost.Paginate(orders, q.Paging)
		}, toolpost.ReadOnly)
	list.Examples = []toolpost.JSON{toolpost.JSON(`{"customer_id": 7, "status": "open"}`)}

	model := toolposttest.Script(
		toolposttest.Call("list_orders", `{"status": "late", "limit": 500}`),
		toolposttest.Call("list_orders", `{"customer_id": "7"}`),
		toolposttest.Say("You have two orders."))
	agent := toolpost.Agent{Model: model, Tools: []toolpost.Toolset{list}}
	result, err := agent.Run(context.Background(), "What did I order?")

	if err != nil {
		log.Fatal(err)
	}
	for _, call := range result.Calls {
		fmt.Println(call.Result.Text)
	}
	// Output:
	// list_orders was not run, because its arguments are invalid:
	// - limit: must be at most 200
	// - status: must be one of "open", "shipped", "any", not "late"
	// Correct them and call it again
	// {"items":["A-1041","A-1042"],"total":2}
}

func ExampleDecode() {
	ctx := context.Background()
	agent := &toolpost.Agent{Model: toolposttest.Script(toolposttest.Call("final_answer", `{"team": "billing"}`))}

	type triage struct {
		Team string `json:"team" enum:"billing,shipping"`
	}
	answer, _, err := toolpost.Decode[triage](ctx, agent, "I was charged twice.")

	fmt.Println(answer.Team, err)
	// Output: billing <nil>
}

func ExampleAgent_Stream() {
	ctx := context.Background()
	agent := toolpost.Agent{Model: toolposttest.Script(toolposttest.Say("Hello."))}

	for event, err := range agent.Stream(ctx, "Say hello.") {
		if err != nil {
			log.Fatal(err)
		} else if event.Kind == toolpost.KindText {
			fmt.Print(event.Text)
		}
	}
	// Output: Hello.
}

func ExampleAgent_Resume() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "")
	defer os.RemoveAll(dir)
	type payment struct {
		Amount int `json:"amount"`
	}
	refund := toolpost.Func("refund", "Pays money back.", func(context.Context, payment) (string, error) { return "paid", nil }, toolpost.Mutating)
	agent := toolpost.Agent{Tools: []toolpost.Toolset{refund}, Model: toolposttest.Script(toolposttest.Call("refund", `{"amount": 250}`), toolposttest.Say("Refunded."))}

	journal, err := sqlite.Open(filepath.Join(dir, "journal.db"))
	if err != nil {
		log.Fatal(err)
	}
	defer journal.Close()
	agent.Journal = journal

	agent.Policy.Rules = []toolpost.Rule{{Action: toolpost.Ask, Tool: "refund", When: func(call toolpost.Call) bool {
		p, err := toolpost.Arguments[payment](call)
		return err != nil || p.Amount > 100
	}}}

	result, err := agent.Run(ctx, "Refund my order.", toolpost.As("customer-7"))
	if pause, ok := errors.AsType[*toolpost.PauseError](err); ok {
		// This can be days later, in another process.
		result, err = agent.Resume(ctx, result.Run, toolpost.Decide(pause.Pending[0].Approve("staff-1")))
	}

	fmt.Println(result.Text, err)
	// Output: Refunded. <nil>
}

func ExampleAgent_AsTool() {
	small := toolposttest.Script(toolposttest.Say("Returns are free for 30 days."))
	large := toolposttest.Script(toolposttest.Call("ask_researcher", `{"task": "Find the returns policy."}`), toolposttest.Say("You have 30 days."))

	researcher := &toolpost.Agent{Model: small, System: "Answer from the handbook.", Budget: toolpost.Budget{Steps: 10}}
	agent := toolpost.Agent{Model: large, Tools: []toolpost.Toolset{
		researcher.AsTool("ask_researcher", "Looks a question up in the handbook."),
	}}

	result, err := agent.Run(context.Background(), "Can I return this?")
	fmt.Println(result.Calls[0].Result.Text, err)
	// Output: Returns are free for 30 days. <nil>
}
