// Package anthropic speaks the Anthropic Messages API.
package anthropic

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"regexp"
	"slices"
	"strconv"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/wire"
	"github.com/toolpost/toolpost/provider/endpoint"
	"github.com/toolpost/toolpost/schema"
)

const (
	provider = "anthropic"
	vendor   = "https://api.anthropic.com"
)

// Model is a Claude model, or any other behind the Messages API.
type Model struct {
	endpoint.Config
	// AuthToken is sent as a bearer token if there is no APIKey.
	AuthToken string
	// Cloud is set by the vertex and bedrock packages.
	Cloud *Cloud
}

// Cloud is how a cloud's copy of the API differs.
type Cloud struct {
	Name string
	// Path, if set, replaces /v1/messages and names the model.
	Path func(stream bool) string
	// Version, if set, goes in the body and not in a header.
	Version string
}

// New returns a model that is set up from ANTHROPIC_API_KEY or
// ANTHROPIC_AUTH_TOKEN, and ANTHROPIC_BASE_URL.
func New(name string) *Model {
	return &Model{
		Config:    endpoint.Config{Name: name, APIKey: os.Getenv("ANTHROPIC_API_KEY"), BaseURL: cmp.Or(os.Getenv("ANTHROPIC_BASE_URL"), vendor)},
		AuthToken: os.Getenv("ANTHROPIC_AUTH_TOKEN"),
	}
}

var claudeName = regexp.MustCompile(`claude-([a-z]+)-(\d)(?:[-.](\d)\b)?`)

// generation returns a model's family and its version times ten, or zero if unknown.
func (m *Model) generation() (family string, version int) {
	parts := claudeName.FindStringSubmatch(m.Name)
	if parts == nil {
		return "", 0
	}
	version, _ = strconv.Atoi(parts[2] + cmp.Or(parts[3], "0"))
	return parts[1], version
}

// Info implements [toolpost.Model].
func (m *Model) Info() toolpost.ModelInfo {
	family, version := m.generation()
	info := toolpost.ModelInfo{Name: m.providerName() + "/" + m.Name, Window: m.Window, Price: m.Price,
		Output: version >= 45, OutputWithTools: version >= 45,
		NoForcedChoice: m.ThinkingBudget > 0 || version >= 55 || version >= 51 && (family == "fable" || family == "mythos"),
		DeferredTools:  version >= 45 && family != "haiku" && m.BaseURL == vendor}
	if version > 0 {
		info.Window = cmp.Or(m.Window, 200_000)
	}
	return info
}

func (m *Model) providerName() string {
	if m.Cloud != nil {
		return m.Cloud.Name
	}
	return provider
}

// Generate implements [toolpost.Model].
func (m *Model) Generate(ctx context.Context, req *toolpost.Request) (*toolpost.Reply, error) {
	t, err := wire.Protocol{Encoder: encoder{m}, Dialect: schema.Anthropic, List: "messages", Extra: m.Extra}.Encode(req)
	if err != nil {
		return nil, err
	}
	computer, beta := m.computerForm(t)
	x := wire.Exchange{
		Config: &m.Config, Provider: m.providerName(), KeyVariable: "ANTHROPIC_API_KEY", NeedsKey: m.BaseURL == vendor && m.AuthToken == "",
		URL: wire.Join(m.BaseURL, "/v1/messages"), Header: []string{"X-Api-Key", m.APIKey, "Anthropic-Version", "2023-06-01"},
		Body: t.Body(tail(t, req)), Transcript: t, OnDelta: req.OnDelta,
		NewDecoder: func(sink *wire.Sink) wire.Decoder { return &decoder{sink: sink, transcript: t, computer: computer} },
	}
	if beta != "" {
		x.Config = withBeta(m.Config, beta)
	}
	if m.APIKey == "" {
		x.Header = append(x.Header, "Authorization", "Bearer "+m.AuthToken)
	}
	if m.Cloud != nil {
		m.adaptToCloud(&x, req)
	}
	return x.Send(ctx)
}

func (m *Model) adaptToCloud(x *wire.Exchange, req *toolpost.Request) {
	x.KeyVariable = ""
	if m.Cloud.Path != nil {
		x.URL = wire.Join(m.BaseURL, m.Cloud.Path(!m.NoStream))
	}
	if m.Cloud.Version != "" {
		x.Header = slices.Delete(x.Header, 2, 4)
	}
	// In place of automatic caching, mark the last block of the last message.
	if last := len(x.Body) - 2; !m.NoCache && last > 0 && req.Messages[len(req.Messages)-1].Role != toolpost.RoleAssistant {
		x.Body[last] = slices.Concat(bytes.TrimSuffix(x.Body[last], []byte("}]}")), []byte(`,"cache_control":`+ephemeral+"}]}"))
	}
}

// tail returns the members of a request that can change from step to step.
func tail(t *wire.Transcript, req *toolpost.Request) *jsontree.Object {
	members := object()
	if len(t.Tools)+len(t.ServerTools) > 0 && (req.Choice != toolpost.ChooseAuto || req.OneCall) {
		choice := object("type", cmp.Or(string(req.Choice), "auto"))
		if req.Choice.Forced() && req.Choice != toolpost.ChooseAny {
			choice = object("type", "tool", "name", t.WireName(string(req.Choice)))
		}
		if req.OneCall && req.Choice != toolpost.ChooseNone {
			choice.Set("disable_parallel_tool_use", true)
		}
		members.Set("tool_choice", choice)
	}
	// A container expires, so only the turn that made it uses it again.
	for _, m := range slices.Backward(req.Messages) {
		if m.Role == toolpost.RoleUser {
			break
		} else if wire.Own(m, provider) != nil && m.Native.State != "" {
			members.Set("container", m.Native.State)
			break
		}
	}
	return members
}

// Web limits Anthropic's web search or web fetch.
type Web struct {
	MaxUses        int      `json:"max_uses,omitzero"`
	AllowedDomains []string `json:"allowed_domains,omitempty"`
	BlockedDomains []string `json:"blocked_domains,omitempty"`
}

// WebSearch is [toolpost.WebSearch] with limits.
func WebSearch(limits Web) toolpost.ServerTool { return limits.tool(toolpost.WebSearch().Kind) }

// WebFetch is [toolpost.WebFetch] with limits.
func WebFetch(limits Web) toolpost.ServerTool { return limits.tool(toolpost.WebFetch().Kind) }

// serverTypes are the versions that the most models accept.
var serverTypes = map[string]string{"web_search": "web_search_20250305", "web_fetch": "web_fetch_20250910", "code_execution": "code_execution_20260120"}

func (w Web) tool(kind string) toolpost.ServerTool {
	return toolpost.ServerTool{Kind: kind, Raw: wire.Marshal(struct {
		Type string `json:"type"`
		Name string `json:"name"`
		Web
	}{serverTypes[kind], kind, w})}
}
