package wire

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// Piece is a member of an event that carries a piece of text: the content of a JSON
// string, or any other value but null as it was written.
type Piece struct {
	Bytes    []byte
	IsString bool
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (p *Piece) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	value, err := dec.ReadValue()
	if p.IsString = value.Kind() == '"'; p.IsString {
		p.Bytes = Unquote(value)
	} else if Present(value) {
		p.Bytes = value.Clone()
	}
	return err
}

// Events decodes a stream's events into a T. Most events are the one before with
// another piece of text in it, and for those only that text is decoded.
type Events[T any] struct {
	// Last is the event that was decoded last. Its reader must not change it.
	Last T

	before, after []byte // the last event's bytes around its piece
	piece         *Piece
}

// Decode reads the next event into Last. pieceOf returns the member of an event
// that is likely to differ in the next one, and its quoted name with the colon.
func (e *Events[T]) Decode(data []byte, pieceOf func(*T) (key string, piece *Piece)) error {
	// Anthropic pads events with spaces, before and after their last brace.
	body, closed := bytes.CutSuffix(bytes.TrimRight(data, " "), []byte("}"))
	body = bytes.TrimRight(body, " ")
	if end := len(body) - len(e.after); closed && e.piece != nil && end > len(e.before) && bytes.HasPrefix(body, e.before) && bytes.HasSuffix(body, e.after) {
		var err error
		if e.piece.Bytes, err = jsontext.AppendUnquote(e.piece.Bytes[:0], data[len(e.before):end]); err == nil {
			return nil
		}
	}
	e.Last, e.piece = *new(T), nil
	if err := Unmarshal(data, &e.Last); err != nil {
		return err
	}
	key, piece := pieceOf(&e.Last)
	if piece == nil || !piece.IsString || bytes.Count(data, []byte(key)) != 1 {
		return nil
	}
	start := bytes.Index(data, []byte(key)) + len(key)
	start += max(bytes.IndexByte(data[start:], '"'), 0)
	end := start + 1
	for ; end < len(data) && data[end] != '"'; end++ {
		if data[end] == '\\' {
			end++
		}
	}
	if closed && end < len(body) && bytes.Equal(Unquote(data[start:end+1]), piece.Bytes) {
		e.before, e.after, e.piece = append(e.before[:0], data[:start]...), append(e.after[:0], body[end+1:]...), piece
	}
	return nil
}
