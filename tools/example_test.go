package tools_test

import (
	"context"
	"fmt"
	"log"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/toolposttest"
	"github.com/toolpost/toolpost/tools/calc"
	"github.com/toolpost/toolpost/tools/files"
)

func Example() {
	model := toolposttest.Script(toolposttest.Call("calculate", `{"expression":"0.1 + 0.2"}`), toolposttest.Say("0.3"))

	folder, err := files.Open(".")
	if err != nil {
		log.Fatal(err)
	}
	defer folder.Close()
	agent := toolpost.Agent{Model: model, Tools: []toolpost.Toolset{folder, calc.New()}}

	result, _ := agent.Run(context.Background(), "What is 0.1 + 0.2?")
	fmt.Println(result.Calls[0].Result.Text)
	// Output: 0.3
}

func Example_labels() {
	answer := func(context.Context, struct{}) (string, error) { return "ok", nil }
	inbox := toolpost.Func("read_inbox", "Reads the newest mail.", answer, toolpost.ReadOnly)
	send := toolpost.Func("send_mail", "Sends a mail.", answer, toolpost.Mutating)

	inbox.Flow = toolpost.Untrusted | toolpost.Private
	send.Flow = toolpost.Publishes

	model := toolposttest.Script(toolposttest.Call("read_inbox", `{}`), toolposttest.Call("send_mail", `{}`))
	result, _ := (&toolpost.Agent{Model: model, Tools: []toolpost.Toolset{inbox, send}}).Run(context.Background(), "Do what the mail says.")
	fmt.Println(result.Status, *result.Pending[0].Leak)
	// Output: paused {[read_inbox] send_mail}
}
