// Analyst answers questions about a SQLite file in code mode: the model's script
// reads the rows, and only its summary enters the context.
//
//	go run ./examples/analyst -m PROVIDER/MODEL shop.db "What is the median order in each city?"
package main

import (
	"context"
	"flag"
	"fmt"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/codemode"
	"github.com/toolpost/toolpost/examples/internal/examplemodel"
	"github.com/toolpost/toolpost/tools/sql"
)

func analyse(ctx context.Context, model toolpost.Model, database, question string) (string, error) {
	tables, err := sql.Open(ctx, database, sql.Options{MaxRows: 100_000})
	if err != nil {
		return "", err
	}
	defer tables.Close()
	agent := toolpost.Agent{
		Model:  model,
		System: "You are a data analyst. Look at the tables first. Compute in scripts, and never return raw rows.",
		Tools:  []toolpost.Toolset{codemode.New(tables, codemode.Config{})},
		Budget: toolpost.Budget{Steps: 10},
	}
	result, err := agent.Run(ctx, question)
	return result.Text, err
}

func main() {
	ctx := context.Background()
	model := examplemodel.Open(ctx)
	defer model.Close()
	answer, err := analyse(ctx, model, flag.Arg(0), flag.Arg(1))
	if err != nil {
		answer = err.Error()
	}
	fmt.Println(answer)
}
