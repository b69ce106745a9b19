package rank

import (
	"context"
	"fmt"
	"math"
	"slices"
)

// Embedder turns text into vectors that lie close where meanings do.
// Its public form is search.Embedder.
type Embedder interface {
	// EmbedDocuments returns one vector for each text, however many there are.
	EmbedDocuments(ctx context.Context, texts []string) ([][]float32, error)
	EmbedQuery(ctx context.Context, text string) ([]float32, error)
}

// Vectors holds the meaning of each document of an [Index], in the same order.
// It is safe for concurrent use.
type Vectors struct {
	embedder Embedder
	vectors  [][]float32
	norms    []float32
}

// Embed returns the vectors of texts, one text for each document.
func Embed(ctx context.Context, embedder Embedder, texts []string) (*Vectors, error) {
	vectors, err := embedder.EmbedDocuments(ctx, texts)
	if err != nil {
		return nil, err
	} else if len(vectors) != len(texts) {
		return nil, fmt.Errorf("the embedding model gave %d vectors for %d texts", len(vectors), len(texts))
	}
	v := &Vectors{embedder: embedder, vectors: vectors, norms: make([]float32, len(vectors))}
	for i, vector := range vectors {
		v.norms[i] = norm2(vector)
	}
	return v, nil
}

// Blend returns vectors whose similarity to a query is v's, plus weight times
// that of another text for each of the same documents.
func (v *Vectors) Blend(other *Vectors, weight float32) *Vectors {
	sum := &Vectors{embedder: v.embedder, vectors: make([][]float32, len(v.vectors)), norms: slices.Repeat([]float32{1}, len(v.vectors))}
	for doc, a := range v.vectors {
		b := other.vectors[doc]
		sum.vectors[doc] = make([]float32, min(len(a), len(b))) // A search reports sizes that differ.
		for i := range sum.vectors[doc] {
			sum.vectors[doc][i] = a[i]/(v.norms[doc]+tiny) + weight*b[i]/(other.norms[doc]+tiny)
		}
	}
	return sum
}

// tiny keeps a divisor from being zero.
const tiny = 1e-6

// wordsShare is how much of a hybrid score comes from the words.
const wordsShare = 0.35

// Hybrid is [Index.Search] by words and meaning together, so a hit need not
// share a term with the query. With nil vectors it is Search.
func (ix *Index) Hybrid(ctx context.Context, vectors *Vectors, query string, k int, keep func(doc int) bool) ([]Hit, error) {
	if vectors == nil || ix.Len() == 0 {
		return ix.Search(query, k, keep), nil
	} else if len(vectors.vectors) != ix.Len() {
		return nil, fmt.Errorf("rank: %d vectors for %d documents", len(vectors.vectors), ix.Len())
	}
	meaning, err := vectors.similarities(ctx, query)
	if err != nil {
		return nil, err
	}
	// Models differ in their range of similarities, so each side is scaled to end at 1.
	scores := ix.scores(query)
	best, nearest, farthest := slices.Max(scores)+tiny, slices.Max(meaning), slices.Min(meaning)-tiny
	for doc := range scores {
		scores[doc] = wordsShare*scores[doc]/best + (1-wordsShare)*(meaning[doc]-farthest)/(nearest-farthest)
	}
	return top(scores, k, keep), nil
}

func (v *Vectors) similarities(ctx context.Context, query string) ([]float32, error) {
	wanted, err := v.embedder.EmbedQuery(ctx, query)
	if err != nil {
		return nil, err
	}
	cosines, size := make([]float32, len(v.vectors)), norm2(wanted)
	for doc, vector := range v.vectors {
		if len(vector) != len(wanted) {
			return nil, fmt.Errorf("the embedding model gave vectors of %d and of %d dimensions; if the model has changed, delete its cached vectors", len(vector), len(wanted))
		}
		if scale := size * v.norms[doc]; scale > 0 {
			cosines[doc] = dot(wanted, vector) / scale
		}
	}
	return cosines, nil
}

func norm2(v []float32) float32 { return float32(math.Sqrt(float64(dot(v, v)))) }

// dot keeps four sums, so that each addition need not wait for the last.
func dot(a, b []float32) float32 {
	var s0, s1, s2, s3 float32
	for ; len(a) >= 4 && len(b) >= 4; a, b = a[4:], b[4:] {
		s0, s1, s2, s3 = s0+a[0]*b[0], s1+a[1]*b[1], s2+a[2]*b[2], s3+a[3]*b[3]
	}
	for i := range a {
		s0 += a[i] * b[i]
	}
	return s0 + s1 + s2 + s3
}
