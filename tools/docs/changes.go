package docs

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
)

// compare sorts the folder's files into those that old has right, and the rest.
// It is most of what a search costs, so every core lists folders.
func (t *Toolset) compare(ctx context.Context, old *snapshot) (kept map[*file]bool, changed []*file, err error) {
	kept = make(map[*file]bool, len(old.files))
	var mu sync.Mutex
	note := func(name string, info fs.FileInfo) {
		mu.Lock()
		defer mu.Unlock()
		if f := old.byName[name]; f != nil && f.is(info) {
			kept[f] = true
		} else {
			changed = append(changed, &file{Name: name, Size: info.Size(), Modified: info.ModTime().UnixNano(), Mode: info.Mode()})
		}
	}

	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	var walk func(dir string) error
	walk = func(dir string) error {
		entries, err := fs.ReadDir(t.root.FS(), dir)
		for _, entry := range entries {
			switch name := path.Join(dir, entry.Name()); {
			case strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules" || ctx.Err() != nil:
			case entry.IsDir():
				if !workers.TryGo(func() error { return walk(name) }) {
					_ = walk(name)
				}
			case entry.Type().IsRegular():
				if info, err := entry.Info(); err == nil {
					note(name, info)
				}
			}
		}
		if dir != "." {
			return nil // Only the top folder has to be readable.
		}
		return err
	}
	err = cmp.Or(walk("."), workers.Wait(), ctx.Err())
	slices.SortFunc(changed, func(a, b *file) int { return strings.Compare(a.Name, b.Name) })
	return kept, changed, err
}
