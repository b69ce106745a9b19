package rank

import (
	"encoding/binary"
	"maps"
	"slices"
	"strings"
)

// maxFields is how many fields a posting can tell apart.
const maxFields = 8

// Builder gathers documents for an [Index]. They are numbered from 0 in the
// order that they come. To use several cores, fill a builder on each and join
// their indexes with [Builder.Copy].
type Builder struct {
	weights   []float32
	headlines int
	lengths   []uint32
	lists     map[string]*list
	// words saves stemming a word twice, which is most of the cost of indexing.
	words map[string][]*list
	pairs map[[2]*list]*list
	found []*list // in the field being added
}

// list is one term's postings. Each is two varints: the step from the previous
// posting's document, and count*maxFields + field.
type list struct {
	term     string
	postings []byte
	lastDoc  int
	count    int // in the field being added
}

func (l *list) append(doc, field, count int) {
	l.postings = binary.AppendUvarint(l.postings, uint64(doc-l.lastDoc))
	l.postings = binary.AppendUvarint(l.postings, uint64(count*maxFields+field))
	l.lastDoc = doc
}

// NewBuilder begins an index whose documents have one field for each weight,
// from one to eight. Ordinary text weighs 1.
func NewBuilder(weights ...float32) *Builder {
	if len(weights) == 0 || len(weights) > maxFields {
		panic("rank: an index has from one to eight fields")
	}
	return &Builder{weights: weights, lists: map[string]*list{}, words: map[string][]*list{}}
}

// Terse says that each document is a few lines, and that its first headlines
// fields say what it is about. The index then makes more of each word, at a cost
// that long text could not bear. Call it before the first Add.
func (b *Builder) Terse(headlines int) *Builder {
	b.headlines, b.pairs = headlines, map[[2]*list]*list{}
	return b
}

// Len returns the number of documents so far.
func (b *Builder) Len() int { return len(b.lengths) / len(b.weights) }

// Add indexes a document, given as the text of each field, and returns its
// number. The text is not kept.
func (b *Builder) Add(fields ...string) int {
	doc := b.Len()
	for field := range b.weights {
		length := 0
		if field < len(fields) {
			length = b.addField(doc, field, fields[field])
		}
		b.lengths = append(b.lengths, uint32(length))
	}
	return doc
}

func (b *Builder) addField(doc, field int, text string) (length int) {
	var previous *list
	for word := range Words(text) {
		lists, known := b.words[word]
		if !known {
			word = strings.Clone(word)
			for _, term := range appendTerms(nil, word) {
				lists = append(lists, b.list(term))
			}
			b.words[word] = lists
		}
		for _, l := range lists {
			if b.count(l); previous != nil && field < b.headlines {
				b.count(b.pair(previous, l))
			}
			previous = l
		}
		length += len(lists)
	}
	for _, l := range b.found {
		l.append(doc, field, l.count)
		l.count = 0
	}
	b.found = b.found[:0]
	return length
}

func (b *Builder) count(l *list) {
	if l.count++; l.count == 1 {
		b.found = append(b.found, l)
	}
}

func (b *Builder) pair(first, second *list) *list {
	l := b.pairs[[2]*list{first, second}]
	if l == nil {
		l = b.list(pairTerm(first.term, second.term))
		b.pairs[[2]*list{first, second}] = l
	}
	return l
}

func (b *Builder) list(term string) *list {
	l := b.lists[term]
	if l == nil {
		l = &list{term: term}
		b.lists[term] = l
	}
	return l
}

// Copy adds those documents of an index that keep accepts, in their order,
// without their text. A nil keep accepts all. The fields must be the builder's.
func (b *Builder) Copy(from *Index, keep func(doc int) bool) {
	fields := len(b.weights)
	moved := make([]int, from.Len())
	for doc := range moved {
		if moved[doc] = -1; keep == nil || keep(doc) {
			moved[doc] = b.Len()
			b.lengths = append(b.lengths, from.lengths[doc*fields:][:fields]...)
		}
	}
	for i, term := range from.terms {
		var l *list
		for p := from.reader(i); p.next(); {
			if moved[p.doc] < 0 {
				continue
			}
			if l == nil {
				l = b.list(term)
			}
			l.append(moved[p.doc], p.field, p.count)
		}
	}
}

// Index returns an index of the documents so far.
func (b *Builder) Index() *Index {
	ix := &Index{weights: b.weights, headlines: b.headlines, lengths: slices.Clone(b.lengths), terms: slices.Sorted(maps.Keys(b.lists))}
	ix.postings = make([][]byte, len(ix.terms))
	for i, term := range ix.terms {
		ix.postings[i] = b.lists[term].postings
	}
	ix.normalize()
	return ix
}
