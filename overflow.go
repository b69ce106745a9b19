package toolpost

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/preview"
)

const (
	readResultName   = "read_result"
	defaultMaxResult = 25_000
)

func (p *Policy) maxResult() int { return cmp.Or(p.MaxResult, defaultMaxResult) }

// show returns, by call id, the text that the model should read in place of
// results that are empty, too large, or for arguments that a person edited.
func (p *Policy) show(calls []*callState) map[string]string {
	shown := map[string]string{}
	limit := p.limitEach(calls)
	for _, c := range calls {
		text := c.result.Text
		switch {
		case limit >= 0 && len(text) > limit && c.call.Name != readResultName:
			text = previewOf(c.result, limit)
		case len(c.result.Media) == 0 && strings.TrimSpace(text) == "":
			text = "(The tool returned an empty result.)"
		}
		if c.edited != nil {
			text = fmt.Sprintf("(The approver changed the arguments to %s.)\n%s", preview.Clip(string(c.edited), 2000), text)
		}
		if text != c.result.Text {
			shown[c.call.ID] = text
		}
	}
	return shown
}

// limitEach shares a step's allowance: small results stay whole, and the large
// ones split what is left.
func (p *Policy) limitEach(calls []*callState) int {
	limit := p.maxResult()
	if limit < 0 {
		return limit
	}
	sizes := make([]int, len(calls))
	for i, c := range calls {
		sizes[i] = min(len(c.result.Text), limit)
	}
	slices.Sort(sizes)
	left := cmp.Or(p.MaxStepResults, 4*limit)
	for i, size := range sizes {
		if share := left / (len(sizes) - i); size > share {
			return min(limit, max(share, 500))
		}
		left -= size
	}
	return limit
}

// previewOf stands in for a large result. It stays JSON if the result was.
func previewOf(r *ToolResult, limit int) string {
	room := limit - 300 - len(r.CallID)
	if shape, ok := preview.JSON(r.Text, room); ok {
		return string(jsontree.Encode(jsontree.NewObject("truncated", true, "total_bytes", len(r.Text), "id", r.CallID,
			"next", "This is a preview. Call "+readResultName+" with this id to page through or search the whole result.", "preview", shape)))
	}
	head, tail := preview.Head(r.Text, room*4/5), preview.Tail(r.Text, room/5)
	return fmt.Sprintf("%s\n[… Truncated: the whole result has %d bytes. Call %s with id %q and offset %d to read on, or with a query to search it.]\n%s",
		head, len(r.Text), readResultName, r.CallID, len(head), tail)
}

type resultQuery struct {
	ID     string `json:"id" desc:"The id given in the shortened result"`
	Offset int    `json:"offset,omitzero" min:"0" desc:"Byte to start at"`
	Query  string `json:"query,omitempty" desc:"Text to find"`
}

var readResult = sync.OnceValue(func() *Tool {
	t := Func(readResultName, "Returns a page of an earlier tool result, or the matches in it. Use it only when a result says that it was truncated or cleared.",
		readStored, ReadOnly)
	t.Group = builtinGroup
	return t
})

func readStored(ctx context.Context, q resultQuery) (Output, error) {
	scope := ScopeOf(ctx)
	result, ok := scope.Result(q.ID)
	if !ok {
		return Output{}, Hint(fmt.Errorf("there is no stored result %q", q.ID), "use the id that the shortened result gave")
	}
	whole, room := result.Text, max(scope.gate.policy.maxResult()*4/5, 200)
	if q.Offset > len(whole) {
		return Output{}, fmt.Errorf("offset %d is past the end: the result has %d bytes", q.Offset, len(whole))
	}
	rest := preview.Tail(whole, len(whole)-q.Offset)
	start := len(whole) - len(rest)
	out := Output{Flow: result.Flow}
	if q.Query != "" {
		out.Text = matchesIn(whole, start, q.Query, room)
		return out, nil
	}
	if out.Text = preview.Head(rest, room); len(out.Text) < len(rest) {
		end := start + len(out.Text)
		out.Text += fmt.Sprintf("\n[Bytes %d to %d of %d. Go on with offset %d.]", start, end, len(whole), end)
	}
	if q.Offset == 0 {
		out.Media = result.Media
	}
	return out, nil
}

func matchesIn(whole string, start int, query string, room int) string {
	pattern := regexp.MustCompile("(?i)" + regexp.QuoteMeta(query))
	var found strings.Builder
	for at := start; ; {
		match := pattern.FindStringIndex(whole[at:])
		if match == nil {
			break
		}
		hit := at + match[0]
		if found.Len() > room-500 && found.Len() > 0 {
			fmt.Fprintf(&found, "[More matches. Go on with offset %d.]", hit)
			break
		}
		before, after := preview.Tail(whole[at:hit], 150), preview.Head(whole[hit:], 300)
		fmt.Fprintf(&found, "[offset %d] %s%s\n", hit-len(before), before, after)
		at = hit + len(after)
	}
	return cmp.Or(found.String(), fmt.Sprintf("No match for %q in the %d bytes from offset %d.", query, len(whole)-start, start))
}
