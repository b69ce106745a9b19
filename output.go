package toolpost

import (
	"context"
	"fmt"
	"strings"

	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/schema"
)

// Decode is [Agent.Run] for an answer of type T. The answer is checked against
// T's schema (see [schema.For]), and the model gets two chances to correct it.
func Decode[T any](ctx context.Context, agent *Agent, prompt string, opts ...Option) (T, *Result, error) {
	var zero T
	typed := *agent
	var err error
	if typed.Output, err = schema.For[T](); err != nil {
		return zero, &Result{Status: StatusFailed, Error: err.Error()}, fmt.Errorf("%w: %w", ErrConfig, err)
	}
	result, err := typed.Run(ctx, prompt, opts...)
	if err != nil {
		return zero, result, err
	}
	answer, err := Arguments[T](Call{Arguments: result.Data})
	return answer, result, err
}

const finalAnswerName = "final_answer"

// outputPlan is how a structured answer is asked for and read.
type outputPlan struct {
	schema  *schema.Schema
	tool    *Tool // nil if the provider holds the model to the schema itself
	wrapped bool  // the answer is not an object, so the tool takes it as "value"
}

func planOutput(text JSON, native bool) (*outputPlan, error) {
	compiled, err := schema.Compile(text, schema.Options{Typed: true})
	if err != nil {
		return nil, fmt.Errorf("%w: output: %w", ErrConfig, err)
	}
	root, _ := jsontree.ParseObject(text) // A schema of plain true reads as an empty object.
	p := &outputPlan{schema: compiled, wrapped: root.Text("type") != "object"}
	if native && !p.wrapped {
		return p, nil
	}
	if p.wrapped {
		text = schema.Wrap(text, "value")
	}
	p.tool = &Tool{
		Name:        finalAnswerName,
		Description: "Gives your final answer and ends the task. Call it once, by itself, when you have all that you need. Never answer in plain text.",
		InputSchema: text,
		Effect:      ReadOnly,
		Group:       builtinGroup,
		Handler:     func(context.Context, Call) (Output, error) { return Output{Text: "Answer accepted."}, nil },
		typed:       true,
	}
	return p, nil
}

func (p *outputPlan) unwrap(arguments JSON) JSON {
	if !p.wrapped {
		return arguments
	}
	wrapper, _ := jsontree.ParseObject(arguments) // It has passed the gate.
	return jsontree.Encode(wrapper.Get("value"))
}

// read takes the answer from a reply's text, or says what the model must correct.
func (p *outputPlan) read(text string) (data JSON, correction string) {
	checked, err := p.schema.Repair([]byte(strings.TrimSpace(text)))
	switch {
	case err == nil:
		return checked.Value, ""
	case p.tool != nil:
		return nil, "Give your answer by calling " + finalAnswerName + "."
	}
	return nil, "Your answer does not fit the required schema:\n" + err.Error() + "\nReply with the corrected JSON and nothing else."
}
