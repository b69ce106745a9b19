package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/spf13/pflag"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/cassette"
	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/userfile"
	"github.com/toolpost/toolpost/internal/wire"
	"github.com/toolpost/toolpost/provider"
	"github.com/toolpost/toolpost/provider/bedrock"
	"github.com/toolpost/toolpost/provider/endpoint"
	"github.com/toolpost/toolpost/provider/local"
	"github.com/toolpost/toolpost/provider/openai"
	"github.com/toolpost/toolpost/provider/vertex"
)

// modelSettings are the flags that choose a model and say how to ask it.
type modelSettings struct {
	name, fallback, price, temperature, extra string
	record, replay                            string
	config                                    endpoint.Config
}

func (m *modelSettings) declare(flags *pflag.FlagSet) {
	flags.StringVarP(&m.name, "model", "m", "", "`PROVIDER/MODEL`; the providers are "+strings.Join(append(provider.Names(), "vertex", "bedrock"), ", "))
	flags.StringVar(&m.config.BaseURL, "base-url", "", "the provider's `URL`, as its own SDK takes it")
	flags.StringVar(&m.fallback, "fallback", "", "a `model` to use when the first is down or rate limited")
	flags.BoolVar(&m.config.NoStream, "no-stream", false, "ask for each reply in one piece")
	flags.BoolVar(&m.config.NoCache, "no-cache", false, "do not ask for prompt caching")
	flags.IntVar(&m.config.MaxTokens, "max-output-tokens", 0, "most tokens in one reply")
	flags.StringVar(&m.config.Effort, "effort", "", "how hard the model thinks, as a `level`: low, medium, high, …")
	flags.IntVar(&m.config.ThinkingBudget, "thinking-budget", 0, "thinking `tokens`, for models that predate --effort")
	flags.StringVar(&m.temperature, "temperature", "", "sampling temperature, a `number`")
	flags.DurationVar(&m.config.IdleTimeout, "idle-timeout", 0, "give up on a request that is silent this long (default 5m)")
	flags.IntVar(&m.config.Window, "context-window", 0, "the model's context size in `tokens`")
	flags.StringVar(&m.price, "price", "", "US dollars for a million tokens, as `IN,OUT[,CACHE_READ[,CACHE_WRITE]]`")
	flags.StringVar(&m.extra, "extra", "", "a `JSON` object of more fields for each request")
	flags.StringVar(&m.record, "record", "", "save the HTTP traffic, without keys, to this `file`")
	flags.StringVar(&m.replay, "replay", "", "answer from a recorded `file` and make no request")
	transient(flags, "record", "replay")
	isPath(flags, "record", "replay")
}

func (m *modelSettings) endpoint() (endpoint.Config, error) {
	config := m.config
	if config.Extra = toolpost.JSON(m.extra); m.temperature != "" {
		t, err := strconv.ParseFloat(m.temperature, 64)
		if config.Temperature = &t; err != nil || !(t >= 0 && t <= 100) {
			return config, usage("--temperature: %q is not a number from 0 up", m.temperature)
		}
	}
	if m.price == "" {
		return config, nil
	}
	var prices []float64
	for text := range strings.SplitSeq(m.price, ",") {
		if price, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil && price >= 0 && price < 1e9 {
			prices = append(prices, price)
		}
	}
	if n := len(prices); n < 2 || n > 4 || n != strings.Count(m.price, ",")+1 {
		return config, usage("--price takes dollars for a million tokens as IN,OUT[,CACHE_READ[,CACHE_WRITE]], such as 3,15")
	}
	prices = append(prices, prices[0], prices[0])
	config.Price = &toolpost.Price{Input: prices[0], Output: prices[1], CacheRead: prices[2], CacheWrite: prices[3]}
	return config, nil
}

// openModel opens the model of the flags. With none named, it finds one and
// writes it to the flags' settings.
func (a *app) openModel(ctx context.Context, m *modelSettings) (toolpost.Model, error) {
	config, err := m.endpoint()
	if err != nil {
		return nil, err
	}
	if config.Client, err = a.traffic(m); err != nil {
		return nil, err
	}
	if m.name == "" {
		if config.BaseURL != "" {
			return nil, usage("--base-url needs -m, such as -m openai-chat/MODEL")
		} else if m.name, config.BaseURL, err = provider.Detect(ctx); err != nil {
			return nil, exit{exitUsage, err}
		}
		m.config.BaseURL = config.BaseURL
	}
	open := a.openNamed
	if m.replay != "" {
		open = a.openOffline
	}
	model, err := open(ctx, m.name, config)
	if err != nil || m.fallback == "" {
		return model, err
	}
	backup, err := open(ctx, m.fallback, endpoint.Config{Client: config.Client, NoStream: config.NoStream, IdleTimeout: config.IdleTimeout})
	return toolpost.Fallback(model, backup), err
}

// openNamed opens PROVIDER/MODEL until the command ends.
func (a *app) openNamed(ctx context.Context, name string, config endpoint.Config) (toolpost.Model, error) {
	switch cloud, id, _ := strings.Cut(name, "/"); cloud {
	case "bedrock":
		m, err := bedrock.Default(ctx, id)
		if err != nil {
			return nil, err
		}
		provider.Configure(&m.Config, cloud, config)
		return m, nil
	case "vertex":
		project, err := vertex.Default(ctx)
		return vertexModel(project, id, config), err
	case "local":
		a.note("Starting %s…", id)
	}
	model, err := provider.Open(ctx, name, config)
	if err != nil {
		return nil, err
	}
	a.onExit(model.Close)
	return model, nil
}

// openOffline opens a model whose client reaches nobody, so that it needs neither
// a local server nor credentials.
func (a *app) openOffline(ctx context.Context, name string, config endpoint.Config) (toolpost.Model, error) {
	config.Authorize = func(*http.Request) error { return nil }
	switch host, id, _ := strings.Cut(name, "/"); host {
	case "local":
		return local.Connect(id, cmp.Or(config.BaseURL, "http://localhost/v1"), config), nil
	case "vertex":
		return vertexModel(vertex.Project{Location: "global"}, id, config), nil
	case "bedrock":
		m := bedrock.Claude(aws.Config{}, id)
		provider.Configure(&m.Config, host, config)
		return m, nil
	}
	return a.openNamed(ctx, name, config)
}

func vertexModel(project vertex.Project, id string, config endpoint.Config) toolpost.Model {
	if strings.HasPrefix(id, "claude") {
		m := project.Claude(id)
		provider.Configure(&m.Config, "vertex", config)
		return m
	}
	m := project.Gemini(id)
	provider.Configure(&m.Config, "vertex", config)
	return m
}

// traffic returns the client for --record or --replay, or nil.
func (a *app) traffic(m *modelSettings) (*http.Client, error) {
	switch {
	case m.record != "" && m.replay != "":
		return nil, usage("--record and --replay cannot be used together")
	case m.record != "":
		recorder, client := &cassette.Recorder{Next: wire.Client().Transport}, *wire.Client()
		if err := recorder.Save(m.record); err != nil {
			return nil, usage("--record: %w", err)
		}
		a.onExit(func() error { return recorder.Save(m.record) })
		client.Transport = recorder
		return &client, nil
	case m.replay != "":
		text, err := userfile.Read(m.replay)
		if err != nil {
			return nil, usage("--replay: %w", err)
		}
		recording, err := cassette.Parse(text)
		if err != nil {
			return nil, usage("--replay: %s: %w", m.replay, err)
		}
		m.name = cmp.Or(m.name, recordedModel(recording))
		return &http.Client{Transport: recording}, nil
	}
	return nil, nil
}

// recordedModel tells the protocol and the model from a recording's first request.
func recordedModel(recording *cassette.Cassette) string {
	protocol, name := "openai-chat", ""
	if len(recording.Exchanges) > 0 {
		request := recording.Exchanges[0].Request
		body, _ := jsontree.ParseObject(request.Body) // Some recordings have only responses.
		switch name = body.Text("model"); {
		case strings.Contains(request.Path, "/messages"), strings.Contains(request.Path, "/publishers/anthropic/"):
			protocol = "anthropic"
		case strings.Contains(request.Path, "/responses"):
			protocol = "openai"
		case strings.Contains(strings.ToLower(request.Path), "generatecontent"):
			protocol = "gemini"
			name, _, _ = strings.Cut(request.Path[strings.LastIndex(request.Path, "/")+1:], ":")
		}
	}
	return fmt.Sprintf("%s/%s", protocol, cmp.Or(name, "recorded"))
}

// providerKeys returns the keys in the environment, so that no tool's result can
// carry one into the journal. Short values are placeholders, and ordinary words.
func providerKeys() (keys []string) {
	names := []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GOOGLE_API_KEY", "GEMINI_API_KEY", "AWS_BEARER_TOKEN_BEDROCK", "AWS_SECRET_ACCESS_KEY"}
	for _, host := range openai.Hosts() {
		names = append(names, host.KeyVariable)
	}
	for _, name := range names {
		if key := strings.TrimSpace(os.Getenv(name)); len(key) >= 12 {
			keys = append(keys, key)
		}
	}
	return keys
}

// baseURLFromEnv returns the address that the environment gives a model's provider.
func baseURLFromEnv(model string) string {
	name, _, _ := strings.Cut(model, "/")
	return os.Getenv(map[string]string{"anthropic": "ANTHROPIC_BASE_URL", "openai": "OPENAI_BASE_URL", "openai-chat": "OPENAI_BASE_URL", "gemini": "GOOGLE_GEMINI_BASE_URL"}[name])
}
