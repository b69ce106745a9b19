package docs

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/toolpost/toolpost/internal/charsets"
)

const largestFile = 256 << 20

// document is a file's text. Only a PDF has more than one page.
type document struct {
	pages []string
	paged bool
	// verbatim means that the text is the file's very bytes.
	verbatim bool
}

func extract(root *os.Root, f *file) (doc document, err error) {
	source, err := root.Open(f.Name)
	if err != nil {
		return doc, err
	}
	defer source.Close()
	head := make([]byte, 512)
	n, _ := source.ReadAt(head, 0) // A read error comes again below.
	switch kind := http.DetectContentType(head[:n]); {
	case kind != "application/pdf" && !strings.HasPrefix(kind, "text/") && bytes.IndexByte(head[:n], 0) >= 0:
		return doc, errors.New("not text, HTML or PDF")
	case f.Size > largestFile:
		return doc, errors.New("over 256 MiB")
	case kind == "application/pdf":
		pages, err := pdfPages(source, f.Size)
		return document{pages: pages, paged: true}, err
	}
	data := make([]byte, f.Size)
	if _, err := io.ReadFull(source, data); err != nil {
		return doc, err
	}
	text := charsets.Decode(data, "")
	if !strings.Contains(text, "\n") { // Old Mac line breaks.
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	if slices.Contains([]string{".html", ".htm", ".xhtml"}, extension(f.Name)) {
		text = htmlText(text)
	}
	return document{pages: []string{text}, verbatim: text == string(data)}, nil
}

// htmlText takes out the markup and leaves every word on the line where it was.
func htmlText(page string) string {
	var text strings.Builder
	tokens, skipping, heading := html.NewTokenizer(strings.NewReader(page)), false, false
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		breaks := bytes.Count(tokens.Raw(), []byte{'\n'})
		if kind == html.TextToken && !skipping {
			words := tokens.Text()
			breaks -= bytes.Count(words, []byte{'\n'})
			if title := bytes.TrimLeft(words, " \t\n"); heading && len(title) > 0 {
				text.Write(words[:len(words)-len(title)])
				words, heading = append([]byte("# "), title...), false
			}
			text.Write(words)
		}
		tag, _ := tokens.TagName()
		switch name := string(tag); name {
		case "script", "style":
			skipping = kind == html.StartTagToken
		case "h1", "h2", "h3", "h4", "h5", "h6":
			heading = kind == html.StartTagToken
			text.WriteByte(' ')
		case "", "a", "b", "i", "u", "em", "strong", "span", "code", "sub", "sup", "mark":
		default:
			text.WriteByte(' ')
		}
		text.WriteString(strings.Repeat("\n", max(breaks, 0)))
	}
	return text.String()
}
