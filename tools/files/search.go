package files

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/toolpost/toolpost"
)

type searchInput struct {
	Pattern    string `json:"pattern" minLength:"1" desc:"A regular expression or plain text, such as refund|return"`
	Path       string `json:"path" default:"." desc:"The folder or file to search; . is everything"`
	Glob       glob   `json:"glob,omitempty" desc:"Search only matching files, such as *.go"`
	IgnoreCase bool   `json:"ignore_case,omitzero" desc:"Match upper and lower case alike"`
	Limit      int    `json:"limit" min:"1" max:"5000" default:"50" desc:"The most lines to return"`
	Offset     int    `json:"offset,omitzero" min:"0" max:"100000" desc:"How many matches to skip, for the next page"`
}

func (in searchInput) Check() error { return in.Glob.check() }

func (t *Toolset) searchTool() *toolpost.Tool {
	return toolpost.Func("search_files", "Finds the lines that match a pattern in all text files. Use it to learn where something is mentioned. "+
		"Do not use it to find a file by name; use list_files. Returns path:line:text for each match.",
		t.search, toolpost.ReadOnly)
}

// batch is some files of one folder, searched by one worker.
type batch struct {
	dir   string
	names []string

	done             chan struct{}
	matches          []string
	searched, failed int
}

const batchSize = 64

// search hands batches to a worker per core and collects them in order, so that
// pages are stable and a full one stops the work.
func (t *Toolset) search(ctx context.Context, in searchInput) (string, error) {
	top, info, err := t.stat(in.Path)
	if err != nil {
		return "", err
	}
	top = filepath.ToSlash(top)
	pattern, wanted := compilePattern(in.Pattern, in.IgnoreCase), in.Offset+in.Limit+1

	var workers sync.WaitGroup
	defer workers.Wait()
	working, stop := context.WithCancel(ctx)
	defer stop()
	ordered, queue := make(chan *batch, 64), make(chan *batch, 64)
	workers.Go(func() {
		defer close(ordered)
		defer close(queue)
		send := func(b *batch) {
			b.done = make(chan struct{})
			select {
			case ordered <- b:
				queue <- b
			case <-working.Done():
			}
		}
		if info.IsDir() {
			t.walk(working, top, func(name string) bool { return in.Glob.matches(top, name) }, send)
		} else if info.Mode().IsRegular() {
			send(&batch{dir: path.Dir(top), names: []string{path.Base(top)}})
		}
	})
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			s := &scanner{pattern: pattern, wanted: wanted}
			for b := range queue {
				t.searchBatch(working, s, b)
			}
		})
	}

	var all batch
	for b := range ordered {
		<-b.done
		all.matches, all.searched, all.failed = append(all.matches, b.matches...), all.searched+b.searched, all.failed+b.failed
		if len(all.matches) >= wanted {
			break
		}
	}
	return all.report(in), ctx.Err()
}

func (b *batch) report(in searchInput) string {
	end := min(len(b.matches), in.Offset+in.Limit)
	lines := slices.Clone(b.matches[min(in.Offset, end):end])
	switch {
	case len(b.matches) == 0:
		lines = append(lines, fmt.Sprintf("No matches for %q in %d files under %s. Try a shorter pattern, or ignore_case. "+
			"Links, binary files, .git and node_modules are left out.", in.Pattern, b.searched, path.Join(in.Path, string(in.Glob))))
	case len(lines) == 0:
		lines = append(lines, fmt.Sprintf("No more matches: there are %d.", len(b.matches)))
	case end < len(b.matches):
		lines = append(lines, fmt.Sprintf("[There are more. Narrow the search, or call again with offset %d.]", end))
	}
	if b.failed > 0 {
		lines = append(lines, fmt.Sprintf("[%d files or folders could not be read.]", b.failed))
	}
	return strings.Join(lines, "\n")
}

// walk sends a folder's files in name order, and then those of its subfolders.
func (t *Toolset) walk(ctx context.Context, dir string, keep func(name string) bool, send func(*batch)) {
	if ctx.Err() != nil {
		return
	}
	var entries []fs.DirEntry
	f, err := openFolder(t.root, dir)
	if err == nil {
		entries, err = f.ReadDir(-1)
		f.Close()
	}
	if err != nil {
		send(&batch{dir: dir, failed: 1})
	}
	var names, folders []string
	for _, entry := range entries {
		if name := entry.Name(); entry.IsDir() && !skipped(name) {
			folders = append(folders, name)
		} else if entry.Type().IsRegular() && keep(path.Join(dir, name)) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	slices.Sort(folders)
	for chunk := range slices.Chunk(names, batchSize) {
		send(&batch{dir: dir, names: chunk})
	}
	for _, name := range folders {
		t.walk(ctx, path.Join(dir, name), keep, send)
	}
}

func (t *Toolset) searchBatch(ctx context.Context, s *scanner, b *batch) {
	defer close(b.done)
	f, err := openFolder(t.root, b.dir)
	if err != nil {
		b.failed += len(b.names)
		return
	}
	defer f.Close()
	for _, name := range b.names {
		if ctx.Err() != nil || len(b.matches) >= s.wanted {
			return
		}
		file, err := f.open(name)
		if err == nil {
			err = s.scan(ctx, file, func(line int, text string) {
				b.matches = append(b.matches, fmt.Sprintf("%s:%d:%s", path.Join(b.dir, name), line, text))
			})
			file.Close()
		}
		if b.searched++; err != nil {
			b.failed++
		}
	}
}
