package mcp_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/mcp"
)

func Example() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	greet := toolpost.Func("greet", "Greets the user.", func(context.Context, struct{}) (string, error) { return "Hello", nil }, toolpost.ReadOnly)

	server := &mcp.Server{Gate: toolpost.Gate{Tools: []toolpost.Toolset{greet}}}
	listener, err := server.Listen("127.0.0.1:0")
	if err != nil {
		log.Print(err)
		return
	}
	go server.ServeListener(ctx, listener) //nolint:errcheck // It ends with the example.
	address := "http://" + listener.Addr().String()

	client, err := mcp.Connect(ctx, mcp.Config{"hello": {URL: address, Trust: true}}, mcp.Options{})
	if err != nil {
		log.Print(err)
		return
	}
	defer client.Close()
	tools, _ := client.Tools(ctx)
	fmt.Println(tools[0].Name, tools[0].Effect)
	// Output: hello__greet read_only
}

// A gateway is a server whose tools are a client.
func ExampleServer_ServeStdio() {
	ctx := context.Background()
	servers, err := mcp.ReadConfig("servers.json")
	if err != nil {
		log.Fatal(err)
	}
	client, err := mcp.Connect(ctx, servers, mcp.Options{Elicit: mcp.Relay})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	gateway := &mcp.Server{Gate: toolpost.Gate{
		Tools:  []toolpost.Toolset{client},
		Policy: toolpost.Policy{Secrets: servers.Secrets()},
	}}
	if err := gateway.ServeStdio(ctx, os.Stdin, os.Stdout); err != nil {
		log.Print(err)
	}
}
