package search

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// Embedder turns text into vectors that lie close where meanings do. Package
// embedding has one for each provider.
type Embedder interface {
	// EmbedDocuments returns one vector for each text, however many there are.
	EmbedDocuments(ctx context.Context, texts []string) ([][]float32, error)
	EmbedQuery(ctx context.Context, text string) ([]float32, error)
}

// Cached keeps the vectors of documents in a file, so that each text is embedded
// once. Queries are not kept. Give each model a file of its own; processes may
// share one, and it can be deleted at any time.
func Cached(embedder Embedder, file string) Embedder { return &cache{Embedder: embedder, file: file} }

// The file is a list of entries: entryMark, the length of the body, the body
// and its CRC-32. The body is the text's SHA-256 and the vector. Numbers take
// four bytes, least significant first. Reading skips to the next mark after an
// entry that is damaged or of another version.
const entryMark = "tpv1"

// cacheBatch is how many new vectors are written at a time, so that little is
// lost if a long job is interrupted.
const cacheBatch = 256

type textHash = [sha256.Size]byte

type cache struct {
	Embedder
	file string

	mu      sync.Mutex
	vectors map[textHash][]float32 // nil until the file is read
}

func (c *cache) EmbedDocuments(ctx context.Context, texts []string) ([][]float32, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.vectors == nil {
		data, err := os.ReadFile(c.file)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("reading cached vectors: %w", err)
		}
		c.vectors = readEntries(data)
	}
	hashes := make([]textHash, len(texts))
	var missing []string
	for i, text := range texts {
		if hashes[i] = sha256.Sum256([]byte(text)); c.vectors[hashes[i]] == nil {
			missing = append(missing, text)
		}
	}
	slices.Sort(missing)
	for batch := range slices.Chunk(slices.Compact(missing), cacheBatch) {
		if err := c.fill(ctx, batch); err != nil {
			return nil, err
		}
	}
	vectors := make([][]float32, len(texts))
	for i, hash := range hashes {
		vectors[i] = c.vectors[hash]
	}
	return vectors, nil
}

func (c *cache) fill(ctx context.Context, texts []string) error {
	vectors, err := c.Embedder.EmbedDocuments(ctx, texts)
	if err != nil {
		return err
	} else if len(vectors) != len(texts) {
		return fmt.Errorf("the embedding model gave %d vectors for %d texts", len(vectors), len(texts))
	}
	var entries []byte
	for i, text := range texts {
		hash := sha256.Sum256([]byte(text))
		c.vectors[hash], entries = vectors[i], appendEntry(entries, hash, vectors[i])
	}
	if err := appendToFile(c.file, entries); err != nil {
		return fmt.Errorf("caching vectors: %w", err)
	}
	return nil
}

func appendToFile(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Close())
}

func appendEntry(out []byte, hash textHash, vector []float32) []byte {
	out = binary.LittleEndian.AppendUint32(append(out, entryMark...), uint32(len(hash)+4*len(vector)))
	body := len(out)
	out = append(out, hash[:]...)
	for _, x := range vector {
		out = binary.LittleEndian.AppendUint32(out, math.Float32bits(x))
	}
	return binary.LittleEndian.AppendUint32(out, crc32.ChecksumIEEE(out[body:]))
}

func readEntries(data []byte) map[textHash][]float32 {
	vectors := map[textHash][]float32{}
	for {
		if _, data, _ = bytes.Cut(data, []byte(entryMark)); len(data) < 4 {
			return vectors
		}
		size, rest := int64(binary.LittleEndian.Uint32(data)), data[4:]
		if size < sha256.Size || size+4 > int64(len(rest)) || crc32.ChecksumIEEE(rest[:size]) != binary.LittleEndian.Uint32(rest[size:]) {
			continue
		}
		vector := make([]float32, (size-sha256.Size)/4)
		for i := range vector {
			vector[i] = math.Float32frombits(binary.LittleEndian.Uint32(rest[sha256.Size+4*i:]))
		}
		vectors[textHash(rest[:sha256.Size])], data = vector, rest[size+4:]
	}
}
