// Package examplemodel gives the examples a model, from their -m flag.
package examplemodel

import (
	"context"
	"flag"
	"log"

	"github.com/toolpost/toolpost/provider"
	"github.com/toolpost/toolpost/provider/endpoint"
)

// Open parses the flags and opens the model, or ends the program.
func Open(ctx context.Context) provider.Model {
	name := flag.String("m", "", "the model, as PROVIDER/MODEL (default: the first that is found)")
	flag.Parse()
	var settings endpoint.Config
	var err error
	if *name == "" {
		if *name, settings.BaseURL, err = provider.Detect(ctx); err != nil {
			log.Fatal(err)
		}
	}
	model, err := provider.Open(ctx, *name, settings)
	if err != nil {
		log.Fatal(err)
	}
	return model
}
