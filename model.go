package toolpost

import (
	"context"
	"errors"
	"sync"
)

// Model is a language model. The packages under provider/ implement it. To add
// behaviour to one, embed it in a struct and wrap Generate.
type Model interface {
	// Generate returns one whole reply. A stream that breaks off is an error.
	Generate(ctx context.Context, req *Request) (*Reply, error)
	Info() ModelInfo
}

// ModelInfo is what the loop needs to know of a model. The zero value is safe.
type ModelInfo struct {
	Name string // provider/model
	// Window is the context size in tokens. If it is unknown, history is
	// compacted only when the provider reports an overflow.
	Window int
	// Price is nil if unknown. A cost budget needs it.
	Price *Price
	// NoForcedChoice is for a model that refuses to be made to call a tool.
	NoForcedChoice bool
	// Output means the model can be held to an output schema, and
	// OutputWithTools that it still can when tools are offered.
	Output, OutputWithTools bool
	// DeferredTools means the provider can load [Tool.Deferred] tools on demand.
	DeferredTools bool
}

// Price is in US dollars for a million tokens.
type Price struct {
	Input, Output, CacheRead, CacheWrite float64
}

// Cost prices usage. It is nil if p is.
func (p *Price) Cost(u Usage) *float64 {
	if p == nil {
		return nil
	}
	fresh := max(u.InputTokens-u.CachedTokens-u.CacheWriteTokens, 0)
	return new((float64(fresh)*p.Input + float64(u.OutputTokens)*p.Output +
		float64(u.CachedTokens)*p.CacheRead + float64(u.CacheWriteTokens)*p.CacheWrite) / 1e6)
}

// Usage counts tokens in the same way on every provider.
type Usage struct {
	InputTokens      int `json:"input_tokens"`  // those read from and written to the cache included
	OutputTokens     int `json:"output_tokens"` // reasoning included
	CachedTokens     int `json:"cached_tokens"`
	CacheWriteTokens int `json:"cache_write_tokens,omitzero"`
	ReasoningTokens  int `json:"reasoning_tokens,omitzero"`
	// Cost is in US dollars, and nil if any of it has no known price.
	Cost *float64 `json:"cost_usd"`
}

// Add returns the sum of two usages.
func (u Usage) Add(v Usage) Usage {
	if u == (Usage{}) {
		return v
	} else if v == (Usage{}) {
		return u
	}
	sum := Usage{u.InputTokens + v.InputTokens, u.OutputTokens + v.OutputTokens, u.CachedTokens + v.CachedTokens,
		u.CacheWriteTokens + v.CacheWriteTokens, u.ReasoningTokens + v.ReasoningTokens, nil}
	if u.Cost != nil && v.Cost != nil {
		sum.Cost = new(*u.Cost + *v.Cost)
	}
	return sum
}

// Choice says whether the model must call a tool. Any other value than the
// constants names the tool that it must call.
type Choice string

// The choices that name no tool.
const (
	ChooseAuto Choice = ""
	ChooseNone Choice = "none"
	ChooseAny  Choice = "any"
)

// Forced reports whether the model has to call something.
func (c Choice) Forced() bool { return c != ChooseAuto && c != ChooseNone }

// ServerTool is a tool that the provider runs itself. Its calls never reach the
// gate. The provider packages have constructors for those with options.
type ServerTool struct {
	// Kind is the portable name, such as web_search.
	Kind string `json:"kind,omitempty"`
	// Raw is a definition in the provider's own form, sent as it is.
	Raw JSON `json:"raw,omitzero"`
}

// WebSearch is the provider's own web search.
func WebSearch() ServerTool { return ServerTool{Kind: "web_search"} }

// WebFetch is the provider's own page reader.
func WebFetch() ServerTool { return ServerTool{Kind: "web_fetch"} }

// CodeExecution is the provider's own code sandbox.
func CodeExecution() ServerTool { return ServerTool{Kind: "code_execution"} }

// Preamble is the part of a request that comes before the messages.
type Preamble struct {
	System      string       `json:"system,omitempty"`
	Tools       []Definition `json:"tools,omitempty"`
	ServerTools []ServerTool `json:"server_tools,omitempty"`
	// Output is a schema for the final answer.
	Output JSON `json:"output,omitzero"`
}

// Request asks a model for its next reply.
type Request struct {
	Preamble
	Messages []*Message
	Choice   Choice
	// OneCall asks for at most one call in the reply.
	OneCall bool
	// OnDelta, if set, gets the reply as it arrives, in Generate's goroutine.
	OnDelta func(Delta)
	// Cache, if set, lets a model keep what it has encoded for the next request.
	// It serves one conversation, one request at a time.
	Cache *Cache
}

// Cache is a model's scratch space for one conversation. The zero value is empty.
type Cache struct{ sync.Map }

// Delta is a piece of a reply. One of its fields is set.
type Delta struct {
	Text, Reasoning string
	// Call is the reply's next call, now complete. Models need not report any.
	Call *Call
	// Reset means that the attempt failed: forget its deltas, another follows.
	Reset bool
}

// Stop says why a reply ended.
type Stop string

// The reasons. Calls run only after StopDone or StopPaused.
const (
	StopDone      Stop = "done"
	StopPaused    Stop = "paused" // send the history again and the model goes on
	StopTruncated Stop = "truncated"
	StopRefused   Stop = "refused"
	StopMalformed Stop = "malformed" // the provider could not read the model's call
)

// Reply is one assistant turn.
type Reply struct {
	Message *Message
	Stop    Stop
	// Detail is the provider's own word for Stop.
	Detail string
	// Model names who answered, if that is not [ModelInfo.Name].
	Model    string
	Usage    Usage
	Warnings []string
}

// Fallback returns a model that asks backup whenever primary is unavailable,
// rate-limited or out of quota, once primary's own retries are spent.
func Fallback(primary, backup Model) Model { return fallback{primary, backup} }

type fallback struct{ primary, backup Model }

func (f fallback) Generate(ctx context.Context, req *Request) (*Reply, error) {
	reply, err := f.primary.Generate(ctx, req)
	if !errors.Is(err, ErrUnavailable) && !errors.Is(err, ErrRateLimit) && !errors.Is(err, ErrQuota) {
		return reply, err
	}
	if req.OnDelta != nil {
		req.OnDelta(Delta{Reset: true})
	}
	reply, backupErr := f.backup.Generate(ctx, req)
	if backupErr != nil {
		return nil, errors.Join(err, backupErr)
	}
	if reply.Model == "" {
		reply.Model = f.backup.Info().Name
	}
	reply.Warnings = append(reply.Warnings, reply.Model+" answered instead: "+err.Error())
	return reply, nil
}

// Info claims only what holds for both models.
func (f fallback) Info() ModelInfo {
	a, b := f.primary.Info(), f.backup.Info()
	if a.Window == 0 || b.Window > 0 && b.Window < a.Window {
		a.Window = b.Window
	}
	if b.Price == nil {
		a.Price = nil
	}
	a.NoForcedChoice = a.NoForcedChoice || b.NoForcedChoice
	a.Output, a.OutputWithTools = a.Output && b.Output, a.OutputWithTools && b.OutputWithTools
	a.DeferredTools = a.DeferredTools && b.DeferredTools
	return a
}
