package toolpost

import (
	"cmp"
	"fmt"
	"strconv"
)

// Paging is the input of a tool that lists things. Embed it, and return a [Page].
type Paging struct {
	Limit  int    `json:"limit" min:"1" max:"200" default:"50" desc:"The most items to return"`
	Cursor string `json:"cursor,omitempty" desc:"next_cursor from the page before; leave it out for the first page"`
}

// Page is one page of a list.
type Page[T any] struct {
	Items      []T    `json:"items"`
	Total      int    `json:"total"`
	NextCursor string `json:"next_cursor,omitempty"`
}

// Paginate returns the page of items that p asks for.
func Paginate[T any](items []T, p Paging) (Page[T], error) {
	start, err := strconv.Atoi(cmp.Or(p.Cursor, "0"))
	if err != nil || start < 0 || start > len(items) {
		return Page[T]{}, Hint(fmt.Errorf("%q is not a cursor for this list", p.Cursor), "pass next_cursor as it was given, or no cursor to start again")
	}
	end := min(start+cmp.Or(max(p.Limit, 0), 50), len(items))
	page := Page[T]{Items: items[start:end], Total: len(items)}
	if end < len(items) {
		page.NextCursor = strconv.Itoa(end)
	}
	return page, nil
}

// Verbosity lets the model choose how much a tool returns. Embed it in the input.
type Verbosity struct {
	ResponseFormat string `json:"response_format" enum:"concise,detailed" default:"concise" desc:"concise: the essentials. detailed: every field, with the ids that other calls need"`
}

// Detailed reports whether the model asked for everything.
func (v Verbosity) Detailed() bool { return v.ResponseFormat == "detailed" }
