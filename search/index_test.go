package search_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/catalogue"
	"github.com/toolpost/toolpost/internal/testenv"
	"github.com/toolpost/toolpost/search"
	tt "github.com/toolpost/toolpost/toolposttest"
)

func TestLexicalRecallAndExactNames(t *testing.T) {
	for set, floor := range map[string]float64{"bfcl": 86, "toole": 63, "azure-mcp": 96} {
		tools, err := catalogue.Load(testenv.Data(t, "tool-retrieval", set, "tools.jsonl"))
		if err != nil {
			t.Fatal(err)
		}
		index := search.NewIndex(tools, nil)
		for _, tool := range tools {
			if found, _ := index.Find(t.Context(), tool.Name, 1); len(found) != 1 || found[0] != tool {
				t.Errorf("%s is not the first hit for its name", tool.Name)
			}
		}
		lines, _ := os.ReadFile(testenv.Data(t, "tool-retrieval", set, "queries.jsonl"))
		var recalled, queries float64
		for line := range bytes.Lines(lines) {
			var q struct {
				Query    string   `json:"query"`
				Relevant []string `json:"relevant"`
			}
			if err := json.Unmarshal(line, &q); err != nil {
				t.Fatal(err)
			}
			found, _ := index.Find(t.Context(), q.Query, 5)
			found = slices.DeleteFunc(found, func(tool *toolpost.Tool) bool { return !slices.Contains(q.Relevant, tool.Name) })
			recalled, queries = recalled+float64(len(found))/float64(len(q.Relevant)), queries+1
		}
		if recall := 100 * recalled / queries; !(recall >= floor) {
			t.Errorf("%s: recall@5 is %.1f, below %.0f", set, recall, floor)
		}
	}
}

func TestEveryPartOfADefinitionIsIndexed(t *testing.T) {
	index := search.NewIndex([]*toolpost.Tool{
		{Name: "a", InputSchema: toolpost.JSON(`{"properties":{"description":{"items":{"properties":{"postCode":{"description":"line\nalpha"}}}}}}`)},
		{Name: "b", InputSchema: toolpost.JSON(`{"anyOf":[{"enum":["kelvin",1]}],"description":"cut off`)},
		{Name: "keyvault_get", Description: "查询天气", Group: "azure"},
	}, nil)
	for query, want := range map[string]string{"post code": "a", "alpha": "a", "description": "a", "kelvin": "b", "天气": "keyvault_get", "azure": "keyvault_get", "the vault key vault": "keyvault_get"} {
		if found, err := index.Find(t.Context(), query, 5); err != nil || len(found) != 1 || found[0].Name != want {
			t.Errorf("%q found %v, %v", query, found, err)
		}
	}
}

// thesaurus stands in for an embedding model that knows one thing.
type thesaurus struct {
	embedded int
	err      error
}

func (e *thesaurus) EmbedQuery(_ context.Context, text string) ([]float32, error) {
	if strings.Contains(text, "money") || strings.Contains(text, "reimburse") {
		return []float32{1, 0}, e.err
	}
	return []float32{0, 1}, e.err
}

func (e *thesaurus) EmbedDocuments(ctx context.Context, texts []string) (vectors [][]float32, _ error) {
	for _, text := range texts {
		vector, _ := e.EmbedQuery(ctx, text)
		vectors, e.embedded = append(vectors, vector), e.embedded+1
	}
	return vectors, e.err
}

func TestHybridSearchOutlivesItsEmbedder(t *testing.T) {
	embedder := &thesaurus{err: errors.New("down")}
	agent := behind(shop(50), search.Config{Embedder: embedder})
	for _, query := range []string{"refund", "reimburse"} {
		result, _ := run(t, agent, tt.Call("search_tools", `{"query":"`+query+`"}`))
		if got := result.Calls[0].Result.Text; !strings.HasPrefix(got, "// Gives the customer") {
			t.Errorf("%s found %s", query, got)
		}
		embedder.err = nil
	}
}

func TestCachedEmbedsEachTextOnceAndSurvivesDamage(t *testing.T) {
	file := filepath.Join(t.TempDir(), "new", "vectors")
	embed := func(want int, texts ...string) {
		t.Helper()
		embedder := &thesaurus{}
		vectors, err := search.Cached(embedder, file).EmbedDocuments(t.Context(), texts)
		if err != nil || embedder.embedded != want || !slices.Equal(vectors[0], []float32{1, 0}) || !slices.Equal(vectors[1], []float32{0, 1}) {
			t.Fatalf("embedded %d, want %d: %v, %v", embedder.embedded, want, vectors, err)
		}
	}
	embed(2, "money", "cats", "cats")
	embed(1, "money", "cats", "dogs")
	data, _ := os.ReadFile(file)
	if err := os.WriteFile(file, data[:len(data)-5], 0o600); err != nil { // A write that was cut off.
		t.Fatal(err)
	}
	embed(1, "money", "cats", "dogs")
	embed(0, "money", "cats", "dogs")
}
