package embedding

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/wire"
	"github.com/toolpost/toolpost/provider/endpoint"
	"github.com/toolpost/toolpost/provider/openai"
	"github.com/toolpost/toolpost/search"
)

// OpenAI returns an embedder for any server with OpenAI's /embeddings. The config
// needs a Name and a BaseURL; openai.New(name).Config has both, and the key.
func OpenAI(config endpoint.Config) search.Embedder {
	return compatible(openai.Host{Name: "openai", KeyVariable: "OPENAI_API_KEY"}, config)
}

func compatible(host openai.Host, config endpoint.Config) protocol {
	x := wire.Exchange{Config: &config, Provider: host.Name, KeyVariable: host.KeyVariable,
		URL: wire.Join(config.BaseURL, "/embeddings"), Header: []string{"Authorization", "Bearer " + config.APIKey}}
	if host.KeyHeader != "" {
		x.Header = []string{host.KeyHeader, config.APIKey}
	}
	return func(ctx context.Context, texts []string, _ bool) (vectors [][]float32, err error) {
		type item struct {
			Index     int       `json:"index"`
			Embedding []float32 `json:"embedding"`
		}
		var response struct {
			Data []item `json:"data"`
		}
		err = post(ctx, x, map[string]any{"model": config.Name, "input": texts}, &response)
		slices.SortStableFunc(response.Data, func(a, b item) int { return a.Index - b.Index })
		for _, item := range response.Data {
			vectors = append(vectors, item.Embedding)
		}
		return vectors, err
	}
}

// Gemini returns an embedder for the Gemini API. The config needs a Name and a
// BaseURL; gemini.New(name).Config has both, and the key.
func Gemini(config endpoint.Config) search.Embedder {
	model := "models/" + url.PathEscape(strings.TrimPrefix(config.Name, "models/"))
	x := wire.Exchange{Config: &config, Provider: "gemini", KeyVariable: "GEMINI_API_KEY",
		URL: wire.Join(config.BaseURL, "/v1beta/"+model+":batchEmbedContents"), Header: []string{"X-Goog-Api-Key", config.APIKey}}
	return protocol(func(ctx context.Context, texts []string, isQuery bool) (vectors [][]float32, err error) {
		task := "RETRIEVAL_DOCUMENT"
		if isQuery {
			task = "RETRIEVAL_QUERY"
		}
		requests := make([]map[string]any, len(texts))
		for i, text := range texts {
			requests[i] = map[string]any{"model": model, "taskType": task, "content": map[string]any{"parts": []map[string]string{{"text": text}}}}
		}
		var response struct {
			Embeddings []struct {
				Values []float32 `json:"values"`
			} `json:"embeddings"`
		}
		err = post(ctx, x, map[string]any{"requests": requests}, &response)
		for _, embedding := range response.Embeddings {
			vectors = append(vectors, embedding.Values)
		}
		return vectors, err
	})
}
