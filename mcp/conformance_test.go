package mcp_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/tooltest"
	"github.com/toolpost/toolpost/mcp"
)

func conformance(t *testing.T, args ...string) string {
	suite := node(t, "conformance", args...)
	cmd := exec.CommandContext(t.Context(), suite.Command, suite.Args...)
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	out, _ := cmd.CombinedOutput() // The summary is judged, since some scenarios are not ours.
	return string(out)
}

func passed(t *testing.T, summary string, scenarios string) {
	t.Helper()
	for scenario := range strings.FieldsSeq(scenarios) {
		if !regexp.MustCompile(`✓ ` + scenario + `: [1-9]\d* passed, 0 failed`).MatchString(summary) {
			t.Errorf("%s did not pass", scenario)
		}
	}
	t.Log(summary[max(strings.LastIndex(summary, "SUMMARY"), 0):])
}

func TestConformanceAsServer(t *testing.T) {
	t.Parallel()
	address := listen(t, &mcp.Server{Gate: toolpost.Gate{Tools: []toolpost.Toolset{conformanceTools()}}})
	passed(t, conformance(t, "server", "--url", address+"/mcp", "--suite", "all"), `server-initialize ping logging-set-level
		tools-list tools-call-simple-text tools-call-image tools-call-audio tools-call-embedded-resource tools-call-mixed-content
		tools-call-with-logging tools-call-error tools-call-with-progress tools-call-sampling tools-call-elicitation
		json-schema-2020-12 elicitation-sep1034-defaults elicitation-sep1330-enums server-sse-multiple-streams dns-rebinding-protection`)
}

func TestConformanceAsClient(t *testing.T) {
	t.Parallel()
	program, _ := os.Executable()
	// The whole suite starts 26 clients at once and times one, so it is run on request.
	if os.Getenv("TOOLPOST_CONFORMANCE") != "" {
		passed(t, conformance(t, "client", "--command", program+" conform", "--suite", "all"), "initialize tools_call sse-retry auth/scope-step-up")
		return
	}
	for _, scenario := range []string{"initialize", "tools_call", "elicitation-sep1034-client-defaults", "auth/metadata-default"} {
		tooltest.Contains(t, conformance(t, "client", "--command", program+" conform", "--scenario", scenario, "--timeout", "90000"), "OVERALL: PASSED")
	}
}

// conformanceClient connects as a user would, and calls every tool.
func conformanceClient(address string) {
	ctx := context.Background()
	server := mcp.ServerConfig{URL: address, Type: "http", Required: true, StartSeconds: 90}
	_ = json.Unmarshal([]byte(os.Getenv("MCP_CONFORMANCE_CONTEXT")), &server.OAuth) // Few scenarios have one.
	if strings.HasSuffix(os.Getenv("MCP_CONFORMANCE_SCENARIO"), "cimd") {
		server.OAuth.MetadataURL = "https://conformance-test.local/client-metadata.json" // It is an id, and is never fetched.
	}
	client, err := mcp.Connect(ctx, mcp.Config{"s": server}, mcp.Options{
		SignIn: browse,
		Elicit: func(context.Context, string, *sdk.ElicitParams) (*sdk.ElicitResult, error) {
			return &sdk.ElicitResult{Action: "accept", Content: map[string]any{}}, nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	session, _ := (&toolpost.Gate{Tools: []toolpost.Toolset{client}, Policy: toolpost.Policy{Approve: toolpost.ApproveRoutine}}).Open(ctx)
	tools, _ := client.Tools(ctx)
	for _, tool := range tools {
		fmt.Println(session.Call(ctx, toolpost.Call{Name: tool.Name, Arguments: toolpost.JSON(`{"a":2,"b":3}`)}))
	}
}

// browse stands in for a user who agrees at once.
func browse(_ context.Context, _, page string) error {
	resp, err := http.Get(page)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

// conformanceTools are the tools that the suite expects a server to have.
//
//nolint:staticcheck // The suite covers logging and sampling, which 2026-07-28 deprecates.
func conformanceTools() (tools toolpost.Tools) {
	add := func(name string, handle func(context.Context, *sdk.ServerSession) (toolpost.Output, error)) {
		tools = append(tools, &toolpost.Tool{Name: name, Description: "For the conformance suite.",
			Handler: func(ctx context.Context, _ toolpost.Call) (toolpost.Output, error) {
				return handle(ctx, mcp.RequestOf(ctx).Session)
			}})
	}
	image := toolpost.Media{Type: "image/png", Data: []byte("\x89PNG")}
	resource := toolpost.Media{Type: "text/plain", Name: "test://embedded-resource", Data: []byte("Content.")}
	for name, out := range map[string]toolpost.Output{
		"test_simple_text":            {Text: "This is a simple text response for testing."},
		"test_image_content":          {Media: []toolpost.Media{image}},
		"test_audio_content":          {Media: []toolpost.Media{{Type: "audio/wav", Data: []byte("RIFF")}}},
		"test_embedded_resource":      {Media: []toolpost.Media{resource}},
		"test_multiple_content_types": {Text: "Several:", Media: []toolpost.Media{image, resource}},
	} {
		add(name, func(context.Context, *sdk.ServerSession) (toolpost.Output, error) { return out, nil })
	}
	add("test_error_handling", func(context.Context, *sdk.ServerSession) (toolpost.Output, error) {
		return toolpost.Output{}, errors.New("this tool always fails")
	})
	add("test_tool_with_progress", func(ctx context.Context, _ *sdk.ServerSession) (toolpost.Output, error) {
		for range 3 {
			toolpost.ScopeOf(ctx).Progress("working")
			time.Sleep(50 * time.Millisecond)
		}
		return toolpost.Output{Text: "done"}, nil
	})
	add("test_tool_with_logging", func(ctx context.Context, client *sdk.ServerSession) (out toolpost.Output, err error) {
		for range 3 {
			err = errors.Join(err, client.Log(ctx, &sdk.LoggingMessageParams{Level: "info", Data: "working"}))
			time.Sleep(50 * time.Millisecond)
		}
		return out, err
	})
	add("test_sampling", func(ctx context.Context, client *sdk.ServerSession) (toolpost.Output, error) {
		reply, err := client.CreateMessage(ctx, &sdk.CreateMessageParams{MaxTokens: 100,
			Messages: []*sdk.SamplingMessage{{Role: "user", Content: &sdk.TextContent{Text: "Hello"}}}})
		return toolpost.Output{Text: fmt.Sprint(reply)}, err
	})
	add("test_elicitation", func(ctx context.Context, _ *sdk.ServerSession) (toolpost.Output, error) {
		answer, err := mcp.Relay(ctx, "test", &sdk.ElicitParams{Message: "Who are you?",
			RequestedSchema: json.RawMessage(`{"type":"object","properties":{"username":{"type":"string"},"email":{"type":"string"}}}`)})
		return toolpost.Output{Text: fmt.Sprint(answer)}, err
	})
	for name, properties := range map[string]string{
		"test_elicitation_sep1034_defaults": `"name":{"type":"string","default":"John Doe"},"age":{"type":"integer","default":30},
			"score":{"type":"number","default":95.5},"verified":{"type":"boolean","default":true},
			"status":{"type":"string","enum":["active","inactive","pending"],"default":"active"}`,
		"test_elicitation_sep1330_enums": `"untitledSingle":{"type":"string","enum":["option1","option2"]},
			"titledSingle":{"type":"string","oneOf":[{"const":"value1","title":"One"}]},
			"legacyEnum":{"type":"string","enum":["opt1"],"enumNames":["One"]},
			"untitledMulti":{"type":"array","items":{"type":"string","enum":["option1","option2"]}},
			"titledMulti":{"type":"array","items":{"anyOf":[{"const":"value1","title":"One"},{"const":"value2","title":"Two"}]}}`,
	} {
		add(name, func(ctx context.Context, _ *sdk.ServerSession) (toolpost.Output, error) {
			answer, err := mcp.Relay(ctx, "test", &sdk.ElicitParams{RequestedSchema: json.RawMessage(`{"type":"object","properties":{` + properties + `}}`)})
			return toolpost.Output{Text: fmt.Sprint(answer)}, err
		})
	}
	return append(tools, &toolpost.Tool{Name: "json_schema_2020_12_tool", Description: "Has a rich schema.", InputSchema: toolpost.JSON(`{
		"$schema":"https://json-schema.org/draft/2020-12/schema","type":"object","$defs":{"address":{"type":"object"}},
		"properties":{"address":{"$ref":"#/$defs/address"}},"additionalProperties":false}`)})
}
