package toolpost

import (
	"regexp"
	"strings"

	"github.com/toolpost/toolpost/internal/jsontree"
)

var callMarkup = regexp.MustCompile(`(?s)<tool_call>(.*?)</tool_call>`)

// readTextCalls looks for calls that a reply wrote as text. It makes them real
// if the agent allows that, and otherwise returns a warning.
func (c *conversation) readTextCalls(m *Message) (warnings []string) {
	if len(m.Calls) > 0 || !strings.Contains(m.Text, `"name"`) {
		return nil
	}
	blocks := []string{strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(strings.TrimSpace(m.Text), "```"), "json"), "```")}
	rest := ""
	if matches := callMarkup.FindAllStringSubmatch(m.Text, -1); matches != nil {
		blocks, rest = nil, strings.TrimSpace(callMarkup.ReplaceAllString(m.Text, ""))
		for _, match := range matches {
			blocks = append(blocks, match[1])
		}
	}
	var calls []Call
	for _, block := range blocks {
		value, _ := jsontree.Parse([]byte(block)) // What is not JSON names no tool.
		list, isList := value.([]any)
		if !isList {
			list = []any{value}
		}
		for _, item := range list {
			call, _ := item.(*jsontree.Object)
			if c.byName[call.Text("name")] == nil {
				return nil
			}
			arguments, ok := call.Lookup("arguments")
			if !ok {
				arguments = call.Object("parameters")
			}
			calls = append(calls, Call{Name: call.Text("name"), Arguments: jsontree.Encode(arguments)})
		}
	}
	switch {
	case len(calls) == 0:
	case !c.agent.TextCalls:
		warnings = []string{"the model wrote a call to " + calls[0].Name + " as text, which was not run; turn on the server's tool parser, or TextCalls (--text-calls)"}
	default:
		m.Text, m.Calls, m.Native = rest, calls, nil
	}
	return warnings
}
