// Package provider opens a model by its name, such as "anthropic/claude-sonnet-5-5",
// with its price and context size looked up.
package provider

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/provider/anthropic"
	"github.com/toolpost/toolpost/provider/endpoint"
	"github.com/toolpost/toolpost/provider/gemini"
	"github.com/toolpost/toolpost/provider/local"
	"github.com/toolpost/toolpost/provider/openai"
)

// Model is an open model. Close stops the server of a local one.
type Model interface {
	toolpost.Model
	Close() error
}

type hosted struct{ toolpost.Model }

func (hosted) Close() error { return nil }

// Names lists the providers that [Open] knows.
func Names() []string {
	names := []string{"anthropic", "openai", "gemini", "local"}
	for _, host := range openai.Hosts() {
		names = append(names, host.Name)
	}
	return names
}

// Open returns the model that name gives as PROVIDER/MODEL. What settings leaves
// zero comes from the environment and from [Lookup]. A model that is not known
// works with its protocol's defaults.
func Open(ctx context.Context, name string, settings endpoint.Config) (Model, error) {
	provider, id, _ := strings.Cut(name, "/")
	host, isChat := openai.FindHost(provider)
	var model toolpost.Model
	var config *endpoint.Config
	switch {
	case provider == "local":
		m, err := local.Start(ctx, id, settings)
		if err != nil {
			return nil, err
		}
		return m, nil
	case id == "":
		return nil, fmt.Errorf("%w: name the model as PROVIDER/MODEL, not %q; the providers are %s", toolpost.ErrConfig, name, strings.Join(Names(), ", "))
	case provider == "anthropic":
		m := anthropic.New(id)
		model, config = m, &m.Config
	case provider == "openai":
		m := openai.New(id)
		model, config = m, &m.Config
	case provider == "gemini":
		m := gemini.New(id)
		model, config = m, &m.Config
	case isChat:
		m := host.Chat(id)
		model, config = m, &m.Config
	default:
		return nil, fmt.Errorf("%w: unknown provider %q; the providers are %s", toolpost.ErrConfig, provider, strings.Join(Names(), ", "))
	}
	Configure(config, provider, settings)
	if config.BaseURL == "" {
		return nil, fmt.Errorf("%w: %s needs %s or a base URL", toolpost.ErrConfig, provider, host.URLVariable)
	}
	return hosted{model}, nil
}

// Configure applies settings to a new model's config, and fills in its price and
// context size.
func Configure(config *endpoint.Config, provider string, settings endpoint.Config) {
	settings.Name, settings.BaseURL, settings.APIKey = config.Name, cmp.Or(settings.BaseURL, config.BaseURL), cmp.Or(settings.APIKey, config.APIKey)
	if settings.Authorize == nil {
		settings.Authorize = config.Authorize
	}
	if settings.Price == nil || settings.Window == 0 {
		price, window := Lookup(provider, config.Name)
		settings.Price, settings.Window = cmp.Or(settings.Price, price), cmp.Or(settings.Window, window)
	}
	*config = settings
}
