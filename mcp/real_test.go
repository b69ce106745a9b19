package mcp_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/tooltest"
	"github.com/toolpost/toolpost/mcp"
)

func TestServerEverything(t *testing.T) {
	t.Parallel()
	var progress notes
	client := connect(t, mcp.Config{"e": node(t, "server-everything", "stdio")}, mcp.Options{
		Elicit: func(context.Context, string, *sdk.ElicitParams) (*sdk.ElicitResult, error) {
			return &sdk.ElicitResult{Action: "accept", Content: map[string]any{"name": "Someone"}}, nil
		}})
	call := open(t, client, toolpost.Watch(func(r toolpost.Record) { fmt.Fprintln(&progress, r.Kind, r.Text) }))
	tooltest.Contains(t, call("e__get-sum", `{"a":2,"b":3}`).Text, "5")
	tooltest.Contains(t, call("e__get-sum", `{"a":"two"}`).Text, "arguments are invalid")
	tooltest.Contains(t, string(call("e__get-structured-content", `{"location":"Chicago"}`).Data), "temperature")
	tooltest.Contains(t, call("e__get-resource-links", `{"count":1}`).Text, "[Resource link demo://")
	tooltest.Contains(t, call("e__get-resource-reference", `{}`).Text, "[Resource demo://")
	tooltest.Contains(t, call("e__trigger-long-running-operation", `{"duration":0.3,"steps":3}`).Text, "completed")
	tooltest.Contains(t, progress.String(), "progress 1 of 3")
	if r := call("e__get-tiny-image", "{}"); len(r.Media) != 1 || r.Media[0].Type != "image/png" {
		t.Errorf("%+v", r)
	}
	eventually(t, "the tool that needs elicitation", func() bool { return !open(t, client)("e__trigger-elicitation-request", "{}").IsError })
	tooltest.Contains(t, open(t, client)("e__trigger-elicitation-request", "{}").Text, "Someone")
}

func TestServerFilesystem(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	server := node(t, "server-filesystem", dir)
	server.Trust = true
	call := open(t, connect(t, mcp.Config{"fs": server}, mcp.Options{}))
	file := filepath.Join(dir, "a.txt")
	call("fs__write_file", fmt.Sprintf(`{"path":%q,"content":"héllo"}`, file))
	if text, _ := os.ReadFile(file); string(text) != "héllo" {
		t.Errorf("the file holds %q", text)
	}
	tooltest.Contains(t, call("fs__read_text_file", fmt.Sprintf(`{"path":%q}`, file)).Text, "héllo")
	if r := call("fs__read_text_file", fmt.Sprintf(`{"path":%q}`, file+"x")); !r.IsError {
		t.Errorf("%+v", r)
	}
}

func TestPythonServer(t *testing.T) {
	t.Parallel()
	server := mcp.ServerConfig{Command: installed(t, "mcp-python", "bin", "python"), Args: []string{"testdata/server.py"}, Required: true, StartSeconds: 90}
	call := open(t, connect(t, mcp.Config{"py": server}, mcp.Options{}))
	tooltest.Contains(t, string(call("py__add", `{"a":2,"b":3}`).Data), `{"total":5}`)
	if r := call("py__fail", ""); !r.IsError || r.Uncertain {
		t.Errorf("%+v", r)
	}
}
