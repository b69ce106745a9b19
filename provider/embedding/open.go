package embedding

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/wire"
	"github.com/toolpost/toolpost/provider/endpoint"
	"github.com/toolpost/toolpost/provider/gemini"
	"github.com/toolpost/toolpost/provider/local"
	"github.com/toolpost/toolpost/provider/openai"
	"github.com/toolpost/toolpost/search"
)

// Model is an open embedding model.
type Model struct {
	search.Embedder

	mu     sync.Mutex
	server *local.Server
}

// Open returns the model that name gives as PROVIDER/MODEL, such as
// openai/text-embedding-3-small or local/all-MiniLM-L6-v2. An empty baseURL, and
// the key, come from the environment. If cacheDir is set, vectors are kept there.
func Open(name, baseURL, cacheDir string) (*Model, error) {
	provider, id, _ := strings.Cut(name, "/")
	host, isCompatible := openai.FindHost(provider)
	at := func(config endpoint.Config) endpoint.Config {
		baseURL = cmp.Or(baseURL, config.BaseURL)
		config.BaseURL = baseURL
		return config
	}
	m := &Model{}
	switch {
	case id == "":
		return nil, fmt.Errorf("%w: name the embedding model as PROVIDER/MODEL, not %q", toolpost.ErrConfig, name)
	case provider == "local":
		m.Embedder = protocol(func(ctx context.Context, texts []string, isQuery bool) ([][]float32, error) {
			server, err := m.serve(ctx, id)
			if err != nil {
				return nil, err
			}
			return compatible(openai.Host{Name: provider}, endpoint.Config{Name: id, BaseURL: server.BaseURL, APIKey: server.APIKey})(ctx, texts, isQuery)
		})
	case provider == "openai":
		m.Embedder = OpenAI(at(openai.New(id).Config))
	case provider == "gemini":
		m.Embedder = Gemini(at(gemini.New(id).Config))
	case isCompatible:
		m.Embedder = compatible(host, at(host.Chat(id).Config))
	default:
		return nil, fmt.Errorf("%w: %q has no embedding models that toolpost knows; use openai, gemini, local, or openai-chat with a base URL", toolpost.ErrConfig, provider)
	}
	if cacheDir != "" {
		m.Embedder = search.Cached(m.Embedder, filepath.Join(cacheDir, wire.Hash(name + " " + baseURL)[:16]+".vectors"))
	}
	return m, nil
}

// serve starts a local model on first use, since many runs never search.
func (m *Model) serve(ctx context.Context, name string) (_ *local.Server, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.server == nil {
		// A text has to fit in one batch. Threads wait for each other, so asking for every core is slow on a busy machine.
		threads := strconv.Itoa(max(runtime.GOMAXPROCS(0)/2, 1))
		m.server, err = local.Serve(ctx, name, "--embedding", "--threads", threads, "--parallel", "1", "--ctx-size", "512", "--batch-size", "8192", "--ubatch-size", "8192")
	}
	return m.server, err
}

// Close stops the server of a local model.
func (m *Model) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.server == nil {
		return nil
	}
	return m.server.Close()
}
