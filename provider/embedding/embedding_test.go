package embedding_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/testenv"
	"github.com/toolpost/toolpost/provider/embedding"
	"github.com/toolpost/toolpost/search"
)

func open(t *testing.T, name string, handle http.HandlerFunc) *embedding.Model {
	t.Helper()
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	model, err := embedding.Open(name, server.URL, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func TestOpenAIBatchesRetriesAndShortens(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "test-key")
	requests := 0
	model := open(t, "openai/small", func(w http.ResponseWriter, r *http.Request) {
		var in struct {
			Model string   `json:"model"`
			Input []string `json:"input"`
		}
		err := json.UnmarshalRead(r.Body, &in)
		switch requests++; {
		case err != nil || r.URL.Path != "/embeddings" || r.Header.Get("Authorization") != "Bearer test-key" || in.Model != "small" || slices.Contains(in.Input, ""):
			http.Error(w, "bad request", http.StatusBadRequest)
		case requests == 1:
			w.Header().Set("Retry-After", "0")
			http.Error(w, "slow down", http.StatusTooManyRequests)
		case slices.ContainsFunc(in.Input, func(text string) bool { return len(text) > 500 }):
			http.Error(w, "This model's maximum context length is 8192 tokens", http.StatusBadRequest)
		default:
			var items []string
			for i, text := range slices.Backward(in.Input) {
				items = append(items, fmt.Sprintf(`{"index":%d,"embedding":[%d]}`, i, len(text)))
			}
			fmt.Fprintf(w, `{"data":[%s]}`, strings.Join(items, ","))
		}
	})
	texts := []string{"", strings.Repeat("long", 9000)}
	for n := 2; n < 150; n++ {
		texts = append(texts, strings.Repeat("x", n))
	}
	vectors, err := model.EmbedDocuments(t.Context(), texts)
	if err != nil || vectors[1][0] < 300 {
		t.Fatal(vectors, err)
	}
	for n := 2; n < len(texts); n++ {
		if vectors[n][0] != float32(n) {
			t.Fatalf("text %d got the vector %v", n, vectors[n])
		}
	}
}

func TestGemini(t *testing.T) {
	t.Setenv("GOOGLE_API_KEY", "test-key")
	var got string
	model := open(t, "gemini/gemini-embedding-001", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got = r.URL.Path + " " + r.Header.Get("X-Goog-Api-Key") + " " + string(body)
		fmt.Fprint(w, `{"embeddings":[{"values":[0.5,1]}]}`)
	})
	if vector, err := model.EmbedQuery(t.Context(), "hi"); err != nil || !slices.Equal(vector, []float32{0.5, 1}) {
		t.Error(vector, err)
	}
	for _, want := range []string{"/v1beta/models/gemini-embedding-001:batchEmbedContents test-key ", `"content":{"parts":[{"text":"hi"}]}`, `"taskType":"RETRIEVAL_QUERY"`, `"model":"models/gemini-embedding-001"`} {
		if !strings.Contains(got, want) {
			t.Errorf("%s is not in %s", want, got)
		}
	}
	if _, err := model.EmbedDocuments(t.Context(), []string{"a", "b"}); err == nil || !strings.Contains(err.Error(), "1 vectors for 2 texts") {
		t.Error(err)
	}
}

func TestBadNames(t *testing.T) {
	for _, name := range []string{"minilm", "anthropic/claude", "local/"} {
		if _, err := embedding.Open(name, "", ""); !errors.Is(err, toolpost.ErrConfig) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestLocalModelFindsByMeaning(t *testing.T) {
	if _, err := os.Stat(testenv.Cache("models", "all-minilm-l6-v2.gguf")); err != nil {
		t.Skip("this needs a real model: scripts/local-embedder installs it")
	}
	model, err := embedding.Open("local/all-MiniLM-L6-v2", "", t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer model.Close()
	index := search.NewIndex([]*toolpost.Tool{{Name: "send_mail"}, {Name: "get_forecast", Description: "Gives the weather."}, {Name: "hash", Description: "Digests bytes."}}, model)
	for _, query := range []string{"do I need an umbrella", "do I need an umbrella? " + strings.Repeat("rain? snow! ", 400)} {
		if found, err := index.Find(t.Context(), query, 1); err != nil || found[0].Name != "get_forecast" {
			t.Error(found, err)
		}
	}
}
