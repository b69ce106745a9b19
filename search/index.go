package search

import (
	"bytes"
	"cmp"
	"context"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/preview"
	"github.com/toolpost/toolpost/internal/rank"
)

// The fields that a tool is indexed by.
const (
	fieldName = iota
	fieldDescription
	fieldParameter
	fieldParameterDescription
	fieldEnum
	fieldGroup
	fieldCount
)

func newBuilder() *rank.Builder {
	return rank.NewBuilder(2, 1, 1, 0.6, 1.2, 1).Terse(fieldDescription + 1)
}

// Index ranks tools for a query. It is safe for concurrent use.
type Index struct {
	tools    []*toolpost.Tool
	byName   map[string]int
	words    *rank.Index
	embedder Embedder

	mu      sync.Mutex
	vectors *rank.Vectors // made by the first search that succeeds
}

// NewIndex indexes the tools' names, descriptions, parameters and groups. With
// an embedder, which may be nil, it ranks by meaning as well as by words.
func NewIndex(tools []*toolpost.Tool, embedder Embedder) *Index {
	ix := &Index{tools: tools, byName: make(map[string]int, len(tools)), embedder: embedder}
	for i, t := range slices.Backward(tools) {
		ix.byName[t.Name] = i
	}
	shares := slices.Collect(slices.Chunk(tools, max(len(tools)/runtime.GOMAXPROCS(0)+1, 500)))
	grouped := slices.ContainsFunc(tools, func(t *toolpost.Tool) bool { return t.Group != tools[0].Group })
	parts := make([]*rank.Index, len(shares))
	var wg sync.WaitGroup
	for i, share := range shares {
		wg.Go(func() { parts[i] = indexWords(share, grouped) })
	}
	wg.Wait()
	all := newBuilder()
	for _, part := range parts {
		all.Copy(part, nil)
	}
	ix.words = all.Index()
	return ix
}

// indexWords leaves out a group that every tool has, which would only make its words common.
func indexWords(tools []*toolpost.Tool, grouped bool) *rank.Index {
	b := newBuilder()
	var r schemaReader
	for _, t := range tools {
		r.read(t.InputSchema)
		group := ""
		if grouped {
			group = t.Group
		}
		b.Add(t.Name, t.Description, string(r.text[fieldParameter]), string(r.text[fieldParameterDescription]), string(r.text[fieldEnum]), group)
	}
	return b.Index()
}

// Find returns the k best tools for the query, best first. A tool's exact name
// always finds it first.
func (ix *Index) Find(ctx context.Context, query string, k int) ([]*toolpost.Tool, error) {
	docs, err := ix.find(ctx, query, k, nil)
	found := make([]*toolpost.Tool, len(docs))
	for i, doc := range docs {
		found[i] = ix.tools[doc]
	}
	return found, err
}

// find ranks by words alone if the embedder fails, and returns its error too.
func (ix *Index) find(ctx context.Context, query string, k int, keep func(doc int) bool) ([]int, error) {
	if query = strings.TrimSpace(query); query == "" || k <= 0 {
		return nil, nil
	}
	var hits []rank.Hit
	vectors, err := ix.meanings(ctx)
	if err == nil {
		hits, err = ix.words.Hybrid(ctx, vectors, query, k, keep)
	}
	if err != nil {
		hits = ix.words.Search(query, k, keep)
	}
	docs := ix.named(query, keep)
	for _, hit := range hits {
		if !slices.Contains(docs, hit.Doc) {
			docs = append(docs, hit.Doc)
		}
	}
	return docs[:min(k, len(docs))], err
}

// named returns the tools that the query lists, if it is nothing but their names.
func (ix *Index) named(query string, keep func(doc int) bool) (docs []int) {
	names := []string{query}
	if _, whole := ix.byName[query]; !whole {
		names = strings.Split(query, ",")
	}
	for _, name := range names {
		doc, found := ix.byName[strings.Trim(name, " \t\n\"'`")]
		if !found || keep != nil && !keep(doc) {
			return nil
		} else if !slices.Contains(docs, doc) {
			docs = append(docs, doc)
		}
	}
	return docs
}

// gistLength keeps a tool's text within the 256 to 512 tokens that small embedding models read.
const gistLength = 600

func (ix *Index) meanings(ctx context.Context) (*rank.Vectors, error) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	if ix.embedder == nil || ix.vectors != nil {
		return ix.vectors, nil
	}
	names, descriptions := make([]string, len(ix.tools)), make([]string, len(ix.tools))
	for i, t := range ix.tools {
		names[i] = rank.Spell(t.Name)
		descriptions[i] = preview.Head(cmp.Or(t.Description, names[i]), gistLength)
	}
	// In one text, a long description would drown the name.
	byName, err := rank.Embed(ctx, ix.embedder, names)
	if err != nil {
		return nil, err
	}
	byDescription, err := rank.Embed(ctx, ix.embedder, descriptions)
	if err != nil {
		return nil, err
	}
	ix.vectors = byDescription.Blend(byName, 0.5)
	return ix.vectors, nil
}

// schemaReader gathers the words of a schema without building its tree.
type schemaReader struct {
	jsontext.Decoder
	text [fieldCount][]byte
}

func (r *schemaReader) read(schema toolpost.JSON) {
	for field := range r.text {
		r.text[field] = r.text[field][:0]
	}
	r.Reset(bytes.NewBuffer(schema), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	r.value(noField, false)
}

const noField = -1

// value reads one value, whose strings belong to field. It reports false where
// the JSON is broken; what came before that still counts.
func (r *schemaReader) value(field int, isProperties bool) bool {
	kind := r.PeekKind()
	if kind != '{' && kind != '[' {
		raw, err := r.ReadValue()
		if kind == '"' && field != noField {
			r.add(field, raw)
		}
		return err == nil
	}
	_, err := r.ReadToken()
	for err == nil && r.PeekKind() != '}' && r.PeekKind() != ']' {
		inner, innerProperties := field, false
		if kind == '{' {
			key, err := r.ReadValue()
			switch inner = noField; {
			case err != nil:
				return false
			case isProperties:
				r.add(fieldParameter, key)
			case string(key) == `"description"`:
				inner = fieldParameterDescription
			case string(key) == `"enum"`, string(key) == `"const"`:
				inner = fieldEnum
			default:
				innerProperties = string(key) == `"properties"`
			}
		}
		if !r.value(inner, innerProperties) {
			return false
		}
	}
	_, err = r.ReadToken()
	return err == nil
}

func (r *schemaReader) add(field int, quoted []byte) {
	r.text[field], _ = jsontext.AppendUnquote(r.text[field], quoted) // Bad UTF-8 is replaced.
	r.text[field] = append(r.text[field], '\n')
}
