package browser

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/toolpost/toolpost/internal/preview"
)

const (
	// pageSize is about how many bytes of an outline one result holds.
	pageSize = 4000
	// maxFrames bounds the frames that one outline reads, and maxSpans the runs of
	// refs that are remembered.
	maxFrames, maxSpans = 50, 5000
)

// outline is a page as lines of text; see page.js.
type outline struct {
	ID     string   `json:"id"` // of the document
	URL    string   `json:"url"`
	Title  string   `json:"title"`
	Type   string   `json:"type"`
	Status int      `json:"status"`
	Lines  []string `json:"lines"`
	Top    int      `json:"top"`   // the line at the top of the window
	Focus  int      `json:"focus"` // the ref that has the keyboard
	Next   int      `json:"next"`  // the first ref that is still free
	Frames []struct {
		Line int `json:"line"`
		Ref  int `json:"ref"`
	} `json:"frames"`
}

// read returns the outline of a frame, or of the element root in it, with those of
// the frames inside put in their places. Plain leaves out all but the text.
func (v *visit) read(ctx context.Context, f *frame, root int, plain bool, budget *int) (*outline, error) {
	b := v.browser
	o, err := run[*outline](ctx, b, f, "outline", v.nextRef, plain, root)
	if err != nil {
		if errors.Is(err, errDialog) || ctx.Err() != nil {
			v.nextRef += 100_000 // The script may yet run, and give out refs that we never hear of.
		}
		return nil, err
	}
	if o.Next > v.nextRef {
		b.refs = append(b.refs[max(len(b.refs)-maxSpans, 0):], span{v.nextRef, o.Next, f, o.URL})
		v.nextRef = o.Next
	}
	added := 0
	for _, place := range o.Frames {
		lines := []string{"(This frame was not read.)"}
		if *budget--; *budget >= 0 {
			child, err := b.child(ctx, f, place.Ref)
			var inner *outline
			if err == nil {
				inner, err = v.read(ctx, child, 0, plain, budget)
			}
			if isFatal(ctx, err) {
				return nil, err
			} else if err == nil {
				if lines = inner.Lines; o.Focus == place.Ref {
					o.Focus = inner.Focus
				}
			}
		}
		for i := range lines {
			lines[i] = "  " + lines[i]
		}
		at := place.Line + added + 1
		if o.Lines, added = slices.Insert(o.Lines, at, lines...), added+len(lines); at <= o.Top {
			o.Top += len(lines)
		}
	}
	return o, nil
}

func (o *outline) heading() string {
	heading := fmt.Sprintf("%q %s", o.Title, preview.Clip(o.URL, 500))
	if o.Status >= 400 {
		heading += fmt.Sprintf(" (HTTP %d)", o.Status)
	}
	return heading
}

// fitting returns as many lines as make a page.
func fitting(lines []string, size int) []string {
	for i, line := range lines {
		if size -= len(line) + 1; size < 0 {
			return lines[:max(i, 1)]
		}
	}
	return lines
}

// page returns a page of lines from the given index. action is how to get more.
func (o *outline) page(from int, action string) string {
	if len(o.Lines) == 0 {
		return "(This " + o.Type + " page has no text that can be read. A screenshot may show more.)"
	} else if from >= len(o.Lines) {
		return fmt.Sprintf("(There are only %d lines.)", len(o.Lines))
	}
	lines := fitting(o.Lines[from:], pageSize)
	text, end := strings.Join(lines, "\n"), from+len(lines)
	switch {
	case end < len(o.Lines):
		return fmt.Sprintf("%s\n(Lines %d-%d of %d. For more, %s with from=%d, or with find.)", text, from+1, end, len(o.Lines), action, end+1)
	case from > 0:
		return fmt.Sprintf("%s\n(Lines %d-%d, the last.)", text, from+1, end)
	}
	return text
}

// start is the first line to show: the one that is scrolled to, unless all fit.
func (o *outline) start() int {
	if len(fitting(o.Lines, pageSize)) == len(o.Lines) {
		return 0
	}
	return min(o.Top, len(o.Lines)-1)
}

// search returns the lines that hold text, each with the one after it.
func (o *outline) search(text string, from int, action string) string {
	matches := o.matches(text, from)
	if len(matches) == 0 {
		return fmt.Sprintf("(None of the %d lines has %q.)", len(o.Lines), text)
	}
	var found []string
	for _, i := range matches {
		entry := fmt.Sprintf("%d: %s", i+1, o.Lines[i])
		if _, isMatch := slices.BinarySearch(matches, i+1); !isMatch && i+1 < len(o.Lines) {
			entry += "\n  " + o.Lines[i+1]
		}
		found = append(found, entry)
	}
	shown := fitting(found, pageSize)
	if len(shown) < len(found) {
		shown = append(slices.Clip(shown), fmt.Sprintf("(%d more lines match. For them, %s with the same find and from=%d.)", len(found)-len(shown), action, matches[len(shown)]+1))
	}
	return strings.Join(shown, "\n")
}

// matches also tries each line without its marks, so that a phrase can cross a link.
func (o *outline) matches(text string, from int) (indexes []int) {
	text = strings.ToLower(strings.Join(strings.Fields(text), " "))
	marks := regexp.MustCompile(`\[\d+ \w+ "(.*?)"\]`)
	for i := from; i < len(o.Lines); i++ {
		line := strings.ToLower(o.Lines[i])
		if strings.Contains(line, text) || strings.Contains(line, `"]`) && strings.Contains(marks.ReplaceAllString(line, "$1"), text) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// changes says how the page differs from what it was.
func (o *outline) changes(before *outline) string {
	was := strings.Join(before.Lines, "\n") + "\n"
	var removed, added []string
	first, ref := -1, regexp.MustCompile(`\[\d+ `)
	for _, edit := range udiff.Lines(was, strings.Join(o.Lines, "\n")+"\n") {
		if first < 0 {
			first = strings.Count(was[:edit.Start], "\n")
		}
		for line := range strings.Lines(was[edit.Start:edit.End]) {
			// A line whose controls are all still there has only changed.
			if refs := ref.FindAllString(line, -1); refs == nil || slices.ContainsFunc(refs, func(r string) bool { return !strings.Contains(edit.New, r) }) {
				removed = append(removed, "gone: "+preview.Clip(strings.TrimSpace(line), 100))
			}
		}
		for line := range strings.Lines(edit.New) {
			added = append(added, "now: "+strings.TrimSpace(line))
		}
	}
	switch {
	case first < 0:
		return ""
	case len(fitting(added, pageSize)) < len(added):
		return "Much has changed. From the first change:\n" + o.page(first, "snapshot")
	case len(removed) > 6:
		removed = append(removed[:5], fmt.Sprintf("gone: %d more lines", len(removed)-5))
	}
	return strings.Join(append(removed, added...), "\n")
}
