// Package gemini speaks Google's generateContent API.
package gemini

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/wire"
	"github.com/toolpost/toolpost/provider/endpoint"
	"github.com/toolpost/toolpost/schema"
)

const (
	provider = "gemini"
	vendor   = "https://generativelanguage.googleapis.com"
)

// Model is a Gemini model.
type Model struct {
	endpoint.Config
	// Version is the part of the path before /models. The default, v1beta, has
	// the previews and the -latest aliases that v1 lacks.
	Version string
	// Vertex is set by the vertex package.
	Vertex bool
}

// New returns a model that is set up from GOOGLE_API_KEY or GEMINI_API_KEY,
// GOOGLE_GEMINI_BASE_URL and GOOGLE_GENAI_API_VERSION.
func New(name string) *Model {
	return &Model{Version: cmp.Or(os.Getenv("GOOGLE_GENAI_API_VERSION"), "v1beta"), Config: endpoint.Config{
		Name: strings.TrimPrefix(name, "models/"), APIKey: cmp.Or(os.Getenv("GOOGLE_API_KEY"), os.Getenv("GEMINI_API_KEY")),
		BaseURL: cmp.Or(os.Getenv("GOOGLE_GEMINI_BASE_URL"), vendor)}}
}

var thirdGeneration = regexp.MustCompile(`^gemini-[3-9]`)

func (m *Model) modern() bool { return thirdGeneration.MatchString(m.Name) }

func (m *Model) providerName() string {
	if m.Vertex {
		return "vertex"
	}
	return provider
}

// Info implements [toolpost.Model].
func (m *Model) Info() toolpost.ModelInfo {
	return toolpost.ModelInfo{Name: m.providerName() + "/" + m.Name, Window: m.Window, Price: m.Price, Output: true, OutputWithTools: m.modern()}
}

// maxContinuations bounds the requests that one reply may take.
const maxContinuations = 32

// Generate implements [toolpost.Model].
func (m *Model) Generate(ctx context.Context, req *toolpost.Request) (*toolpost.Reply, error) {
	t, err := wire.Protocol{Encoder: encoder{m}, Dialect: schema.Gemini, List: "contents", Extra: m.Extra}.Encode(req)
	if err != nil {
		return nil, err
	}
	method := ":streamGenerateContent?alt=sse"
	if m.NoStream {
		method = ":generateContent"
	}
	x := wire.Exchange{
		Config: &m.Config, Provider: m.providerName(), KeyVariable: "GEMINI_API_KEY", NeedsKey: m.BaseURL == vendor,
		URL: wire.Join(m.BaseURL, "/"+m.Version+"/models/"+url.PathEscape(m.Name)+method), Header: []string{"X-Goog-Api-Key", m.APIKey},
		Transcript: t, OnDelta: req.OnDelta,
		NewDecoder: func(sink *wire.Sink) wire.Decoder {
			return &decoder{sink: sink, transcript: t, screen: m.computerScreen(t)}
		},
	}
	if m.Vertex {
		x.KeyVariable = ""
	}
	tail := m.tail(t, req)
	var whole *toolpost.Reply
	for range maxContinuations {
		x.Body = t.Body(tail)
		reply, err := x.Send(ctx)
		if err != nil {
			return nil, err
		}
		token := reply.Message.Native.State
		if whole = join(whole, reply); token == "" {
			return whole, nil
		}
		tail.Set("continuationToken", token)
	}
	whole.Stop = toolpost.StopTruncated
	return whole, nil
}

// join makes one reply of a reply and its continuation.
func join(first, next *toolpost.Reply) *toolpost.Reply {
	if next.Message.Native.State = ""; first == nil {
		return next
	}
	a, b := first.Message, next.Message
	var partsA, partsB []toolpost.JSON
	_, _ = wire.Unmarshal(a.Native.Content, &partsA), wire.Unmarshal(b.Native.Content, &partsB) // We wrote them.
	b.Native.Content = wire.Marshal(append(partsA, partsB...))
	b.Text, b.Reasoning = a.Text+b.Text, a.Reasoning+b.Reasoning
	b.Calls, b.Citations = append(a.Calls, b.Calls...), append(a.Citations, b.Citations...)
	next.Usage = first.Usage.Add(next.Usage)
	return next
}

func (m *Model) tail(t *wire.Transcript, req *toolpost.Request) *jsontree.Object {
	config := object()
	switch {
	case len(t.Tools) == 0:
		return config
	case req.Choice == toolpost.ChooseNone:
		config.Set("functionCallingConfig", object("mode", "NONE"))
	case req.Choice == toolpost.ChooseAny, req.Choice == "computer" && m.computerScreen(t) != nil:
		config.Set("functionCallingConfig", object("mode", "ANY"))
	case req.Choice.Forced():
		config.Set("functionCallingConfig", object("mode", "ANY", "allowedFunctionNames", []any{t.WireName(string(req.Choice))}))
	case slices.ContainsFunc(t.Tools, func(tool wire.Tool) bool { return tool.Strict }):
		config.Set("functionCallingConfig", object("mode", "VALIDATED"))
	}
	if len(t.ServerTools) > 0 && !m.Vertex {
		config.Set("includeServerSideToolInvocations", true)
	}
	if len(config.Keys()) == 0 {
		return config
	}
	return object("toolConfig", config)
}
