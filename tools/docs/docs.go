// Package docs lets a model search a folder of Markdown, text, HTML, code and
// PDF files, and cite what it finds by file and line.
package docs

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/rank"
	"github.com/toolpost/toolpost/search"
)

// Options set up the tool.
type Options struct {
	// IndexFile keeps the index from one process to the next. It holds the
	// documents' words, and can be deleted at any time.
	IndexFile string
	// Embedder ranks passages by meaning as well as by words. It is sent every
	// passage after each change, so give it a cache, as package provider/embedding does.
	Embedder search.Embedder
}

// Toolset offers search_docs. It indexes the folder at the first search, and
// after that only the files that have changed.
type Toolset struct {
	root *os.Root
	opts Options
	tool *toolpost.Tool

	mu       sync.Mutex
	current  *snapshot
	updating *update         // nil unless one is under way
	ctx      context.Context // Ends at Close, since an update outlives the search that began it.
	stop     func()
	updates  sync.WaitGroup
}

// Open returns the tool for a folder. It leaves out links, binary files, hidden
// files and folders, and node_modules.
func Open(dir string, opts Options) (*Toolset, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, fmt.Errorf("docs: %w", err)
	}
	t := &Toolset{opts: opts}
	if t.root, err = os.OpenRoot(dir); err != nil {
		return nil, fmt.Errorf("docs: %w", err)
	}
	t.ctx, t.stop = context.WithCancel(context.Background())
	t.tool = toolpost.Func("search_docs", "Searches the user's documents. Use it for any question that they may answer, and cite the file and line. "+
		"Do not use it for the web or for general knowledge. Returns the best passages, each under its file and lines.", t.search, toolpost.ReadOnly)
	t.tool.Group, t.tool.Flow = "local documents", toolpost.Private|toolpost.Untrusted
	return t, nil
}

// Tools implements [toolpost.Toolset].
func (t *Toolset) Tools(ctx context.Context) ([]*toolpost.Tool, error) { return t.tool.Tools(ctx) }

// Close stops any indexing and releases the folder.
func (t *Toolset) Close() error {
	t.stop()
	t.updates.Wait()
	return t.root.Close()
}

type searchInput struct {
	Query string `json:"query" minLength:"1" maxLength:"2000" desc:"A few keywords, such as refund policy"`
	Path  string `json:"path,omitempty" desc:"Search only this file or folder"`
	Limit int    `json:"limit" min:"1" max:"50" default:"5" desc:"The most passages to return"`
}

func (t *Toolset) search(ctx context.Context, in searchInput) (string, error) {
	if inside, err := filepath.Rel(t.root.Name(), in.Path); err == nil { // The path was absolute.
		in.Path = inside
	}
	for attempt := range 3 {
		s, err := t.snapshot(ctx, attempt > 0)
		if err != nil {
			return "", err
		}
		hits, err := s.index.Hybrid(ctx, s.vectors, in.Query, in.Limit, s.under(in.Path))
		if err != nil {
			return "", err
		} else if len(hits) == 0 {
			return s.noMatches(in), nil
		} else if text, fresh := t.quote(s, hits); fresh {
			return text, nil
		}
	}
	return "", toolpost.Hint(fmt.Errorf("the documents that match %q keep changing", in.Query), "try again in a moment")
}

// quote reads the passages, unless one's file has changed since it was indexed.
func (t *Toolset) quote(s *snapshot, hits []rank.Hit) (text string, fresh bool) {
	quotes := make([]string, len(hits))
	for i, hit := range hits {
		f, p := s.passage(hit.Doc)
		texts, err := f.read(t.root, p)
		if err != nil {
			return "", false
		}
		place := fmt.Sprintf("%s:%d-%d", f.Name, p.Line, p.LastLine)
		if p.Page > 0 {
			place = fmt.Sprintf("%s, page %d, lines %d-%d", f.Name, p.Page, p.Line, p.LastLine)
		}
		if p.Heading != "" {
			place += " (" + p.Heading + ")"
		}
		quotes[i] = place + "\n" + strings.TrimSpace(strings.ReplaceAll(texts[0], "\r\n", "\n"))
	}
	return strings.Join(quotes, "\n\n"), true
}

func (s *snapshot) noMatches(in searchInput) string {
	files := slices.DeleteFunc(slices.Clone(s.files), func(f *file) bool { return !within(f.Name, in.Path) })
	if len(files) == 0 && len(s.files) > 0 {
		return fmt.Sprintf("Nothing was searched: no document is at %s. Leave out path, or give one such as %s.", in.Path, s.files[0].Name)
	}
	var problems []string
	for _, f := range files {
		if f.Problem != "" {
			problems = append(problems, f.Name+": "+f.Problem)
		}
	}
	text := fmt.Sprintf("No matches for %q in %d files. Try other words, or fewer.", in.Query, len(files)-len(problems))
	if len(problems) > 0 {
		text += fmt.Sprintf("\n%d more could not be searched, such as:\n%s", len(problems), strings.Join(problems[:min(len(problems), 5)], "\n"))
	}
	return text
}

func within(name, path string) bool {
	path = filepath.ToSlash(filepath.Clean(path))
	return path == "." || name == path || strings.HasPrefix(name, path+"/")
}
