// Parallel asks a question that needs two slow tools, and times them side by
// side and one at a time.
//
//	go run ./examples/parallel -m PROVIDER/MODEL
package main

import (
	"context"
	"fmt"
	"time"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/examples/internal/examplemodel"
)

type place struct {
	City string `json:"city" desc:"The city's name"`
}

type pair struct {
	From string `json:"from" pattern:"^[A-Z]{3}$" desc:"Currency code, such as EUR"`
	To   string `json:"to" pattern:"^[A-Z]{3}$" desc:"Currency code, such as JPY"`
}

// Each tool stands for a service that takes a second.
func weather(_ context.Context, p place) (string, error) {
	time.Sleep(time.Second)
	return "Sample data: 18 °C and clear in " + p.City, nil
}

func rate(_ context.Context, p pair) (string, error) {
	time.Sleep(time.Second)
	return "Sample data: 1 " + p.From + " is 160 " + p.To, nil
}

// toolTime runs the question and returns how long it spent on tools.
func toolTime(ctx context.Context, model toolpost.Model, parallel int) (time.Duration, error) {
	agent := toolpost.Agent{Model: model, Policy: toolpost.Policy{Parallel: parallel}, Tools: []toolpost.Toolset{
		toolpost.Func("get_weather", "Returns the weather in a city now.", weather, toolpost.ReadOnly),
		toolpost.Func("get_exchange_rate", "Returns the rate between two currencies.", rate, toolpost.ReadOnly),
	}}
	began, inModel := time.Now(), time.Duration(0)
	for event, err := range agent.Stream(ctx, "What is the weather in Tokyo, and how many yen is a euro?") {
		if err != nil {
			return 0, err
		} else if event.Kind == toolpost.KindReply {
			inModel += event.Duration
		}
	}
	return time.Since(began) - inModel, nil
}

func main() {
	ctx := context.Background()
	model := examplemodel.Open(ctx)
	defer model.Close()
	for _, parallel := range []int{2, 1} {
		took, err := toolTime(ctx, model, parallel)
		if err != nil {
			fmt.Println(err)
			return
		}
		fmt.Printf("%d at a time: %.1fs of waiting for tools\n", parallel, took.Seconds())
	}
}
