package provider_test

import (
	"context"
	"fmt"
	"log"

	"github.com/toolpost/toolpost/provider"
	"github.com/toolpost/toolpost/provider/endpoint"
)

func ExampleOpen() {
	ctx := context.Background()

	model, err := provider.Open(ctx, "anthropic/claude-haiku-4-5", endpoint.Config{MaxTokens: 4096})
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()

	fmt.Println(model.Info().Name, model.Info().Price != nil)
	// Output: anthropic/claude-haiku-4-5 true
}
