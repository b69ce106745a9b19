package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"slices"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/provider"
	"github.com/toolpost/toolpost/provider/endpoint"
	"github.com/toolpost/toolpost/search"
)

// pick reports how often a real model's first call, searches aside, is to the
// right one of 50 tools. The tools and the queries are a seeded sample.
func pick(name string, mode search.Mode, tools toolpost.Tools, queries []query, n int) {
	random := rand.New(rand.NewPCG(1, 1))
	random.Shuffle(len(tools), func(i, j int) { tools[i], tools[j] = tools[j], tools[i] })
	random.Shuffle(len(queries), func(i, j int) { queries[i], queries[j] = queries[j], queries[i] })
	tools = tools[:50]
	queries = slices.DeleteFunc(queries, func(q query) bool {
		return len(q.Relevant) != 1 || !slices.ContainsFunc(tools, func(t *toolpost.Tool) bool { return t.Name == q.Relevant[0] })
	})

	ctx := context.Background()
	model := must(provider.Open(ctx, name, endpoint.Config{Temperature: new(0.0), MaxTokens: 80}))
	defer model.Close()
	agent := toolpost.Agent{Model: model, Tools: []toolpost.Toolset{search.New(tools, search.Config{Mode: mode})},
		System: "Use a tool for every request.", TextCalls: true, Budget: toolpost.Budget{Steps: 3}}
	var right, none, searched, tokens int
	for i, q := range queries[:n] {
		result, err := agent.Run(ctx, q.Query) // The tools have no handlers, so a call pauses the run.
		if _, failed := errors.AsType[*toolpost.ModelError](err); failed {
			log.Print(err)
		}
		if len(result.Pending) == 0 {
			none++
		} else if result.Pending[0].Name == q.Relevant[0] {
			right++
		}
		if slices.ContainsFunc(result.Calls, func(c toolpost.CallResult) bool { return c.Call.Name == "search_tools" }) {
			searched++
		}
		tokens += result.Usage.InputTokens
		log.Printf("%d right of %d; %d with no call, %d searched; last said %.100q", right, i+1, none, searched, result.Text)
	}
	fmt.Printf("%d queries: %d right, %d wrong, %d with no call to any of the 50; searched in %d; %d input tokens a query\n",
		n, right, n-right-none, none, searched, tokens/n)
}
