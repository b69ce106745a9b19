// Recovery shows an error that tells the model what to do next, so that a
// misspelled city costs one more step and not the task.
//
//	go run ./examples/recovery -m PROVIDER/MODEL
package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/examples/internal/examplemodel"
)

var temperatures = map[string]int{"Lisbon": 19, "London": 11, "Tokyo": 14}

type place struct {
	City string `json:"city" desc:"The city's name in English"`
}

func weather(_ context.Context, p place) (string, error) {
	degrees, ok := temperatures[p.City]
	if !ok {
		known := strings.Join(slices.Sorted(maps.Keys(temperatures)), ", ")
		return "", toolpost.Hint(fmt.Errorf("there is no city %q", p.City), "call again with the closest of "+known)
	}
	return fmt.Sprintf("%d °C", degrees), nil
}

func ask(ctx context.Context, model toolpost.Model) (*toolpost.Result, error) {
	tool := toolpost.Func("get_weather", "Returns a city's temperature, from sample data.", weather, toolpost.ReadOnly)
	agent := toolpost.Agent{Model: model, Tools: []toolpost.Toolset{tool}}
	return agent.Run(ctx, "How warm is it in Lisbn?")
}

func main() {
	ctx := context.Background()
	model := examplemodel.Open(ctx)
	defer model.Close()
	result, _ := ask(ctx, model)
	for _, c := range result.Calls {
		fmt.Printf("%s %s: %s\n", c.Call.Name, c.Call.Arguments, c.Result.Text)
	}
	fmt.Println(result.Text + result.Error)
}
