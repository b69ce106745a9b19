// Package handoff lets a model hand a conversation to a person.
package handoff

import "github.com/toolpost/toolpost"

// New returns transfer_to_human. It has no handler, so a call pauses the run as
// [toolpost.NeedsOutput], with the reason in its arguments. Resume with the
// person's answer as a [toolpost.Supplied] decision.
func New() *toolpost.Tool {
	return &toolpost.Tool{
		Name: "transfer_to_human",
		Description: "Hands the conversation to a person and waits. Use it when the user asks for a person, or when a decision is beyond your tools or your authority. " +
			"Do not use it for what you can look up or do yourself. Returns the person's answer.",
		InputSchema: toolpost.JSON(`{"type":"object","properties":{"reason":{"type":"string","minLength":1,` +
			`"description":"What the person must decide or do, and what you have found so far"}},"required":["reason"],"additionalProperties":false}`),
		Group: "handoff",
	}
}
