// Package files lets a model list, read, search and change the files of one
// folder, and nothing outside it.
package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/toolpost/toolpost"
)

// Toolset offers list_files, read_file, search_files, write_file and edit_file.
// The two that write need approval.
type Toolset struct {
	root *os.Root
	// named is the folder as the user spelled it, and real is that without links.
	named, real string
	tools       toolpost.Tools

	writing sync.Mutex // The gate orders one run's writes; this orders those of many.
}

// Open returns the tools for a folder.
func Open(dir string) (*Toolset, error) {
	named, err := filepath.Abs(dir)
	if err != nil {
		return nil, fmt.Errorf("files: %w", err)
	}
	t := &Toolset{named: named}
	if t.root, err = os.OpenRoot(named); err != nil {
		return nil, fmt.Errorf("files: %w", err)
	}
	if t.real, err = filepath.EvalSymlinks(named); err != nil {
		return nil, errors.Join(fmt.Errorf("files: %w", err), t.Close())
	}
	t.tools = toolpost.Tools{t.listTool(), t.readTool(), t.searchTool(), t.writeTool(), t.editTool()}
	for _, tool := range t.tools {
		tool.Group, tool.NeedsApproval = "local files", tool.Effect.Writes()
		if tool.Effect == toolpost.ReadOnly {
			tool.Flow = toolpost.Private | toolpost.Untrusted
		}
	}
	return t, nil
}

// Tools implements [toolpost.Toolset].
func (t *Toolset) Tools(ctx context.Context) ([]*toolpost.Tool, error) { return t.tools.Tools(ctx) }

// Close releases the folder.
func (t *Toolset) Close() error { return t.root.Close() }

// resolve returns the name under the root that path leads to. Following links
// here gives a clear refusal, and lets a write go through a link instead of
// replacing it. What confines a call is the root, which follows them again.
func (t *Toolset) resolve(path string) (string, error) {
	full := filepath.Clean(path)
	if !filepath.IsAbs(full) {
		full = filepath.Join(t.real, full)
	}
	missing := ""
	for filepath.Dir(full) != full {
		if found, err := filepath.EvalSymlinks(full); err == nil {
			full = found
			break
		} else if _, err := os.Readlink(full); err == nil {
			return "", fmt.Errorf("%s is a link that leads to no file in the folder %s", path, t.named)
		}
		full, missing = filepath.Dir(full), filepath.Join(filepath.Base(full), missing)
	}
	name, err := filepath.Rel(t.real, filepath.Join(full, missing))
	if err != nil || !filepath.IsLocal(name) {
		return "", toolpost.Hint(fmt.Errorf("%s is outside the folder %s", path, t.named), "use a path inside that folder; nothing else can be reached")
	}
	return name, nil
}

// stat resolves a path that has to exist.
func (t *Toolset) stat(path string) (name string, info fs.FileInfo, err error) {
	if name, err = t.resolve(path); err != nil {
		return "", nil, err
	}
	if info, err = t.root.Stat(name); errors.Is(err, fs.ErrNotExist) {
		err = toolpost.Hint(fmt.Errorf("%s: %w", path, fs.ErrNotExist), "call list_files to see what is there")
	}
	return name, info, err
}

// regular is stat for a path that has to be a file. Opening a pipe would block.
func (t *Toolset) regular(path string) (name string, info fs.FileInfo, err error) {
	switch name, info, err = t.stat(path); {
	case err != nil:
	case info.IsDir():
		err = toolpost.Hint(fmt.Errorf("%s is a folder", path), "call list_files on it, and choose a file")
	case !info.Mode().IsRegular():
		err = fmt.Errorf("%s is a device, pipe or socket, not a file", path)
	}
	return name, info, err
}
