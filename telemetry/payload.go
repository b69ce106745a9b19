package telemetry

import (
	"go.opentelemetry.io/otel/attribute"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/preview"
)

// clip keeps a span within what collectors accept.
func clip(text string) string { return preview.Clip(text, 32_000) }

func (o *Observer) payload(key, text string) []attribute.KeyValue {
	if !o.payloads {
		return nil
	}
	return []attribute.KeyValue{attribute.String(key, clip(text))}
}

// messages encodes a message in the conventions' form. A request's span has only
// what is new in it, since repeating the history would cost its square.
func messages(m *toolpost.Message, stop toolpost.Stop) string {
	if m == nil {
		return "[]"
	}
	object, parts := jsontree.NewObject, []any{}
	if m.Text != "" {
		parts = append(parts, object("type", "text", "content", clip(m.Text)))
	}
	for _, call := range m.Calls {
		parts = append(parts, object("type", "tool_call", "id", call.ID, "name", call.Name, "arguments", clip(string(call.Arguments))))
	}
	for _, result := range m.Results {
		parts = append(parts, object("type", "tool_call_response", "id", result.CallID, "response", clip(result.Text)))
	}
	message := object("role", string(m.Role), "parts", parts)
	if stop != "" {
		message.Set("finish_reason", string(stop))
	}
	return string(jsontree.Encode([]any{message}))
}
