package search

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpost/toolpost/internal/preview"
)

// Embedder turns text into vectors that lie close where meanings do. Wrap one
// with [Cached] to embed each document only once.
type Embedder interface {
	// EmbedDocuments returns one vector for each text, however many there are.
	EmbedDocuments(ctx context.Context, texts []string) ([][]float32, error)
	EmbedQuery(ctx context.Context, text string) ([]float32, error)
}

const (
	embedBatch   = 64   // texts in a request; Gemini takes at most 100
	embedLength  = 6000 // bytes of a text; hosted models take 2,048 tokens or more
	embedTimeout = 2 * time.Minute
)

// OpenAI is an [Embedder] for OpenAI and any server with its /embeddings endpoint.
type OpenAI struct {
	Model string
	// BaseURL defaults to OpenAI's, and only then does APIKey default to OPENAI_API_KEY.
	BaseURL, APIKey string
	Client          *http.Client
}

// EmbedDocuments implements [Embedder].
func (e OpenAI) EmbedDocuments(ctx context.Context, texts []string) ([][]float32, error) {
	if e.BaseURL == "" {
		e.BaseURL, e.APIKey = "https://api.openai.com/v1", cmp.Or(e.APIKey, os.Getenv("OPENAI_API_KEY"))
	}
	header := http.Header{}
	if e.APIKey != "" {
		header.Set("Authorization", "Bearer "+e.APIKey)
	}
	return inBatches(e.Model, texts, func(batch []string) ([][]float32, error) {
		type item struct {
			Index     int       `json:"index"`
			Embedding []float32 `json:"embedding"`
		}
		var reply struct {
			Data []item `json:"data"`
		}
		request := map[string]any{"model": e.Model, "input": batch}
		err := post(ctx, e.Client, strings.TrimRight(e.BaseURL, "/")+"/embeddings", header, request, &reply)
		slices.SortStableFunc(reply.Data, func(a, b item) int { return a.Index - b.Index })
		vectors := make([][]float32, len(reply.Data))
		for i, item := range reply.Data {
			vectors[i] = item.Embedding
		}
		return vectors, err
	})
}

// EmbedQuery implements [Embedder].
func (e OpenAI) EmbedQuery(ctx context.Context, text string) ([]float32, error) {
	return only(e.EmbedDocuments(ctx, []string{text}))
}

// Gemini is an [Embedder] for the Gemini API.
type Gemini struct {
	Model string
	// BaseURL defaults to Google's, and only then does APIKey default to
	// GEMINI_API_KEY or GOOGLE_API_KEY.
	BaseURL, APIKey string
	Client          *http.Client
}

// EmbedDocuments implements [Embedder].
func (e Gemini) EmbedDocuments(ctx context.Context, texts []string) ([][]float32, error) {
	return e.embed(ctx, "RETRIEVAL_DOCUMENT", texts)
}

// EmbedQuery implements [Embedder].
func (e Gemini) EmbedQuery(ctx context.Context, text string) ([]float32, error) {
	return only(e.embed(ctx, "RETRIEVAL_QUERY", []string{text}))
}

func (e Gemini) embed(ctx context.Context, task string, texts []string) ([][]float32, error) {
	if e.BaseURL == "" {
		e.BaseURL, e.APIKey = "https://generativelanguage.googleapis.com", cmp.Or(e.APIKey, os.Getenv("GEMINI_API_KEY"), os.Getenv("GOOGLE_API_KEY"))
	}
	header := http.Header{}
	if e.APIKey != "" {
		header.Set("X-Goog-Api-Key", e.APIKey)
	}
	model := "models/" + url.PathEscape(strings.TrimPrefix(e.Model, "models/"))
	return inBatches(e.Model, texts, func(batch []string) ([][]float32, error) {
		requests := make([]map[string]any, len(batch))
		for i, text := range batch {
			requests[i] = map[string]any{"model": model, "taskType": task, "content": map[string]any{"parts": []map[string]string{{"text": text}}}}
		}
		var reply struct {
			Embeddings []struct {
				Values []float32 `json:"values"`
			} `json:"embeddings"`
		}
		err := post(ctx, e.Client, strings.TrimRight(e.BaseURL, "/")+"/v1beta/"+model+":batchEmbedContents", header, map[string]any{"requests": requests}, &reply)
		vectors := make([][]float32, len(reply.Embeddings))
		for i, embedding := range reply.Embeddings {
			vectors[i] = embedding.Values
		}
		return vectors, err
	})
}

func inBatches(model string, texts []string, embed func(batch []string) ([][]float32, error)) ([][]float32, error) {
	all := make([][]float32, 0, len(texts))
	for batch := range slices.Chunk(slices.Clone(texts), embedBatch) {
		for i, text := range batch {
			batch[i] = cmp.Or(preview.Head(text, embedLength), " ") // An empty text is refused.
		}
		vectors, err := embed(batch)
		vectors = slices.DeleteFunc(vectors, func(v []float32) bool { return len(v) == 0 })
		if err == nil && len(vectors) != len(batch) {
			err = fmt.Errorf("got %d vectors for %d texts", len(vectors), len(batch))
		}
		if err != nil {
			return nil, fmt.Errorf("embedding with %s: %w", model, err)
		}
		all = append(all, vectors...)
	}
	return all, nil
}

func only(vectors [][]float32, err error) ([]float32, error) {
	if err != nil {
		return nil, err
	}
	return vectors[0], nil
}

func post(ctx context.Context, client *http.Client, url string, header http.Header, request, reply any) error {
	body, err := json.Marshal(request, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, embedTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header = header.Clone()
	req.Header.Set("Content-Type", "application/json")
	resp, err := cmp.Or(client, http.DefaultClient).Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(resp.Body, 500))
		return fmt.Errorf("HTTP %d: %s", resp.StatusCode, text)
	}
	return json.UnmarshalRead(resp.Body, reply)
}
