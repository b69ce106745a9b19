package cluster_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/cluster"
	"github.com/toolpost/toolpost/journal/postgres"
	"github.com/toolpost/toolpost/provider/anthropic"
)

func connect(ctx context.Context) (client.Client, toolpost.Journal) {
	temporal, err := client.Dial(envconfig.MustLoadDefaultClientOptions())
	if err != nil {
		log.Fatal(err)
	}
	journal, err := postgres.Open(ctx, os.Getenv("DATABASE_URL"), postgres.DefaultLease)
	if err != nil {
		log.Fatal(err)
	}
	return temporal, journal
}

func ExampleWorker() {
	ctx := context.Background()
	temporal, journal := connect(ctx)
	agent := &toolpost.Agent{Model: anthropic.New("claude-sonnet-5-5")}

	agent.Journal = journal
	worker := cluster.Worker{Temporal: temporal, Agents: map[string]*toolpost.Agent{"support": agent}}
	if err := worker.Run(ctx); err != nil {
		log.Fatal(err)
	}
}

func ExampleClient() {
	ctx := context.Background()
	temporal, journal := connect(ctx)

	c := cluster.Client{Temporal: temporal, Journal: journal}
	run, err := c.Start(ctx, "support", "Refund my order.", toolpost.WithID("ticket-4711"), toolpost.As("customer-7"))
	if err != nil {
		log.Fatal(err)
	}
	result, err := c.Wait(ctx, run)

	fmt.Println(result.Text, err)
}
