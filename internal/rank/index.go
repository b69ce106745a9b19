// Package rank orders documents by how well they answer a query: by words with
// BM25F, and by meaning too where there is an [Embedder].
//
// It knows documents only by number; the caller keeps their text.
package rank

import (
	"encoding/binary"
	"math"
	"slices"
	"sort"
	"sync"
)

// BM25's constants: how soon repeats stop counting, and how much length matters.
const (
	saturation = 1.0
	lengthBias = 0.3
)

// Index is a searchable set of documents. It never changes, and is safe for
// concurrent use.
type Index struct {
	weights   []float32
	headlines int      // see Builder.Terse
	lengths   []uint32 // in terms, by document and then field
	terms     []string // sorted
	postings  [][]byte // of each term

	worth []float32 // of one occurrence, laid out as lengths
	terse func() *terse
}

// Hit is a document that a query found. Scores compare only within one search.
type Hit struct {
	Doc   int
	Score float32
}

// Len returns the number of documents.
func (ix *Index) Len() int { return len(ix.lengths) / len(ix.weights) }

func (ix *Index) normalize() {
	fields := len(ix.weights)
	var total, filled [maxFields]float32
	for i, n := range ix.lengths {
		total[i%fields] += float32(n)
		filled[i%fields] += float32(min(n, 1))
	}
	ix.terse = sync.OnceValue(ix.study)
	ix.worth = make([]float32, len(ix.lengths))
	for i, n := range ix.lengths {
		if f := i % fields; n > 0 {
			ix.worth[i] = ix.weights[f] / (1 - lengthBias + lengthBias*float32(n)*filled[f]/total[f])
		}
	}
}

// Search returns the k best documents that share a term with the query, best
// first and ties in document order. If keep is not nil, it must accept them.
func (ix *Index) Search(query string, k int, keep func(doc int) bool) []Hit {
	return top(ix.scores(query), k, keep)
}

func (ix *Index) scores(query string) []float32 {
	terms := Terms(query)
	if ix.headlines > 0 {
		return ix.terse().scores(terms)
	}
	total := make([]float32, ix.Len())
	var matches []Hit
	for _, term := range ix.known(terms) {
		matches = ix.frequencies(matches[:0], term)
		weight := ix.rarity(float32(len(matches)))
		for _, m := range matches {
			total[m.Doc] += weight * saturate(m.Score)
		}
	}
	return total
}

// known returns the numbers of the terms that are in the index, each once.
func (ix *Index) known(terms []string) (numbers []int) {
	for _, term := range terms {
		if i, found := slices.BinarySearch(ix.terms, term); found {
			numbers = append(numbers, i)
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

// frequencies appends the documents that have a term, scored by its weighted count.
func (ix *Index) frequencies(matches []Hit, term int) []Hit {
	fields, last := len(ix.weights), -1
	for p := ix.reader(term); p.next(); last = p.doc {
		if p.doc != last {
			matches = append(matches, Hit{Doc: p.doc})
		}
		matches[len(matches)-1].Score += float32(p.count) * ix.worth[p.doc*fields+p.field]
	}
	return matches
}

// rarity is BM25's inverse document frequency, of a term that so many documents have.
func (ix *Index) rarity(documents float32) float32 {
	return float32(math.Log(float64(1 + (float32(ix.Len())-documents+0.5)/(documents+0.5))))
}

func saturate(frequency float32) float32 { return frequency / (frequency + saturation) }

// top returns the k highest positive scores.
func top(scores []float32, k int, keep func(doc int) bool) []Hit {
	if k <= 0 {
		return nil
	}
	var hits []Hit
	var floor float32
	for doc, score := range scores {
		if score > floor && (keep == nil || keep(doc)) {
			at := sort.Search(len(hits), func(i int) bool { return hits[i].Score < score })
			if hits = slices.Insert(hits, at, Hit{doc, score}); len(hits) >= k {
				hits, floor = hits[:k], hits[k-1].Score
			}
		}
	}
	return hits
}

// reader steps through a term's postings.
type reader struct {
	rest              []byte
	doc, field, count int
}

func (ix *Index) reader(term int) reader { return reader{rest: ix.postings[term]} }

func (r *reader) next() bool {
	if len(r.rest) < 2 {
		return false
	}
	step, packed, size := uint64(r.rest[0]), uint64(r.rest[1]), 2
	if (step|packed)&0x80 != 0 {
		var more int
		step, size = binary.Uvarint(r.rest)
		packed, more = binary.Uvarint(r.rest[size:])
		size += more
	}
	r.rest, r.doc, r.field, r.count = r.rest[size:], r.doc+int(step), int(packed%maxFields), int(packed/maxFields)
	return true
}
