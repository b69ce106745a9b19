// Package bfcl reads the single-turn files of the Berkeley Function Calling
// Leaderboard, and matches arguments by its rules.
package bfcl

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/catalogue"
	"github.com/toolpost/toolpost/internal/jsontree"
)

type object = jsontree.Object

// Entry is one question.
type Entry struct {
	ID, System, Prompt string
	History            []*toolpost.Message
	Tools              toolpost.Tools
	// NoCall and AnyCall are for the categories that have no answers.
	NoCall, AnyCall bool

	functions map[string]*object // their parameters, with the benchmark's type names
	source    bool               // arguments are Java or JavaScript source text
}

// Parse reads a line of a file of questions.
func Parse(line *object) (*Entry, error) {
	e := &Entry{ID: line.Text("id"), functions: map[string]*object{}}
	e.NoCall, e.AnyCall = strings.Contains(e.ID, "irrelevance"), strings.Contains(e.ID, "live_relevance")
	turns := line.List("question")
	if len(turns) != 1 {
		return nil, errors.New("only BFCL's single-turn categories can be read")
	}
	messages, _ := turns[0].([]any)
	for i, item := range messages {
		switch m, _ := item.(*object); {
		case m.Text("role") == "system":
			e.System = m.Text("content")
		case i == len(messages)-1:
			e.Prompt = m.Text("content")
		default:
			e.History = append(e.History, &toolpost.Message{Role: toolpost.Role(m.Text("role")), Text: m.Text("content")})
		}
	}
	for _, item := range line.List("function") {
		function, _ := item.(*object)
		e.functions[function.Text("name")] = function.Object("parameters")
		if language := languageOf(e.ID); language != "" {
			function, e.source = asSourceText(function, language), true
		}
		tools, err := catalogue.Parse(jsontree.Encode(function))
		if err != nil {
			return nil, err
		}
		e.Tools = append(e.Tools, tools...)
	}
	return e, nil
}

// Expected is one call of an answer.
type Expected struct {
	Name string

	accepted, parameters *object
	source               bool
}

// Answer reads the entry's line of the file of answers.
func (e *Entry) Answer(line *object) (calls []Expected) {
	for _, item := range line.List("ground_truth") {
		call, _ := item.(*object)
		for name := range call.All() {
			calls = append(calls, Expected{name, call.Object(name), e.functions[name], e.source})
		}
	}
	return calls
}

// Match says why a call's arguments are not accepted.
func (x Expected) Match(arguments toolpost.JSON) error {
	given, err := jsontree.ParseObject(arguments)
	if err != nil {
		return errors.New("the arguments are not a JSON object")
	}
	for _, name := range x.parameters.List("required") {
		if !given.Has(jsontree.Text(name)) {
			return fmt.Errorf("%s is required", name)
		}
	}
	for name, value := range given.All() {
		declared := x.parameters.Object("properties").Object(name)
		if declared == nil || !x.accepted.Has(name) {
			return fmt.Errorf("%s is not expected", name)
		} else if !x.accepts(declared, x.accepted.List(name), value) {
			return fmt.Errorf("%s is %s, not one of %s", name, jsontree.Encode(value), jsontree.Encode(x.accepted.Get(name)))
		}
	}
	if name := leftOut(x.accepted, given); name != "" {
		return fmt.Errorf("%s is missing", name)
	}
	return nil
}

// leftOut names a member that has to be given and is not.
func leftOut(accepted, given *object) string {
	for name := range accepted.All() {
		if !given.Has(name) && !optional(accepted.List(name)) {
			return name
		}
	}
	return ""
}

func optional(accepted []any) bool {
	return slices.ContainsFunc(accepted, func(v any) bool { return v == "" })
}
