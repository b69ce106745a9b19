package rank

import (
	"math"
	"slices"
	"strings"
)

// How much each kind of evidence counts, beside a term of the query at 1.
const (
	relativeWeight = 0.6 // "config" for "configuration", or the other way round
	compoundWeight = 0.8 // "keyvault" for "key vault"
	pairWeight     = 0.7 // two terms in the query's order
	coverageBonus  = 0.2 // for a headline whose every term is in the query
)

const (
	shortestStem = 3  // bytes that relatives have in common
	mostLonger   = 24 // relatives of one term
)

// terse scores documents that are too short for BM25 alone, since they may well
// lack the query's exact word, and most words that they share with it are incidental.
type terse struct {
	*Index
	matches    [][]Hit   // of each term, scored by saturated frequency
	rarities   []float32 // of each term
	topicality []float32 // of each term
	shares     [][]Hit   // of each term: how much of each document's headlines it makes up
}

// pairTerm sorts before every word, so that it is nobody's relative.
func pairTerm(first, second string) string { return " " + first + " " + second }

func (ix *Index) study() *terse {
	n, fields := len(ix.terms), len(ix.weights)
	t := &terse{ix, make([][]Hit, n), make([]float32, n), make([]float32, n), make([][]Hit, n)}
	mass := make([]float32, len(ix.lengths))
	for term, text := range ix.terms {
		t.matches[term] = ix.frequencies(nil, term)
		var documents, strength float32
		for i, m := range t.matches[term] {
			documents += min(m.Score, 1) // A passing mention does not make a word common.
			strength += saturate(m.Score)
			t.matches[term][i].Score = saturate(m.Score)
		}
		// A word that documents are about recurs in them, and stands in their titles.
		t.topicality[term] = float32(math.Sqrt(float64(strength / float32(len(t.matches[term])) / saturate(1))))
		t.rarities[term] = ix.rarity(documents)
		for p := ix.reader(term); text[0] != ' ' && p.next(); {
			if p.field < ix.headlines {
				mass[p.doc*fields+p.field] += t.rarities[term]
				t.shares[term] = append(t.shares[term], Hit{Doc: p.doc*fields + p.field})
			}
		}
	}
	for term, shares := range t.shares {
		for i, share := range shares {
			shares[i] = Hit{share.Doc / fields, t.rarities[term] / mass[share.Doc]}
		}
	}
	return t
}

func (t *terse) scores(terms []string) []float32 {
	var pairs, compounds []string
	for i := 1; i < len(terms); i++ {
		pairs = append(pairs, pairTerm(terms[i-1], terms[i]))
		compounds = append(compounds, terms[i-1]+terms[i], terms[i-1]+"e"+terms[i]) // Stemming drops a final e.
	}
	slices.Sort(terms)
	terms = slices.Compact(terms)
	compounds = slices.DeleteFunc(compounds, func(c string) bool { _, found := slices.BinarySearch(terms, c); return found })

	total, scratch := make([]float32, t.Len()), make([]float32, t.Len())
	for _, term := range terms {
		t.addFamily(total, scratch, term)
	}
	for _, term := range t.known(compounds) {
		add(total, t.matches[term], compoundWeight*t.rarities[term]*t.topicality[term])
	}
	for _, term := range t.known(pairs) {
		add(total, t.matches[term], pairWeight*t.rarities[term])
	}
	for _, term := range t.known(append(terms, compounds...)) {
		add(scratch, t.shares[term], coverageBonus)
	}
	for doc, bonus := range scratch {
		total[doc] *= 1 + bonus
	}
	return total
}

func add(total []float32, matches []Hit, weight float32) {
	for _, m := range matches {
		total[m.Doc] += weight * m.Score
	}
}

// addFamily credits each document with its best match among a term and the
// term's relatives. best is all zeros before and after.
func (t *terse) addFamily(total, best []float32, text string) {
	at, found := slices.BinarySearch(t.terms, text)
	weight, rarity := float32(1), float32(math.MaxFloat32)
	if found {
		weight, rarity = t.topicality[at], t.rarities[at]
	}
	family := t.family(text, at)
	for _, term := range family {
		worth := weight * min(rarity, t.rarities[term])
		if t.terms[term] != text {
			worth *= relativeWeight
		}
		for _, m := range t.matches[term] {
			best[m.Doc] = max(best[m.Doc], worth*m.Score)
		}
	}
	for _, term := range family {
		for _, m := range t.matches[term] {
			total[m.Doc], best[m.Doc] = total[m.Doc]+best[m.Doc], 0
		}
	}
}

// family returns the terms that text begins with, and those that begin with it,
// which stand from at onwards. A number, or a very short word, has no relatives.
func (t *terse) family(text string, at int) []int {
	if len(text) < shortestStem || text[0] <= '9' {
		return t.known([]string{text})
	}
	var shorter []string
	for n := shortestStem; n < len(text); n++ {
		shorter = append(shorter, text[:n])
	}
	family := t.known(shorter)
	for term := at; term < min(at+mostLonger, len(t.terms)) && strings.HasPrefix(t.terms[term], text); term++ {
		family = append(family, term)
	}
	return family
}
