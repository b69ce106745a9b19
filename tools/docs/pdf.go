package docs

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/ledongthuc/pdf"
)

func pdfPages(source io.ReaderAt, size int64) (pages []string, err error) {
	defer func() { // The reader panics on what it cannot parse.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a PDF that cannot be read: %v", cause)
		}
	}()
	reader, err := pdf.NewReader(source, size)
	if err != nil {
		return nil, err
	}
	fonts := map[string]*font{}
	for number := 1; number <= reader.NumPage(); number++ {
		page := reader.Page(number)
		if page.V.IsNull() {
			break
		}
		p := &pen{named: fontsOf(page, fonts), scaleX: 1, scaleY: 1}
		if content := page.V.Key("Contents"); !content.IsNull() {
			pdf.Interpret(content, p.do)
		}
		pages = append(pages, p.text.String())
	}
	if strings.TrimSpace(strings.Join(pages, "")) == "" {
		return nil, errors.New("a PDF with no text, such as a scan")
	}
	return pages, nil
}

// font is read once. The library's own layout reads it again for each glyph,
// which takes seconds for a short manual.
type font struct {
	encoding pdf.TextEncoding
	first    int
	widths   []float64 // in thousandths of the size; none for a composite font
}

func fontsOf(page pdf.Page, known map[string]*font) map[string]*font {
	named, all := map[string]*font{}, page.Resources().Key("Font")
	for _, name := range all.Keys() {
		f := pdf.Font{V: all.Key(name)}
		key := f.V.String()
		if known[key] == nil {
			known[key] = &font{f.Encoder(), f.FirstChar(), f.Widths()}
		}
		named[name] = known[key]
	}
	return named
}

// pen follows a page's text operators. Many PDFs have no spaces or line breaks,
// only positions.
type pen struct {
	text  strings.Builder
	named map[string]*font
	font  *font
	size  float64

	origin         point
	saved          []point
	line           point // where the line began
	scaleX, scaleY float64
	advance        float64 // along the line
	last           point   // where the last text ended
}

type point struct{ x, y float64 }

func (p *pen) do(stack *pdf.Stack, operator string) {
	var args [6]pdf.Value // from the last to the first
	for i := 0; stack.Len() > 0; i++ {
		args[min(i, len(args)-1)] = stack.Pop()
	}
	x, y := args[1].Float64(), args[0].Float64()
	switch operator {
	case "q":
		p.saved = append(p.saved, p.origin)
	case "Q":
		if n := len(p.saved) - 1; n >= 0 {
			p.origin, p.saved = p.saved[n], p.saved[:n]
		}
	case "cm":
		p.origin = point{p.origin.x + x, p.origin.y + y}
	case "BT":
		p.line, p.scaleX, p.scaleY, p.advance = point{}, 1, 1, 0
	case "Tm":
		p.line, p.scaleX, p.scaleY, p.advance = point{x, y}, args[5].Float64(), args[2].Float64(), 0
	case "Td", "TD":
		p.line, p.advance = point{p.line.x + x*p.scaleX, p.line.y + y*p.scaleY}, 0
	case "Tf":
		p.font, p.size = p.named[args[1].Name()], y
	case "T*", "'", `"`:
		p.line.y, p.advance = p.line.y-p.size*p.scaleY, 0
		p.show(args[0].RawString(), false)
	case "Tj":
		p.show(args[0].RawString(), false)
	case "TJ":
		for i, gap := 0, 0.0; i < args[0].Len(); i++ {
			piece := args[0].Index(i)
			p.show(piece.RawString(), gap > 1.0/6)
			gap = -piece.Float64() / 1000
			p.advance += gap * p.size
		}
	}
}

func (p *pen) show(codes string, afterGap bool) {
	if codes == "" || p.font == nil {
		return
	}
	at := func() point { return point{p.origin.x + p.line.x + p.advance*p.scaleX, p.origin.y + p.line.y} }
	words := strings.ReplaceAll(p.font.encoding.Decode(codes), "\uFFFD", "")
	switch {
	case p.text.Len() == 0:
	case math.Abs(at().y-p.last.y) > math.Abs(p.size*p.scaleY)/2:
		p.text.WriteByte('\n')
	case strings.HasPrefix(words, " ") || strings.HasSuffix(p.text.String(), " "):
	case afterGap || len(p.font.widths) > 0 && at().x-p.last.x > math.Abs(p.size*p.scaleX)/6:
		p.text.WriteByte(' ')
	}
	p.text.WriteString(words)
	for _, code := range []byte(codes) {
		if i := int(code) - p.font.first; 0 <= i && i < len(p.font.widths) {
			p.advance += p.font.widths[i] / 1000 * p.size
		}
	}
	p.last = at()
}
