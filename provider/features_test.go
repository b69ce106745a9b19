package provider_test

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"golang.org/x/oauth2"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/fakeapi"
	"github.com/toolpost/toolpost/provider"
	"github.com/toolpost/toolpost/provider/anthropic"
	"github.com/toolpost/toolpost/provider/bedrock"
	"github.com/toolpost/toolpost/provider/endpoint"
	"github.com/toolpost/toolpost/provider/openai"
	"github.com/toolpost/toolpost/provider/vertex"
	"github.com/toolpost/toolpost/toolposttest"
)

func has(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from %.1500s", want, text)
		}
	}
}

// recorded returns a model that gives a recording's responses, and then a plain answer.
func recorded(t *testing.T, protocol, name string) (toolpost.Model, *sequence) {
	all, s := recordings(t), &sequence{}
	for _, x := range all[slices.IndexFunc(all, func(r recording) bool { return r.name == name && r.API == protocol })].Exchanges {
		s.responses = append(s.responses, &canned{body: x.Response.Body})
	}
	s.responses = append(s.responses, &canned{body: rendered(protocol, fakeapi.Say("ok"))})
	return open(t, protocol, s), s
}

func TestPausedTurnGoesOnByItself(t *testing.T) {
	model, s := recorded(t, "anthropic", "anthropic--pause-turn-web-search-vcr")
	result, err := (&toolpost.Agent{Model: model, ServerTools: []toolpost.ServerTool{anthropic.WebSearch(anthropic.Web{MaxUses: 15})}}).Run(t.Context(), "Search.")
	if sent := s.responses[1].sent; err != nil || result.Steps != 2 || strings.Count(sent, `"role":"user"`) != 1 {
		t.Errorf("%d steps, %v", result.Steps, err)
	}
	has(t, s.responses[0].sent, `"name":"web_search","max_uses":15`)
}

func TestCitationsReachTheCaller(t *testing.T) {
	for protocol, name := range map[string]string{"anthropic": "anthropic--model-web-search-tool-stream", "openai": "openai--include-raw-annotations-non-streaming",
		"gemini": "google--native-output-with-builtin-tools-stream"} {
		model, _ := recorded(t, protocol, name)
		if result, err := (&toolpost.Agent{Model: model}).Run(t.Context(), "Search."); err != nil || len(result.Citations) == 0 || !strings.HasPrefix(result.Citations[0].URL, "http") {
			t.Errorf("%s: %v, %v", protocol, result.Citations, err)
		}
	}
}

func TestProgrammaticCallsPassTheGate(t *testing.T) {
	for protocol, c := range map[string]struct {
		recording, tool string
		wants           []string
	}{
		"anthropic": {"anthropic--programmatic-tool-calling-1-stream", "rollDie", []string{`"allowed_callers":["direct","code_execution_`, `"container":"container_011`, `"caller":{`}},
		"openai":    {"openai--programmatic-tool-calling-1", "getInventory", []string{`"programmatic_tool_calling"`, `"output":"getInventory 1","caller":{`, `"fingerprint"`}},
	} {
		var runs atomic.Int32
		model, s := recorded(t, protocol, c.recording)
		tools := toolpost.Edit(counter(c.tool, toolpost.Mutating, &runs), func(t *toolpost.Tool) { t.Programmatic = true })
		if _, err := (&toolpost.Agent{Model: model, Tools: []toolpost.Toolset{tools}, ServerTools: []toolpost.ServerTool{toolpost.CodeExecution()}}).Run(t.Context(), "go"); err != nil || runs.Load() == 0 {
			t.Errorf("%s: %d runs, %v", protocol, runs.Load(), err)
		}
		has(t, s.responses[1].sent, c.wants...)
	}
}

func TestContinuationIsOneReply(t *testing.T) {
	s := &sequence{responses: []*canned{
		{body: `{"candidates":[{"content":{"parts":[{"text":"One, "}]},"finishReason":"CONTINUATION","continuationToken":"dG9r"}],"usageMetadata":{"candidatesTokenCount":5}}`},
		{body: rendered("gemini", fakeapi.Say("two."))}}}
	reply, err := open(t, "gemini", s).Generate(t.Context(), ask())
	if err != nil || reply.Message.Text != "One, two." || reply.Usage.OutputTokens != 15 || reply.Stop != toolpost.StopDone {
		t.Fatalf("%+v, %v", reply, err)
	}
	has(t, s.responses[1].sent, strings.TrimSuffix(s.responses[0].sent, "}")+`,"continuationToken":"dG9r"}`)
}

func TestDeferredToolsAreRevealed(t *testing.T) {
	search := &toolpost.Tool{Name: "search_tools", Handler: func(context.Context, toolpost.Call) (toolpost.Output, error) {
		return toolpost.Output{Text: "found", Reveals: []string{"get.rate"}}, nil
	}}
	for protocol, c := range map[string]struct{ reply, want string }{
		"anthropic": {rendered("anthropic", fakeapi.Calls("search_tools", "{}")), `"content":[{"type":"tool_reference","tool_name":"get_rate"}]`},
		"openai": {`{"status":"completed","output":[{"type":"tool_search_call","execution":"client","call_id":"c","arguments":{}}]}`,
			`"type":"tool_search_output","call_id":"c","execution":"client","status":"completed","tools":[{"type":"function","name":"get_rate"`},
	} {
		s := &sequence{responses: []*canned{{body: c.reply}, {body: rendered(protocol, fakeapi.Say("ok"))}}}
		if _, err := (&toolpost.Agent{Model: open(t, protocol, s), Tools: []toolpost.Toolset{search, &toolpost.Tool{Name: "get.rate", Deferred: true}}}).Run(t.Context(), "go"); err != nil {
			t.Fatal(err)
		}
		has(t, s.responses[1].sent, `"defer_loading":true`, c.want)
	}
}

func TestStaleReasoningIsLeftOut(t *testing.T) {
	for protocol, body := range map[string]string{
		"anthropic": `{"stop_reason":"tool_use","content":[{"type":"thinking","thinking":"","signature":"BOUND"},{"type":"tool_use","id":"c","name":"a","input":{}}]}`,
		"openai":    `{"status":"completed","output":[{"type":"reasoning","encrypted_content":"BOUND"},{"type":"function_call","id":"BOUND","call_id":"c","name":"a","arguments":"{}"}]}`,
	} {
		for _, stale := range []bool{false, true} {
			transport := &canned{body: body}
			reply, _ := open(t, protocol, transport).Generate(t.Context(), ask())
			reply.Message.Native.Stale = stale
			_, _ = open(t, protocol, transport).Generate(t.Context(), ask(answered(t, nil, reply)...))
			if err := checkRequest(protocol, transport.sent); err != nil || strings.Contains(transport.sent, "BOUND") == stale {
				t.Errorf("%s, stale %v: %v in %s", protocol, stale, err, transport.sent)
			}
		}
	}
}

func TestMediaInResultsAndBlankReplies(t *testing.T) {
	history := []*toolpost.Message{{Role: toolpost.RoleAssistant, Text: " "}, {Role: toolpost.RoleUser, Text: "Well?"},
		{Role: toolpost.RoleAssistant, Calls: []toolpost.Call{{ID: "read:0", Name: "look"}}},
		{Role: toolpost.RoleTool, Results: []toolpost.ToolResult{{Name: "look", Output: toolpost.Output{Media: []toolpost.Media{
			{Type: "image/png", Data: []byte("png")}, {Type: "audio/wav", Data: []byte("wav")}}}}}}}
	for model, want := range map[string]string{"anthropic": `"media_type":"image/png","data":"cG5n"`, "openai": `"output":[{"type":"input_text"`, "mistral": `"url":"data:image/png;base64,cG5n"`,
		"deepseek": "image/png, 3 bytes", "gemini/gemini-3-pro": `"parts":[{"inlineData":{"mimeType":"image/png","data":"cG5n"}}]}}`, "gemini/gemini-2.5-pro": `{"role":"user","parts":[{"inlineData"`} {
		var transport canned
		_, _ = open(t, model, &transport).Generate(t.Context(), ask(history...))
		has(t, transport.sent, want, "cannot take it: an attachment, audio/wav")
		if err := checkRequest(strings.Split(model, "/")[0], transport.sent); err != nil {
			t.Errorf("%s: %v", model, err)
		}
	}
}

func TestUsageAndCostAreAlikeEverywhere(t *testing.T) {
	for protocol, body := range map[string]string{
		"anthropic":   `{"content":[],"usage":{"input_tokens":200,"cache_read_input_tokens":800,"output_tokens":50}}`,
		"openai":      `{"status":"completed","usage":{"input_tokens":1000,"input_tokens_details":{"cached_tokens":800},"output_tokens":50}}`,
		"openai-chat": `{"choices":[{"message":{}}],"usage":{"prompt_tokens":1000,"prompt_tokens_details":{"cached_tokens":800},"completion_tokens":50}}`,
		"gemini":      `{"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":1000,"cachedContentTokenCount":800,"candidatesTokenCount":20,"thoughtsTokenCount":30}}`,
	} {
		model, _ := provider.Open(t.Context(), protocol+"/x", endpoint.Config{Client: &http.Client{Transport: &canned{body: body}}, Price: &toolpost.Price{Input: 10, Output: 100, CacheRead: 1}})
		reply, err := model.Generate(t.Context(), ask())
		if u := reply.Usage; err != nil || u.InputTokens != 1000 || u.CachedTokens != 800 || u.OutputTokens != 50 || math.Abs(*u.Cost-0.0078) > 1e-9 {
			t.Errorf("%s: %+v, %v", protocol, u, err)
		}
	}
}

func TestLookup(t *testing.T) {
	price, window := provider.Lookup("anthropic", "claude-haiku-4-5")
	if price == nil || price.CacheRead >= price.Input || price.CacheWrite <= price.Input || window < 100_000 {
		t.Errorf("%+v, %d", price, window)
	}
	if price, _ := provider.Lookup("openai", "never-heard-of"); price != nil {
		t.Errorf("%+v", price)
	}
}

func TestAddressesAndCredentials(t *testing.T) {
	t.Setenv("AZURE_OPENAI_ENDPOINT", "https://example.invalid/")
	t.Setenv("AZURE_OPENAI_API_KEY", "azure-key")
	t.Setenv("OPENAI_API_KEY", "openai-key")
	t.Setenv("AWS_BEARER_TOKEN_BEDROCK", "")
	var transport canned
	client := &http.Client{Transport: &transport}
	project := vertex.Project{ID: "p", Location: "us-east5", Tokens: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: "token"})}
	claude, gemini := project.Claude("claude-x@2025"), project.Gemini("gemini-x")
	signed := bedrock.Claude(aws.Config{Region: "eu-west-1", Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
		return aws.Credentials{AccessKeyID: "AKID", SecretAccessKey: "secret"}, nil
	})}, "anthropic.claude-x")
	azureHost, _ := openai.FindHost("azure")
	ollamaHost, _ := openai.FindHost("ollama")
	azure, ollama := azureHost.Chat("x"), ollamaHost.Chat("x")
	for _, config := range []*endpoint.Config{&claude.Config, &gemini.Config, &signed.Config, &azure.Config, &ollama.Config} {
		config.Client, config.Retries = client, -1
	}
	for model, wants := range map[toolpost.Model][]string{
		claude: {"https://us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5/publishers/anthropic/models/claude-x@2025:streamRawPredict", "Bearer token",
			`{"anthropic_version":"vertex-2023-10-16"`, `"text":"hi","cache_control":{"type":"ephemeral"}}]}]}`},
		gemini: {"/v1beta1/projects/p/locations/us-east5/publishers/google/models/gemini-x:streamGenerateContent?alt=sse", "Bearer token"},
		signed: {"https://bedrock-mantle.eu-west-1.api.aws/anthropic/v1/messages", "AWS4-HMAC-SHA256 Credential=AKID/", "/eu-west-1/bedrock-mantle/aws4_request"},
		azure:  {"https://example.invalid/openai/v1/chat/completions", "Api-Key:[azure-key]"},
		ollama: {"localhost:11434/v1/chat/completions"},
	} {
		_, _ = model.Generate(t.Context(), ask())
		all := fmt.Sprint(transport.url, transport.header, transport.sent)
		if has(t, all, wants...); strings.Contains(all, "openai-key") {
			t.Errorf("%s was sent another provider's key", model.Info().Name)
		}
	}
}

func TestRecordThenReplay(t *testing.T) {
	path := filepath.Join(t.TempDir(), "traffic.json")
	answer := func(t *testing.T, config endpoint.Config) {
		if reply, err := configured(t, "gemini", config).Generate(t.Context(), ask(&toolpost.Message{Role: toolpost.RoleUser, Text: "test-key-0123"})); err != nil || reply.Message.Text != "Hello there." {
			t.Fatal(reply, err)
		}
	}
	t.Run("record", func(t *testing.T) {
		answer(t, endpoint.Config{BaseURL: fakeapi.Start(t, fakeapi.Say("Hello there.")).URL, Client: toolposttest.Record(t, path)})
	})
	if text, _ := os.ReadFile(path); strings.Contains(string(text), "test-key") {
		t.Error("the recording holds the key")
	}
	config := endpoint.Config{Client: toolposttest.Replay(t, path)}
	answer(t, config)
	_, err := configured(t, "gemini", config).Generate(t.Context(), ask())
	has(t, fmt.Sprint(err), "only 1 responses")
}

func TestServerCallThatWasCutOffIsNotSentBack(t *testing.T) {
	transport := &canned{body: `{"stop_reason":"max_tokens","content":[{"type":"text","text":"Looking."},{"type":"server_tool_use","id":"srvtoolu_1","name":"web_search","input":{}}]}`}
	reply, _ := open(t, "anthropic", transport).Generate(t.Context(), ask())
	_, _ = open(t, "anthropic", transport).Generate(t.Context(), ask(answered(t, nil, reply)...))
	if !strings.Contains(transport.sent, "Looking.") || strings.Contains(transport.sent, "srvtoolu_1") {
		t.Error(transport.sent)
	}
}
