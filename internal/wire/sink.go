package wire

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/jsontree"
)

// Sink collects a reply's text and passes it to the caller. Pieces that arrive
// together go on as one, just before the next wait for the server.
type Sink struct {
	onDelta         func(toolpost.Delta)
	text, reasoning strings.Builder
	sent            struct{ text, reasoning int }
	size            int
	ids             map[string]bool
}

// Text adds to the answer.
func (s *Sink) Text(text string) {
	s.text.WriteString(text)
	s.size += len(text)
}

// Reasoning adds to the reasoning that is shown.
func (s *Sink) Reasoning(text string) {
	if text != "" && s.text.Len() > s.sent.text {
		s.flush() // The text came first.
	}
	s.reasoning.WriteString(text)
	s.size += len(text)
}

// Call reports the reply's next call as complete.
func (s *Sink) Call(call toolpost.Call) {
	if s.flush(); s.onDelta != nil {
		s.onDelta(toolpost.Delta{Call: &call})
	}
}

// Claim takes an id for a call, and reports false if it is empty or another call
// of the reply has it.
func (s *Sink) Claim(id string) bool {
	if id == "" || s.ids[id] {
		return false
	} else if s.ids == nil {
		s.ids = map[string]bool{}
	}
	s.ids[id] = true
	return true
}

// Count notes bytes that a decoder keeps, toward [MaxReply].
func (s *Sink) Count(n int) { s.size += n }

// Answer returns the text so far.
func (s *Sink) Answer() string { return s.text.String() }

func (s *Sink) flush() {
	reasoning, text := s.reasoning.String()[s.sent.reasoning:], s.text.String()[s.sent.text:]
	s.sent.reasoning, s.sent.text = s.reasoning.Len(), s.text.Len()
	if reasoning != "" && s.onDelta != nil {
		s.onDelta(toolpost.Delta{Reasoning: reasoning})
	}
	if text != "" && s.onDelta != nil {
		s.onDelta(toolpost.Delta{Text: text})
	}
}

// flushing is a response body that flushes a sink before each read.
type flushing struct {
	body io.Reader
	sink *Sink
}

func (f flushing) Read(p []byte) (int, error) {
	f.sink.flush()
	return f.body.Read(p)
}

// lenient takes what a provider sends as it comes. Arguments are checked strictly later.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))

// Unmarshal decodes a provider's JSON.
func Unmarshal(data []byte, v any) error {
	if err := json.Unmarshal(data, v, lenient); err != nil {
		return fmt.Errorf("the response cannot be read: %w", err)
	}
	return nil
}

// Marshal encodes a value that is made of plain data and valid JSON.
func Marshal(v any) toolpost.JSON {
	text, err := json.Marshal(v, lenient)
	if err != nil {
		panic(err)
	}
	return text
}

// Object returns arguments as a provider takes them back: a compact JSON object,
// or {} if the model wrote anything else.
func Object(arguments []byte) toolpost.JSON {
	compact, err := jsontext.AppendFormat(make([]byte, 0, len(arguments)), arguments, jsontext.PreserveRawStrings(true))
	if err != nil || compact[0] != '{' || jsontree.TooDeep(compact) {
		return toolpost.JSON("{}")
	}
	return compact
}

// ObjectText is [Object] for providers that take arguments as text, where the
// model's own spacing can stay.
func ObjectText(arguments []byte) string {
	if v := toolpost.JSON(arguments); v.Kind() != '{' || !v.IsValid() {
		return "{}"
	}
	return string(arguments)
}

// Blank reports whether text has nothing but white space.
func Blank(text string) bool { return strings.TrimSpace(text) == "" }

// Present reports whether a field was there and not null.
func Present(v toolpost.JSON) bool { return len(v) > 0 && !bytes.Equal(v, []byte("null")) }

// Unquote returns the content of a JSON string, and any other value as it is.
func Unquote(v toolpost.JSON) []byte {
	if v.Kind() == '"' {
		text, _ := jsontext.AppendUnquote(nil, v) // Invalid characters are replaced.
		return text
	} else if !Present(v) {
		return nil
	}
	return v
}

// Settle makes text the answer, passing on whatever of it has not been streamed.
func (s *Sink) Settle(text string) {
	if rest, ok := strings.CutPrefix(text, s.text.String()); ok {
		s.Text(rest)
		return
	}
	s.flush()
	s.text.Reset()
	s.text.WriteString(text)
	s.sent.text = len(text)
}
