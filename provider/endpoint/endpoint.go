// Package endpoint holds the settings that all providers share.
package endpoint

import (
	"net/http"
	"time"

	"github.com/toolpost/toolpost"
)

// Config says where a model is and how to ask it. Set it before the first request.
type Config struct {
	// Name is the provider's id for the model.
	Name string
	// BaseURL and APIKey come from the vendor's usual environment variables. A
	// BaseURL of your own needs no key.
	BaseURL, APIKey string
	// Header is added to each request.
	Header http.Header
	// Client sends the requests. Nil means a shared one that keeps connections open.
	Client *http.Client
	// Authorize, if set, signs each attempt in place of APIKey.
	Authorize func(req *http.Request) error

	// MaxTokens caps a reply. Zero leaves it to the provider, where that is allowed.
	MaxTokens int
	// Effort is how hard a reasoning model thinks, in the provider's own words:
	// low, medium, high and so on.
	Effort string
	// ThinkingBudget turns on thinking, in tokens, for models that predate Effort.
	ThinkingBudget int
	Temperature    *float64
	// NoStream asks for each reply in one piece.
	NoStream bool
	// NoCache turns off prompt caching where it has to be asked for.
	NoCache bool
	// Extra is a JSON object whose members are added to each request, replacing ours.
	Extra toolpost.JSON

	// Retries is how often a failed request is sent again. The default is 2, and a
	// negative value means never. Only the request is repeated, never a tool.
	Retries int
	// IdleTimeout ends an attempt that has been silent this long. The default is
	// 5 minutes, or 15 with NoStream.
	IdleTimeout time.Duration

	// Window and Price are reported in [toolpost.ModelInfo]. provider.Open looks them up.
	Window int
	Price  *toolpost.Price
}
