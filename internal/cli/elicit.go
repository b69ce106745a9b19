package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/schema"
)

// elicitor puts MCP servers' questions to the person at the terminal, one at a time.
type elicitor struct {
	*app
	mu sync.Mutex
}

func (e *elicitor) ask(ctx context.Context, server string, q *sdk.ElicitParams) (*sdk.ElicitResult, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.warn("the MCP server %s asks: %s", server, strings.TrimSpace(q.Message+"\n"+q.URL))
	if line, err := e.readLine(ctx, "[y]es  [n]o? "); err != nil {
		return &sdk.ElicitResult{Action: "cancel"}, nil //nolint:nilerr // That is the protocol's word for it.
	} else if !slices.Contains([]string{"y", "yes"}, strings.ToLower(line)) {
		return &sdk.ElicitResult{Action: "decline"}, nil
	}
	text, _ := json.Marshal(q.RequestedSchema) // It was decoded from JSON.
	form, _ := jsontree.ParseObject(text)      // With no form, yes is the whole answer.
	answer := &sdk.ElicitResult{Action: "accept", Content: map[string]any{}}
	for _, name := range form.Object("properties").Keys() {
		field := form.Object("properties").Object(name)
		value, err := e.field(ctx, name, field, slices.Contains(form.List("required"), any(name)) && !field.Has("default"))
		if err != nil {
			return &sdk.ElicitResult{Action: "cancel"}, nil //nolint:nilerr // As above.
		} else if value != nil {
			answer.Content[name] = value
		}
	}
	return answer, nil
}

// field asks until the answer fits. An empty line leaves an optional field out.
func (e *elicitor) field(ctx context.Context, name string, field *jsontree.Object, required bool) (value any, err error) {
	check, err := schema.Compile(jsontree.Encode(field), schema.Options{})
	if err != nil {
		return nil, err
	}
	prompt := fmt.Sprintf("%s (%s)", cmp.Or(field.Text("description"), field.Text("title"), name), field.Text("type"))
	for _, key := range []string{"enum", "oneOf", "items", "default"} {
		if field.Has(key) {
			prompt += fmt.Sprintf(" %s %s", key, jsontree.Text(field.Get(key)))
		}
	}
	for {
		line, err := e.readLine(ctx, prompt+": ")
		if err != nil || line == "" && !required {
			return nil, err
		}
		text := []byte(line)
		if field.Text("type") == "string" {
			text = jsontree.Encode(line)
		}
		if _, err := check.Validate(text); err != nil {
			e.warn("%v", err)
		} else if line != "" {
			err = json.Unmarshal(text, &value)
			return value, err
		}
	}
}
