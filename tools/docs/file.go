package docs

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/preview"
	"github.com/toolpost/toolpost/internal/rank"
)

// passageSize is the most bytes in a passage. From half of it on, a passage ends
// at the next blank line.
const passageSize = 1600

// file is a document as it was when it was indexed.
type file struct {
	Name           string
	Size, Modified int64
	Mode           fs.FileMode
	Passages       []passage
	// Problem is why a file that looks like a document has no passages.
	Problem string
}

type passage struct {
	Page, Line, LastLine int
	Heading              string
	// Start and End are offsets in the file. Text is kept only if it is not there as it is.
	Start, End int
	Text       string
}

func (f *file) is(info fs.FileInfo) bool {
	return info.Size() == f.Size && info.ModTime().UnixNano() == f.Modified && info.Mode() == f.Mode
}

// index fills in the file's passages and adds them to the builder.
func (f *file) index(root *os.Root, builder *rank.Builder) {
	doc, err := extract(root, f)
	if err != nil {
		f.Problem = err.Error()
		return
	}
	headings := slices.Contains([]string{".md", ".markdown", ".mdx", ".html", ".htm", ".xhtml"}, extension(f.Name))
	for i, text := range doc.pages {
		for _, p := range split(text, headings) {
			builder.Add(text[p.Start:p.End], p.Heading, f.Name)
			if doc.paged {
				p.Page = i + 1
			}
			if !doc.verbatim {
				p.Text = text[p.Start:p.End]
			}
			f.Passages = append(f.Passages, p)
		}
	}
}

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

// read returns the text of passages, or an error if the file has changed.
func (f *file) read(root *os.Root, passages ...passage) ([]string, error) {
	if info, err := root.Lstat(f.Name); err != nil || !f.is(info) {
		return nil, errors.New("the file has changed")
	}
	source, err := root.Open(f.Name)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	texts := make([]string, len(passages))
	for i, p := range passages {
		if texts[i] = p.Text; p.Text == "" {
			data := make([]byte, p.End-p.Start)
			if _, err := source.ReadAt(data, int64(p.Start)); err != nil {
				return nil, err
			}
			texts[i] = string(data)
		}
	}
	return texts, nil
}

// split cuts text into passages at headings and paragraphs and, where it must, within lines.
func split(text string, headings bool) (passages []passage) {
	var open passage // Its Line is 0 until it has some text.
	heading, fenced, hasBody := "", false, false
	finish := func() {
		if open.Line > 0 {
			passages = append(passages, open)
		}
		open, hasBody = passage{}, false
	}
	for at, number := 0, 1; at < len(text); {
		line := preview.Head(text[at:], passageSize)
		if end := strings.IndexByte(line, '\n'); end >= 0 {
			line = line[:end+1]
		} else if space := strings.LastIndexByte(line, ' '); space > 0 && at+len(line) < len(text) {
			line = line[:space+1]
		}
		content := strings.TrimSpace(line)
		if strings.HasPrefix(content, "```") {
			fenced = !fenced
		}
		title := strings.TrimLeft(content, "#")
		isHeading := headings && !fenced && title != content && strings.HasPrefix(title, " ")
		if size := at - open.Start; isHeading && hasBody || size+len(line) > passageSize || content == "" && size > passageSize/2 {
			finish()
		}
		if isHeading {
			heading = strings.Clone(preview.Clip(strings.TrimSpace(title), 120))
		}
		if content != "" {
			if open.Line == 0 {
				open.Line, open.Start = number, at
			}
			open.Heading, open.LastLine, open.End, hasBody = heading, number, at+len(line), hasBody || !isHeading
		}
		if at += len(line); strings.HasSuffix(line, "\n") {
			number++
		}
	}
	finish()
	return passages
}
