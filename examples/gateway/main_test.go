package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpost/toolpost/internal/testenv"
	"github.com/toolpost/toolpost/mcp"
)

func TestThreeRealServers(t *testing.T) {
	installed := func(name string, args ...string) mcp.ServerConfig {
		script := testenv.Cache("mcp-node", "node_modules", "@modelcontextprotocol", name, "dist", "index.js")
		if _, err := os.Stat(script); err != nil {
			testenv.Missing(t, name)
		}
		return mcp.ServerConfig{Command: testenv.Program(t, "node"), Args: append([]string{script}, args...), Trust: true, Required: true, StartSeconds: 90}
	}
	folder, state := t.TempDir(), t.TempDir()
	config, served := servers(folder, state, installed), make(chan error)
	ours, theirs := sdk.NewInMemoryTransports()
	go func() { served <- serve(t.Context(), config, state, ours) }()
	client, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), theirs, nil)
	if err != nil {
		t.Fatal(err)
	}
	note := filepath.Join(folder, "note.txt")
	type members = map[string]any
	for _, step := range []struct {
		tool      string
		arguments members
		want      string
	}{
		{"search_tools", members{"query": "sum of two numbers"}, "demo__get-sum"},
		{"call_tool", members{"name": "demo__get-sum", "arguments": members{"a": 2, "b": 3}}, "is 5"},
		{"call_tool", members{"name": "memory__create_entities", "arguments": members{"entities": []members{{"name": "Lisbon", "entityType": "city", "observations": []string{}}}}}, "Lisbon"},
		{"call_tool", members{"name": "memory__delete_entities", "arguments": members{"entityNames": []string{"Lisbon"}}}, "Denied by policy"},
		{"call_tool", members{"name": "files__write_file", "arguments": members{"path": note, "content": "x"}}, "needs approval"},
		{"call_tool", members{"name": "memory__read_graph", "arguments": members{}}, "Lisbon"},
	} {
		result, err := client.CallTool(t.Context(), &sdk.CallToolParams{Name: step.tool, Arguments: step.arguments})
		if err != nil {
			t.Fatal(err)
		} else if text := fmt.Sprint(result.Content[0]); !strings.Contains(text, step.want) {
			t.Errorf("%v gave %s", step.arguments, text)
		}
	}
	if _, err := os.Stat(note); err == nil {
		t.Error("the file was written unapproved")
	}
	if client.Close(); <-served != nil {
		t.Error("the gateway failed")
	}
}
