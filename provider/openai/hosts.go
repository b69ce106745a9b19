package openai

import (
	"cmp"
	"os"
	"slices"
	"strings"
)

// Host is a server that speaks Chat Completions, with the ways in which its
// requests differ from OpenAI's. Replies need no such table: every known
// deviation is accepted from every host.
type Host struct {
	Name    string
	BaseURL string
	// URLVariable and KeyVariable name the environment variables that set it up.
	URLVariable, KeyVariable string
	// KeyHeader carries the key, if Authorization does not.
	KeyHeader string

	// CompletionTokens sends max_completion_tokens in place of max_tokens.
	CompletionTokens bool
	// NoUsageOption leaves out stream_options.
	NoUsageOption bool
	// ShortIDs means that call ids must be nine letters and digits.
	ShortIDs bool
	// NoUserAfterTool means that a user message cannot directly follow a result.
	NoUserAfterTool bool
	// NeedsReasoning means that every reply with calls must have reasoning_content.
	NeedsReasoning bool
	// NoOutputSchema means that response_format takes no schema.
	NoOutputSchema bool
	// NoForcedChoice means that tool_choice is ignored, and NoNamedChoice that it
	// takes "required" but not a name.
	NoForcedChoice, NoNamedChoice bool
	// NoImages and PDFs say what a message can carry.
	NoImages, PDFs bool
}

// Hosts returns the known hosts. The first is OpenAI, or whatever OPENAI_BASE_URL names.
func Hosts() []Host {
	return []Host{
		{Name: "openai-chat", BaseURL: vendor, URLVariable: "OPENAI_BASE_URL", KeyVariable: "OPENAI_API_KEY", PDFs: true},
		{Name: "azure", URLVariable: "AZURE_OPENAI_ENDPOINT", KeyVariable: "AZURE_OPENAI_API_KEY", KeyHeader: "Api-Key", CompletionTokens: true, PDFs: true},
		{Name: "groq", BaseURL: "https://api.groq.com/openai/v1", KeyVariable: "GROQ_API_KEY"},
		{Name: "mistral", BaseURL: "https://api.mistral.ai/v1", KeyVariable: "MISTRAL_API_KEY", NoUsageOption: true, ShortIDs: true, NoUserAfterTool: true},
		{Name: "deepseek", BaseURL: "https://api.deepseek.com", KeyVariable: "DEEPSEEK_API_KEY", NeedsReasoning: true, NoOutputSchema: true, NoImages: true},
		{Name: "openrouter", BaseURL: "https://openrouter.ai/api/v1", KeyVariable: "OPENROUTER_API_KEY", PDFs: true},
		{Name: "xai", BaseURL: "https://api.x.ai/v1", KeyVariable: "XAI_API_KEY"},
		{Name: "ollama", BaseURL: "http://localhost:11434/v1", NoForcedChoice: true},
		{Name: "llamacpp", BaseURL: "http://localhost:8080/v1", NoNamedChoice: true},
		{Name: "lmstudio", BaseURL: "http://localhost:1234/v1", NoNamedChoice: true},
		{Name: "vllm", BaseURL: "http://localhost:8000/v1"},
	}
}

// FindHost returns the known host of that name.
func FindHost(name string) (Host, bool) {
	hosts := Hosts()
	i := slices.IndexFunc(hosts, func(h Host) bool { return h.Name == name })
	return hosts[max(i, 0)], i >= 0
}

// Chat returns a model on this host, set up from the host's variables.
func (h Host) Chat(name string) *Chat {
	m := &Chat{Host: h}
	m.Name, m.BaseURL, m.APIKey = name, cmp.Or(os.Getenv(h.URLVariable), h.BaseURL), os.Getenv(h.KeyVariable)
	if base := m.BaseURL; h.Name == "azure" && base != "" && !strings.Contains(base, "/openai/") {
		m.BaseURL = strings.TrimRight(base, "/") + "/openai/v1"
	}
	return m
}
