package files

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/toolpost/toolpost"
)

const (
	// defaultPage fits in one result under the default policy.
	defaultPage = 20_000
	// largestPage bounds a page whose length the caller chose, as a script does.
	largestPage = 16 << 20
	// largestImage stays under the strictest provider's 5 MB once it is encoded.
	largestImage = 3_750_000
	// sniffed is how much of a file decides whether it is text.
	sniffed = 8000
)

type readInput struct {
	Path      string `json:"path" minLength:"1" desc:"The file, such as notes/todo.md"`
	StartLine int    `json:"start_line" min:"1" default:"1" desc:"The first line to return"`
	StartByte int    `json:"start_byte,omitzero" min:"0" desc:"Bytes to skip in that line, if it was too long for one page"`
	Limit     int    `json:"limit,omitzero" min:"1" desc:"The most lines to return; without it, about 20 kB"`
}

func (t *Toolset) readTool() *toolpost.Tool {
	return toolpost.Func("read_file", "Reads one text file or image. Use it when you know the file's path. "+
		"Do not use it to look through many files; use search_files. Returns the text, and says how to go on if there is more.",
		t.read, toolpost.ReadOnly)
}

func (t *Toolset) read(ctx context.Context, in readInput) (out toolpost.Output, err error) {
	name, info, err := t.regular(in.Path)
	if err != nil {
		return out, err
	}
	file, err := t.root.Open(name)
	if err != nil {
		return out, err
	}
	defer file.Close()
	r := bufio.NewReaderSize(file, 64<<10)
	head, _ := r.Peek(sniffed) // A read error comes again below.
	kind, size := http.DetectContentType(head), humanize.Bytes(uint64(info.Size()))

	switch wide := utf16(head); {
	case wide != nil:
		r = bufio.NewReaderSize(wide.NewDecoder().Reader(r), 64<<10)
	case isBinary(head) && info.Size() <= largestImage && slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, kind):
		data, err := io.ReadAll(io.LimitReader(r, largestImage))
		return toolpost.Output{Text: fmt.Sprintf("%s (%s, %s)", in.Path, kind, size),
			Media: []toolpost.Media{{Type: kind, Name: filepath.Base(name), Data: data}}}, err
	case isBinary(head) || kind == "application/pdf":
		out.Text = fmt.Sprintf("%s is a binary file (%s, %s). Only text, and images up to %s, can be shown.", in.Path, kind, size, humanize.Bytes(largestImage))
		return out, nil
	case bytes.HasPrefix(head, utf8Mark):
		_, _ = r.Discard(len(utf8Mark))
	}
	if head, _ = r.Peek(sniffed); breaksAtCR(head) {
		r = bufio.NewReaderSize(crAsLF{r}, 64<<10)
	}
	out.Text, err = page(ctx, r, in)
	return out, err
}

var utf8Mark = []byte("\uFEFF")

func isBinary(data []byte) bool { return bytes.IndexByte(data[:min(len(data), sniffed)], 0) >= 0 }

// breaksAtCR reports whether the lines of a text end in CR alone, as Excel for Mac can save them.
func breaksAtCR(text []byte) bool {
	head := text[:min(len(text), sniffed)]
	return bytes.IndexByte(head, '\n') < 0 && bytes.IndexByte(head[:min(len(head), sniffed-1)], '\r') >= 0 // LF may follow the last byte.
}

// crAsLF reads such a text with the usual line breaks.
type crAsLF struct{ io.Reader }

func (r crAsLF) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte{'\r'}, []byte{'\n'}))
	return n, err
}

// utf16 returns the encoding of a file that begins with a UTF-16 mark, or nil.
func utf16(head []byte) encoding.Encoding {
	switch string(head[:min(len(head), 2)]) {
	case "\xff\xfe":
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case "\xfe\xff":
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return nil
}

// page reads the lines that in asks for, and holds no others in memory.
func page(ctx context.Context, r *bufio.Reader, in readInput) (string, error) {
	lines, err := skipLines(ctx, r, in.StartLine-1)
	if err == nil {
		_, err = r.Discard(in.StartByte)
	}
	if err == nil {
		_, err = r.Peek(1)
	}
	switch {
	case errors.Is(err, io.EOF) && in.StartLine == 1 && in.StartByte == 0:
		return "[The file is empty.]", nil
	case errors.Is(err, io.EOF):
		return "", fmt.Errorf("that is past the end of %s, which has %d lines", in.Path, lines)
	case err != nil:
		return "", err
	}

	room := defaultPage
	if in.Limit > 0 {
		room = largestPage
	}
	var text []byte
	whole := 0 // the length of the complete lines in text
	for lines = 0; len(text) <= room && !errors.Is(err, io.EOF) && lines < cmp.Or(in.Limit, room); {
		var piece []byte
		piece, err = r.ReadSlice('\n')
		if text = append(text, piece...); errors.Is(err, bufio.ErrBufferFull) {
			continue
		} else if err != nil && !errors.Is(err, io.EOF) {
			return "", err
		} else if len(text) <= room {
			whole, lines = len(text), lines+1
		}
	}
	note := ""
	if _, err := r.Peek(1); whole == 0 {
		for whole = room; whole > room-utf8.UTFMax && !utf8.RuneStart(text[whole]); {
			whole--
		}
		note = fmt.Sprintf("\n[Line %[1]d goes on. Call again with start_line %[1]d and start_byte %d.]", in.StartLine, in.StartByte+whole)
	} else if next := in.StartLine + lines; err == nil || whole < len(text) {
		note = fmt.Sprintf("[Lines %d to %d. There are more: call again with start_line %d.]", in.StartLine, next-1, next)
	}
	if !utf8.Valid(text[:whole]) {
		note += "\n[The file is not UTF-8, so some characters show as \uFFFD. Saving it as UTF-8 fixes that.]"
	}
	return string(text[:whole]) + note, nil
}

// skipLines moves past n lines, or to the end, and returns how many it passed.
func skipLines(ctx context.Context, r *bufio.Reader, n int) (passed int, err error) {
	for open := false; passed < n; {
		block, err := r.Peek(r.Size())
		if len(block) == 0 || ctx.Err() != nil {
			if open {
				passed++ // The last line has no line break.
			}
			return passed, firstError(ctx, err)
		}
		size, count := len(block), bytes.Count(block, []byte{'\n'})
		if passed+count >= n {
			size, count = 0, n-passed
			for range count {
				size += bytes.IndexByte(block[size:], '\n') + 1
			}
		}
		passed, open = passed+count, block[size-1] != '\n'
		_, _ = r.Discard(size)
	}
	return passed, nil
}
