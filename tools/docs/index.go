package docs

import (
	"context"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/toolpost/toolpost/internal/rank"
)

// snapshot is the index of the folder at one time. It never changes.
type snapshot struct {
	files   []*file // in the order of their passages in the index
	first   []int   // the number of each file's first passage
	byName  map[string]*file
	index   *rank.Index
	vectors *rank.Vectors
	checked time.Time
}

// newBuilder has fields for a passage's text, its heading and its file's name.
func newBuilder() *rank.Builder { return rank.NewBuilder(1, 2, 1) }

func newSnapshot(files []*file, index *rank.Index) *snapshot {
	s := &snapshot{files: files, first: make([]int, len(files)+1), byName: make(map[string]*file, len(files)), index: index}
	for i, f := range files {
		s.first[i+1], s.byName[f.Name] = s.first[i]+len(f.Passages), f
	}
	return s
}

func (s *snapshot) passage(doc int) (*file, passage) {
	next, _ := slices.BinarySearch(s.first, doc+1)
	return s.files[next-1], s.files[next-1].Passages[doc-s.first[next-1]]
}

func (s *snapshot) under(path string) func(doc int) bool {
	return func(doc int) bool {
		f, _ := s.passage(doc)
		return within(f.Name, path)
	}
}

// A folder of up to smallFolder files is checked for changes at every search. A
// larger one is checked this often, and whenever a hit turns out to be stale.
const (
	smallFolder   = 500
	checkInterval = 2 * time.Second
)

// update is one pass over the folder. It goes on if the search that began it
// times out, so that a later search finds the index ready.
type update struct {
	done   chan struct{}
	result *snapshot
	err    error
}

func (t *Toolset) snapshot(ctx context.Context, force bool) (*snapshot, error) {
	t.mu.Lock()
	old, u := t.current, t.updating
	if old != nil && !force && len(old.files) > smallFolder && time.Since(old.checked) < checkInterval {
		t.mu.Unlock()
		return old, nil
	}
	if u == nil {
		u = &update{done: make(chan struct{})}
		t.updating = u
		t.updates.Go(func() {
			defer close(u.done)
			u.result, u.err = t.update(t.ctx, old)
			t.mu.Lock()
			defer t.mu.Unlock()
			if t.updating = nil; u.err == nil {
				t.current = u.result
			}
		})
	}
	t.mu.Unlock()
	select {
	case <-u.done:
		return u.result, u.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (t *Toolset) update(ctx context.Context, old *snapshot) (*snapshot, error) {
	if old == nil {
		old = t.load()
	}
	kept, changed, err := t.compare(ctx, old)
	if err != nil {
		return nil, err
	}
	s := new(*old)
	if len(changed) > 0 || len(kept) < len(old.files) {
		if s, err = t.rebuild(ctx, old, kept, changed); err != nil {
			return nil, err
		}
		t.save(s)
	}
	if t.opts.Embedder != nil && s.vectors == nil && s.index.Len() > 0 {
		if s.vectors, err = t.embed(ctx, s); err != nil {
			return nil, err
		}
	}
	s.checked = time.Now()
	return s, nil
}

// rebuild indexes the changed files, a share on each core, and joins them to the kept ones.
func (t *Toolset) rebuild(ctx context.Context, old *snapshot, kept map[*file]bool, changed []*file) (*snapshot, error) {
	shares := slices.Collect(slices.Chunk(changed, len(changed)/runtime.GOMAXPROCS(0)+1))
	indexes := make([]*rank.Index, len(shares))
	var workers errgroup.Group
	for i, share := range shares {
		workers.Go(func() error {
			builder := newBuilder()
			for _, f := range share {
				if err := ctx.Err(); err != nil {
					return err
				}
				f.index(t.root, builder)
			}
			indexes[i] = builder.Index()
			return nil
		})
	}
	if err := workers.Wait(); err != nil {
		return nil, err
	}
	all := newBuilder()
	all.Copy(old.index, func(doc int) bool {
		f, _ := old.passage(doc)
		return kept[f]
	})
	for _, index := range indexes {
		all.Copy(index, nil)
	}
	files := slices.DeleteFunc(slices.Clone(old.files), func(f *file) bool { return !kept[f] })
	return newSnapshot(append(files, changed...), all.Index()), nil
}

func (t *Toolset) embed(ctx context.Context, s *snapshot) (*rank.Vectors, error) {
	var all []string
	for _, f := range s.files {
		texts, err := f.read(t.root, f.Passages...)
		for i, p := range f.Passages {
			text := f.Name + "\n" + p.Heading + "\n"
			if err == nil { // Otherwise the file has changed, and the next update has it.
				text += texts[i]
			}
			all = append(all, text)
		}
	}
	return rank.Embed(ctx, t.opts.Embedder, all)
}
