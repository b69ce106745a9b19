package sandbox

import (
	"strconv"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
	"github.com/go-sourcemap/sourcemap"
)

// script is the model's code as an expression for the engine.
type script struct {
	code string
	// offset is the blank lines before the code. The engine gives everything
	// one file name, so this is what tells the script's frames from the prelude's.
	offset    int
	sourceMap []byte
	lines     *sourcemap.Consumer
}

const opening, closing = "(async () => {", "\n});"

// compile strips the types from the body of an async function, or says what is wrong with it.
func compile(body string, offset int) (*script, *Message) {
	out := api.Transform(opening+body+closing, api.TransformOptions{Loader: api.LoaderTS, Target: api.ES2023,
		Sourcemap: api.SourceMapExternal, SourcesContent: api.SourcesContentExclude, LegalComments: api.LegalCommentsNone})
	if len(out.Errors) > 0 {
		fault := &Message{Op: Fail, Text: "SyntaxError: " + out.Errors[0].Text}
		if at := out.Errors[0].Location; at != nil {
			fault.Line = int64(at.Line)
			if line := strings.TrimSpace(strings.TrimPrefix(at.LineText, opening)); strings.HasPrefix(line, "import ") || strings.HasPrefix(line, "export ") {
				fault.Text += ". A script is the body of a function, and there are no modules"
			}
		}
		return nil, fault
	}
	return &script{code: strings.Repeat("\n", offset) + awaitEntryPoint(string(out.Code)), offset: offset, sourceMap: out.Map}, nil
}

// awaitEntryPoint mends two habits from writing whole programs, which would lose
// a result or an error: ending with main(), and putting all in (async () => {…})().
// It relies on esbuild's layout, and changes only the two ends, which no string can be.
func awaitEntryPoint(code string) string {
	if rest, ok := strings.CutPrefix(code, opening+"\n  (async "); ok {
		if strings.Count(rest, "\n  ")-strings.Count(rest, "\n   ") == 1 && strings.HasSuffix(rest, "\n  })();"+closing+"\n") {
			return opening + "\n  return (async " + rest // It is the only statement.
		}
		return opening + "\n  await (async " + rest
	}
	if rest, ok := strings.CutSuffix(code, "();"+closing+"\n"); ok {
		start := strings.LastIndex(rest, "\n") + 1
		if name, ok := strings.CutPrefix(rest[start:], "  "); ok && strings.Contains(rest, "async function "+name+"(") {
			return rest[:start] + "  return " + name + "();" + closing
		}
	}
	return code
}

// line returns the innermost line of the model's code in a stack trace, or 0.
func (s *script) line(stack string) int64 {
	for frame := range strings.Lines(stack) {
		_, place, _ := strings.Cut(frame, "<eval>:")
		row, column, _ := strings.Cut(strings.TrimRight(place, ")\n"), ":")
		r, _ := strconv.Atoi(row)
		c, _ := strconv.Atoi(column)
		if r <= s.offset {
			continue
		}
		if s.lines == nil {
			if s.lines, _ = sourcemap.Parse("", s.sourceMap); s.lines == nil {
				return 0
			}
		}
		if _, _, line, _, ok := s.lines.Source(r-s.offset, c-1); ok {
			return int64(line)
		}
	}
	return 0
}
