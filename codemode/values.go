package codemode

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/codemode/internal/sandbox"
)

// kept is a value that scripts share, with the labels of the data that could be in it.
type kept struct {
	Value toolpost.JSON `json:"value"`
	Flow  toolpost.Flow `json:"flow,omitzero"`
}

// keyPrefix keeps scripts away from the values of other tools.
const keyPrefix = "script/"

func (s *script) store(key string, value toolpost.JSON) error {
	_, err := s.tape.decide(func() (entry, error) {
		encoded, err := json.Marshal(kept{value, s.flow})
		if err != nil {
			return entry{}, fmt.Errorf("cannot store %q: %w", key, err)
		}
		return entry{}, s.scope.Store(keyPrefix+strings.ToValidUTF8(key, "\uFFFD"), encoded)
	})
	s.child.Send(sandbox.Message{Op: sandbox.JSON})
	return err
}

// load puts the value on the tape, since the script may go on to replace it.
func (s *script) load(key string) error {
	e, err := s.tape.decide(func() (e entry, err error) {
		if encoded := s.scope.Load(keyPrefix + strings.ToValidUTF8(key, "\uFFFD")); encoded != nil {
			err = json.Unmarshal(encoded, &e.Kept)
		}
		return e, err
	})
	answer := sandbox.Message{Op: sandbox.JSON}
	if e.Kept != nil {
		answer.Text, s.flow = string(e.Kept.Value), s.flow|e.Kept.Flow
	}
	if err != nil {
		return err
	}
	s.child.Send(answer)
	return s.spend(len(answer.Text))
}

func (s *script) readResult(id string) {
	result, found := s.scope.Result(id)
	if !found {
		result.IsError, result.Text = true, fmt.Sprintf("there is no stored result %q", id)
	}
	s.child.Send(s.valueOf(result))
}

// valueOf is what a script gets for a result.
func (s *script) valueOf(r toolpost.ToolResult) sandbox.Message {
	s.flow |= r.Flow
	switch {
	case r.IsError:
		return sandbox.Message{Op: sandbox.Error, Text: r.Text}
	case len(r.Data) > 0:
		return sandbox.Message{Op: sandbox.JSON, Text: string(r.Data)}
	case isJSON(r.Text):
		return sandbox.Message{Op: sandbox.JSON, Text: r.Text}
	}
	for _, media := range r.Media {
		r.Text += fmt.Sprintf("\n[%s: to see it, call read_result with id %q]", media.Type, r.CallID)
	}
	return sandbox.Message{Op: sandbox.String, Text: r.Text}
}

// isJSON leaves text such as the version 1.10 or the hash 12e45 as text, since
// reading it as a number would change it.
func isJSON(text string) bool {
	value := toolpost.JSON(text)
	if !value.IsValid() {
		return false
	}
	if text = strings.TrimSpace(text); value.Kind() != '0' || strings.Trim(text, "-0123456789") == "" {
		return true
	}
	number, _ := strconv.ParseFloat(text, 64)
	again, _ := json.Marshal(number)
	return string(again) == text
}
