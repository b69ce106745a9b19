// Gateway puts one MCP server in front of three. Its client sees a search tool in
// place of all their definitions, nothing can delete, and every call is logged.
//
//	go build ./examples/gateway   # then name it, with a folder, in your MCP client
package main

import (
	"context"
	"log"
	"os"
	"path/filepath"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/journal/sqlite"
	"github.com/toolpost/toolpost/mcp"
	"github.com/toolpost/toolpost/search"
)

// servers are three of the reference servers. launch says how to start one.
func servers(folder, state string, launch func(name string, args ...string) mcp.ServerConfig) mcp.Config {
	memory := launch("server-memory")
	memory.Env = map[string]string{"MEMORY_FILE_PATH": filepath.Join(state, "memory.jsonl")}
	return mcp.Config{"files": launch("server-filesystem", folder), "memory": memory, "demo": launch("server-everything", "stdio")}
}

func npx(name string, args ...string) mcp.ServerConfig {
	return mcp.ServerConfig{Command: "npx", Args: append([]string{"-y", "@modelcontextprotocol/" + name}, args...), Trust: true, StartSeconds: 120}
}

func serve(ctx context.Context, config mcp.Config, state string, transport sdk.Transport) error {
	journal, err := sqlite.Open(filepath.Join(state, "journal.db"))
	if err != nil {
		return err
	}
	defer journal.Close()
	upstream, err := mcp.Connect(ctx, config, mcp.Options{Elicit: mcp.Relay})
	if err != nil {
		return err
	}
	defer upstream.Close()

	gateway := &mcp.Server{Gate: toolpost.Gate{
		Tools:   []toolpost.Toolset{search.New(upstream, search.Config{})},
		Journal: journal,
		Policy: toolpost.Policy{Rules: []toolpost.Rule{
			{Action: toolpost.Deny, Tool: "*delete*"},
			{Action: toolpost.Allow, Tool: "memory__*"},
		}},
	}}
	return gateway.Serve(ctx, transport)
}

func main() {
	base, err := os.UserCacheDir()
	if err != nil || len(os.Args) != 2 {
		log.Fatal("usage: gateway FOLDER")
	}
	state := filepath.Join(base, "toolpost-gateway")
	if err := serve(context.Background(), servers(os.Args[1], state, npx), state, &sdk.StdioTransport{}); err != nil {
		log.Fatal(err)
	}
}
