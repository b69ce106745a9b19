// Package embedding connects to embedding models, for ranking by meaning.
package embedding

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/preview"
	"github.com/toolpost/toolpost/internal/wire"
)

const (
	batchSize = 64   // texts in a request; Gemini takes at most 100
	maxLength = 6000 // bytes of a text, which is within what hosted models take
)

// protocol embeds one batch. It is a search.Embedder.
type protocol func(ctx context.Context, texts []string, isQuery bool) ([][]float32, error)

func (p protocol) EmbedQuery(ctx context.Context, text string) ([]float32, error) {
	vectors, err := p.embed(ctx, []string{text}, true)
	if err != nil {
		return nil, err
	}
	return vectors[0], nil
}

func (p protocol) EmbedDocuments(ctx context.Context, texts []string) ([][]float32, error) {
	return p.inBatches(ctx, texts, batchSize, false)
}

func (p protocol) inBatches(ctx context.Context, texts []string, size int, isQuery bool) (all [][]float32, _ error) {
	for batch := range slices.Chunk(texts, size) {
		vectors, err := p.embed(ctx, batch, isQuery)
		if err != nil {
			return nil, err
		}
		all = append(all, vectors...)
	}
	return all, nil
}

// embed shortens a text that the model finds too long, since its limit is not known beforehand.
func (p protocol) embed(ctx context.Context, texts []string, isQuery bool) ([][]float32, error) {
	texts = slices.Clone(texts)
	for i, text := range texts {
		texts[i] = cmp.Or(preview.Head(text, maxLength), " ") // An empty text is refused.
	}
	vectors, err := p(ctx, texts, isQuery)
	switch tooLong := errors.Is(err, toolpost.ErrContextOverflow); {
	case tooLong && len(texts) > 1:
		return p.inBatches(ctx, texts, 1, isQuery)
	case tooLong && len(texts[0]) > 100:
		return p.embed(ctx, []string{preview.Head(texts[0], len(texts[0])*2/3)}, isQuery)
	case err != nil:
		return nil, err
	}
	if vectors = slices.DeleteFunc(vectors, func(v []float32) bool { return len(v) == 0 }); len(vectors) != len(texts) {
		return nil, fmt.Errorf("the embedding model gave %d vectors for %d texts", len(vectors), len(texts))
	}
	return vectors, nil
}

// post makes a request as a chat model would, with the same retries and errors.
func post(ctx context.Context, x wire.Exchange, request, response any) error {
	x.Body, x.Transcript = wire.Body{wire.Marshal(request)}, &wire.Transcript{}
	x.NewDecoder = func(*wire.Sink) wire.Decoder { return decoder{response} }
	_, err := x.Send(ctx)
	return err
}

type decoder struct{ into any }

func (d decoder) Whole(body []byte) error { return wire.Unmarshal(body, d.into) }
func (decoder) Event([]byte) (bool, error) {
	return false, errors.New("the server sent a stream, not embeddings")
}
func (decoder) Reply() *toolpost.Reply { return &toolpost.Reply{Message: &toolpost.Message{}} }
