package provider

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/toolpost/toolpost/internal/wire"
	"github.com/toolpost/toolpost/provider/openai"
)

// ErrNoModel is the error of [Detect]. It says how to get a model.
var ErrNoModel = errors.New(`no model was found. There are three ways to get one:
  1. Set a key: ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY.
  2. Start a local server (Ollama, llama.cpp, LM Studio or vLLM), or name any
     other with -m openai-chat/MODEL --base-url URL.
  3. Run scripts/local-model in toolpost's source folder, then use -m local/NAME`)

// Detect finds a model to use when none was named: that of the first provider
// whose key is set, or else the first of a local server that is listening.
//
// TOOLPOST_LOCAL_URLS, if set, lists the base URLs to try, between commas.
func Detect(ctx context.Context) (name, baseURL string, err error) {
	for _, keyed := range [][2]string{
		{"ANTHROPIC_API_KEY", "anthropic/claude-sonnet-5-5"}, {"ANTHROPIC_AUTH_TOKEN", "anthropic/claude-sonnet-5-5"},
		{"OPENAI_API_KEY", "openai/gpt-5.6-terra"},
		{"GOOGLE_API_KEY", "gemini/gemini-3.8-flash"}, {"GEMINI_API_KEY", "gemini/gemini-3.8-flash"},
		{"MISTRAL_API_KEY", "mistral/mistral-small-latest"}, {"DEEPSEEK_API_KEY", "deepseek/deepseek-chat"},
		{"GROQ_API_KEY", "groq/openai/gpt-oss-120b"}, {"XAI_API_KEY", "xai/grok-4-1-fast-non-reasoning"},
		{"OPENROUTER_API_KEY", "openrouter/openrouter/auto"},
	} {
		if os.Getenv(keyed[0]) != "" {
			return keyed[1], "", nil
		}
	}
	hosts := openai.Hosts()
	if list, ok := os.LookupEnv("TOOLPOST_LOCAL_URLS"); ok {
		hosts = nil
		for url := range strings.SplitSeq(list, ",") {
			hosts = append(hosts, openai.Host{Name: "vllm", BaseURL: strings.TrimSpace(url)}) // It has no quirks, and gets no key.
		}
	}
	for _, host := range hosts {
		if host.KeyVariable != "" || host.BaseURL == "" {
			continue
		}
		if model := firstModel(ctx, host.BaseURL); model != "" {
			return host.Name + "/" + model, host.BaseURL, nil
		}
	}
	return "", "", ErrNoModel
}

func firstModel(ctx context.Context, baseURL string) string {
	ctx, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, wire.Join(baseURL, "/models"), nil)
	if err != nil {
		return ""
	}
	resp, err := wire.Client().Do(req)
	if err != nil {
		return ""
	}
	defer resp.Body.Close()
	var list struct {
		Data []struct {
			ID string `json:"id"`
		} `json:"data"`
	}
	_ = json.UnmarshalRead(io.LimitReader(resp.Body, 1<<20), &list) // Something else on that port lists no model.
	for _, model := range list.Data {
		if !strings.Contains(model.ID, "embed") {
			return model.ID
		}
	}
	return ""
}
