package docs

import (
	"bufio"
	"cmp"
	"encoding/gob"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/toolpost/toolpost/internal/rank"
)

// storeVersion also changes with the way that files are cut into passages.
const storeVersion = 1

// stored is the content of [Options.IndexFile].
type stored struct {
	Version int
	Folder  string
	Files   []*file
	Index   []byte
}

// load returns the stored index, or an empty one if that is missing or unusable.
func (t *Toolset) load() *snapshot {
	empty := newSnapshot(nil, newBuilder().Index())
	f, err := os.Open(t.opts.IndexFile)
	if err != nil {
		return empty
	}
	defer f.Close()
	var content stored
	if gob.NewDecoder(bufio.NewReader(f)).Decode(&content) != nil || content.Version != storeVersion || content.Folder != t.root.Name() {
		return empty
	}
	index, err := rank.Decode(content.Index)
	if s := newSnapshot(content.Files, index); err == nil && s.first[len(s.files)] == index.Len() {
		return s
	}
	return empty
}

// save does not fail a search, since all that is lost is time.
func (t *Toolset) save(s *snapshot) {
	if t.opts.IndexFile == "" {
		return
	}
	if err := writeAtomically(t.opts.IndexFile, stored{storeVersion, t.root.Name(), s.files, s.index.Encode()}); err != nil {
		slog.Warn("the index of the documents was not saved", "error", err)
	}
}

func writeAtomically(name string, content stored) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(name), ".index-")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	if err := cmp.Or(gob.NewEncoder(f).Encode(content), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), name)
}
