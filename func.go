package toolpost

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/toolpost/toolpost/schema"
)

// Func makes a tool from a function. The input schema comes from In, a struct;
// [schema.For] lists the tags that describe and constrain its fields. If In has
// a method Check() error, it becomes the tool's [Tool.Check].
//
// A string result goes to the model as it is, a [Media] as a file, an [Output]
// unchanged, and anything else as JSON.
//
// If In has no schema, the error comes when the tool is first offered.
func Func[In, Out any](name, description string, fn func(context.Context, In) (Out, error), effect Effect) *Tool {
	t := &Tool{Name: name, Description: description, Effect: effect, typed: true}
	t.InputSchema, t.err = schema.For[In]()
	if t.err == nil && !bytes.HasPrefix(t.InputSchema, []byte(`{"type":"object"`)) {
		t.err = fmt.Errorf("the input must be a struct or a map, not %T", *new(In))
	}
	if t.err != nil {
		t.err = fmt.Errorf("tool %s: %w", name, t.err)
	}
	switch any(*new(Out)).(type) {
	case string, Media, Output:
	default:
		t.OutputSchema, _ = schema.For[Out]() // A result may encode itself and have none.
	}
	if _, ok := any(new(In)).(checker); ok {
		t.Check = func(_ context.Context, call Call) error {
			in, err := Arguments[In](call)
			if err != nil {
				return err
			}
			return any(&in).(checker).Check()
		}
	}
	t.Handler = func(ctx context.Context, call Call) (Output, error) {
		in, err := Arguments[In](call)
		if err != nil {
			return Output{}, err
		}
		out, err := fn(ctx, in)
		if err != nil {
			return Output{}, err
		}
		return outputOf(out)
	}
	return t
}

type checker interface{ Check() error }

// goJSON is encoding/json's behaviour, except that keys match exactly, markup is
// not escaped, and a nil slice or map is written as an empty one.
var goJSON = json.JoinOptions(jsonv1.DefaultOptionsV1(),
	json.MatchCaseInsensitiveNames(false), jsonv1.ReportErrorsWithLegacySemantics(false),
	json.FormatNilSliceAsNull(false), json.FormatNilMapAsNull(false),
	jsontext.EscapeForHTML(false), jsontext.EscapeForJS(false))

// Arguments decodes a call's arguments. Use it in a [Tool.Check], a
// [Tool.Preview] or a [Rule.When].
func Arguments[T any](call Call) (T, error) {
	var v T
	if err := json.Unmarshal(call.Arguments, &v, goJSON); err != nil {
		return v, fmt.Errorf("invalid arguments: %w", err)
	}
	return v, nil
}

func outputOf(v any) (Output, error) {
	switch v := v.(type) {
	case string:
		return Output{Text: v}, nil
	case Media:
		return Output{Media: []Media{v}}, nil
	case Output:
		return v, nil
	}
	text, err := json.Marshal(v, goJSON)
	if err != nil {
		return Output{}, errors.Join(errors.New("the tool ran, but its result cannot be written as JSON"), err)
	}
	return Output{Text: string(text)}, nil
}

// canonical returns JSON with spacing and key order taken out, for comparing.
func canonical(v JSON) JSON {
	v = v.Clone()
	_ = v.Format(jsontext.ReorderRawObjects(true)) // Invalid JSON compares as it is.
	return v
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:16])
}
