package provider_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// These rules say what each provider refuses. They are written from the
// providers' contracts, and use nothing of the code that they check.

type node = map[string]any

func list(v any) []any { l, _ := v.([]any); return l }
func obj(v any) node   { o, _ := v.(node); return o }
func str(v any) string { s, _ := v.(string); return s }

var (
	portableName = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_-]{0,63}$`)
	anthropicID  = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)
	anthropicKey = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)
	mistralID    = regexp.MustCompile(`^[a-zA-Z0-9]{9}$`)
	lookaround   = regexp.MustCompile(`\(\?<?[=!]|\\[1-9]`)
)

type checker struct{ problems []error }

func (c *checker) need(ok bool, format string, args ...any) {
	if !ok {
		c.problems = append(c.problems, fmt.Errorf(format, args...))
	}
}

func checkRequest(protocol, body string) error {
	var req node
	if err := json.Unmarshal([]byte(body), &req); err != nil {
		return fmt.Errorf("%w in %.300s", err, body)
	}
	c := &checker{}
	switch protocol {
	case "anthropic":
		c.anthropicHistory(list(req["messages"]))
	case "openai":
		c.responsesHistory(list(req["input"]))
	case "gemini":
		c.geminiHistory(list(req["contents"]))
	default:
		c.chatHistory(list(req["messages"]), protocol == "mistral")
	}
	c.tools(protocol, req)
	return errors.Join(c.problems...)
}

func (c *checker) anthropicHistory(messages []any) {
	var open []string
	seen := map[string]bool{}
	for _, m := range messages {
		blocks := list(obj(m)["content"])
		c.need(len(blocks) > 0, "an empty message")
		var answered, asked []string
		for i, v := range blocks {
			switch b := obj(v); b["type"] {
			case "text":
				c.need(b["text"] != "", "an empty text block")
			case "tool_use":
				c.need(anthropicID.MatchString(str(b["id"])) && !seen[str(b["id"])] && obj(b["input"]) != nil, "a bad call: %v", b)
				seen[str(b["id"])], asked = true, append(asked, str(b["id"]))
			case "tool_result":
				c.need(i == len(answered) && b["content"] != nil, "a result after text, or with no content")
				answered = append(answered, str(b["tool_use_id"]))
			}
		}
		c.need(slices.Equal(open, answered), "results %v answer calls %v", answered, open)
		open = asked
	}
	c.need(len(open) == 0, "unanswered calls")
}

func (c *checker) chatHistory(messages []any, mistral bool) {
	var open []string
	last := ""
	for _, v := range messages {
		m := obj(v)
		if m["role"] == "tool" {
			c.need(len(open) > 0 && open[0] == m["tool_call_id"] && m["content"] != nil, "result %v answers calls %v", m["tool_call_id"], open)
			open, last = open[min(1, len(open)):], "tool"
			continue
		}
		c.need(len(open) == 0, "a message comes between calls and results")
		c.need(!mistral || last != "tool" || m["role"] != "user", "a user message follows a result")
		c.need(m["role"] != "assistant" || m["tool_calls"] != nil || m["content"] != nil && m["content"] != "", "an empty reply")
		for _, call := range list(m["tool_calls"]) {
			id, function := str(obj(call)["id"]), obj(obj(call)["function"])
			c.need(id != "" && !slices.Contains(open, id) && (!mistral || mistralID.MatchString(id)), "a bad id %q", id)
			c.need(json.Valid([]byte(str(function["arguments"]))) && portableName.MatchString(str(function["name"])), "a bad call: %v", function)
			open = append(open, id)
		}
		last = str(m["role"])
	}
	c.need(len(open) == 0, "unanswered calls")
}

func (c *checker) responsesHistory(items []any) {
	open := map[any]bool{}
	for i, v := range items {
		switch it := obj(v); {
		case it["type"] == "function_call":
			c.need(!open[it["call_id"]] && json.Valid([]byte(str(it["arguments"]))), "a bad call: %v", it)
			open[it["call_id"]] = true
		case it["type"] == "function_call_output":
			c.need(open[it["call_id"]] && it["output"] != nil, "an output with no call")
			delete(open, it["call_id"])
		case it["type"] == "reasoning":
			c.need(i+1 < len(items) && obj(items[i+1])["role"] != "user", "reasoning without the item that followed it")
		case it["role"] == "user":
			c.need(len(open) == 0, "a message comes between calls and outputs")
		}
	}
	c.need(len(open) == 0, "unanswered calls")
}

func (c *checker) geminiHistory(contents []any) {
	var open []string
	for _, content := range contents {
		var answered, asked []string
		c.need(len(list(obj(content)["parts"])) > 0, "an empty content")
		for _, part := range list(obj(content)["parts"]) {
			if call := obj(obj(part)["functionCall"]); call != nil {
				asked = append(asked, str(call["name"])+str(call["id"]))
			} else if response := obj(obj(part)["functionResponse"]); response != nil {
				c.need(obj(response["response"]) != nil, "a response that is not an object")
				answered = append(answered, str(response["name"])+str(response["id"]))
			}
		}
		c.need(slices.Equal(open, answered), "responses %v answer calls %v", answered, open)
		open = asked
	}
	c.need(len(open) == 0, "unanswered calls")
}

type sentTool struct {
	name   string
	schema node
	strict bool
}

func sentTools(protocol string, req node) (tools []sentTool) {
	definitions := list(req["tools"])
	if protocol == "gemini" && len(definitions) > 0 {
		definitions = list(obj(definitions[0])["functionDeclarations"])
	}
	for _, v := range definitions {
		d := obj(v)
		if d["function"] != nil {
			d = obj(d["function"])
		}
		for _, key := range []string{"input_schema", "parameters", "parametersJsonSchema"} {
			if d[key] != nil && d["name"] != nil {
				tools = append(tools, sentTool{str(d["name"]), obj(d[key]), d["strict"] == true})
			}
		}
	}
	return tools
}

func subschemas(s node, visit func(node)) {
	visit(s)
	children := slices.Concat(list(s["anyOf"]), list(s["oneOf"]), list(s["allOf"]), []any{s["items"], s["additionalProperties"]},
		slices.Collect(maps.Values(obj(s["properties"]))), slices.Collect(maps.Values(obj(s["$defs"]))))
	for _, child := range children {
		if obj(child) != nil {
			subschemas(obj(child), visit)
		}
	}
}

func isType(s node, name string) bool {
	return s["type"] == name || slices.Contains(list(s["type"]), any(name))
}

func (c *checker) tools(protocol string, req node) {
	names := map[string]bool{}
	strict, optional, unions := 0, 0, 0
	for _, tool := range sentTools(protocol, req) {
		root := tool.schema
		c.need(portableName.MatchString(tool.name) && !names[tool.name], "a bad or repeated name %q", tool.name)
		names[tool.name] = true
		c.need(root["type"] == "object" && obj(root["properties"]) != nil, "%s: the root is not an object with properties", tool.name)
		for _, key := range []string{"anyOf", "oneOf", "allOf", "$ref", "$schema", "not", "enum"} {
			c.need(root[key] == nil, "%s: %s at the root", tool.name, key)
		}
		for key := range obj(root["properties"]) {
			c.need(protocol != "anthropic" || anthropicKey.MatchString(key), "%s: property %q", tool.name, key)
		}
		subschemas(root, func(s node) {
			for _, name := range append(list(s["type"]), s["type"]) {
				c.need(str(name) == "" || slices.Contains(strings.Fields("object array string number integer boolean null"), str(name)), "%s: type %v", tool.name, name)
			}
			c.need(!isType(s, "array") || s["items"] != nil, "%s: an array with no items", tool.name)
			c.need(!lookaround.MatchString(str(s["pattern"])), "%s: lookaround", tool.name)
			if ref := str(s["$ref"]); ref != "" {
				c.need(len(s) == 1 || protocol != "gemini" && !tool.strict, "%s: $ref has siblings", tool.name)
				name, isDef := strings.CutPrefix(ref, "#/$defs/")
				c.need(strings.HasPrefix(ref, "#") && (!isDef || obj(root["$defs"])[name] != nil), "%s: %s leads nowhere", tool.name, ref)
			} else if tool.strict {
				c.strictSchema(protocol, tool.name, s)
				optional += len(obj(s["properties"])) - len(list(s["required"]))
				if s["anyOf"] != nil || list(s["type"]) != nil {
					unions++
				}
			}
		})
		if tool.strict {
			strict++
		}
	}
	c.need(protocol != "anthropic" || strict <= 20 && optional <= 24 && unions <= 16, "%d strict tools with %d optional and %d union parameters", strict, optional, unions)
}

func (c *checker) strictSchema(protocol, tool string, s node) {
	banned := "oneOf allOf not if uniqueItems contains propertyNames patternProperties minProperties maxProperties minLength maxLength"
	formats := "date-time time date duration email hostname ipv4 ipv6 uuid"
	if protocol == "anthropic" {
		banned, formats = banned+" minimum maximum exclusiveMinimum exclusiveMaximum multipleOf maxItems", formats+" uri"
		least, _ := s["minItems"].(float64)
		c.need(least <= 1, "%s: minItems", tool)
	} else {
		c.need(len(list(s["required"])) == len(obj(s["properties"])), "%s: an optional property", tool)
	}
	for key := range strings.FieldsSeq(banned) {
		c.need(s[key] == nil, "%s: %s in strict mode", tool, key)
	}
	c.need(s["format"] == nil || slices.Contains(strings.Fields(formats), str(s["format"])), "%s: format %v", tool, s["format"])
	c.need((s["type"] == nil) != (s["anyOf"] == nil), "%s: needs either type or anyOf: %v", tool, s)
	c.need(!isType(s, "object") || s["additionalProperties"] == false, "%s: an open object", tool)
}
