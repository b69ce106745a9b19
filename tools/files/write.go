package files

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding"

	"github.com/toolpost/toolpost"
)

// largestEdit is the size of the largest file that is loaded to be changed.
const largestEdit = 64 << 20

type writeInput struct {
	Path    string `json:"path" minLength:"1" desc:"The file, such as notes/todo.md; missing folders are made"`
	Content string `json:"content" desc:"The whole text of the file"`
}

type editInput struct {
	Path string `json:"path" minLength:"1" desc:"The file to change"`
	Old  string `json:"old" minLength:"1" desc:"The exact text to replace, with enough around it to occur only once"`
	New  string `json:"new" desc:"The text to put in its place"`
	All  bool   `json:"all,omitzero" desc:"Replace every occurrence"`
}

func (t *Toolset) writeTool() *toolpost.Tool {
	return changeTool(t, "write_file", "Creates a text file, or replaces all of one. Use it for new files. "+
		"Do not use it to change part of a file; use edit_file. Returns how much was written.", t.planWrite, toolpost.Idempotent)
}

func (t *Toolset) editTool() *toolpost.Tool {
	tool := changeTool(t, "edit_file", "Replaces exact text in a file and leaves the rest as it is. Use it for a change to a file that you have read. "+
		"Do not use it to create a file; use write_file. Returns how many places were changed.", t.planEdit, toolpost.Mutating)
	tool.Flow = toolpost.Private // Whether the text was found tells what the file holds.
	return tool
}

// change is a write that has been worked out but not made.
type change struct {
	name          string
	existing      fs.FileInfo       // nil for a new file
	encoding      encoding.Encoding // nil if the text is stored as it is
	before, after string
	report        string
}

// changeTool makes a tool whose preview and handler share one plan.
func changeTool[In any](t *Toolset, name, description string, plan func(In) (change, error), effect toolpost.Effect) *toolpost.Tool {
	tool := toolpost.Func(name, description, func(_ context.Context, in In) (string, error) {
		t.writing.Lock()
		defer t.writing.Unlock()
		c, err := plan(in)
		if err != nil {
			return "", err
		}
		return c.report, t.apply(c)
	}, effect)
	// The content is not checked yet, since an earlier call may be about to change it.
	tool.Check = func(_ context.Context, call toolpost.Call) error {
		in, err := toolpost.Arguments[writeInput](call)
		if err != nil {
			return err
		} else if os.IsPathSeparator(in.Path[len(in.Path)-1]) {
			return toolpost.Hint(fmt.Errorf("%s names a folder", in.Path), "name a file in it; writing one makes its folders")
		}
		_, err = t.resolve(in.Path)
		return err
	}
	tool.Preview = func(_ context.Context, call toolpost.Call) (string, error) {
		in, err := toolpost.Arguments[In](call)
		if err != nil {
			return "", err
		}
		c, err := plan(in)
		if err != nil {
			return "", err
		}
		return c.diff(), nil
	}
	return tool
}

func (c change) diff() string {
	name := filepath.ToSlash(c.name)
	switch {
	case c.existing == nil:
		return cmp.Or(udiff.Unified("/dev/null", "b/"+name, "", c.after), "Creates the empty file "+name)
	case c.existing.Size() > largestEdit || isBinary([]byte(c.before)):
		return fmt.Sprintf("Replaces %s (%s) with:\n%s", name, humanize.Bytes(uint64(c.existing.Size())), c.after)
	}
	return cmp.Or(udiff.Unified("a/"+name, "b/"+name, c.before, c.after), "No change to "+name)
}

// load begins a change to an existing file.
func (t *Toolset) load(path string) (c change, err error) {
	if c.name, c.existing, err = t.regular(path); err != nil || c.existing.Size() > largestEdit {
		return c, err
	}
	data, err := t.root.ReadFile(c.name)
	if c.encoding = utf16(data); c.encoding != nil {
		data, err = c.encoding.NewDecoder().Bytes(data)
	}
	c.before = string(data)
	return c, err
}

func (t *Toolset) planWrite(in writeInput) (change, error) {
	c, err := t.load(in.Path)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	c.after, c.encoding, c.report = in.Content, nil, fmt.Sprintf("Wrote %d bytes to %s.", len(in.Content), in.Path)
	return c, err
}

func (t *Toolset) planEdit(in editInput) (change, error) {
	c, err := t.load(in.Path)
	if err != nil {
		return c, err
	} else if c.existing.Size() > largestEdit {
		return c, fmt.Errorf("%s is too large to edit: the limit is %s", in.Path, humanize.IBytes(largestEdit))
	}
	if !utf8.ValidString(c.before) && strings.ContainsFunc(in.Old+in.New, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return c, toolpost.Hint(fmt.Errorf("%s is not UTF-8, so only ASCII can be matched or written, and nothing was changed", in.Path),
			"leave other characters out of old and new, or ask the user to save the file as UTF-8")
	}
	// Any kind of line break matches the file's own, and new lines follow the file.
	anyBreak, newBreak := `\r?\n`, "\n"
	if breaksAtCR([]byte(c.before[:min(len(c.before), sniffed)])) {
		anyBreak, newBreak = `[\r\n]`, "\r"
	} else if 2*strings.Count(c.before, "\r\n") > strings.Count(c.before, "\n") {
		newBreak = "\r\n"
	}
	old, err := regexp.Compile(strings.ReplaceAll(regexp.QuoteMeta(toLF(in.Old)), "\n", anyBreak))
	if err != nil {
		return c, toolpost.Hint(errors.New("old is too long"), "replace a shorter piece, or use write_file")
	}
	count := len(old.FindAllStringIndex(c.before, -1))
	switch {
	case count == 0:
		return c, toolpost.Hint(fmt.Errorf("old has 0 matches in %s, so nothing was changed", in.Path), "read the file and copy the text exactly, with its spaces")
	case count > 1 && !in.All:
		return c, toolpost.Hint(fmt.Errorf("old has %d matches in %s, so nothing was changed", count, in.Path), "add the lines around the one that you mean, or set all")
	}
	replacement := strings.ReplaceAll(toLF(in.New), "\n", newBreak)
	if count*len(replacement) > largestEdit {
		return c, fmt.Errorf("that would grow %s past %s", in.Path, humanize.IBytes(largestEdit))
	}
	c.after, c.report = old.ReplaceAllLiteralString(c.before, replacement), fmt.Sprintf("Edited %s: %d replaced.", in.Path, count)
	return c, nil
}

func toLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// apply writes beside the file and renames, so that nobody ever sees half of it.
func (t *Toolset) apply(c change) (err error) {
	mode := fs.FileMode(0o666)
	if c.existing != nil {
		if mode = c.existing.Mode().Perm(); mode&0o222 == 0 {
			return fmt.Errorf("%s is read-only", c.name)
		}
	}
	if c.encoding != nil {
		if c.after, err = c.encoding.NewEncoder().String(c.after); err != nil {
			return err
		}
	}
	if err := t.root.MkdirAll(filepath.Dir(c.name), 0o777); err != nil {
		return err
	}
	temporary := filepath.Join(filepath.Dir(c.name), ".toolpost-"+rand.Text())
	file, err := t.root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if _, err = file.WriteString(c.after); err == nil && c.existing != nil {
		keepOwner(file, c.existing)
		err = file.Chmod(mode) // The umask may have taken bits away.
	}
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = t.root.Rename(temporary, c.name)
	}
	if err != nil {
		_ = t.root.Remove(temporary)
	}
	return err
}
