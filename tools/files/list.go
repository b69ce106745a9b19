package files

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/dustin/go-humanize"

	"github.com/toolpost/toolpost"
)

type listInput struct {
	Path   string `json:"path" default:"." desc:"The folder to list, such as src; . is the top"`
	Glob   glob   `json:"glob,omitempty" desc:"Find matching files in all subfolders, such as *.csv"`
	Limit  int    `json:"limit" min:"1" max:"5000" default:"200" desc:"The most entries to return"`
	Offset int    `json:"offset,omitzero" min:"0" desc:"How many entries to skip, for the next page"`
}

func (in listInput) Check() error { return in.Glob.check() }

func (t *Toolset) listTool() *toolpost.Tool {
	return toolpost.Func("list_files", "Lists the files in a folder. Use it to see what exists, or to find a file by name. "+
		"Do not use it to find text inside files; use search_files. Returns one path per line with its size; folders end in /.",
		t.list, toolpost.ReadOnly)
}

func (t *Toolset) list(ctx context.Context, in listInput) (string, error) {
	top, _, err := t.stat(in.Path)
	if err != nil {
		return "", err
	}
	top = filepath.ToSlash(top)
	var lines []string
	seen := 0
	err = fs.WalkDir(t.root.FS(), top, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil && name != top:
			lines = append(lines, name+"/ (cannot be read)")
			return fs.SkipDir
		case err != nil || ctx.Err() != nil || name == top && entry.IsDir():
			return firstError(ctx, err)
		}
		if in.Glob == "" || !entry.IsDir() && in.Glob.matches(top, name) {
			if seen++; seen > in.Offset+in.Limit {
				lines = append(lines, fmt.Sprintf("[There are more. Call again with offset %d.]", seen-1))
				return fs.SkipAll
			} else if seen > in.Offset {
				lines = append(lines, describeEntry(name, entry))
			}
		}
		if entry.IsDir() && (in.Glob == "" || skipped(entry.Name())) {
			return fs.SkipDir
		}
		return nil
	})
	switch {
	case len(lines) > 0:
		return strings.Join(lines, "\n"), err
	case seen > 0:
		return fmt.Sprintf("No more entries: there are %d.", seen), err
	case in.Glob != "":
		return fmt.Sprintf("No files under %s match %s.", in.Path, in.Glob), err
	}
	return fmt.Sprintf("The folder %s is empty.", in.Path), err
}

func firstError(ctx context.Context, err error) error {
	if err != nil {
		return err
	}
	return ctx.Err()
}

func describeEntry(name string, entry fs.DirEntry) string {
	if entry.IsDir() {
		return name + "/"
	} else if entry.Type()&fs.ModeSymlink != 0 {
		return name + " (link)"
	} else if info, err := entry.Info(); err == nil {
		return fmt.Sprintf("%s (%s)", name, humanize.Bytes(uint64(info.Size())))
	}
	return name
}

// skipped reports whether a folder is searched only when it is named.
func skipped(folder string) bool { return folder == ".git" || folder == "node_modules" }

// glob matches a file's name or, if it has a slash, its path.
type glob string

func (g glob) check() error {
	if !doublestar.ValidatePattern(string(g)) {
		return fmt.Errorf("%q is not a valid glob; write one like *.go or src/**/*.{js,ts}", g)
	}
	return nil
}

func (g glob) matches(top, name string) bool {
	pattern := strings.TrimPrefix(string(g), "./")
	if !strings.Contains(pattern, "/") {
		return g == "" || doublestar.MatchUnvalidated(pattern, path.Base(name))
	}
	return doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern, strings.TrimPrefix(name, top+"/"))
}
