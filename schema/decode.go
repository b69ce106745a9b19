package schema

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpost/toolpost/internal/jsontree"
)

// maxDigits bounds a number's length and exponent, since the validator
// computes with exact fractions.
const maxDigits = 1000

type source struct {
	text bytes.Buffer
	dec  jsontext.Decoder
}

var sources = sync.Pool{New: func() any { return new(source) }}

// decode reads JSON in the form that the validator takes. Numbers keep their
// digits, and a repeated key is an error.
func decode(text []byte) (any, error) {
	s := sources.Get().(*source)
	defer sources.Put(s)
	s.text = *bytes.NewBuffer(text)
	s.dec.Reset(&s.text)
	v, err := decodeValue(&s.dec)
	if err != nil {
		return nil, err
	}
	if _, err := s.dec.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errors.New("there is text after the JSON value")
	}
	return v, nil
}

func decodeValue(dec *jsontext.Decoder) (any, error) {
	if dec.StackDepth() > jsontree.MaxDepth {
		return nil, fmt.Errorf("nested more than %d levels deep", jsontree.MaxDepth)
	}
	token, err := dec.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		members := map[string]any{}
		for err == nil && dec.PeekKind() != '}' {
			if token, err = dec.ReadToken(); err == nil {
				key := token.String()
				members[key], err = decodeValue(dec)
			}
		}
		return members, closeValue(dec, err)
	case '[':
		items := []any{}
		for err == nil && dec.PeekKind() != ']' {
			var item any
			item, err = decodeValue(dec)
			items = append(items, item)
		}
		return items, closeValue(dec, err)
	case '"':
		return token.String(), nil
	case '0':
		return decodeNumber(token.String())
	case 'n':
		return nil, nil
	default:
		return token.Bool(), nil
	}
}

func closeValue(dec *jsontext.Decoder, err error) error {
	if err == nil {
		_, err = dec.ReadToken()
	}
	return err
}

func decodeNumber(text string) (stdjson.Number, error) {
	exponent := 0
	if i := strings.IndexAny(text, "eE"); i >= 0 {
		exponent, _ = strconv.Atoi(text[i+1:]) // Out of range comes back as the nearest int.
	}
	if len(text) > maxDigits || exponent > maxDigits || exponent < -maxDigits {
		return "", fmt.Errorf("a number has more than %d digits", maxDigits)
	}
	return stdjson.Number(text), nil
}
