package rank_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/rank"
)

func TestTerms(t *testing.T) {
	for text, want := range map[string]string{
		"Please list the running jobs": "list run job",
		"getHTTPStatus of URLs":        "get http status gethttpstatus url",
		"list_pull-requests.v2":        "list pull request v2",
		"Café ＡＢＣ cafe\u0301":          "cafe abc cafe",
		"查询天气 猫 ok":                    "查询 询天 天气 猫 ok",
		"bad \xff bytes @[`{":          "bad byte",
		strings.Repeat("x", 200):       "",
	} {
		if got := strings.Join(rank.Terms(text), " "); got != want {
			t.Errorf("Terms(%q) = %q, want %q", text, got, want)
		}
	}
}

var pets = [][]string{{"Dogs", "They bark at cats."}, {"Cats", "They purr."}, {"Fish", "They swim."}, {"Birds", "They sing and avoid cats, cats, cats."}}

func build(docs [][]string) *rank.Index {
	b := rank.NewBuilder(5, 1)
	for _, fields := range docs {
		b.Add(fields...)
	}
	return b.Index()
}

func docs(hits []rank.Hit) (numbers []int) {
	for _, hit := range hits {
		numbers = append(numbers, hit.Doc)
	}
	return numbers
}

func TestSearchWeighsFieldsAndFilters(t *testing.T) {
	ix := build(pets)
	if got := docs(ix.Search("cat", 10, nil)); !slices.Equal(got, []int{1, 3, 0}) {
		t.Errorf("got %v", got)
	}
	if got := docs(ix.Search("cat", 1, func(doc int) bool { return doc != 1 })); !slices.Equal(got, []int{3}) {
		t.Errorf("filtered: got %v", got)
	}
	if got := build(nil).Search("cat", 5, nil); got != nil {
		t.Errorf("an empty index found %v", got)
	}
}

func TestCopyEqualsIndexingAfresh(t *testing.T) {
	stored, err := rank.Decode(build(pets).Encode())
	if err != nil {
		t.Fatal(err)
	}
	long := []string{"Lions", strings.Repeat("big cats ", 300)}
	b := rank.NewBuilder(5, 1)
	b.Add(long...)
	b.Copy(stored, func(doc int) bool { return doc != 2 })
	if !slices.Equal(b.Index().Encode(), build([][]string{long, pets[0], pets[1], pets[3]}).Encode()) {
		t.Error("the indexes differ")
	}
}

func TestDecodeRefusesDamage(t *testing.T) {
	data := build(pets).Encode()
	for i := range data {
		flipped := slices.Clone(data)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{flipped, data[:i]} {
			if _, err := rank.Decode(damaged); !errors.Is(err, rank.ErrStale) {
				t.Fatalf("damage at byte %d: %v", i, err)
			}
		}
	}
}

type table map[string][]float32

func (e table) EmbedQuery(_ context.Context, text string) ([]float32, error) { return e[text], nil }

func (e table) EmbedDocuments(_ context.Context, texts []string) (vectors [][]float32, _ error) {
	for _, text := range texts {
		vectors = append(vectors, e[text])
	}
	return vectors, nil
}

func TestHybridFindsByMeaning(t *testing.T) {
	embedder := table{"dog": {1, 0}, "cat": {1, 1}, "fish": {0, 9}, "bird": {0, 0}, "trout": {0.1, 1}, "odd": {1}}
	vectors, err := rank.Embed(t.Context(), embedder, []string{"dog", "cat", "fish", "bird"})
	if err != nil {
		t.Fatal(err)
	}
	if hits, err := build(pets).Hybrid(t.Context(), vectors, "trout", 2, nil); err != nil || !slices.Equal(docs(hits), []int{2, 1}) {
		t.Errorf("got %v, %v", hits, err)
	}
	if _, err := build(pets).Hybrid(t.Context(), vectors, "odd", 2, nil); err == nil {
		t.Error("vectors of different sizes were compared")
	}
}
