package provider_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/catalogue"
	"github.com/toolpost/toolpost/internal/fakeapi"
	"github.com/toolpost/toolpost/internal/testenv"
	"github.com/toolpost/toolpost/schema"
)

func realTools(t *testing.T) toolpost.Tools {
	dir := testenv.Data(t, "catalogues")
	paths, _ := filepath.Glob(filepath.Join(dir, "*.json"))
	more, _ := filepath.Glob(filepath.Join(dir, "livemcpbench", "*.json"))
	tools, err := catalogue.Load(append(paths, more...)...)
	if err != nil || len(tools) != 639 {
		t.Fatalf("%d tools, want 639: %v", len(tools), err)
	}
	return tools
}

func bfclTools(t *testing.T) toolpost.Tools {
	paths, _ := filepath.Glob(filepath.Join(testenv.Data(t, "bfcl"), "BFCL*.json"))
	var tools toolpost.Tools
	seen := map[string]bool{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		functions, parseErr := catalogue.Parse(text)
		if err = errors.Join(err, parseErr); err != nil {
			t.Fatal(err)
		}
		for _, f := range functions {
			if key := f.Name + string(f.InputSchema); !seen[key] {
				for seen[key] = true; seen[f.Name]; {
					f.Name += "."
				}
				seen[f.Name], tools = true, append(tools, f)
			}
		}
	}
	return tools
}

// offer sends definitions and returns the request, with the reply's warnings.
func offer(t *testing.T, protocol string, strict bool, tools ...*toolpost.Tool) (req node, warnings string) {
	t.Helper()
	request := ask()
	for _, tool := range tools {
		d := tool.Definition()
		d.Strict = strict
		request.Tools = append(request.Tools, d)
	}
	server := fakeapi.Start(t, fakeapi.Say("ok"))
	reply, err := served(t, protocol, server.URL).Generate(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	body := server.Bodies()[0]
	if err := errors.Join(checkRequest(protocol, body), json.Unmarshal([]byte(body), &req)); err != nil {
		t.Errorf("%s, strict %v: %.3000v", protocol, strict, err)
	}
	return req, strings.Join(reply.Warnings, "\n")
}

func TestRealToolsAreLegalEverywhere(t *testing.T) {
	for name, tools := range map[string]toolpost.Tools{"catalogues": realTools(t), "bfcl": bfclTools(t)} {
		for _, protocol := range fakeapi.Protocols {
			for _, strict := range []bool{false, true} {
				req, warnings := offer(t, protocol, strict, tools...)
				sent := sentTools(protocol, req)
				if len(sent) != len(tools) {
					t.Errorf("%s on %s: %d of %d were sent: %.1000s", name, protocol, len(sent), len(tools), warnings)
				}
				tight := len(slices.DeleteFunc(sent, func(tool sentTool) bool { return !tool.strict }))
				if want := map[string]int{"anthropic": 15, "openai": len(tools) * 8 / 10, "openai-chat": len(tools) * 8 / 10}[protocol]; strict && tight < want {
					t.Errorf("%s on %s: only %d of %d are strict", name, protocol, tight, len(tools))
				}
				t.Logf("%s on %s: %d tools, %d strict", name, protocol, len(tools), tight)
			}
		}
	}
}

// sample makes up a value for a schema. It may miss; the caller checks.
func sample(r *rand.Rand, root, s node, depth int) any {
	pick := func(choices []any) any { return choices[r.IntN(len(choices))] }
	if ref, ok := strings.CutPrefix(str(s["$ref"]), "#/$defs/"); ok && depth < 6 {
		return sample(r, root, obj(obj(root["$defs"])[ref]), depth+1)
	} else if union := append(list(s["anyOf"]), list(s["oneOf"])...); len(union) > 0 {
		return sample(r, root, obj(pick(union)), depth+1)
	} else if s["const"] != nil {
		return s["const"]
	} else if len(list(s["enum"])) > 0 {
		return pick(list(s["enum"]))
	}
	switch {
	case isType(s, "object"):
		value := node{}
		for _, name := range slices.Sorted(maps.Keys(obj(s["properties"]))) {
			required := slices.Contains(list(s["required"]), any(name))
			if member := sample(r, root, obj(obj(s["properties"])[name]), depth+1); required || member != nil && r.IntN(2) == 0 {
				value[name] = member
			}
		}
		return value
	case isType(s, "array") && depth < 6:
		return []any{sample(r, root, obj(s["items"]), depth+1)}
	case isType(s, "integer"), isType(s, "number"):
		least, _ := s["minimum"].(float64)
		return least + float64(r.IntN(2))
	case isType(s, "boolean"):
		return r.IntN(2) == 0
	case s["type"] == "null":
		return nil
	}
	return pick([]any{"text", "007", "null", "é"})
}

// asStrict writes a value as a model that is held to s would: with null for what it leaves out.
func asStrict(root, s node, value any) any {
	if ref, ok := strings.CutPrefix(str(s["$ref"]), "#/$defs/"); ok {
		return asStrict(root, obj(obj(root["$defs"])[ref]), value)
	}
	for _, branch := range list(s["anyOf"]) {
		filled := asStrict(root, obj(branch), value)
		if compiled, err := schema.Compile(marshal(node{"allOf": []any{branch}, "$defs": orEmpty(obj(root["$defs"]))}), schema.Options{}); err == nil {
			if _, err := compiled.Validate(marshal(filled)); err == nil {
				return filled
			}
		}
	}
	switch value := value.(type) {
	case node:
		filled := maps.Clone(value)
		for name, property := range obj(s["properties"]) {
			if member, given := value[name]; given || slices.Contains(list(s["required"]), any(name)) {
				filled[name] = asStrict(root, obj(property), member)
			}
		}
		return filled
	case []any:
		filled := slices.Clone(value)
		for i := range filled {
			filled[i] = asStrict(root, obj(s["items"]), filled[i])
		}
		return filled
	}
	return value
}

func orEmpty(n node) node {
	if n == nil {
		return node{}
	}
	return n
}

func marshal(v any) toolpost.JSON {
	text, _ := json.Marshal(v)
	return text
}

func TestValidArgumentsSurviveTheRoundTrip(t *testing.T) {
	r, tried := rand.New(rand.NewPCG(1, 2)), 0
	for _, tool := range realTools(t) {
		original, err := schema.Compile(tool.InputSchema, schema.Options{})
		if err != nil {
			t.Fatalf("%s: %v", tool.Name, err)
		}
		var root node
		_ = json.Unmarshal(tool.InputSchema, &root)
		for _, dialect := range []schema.Dialect{schema.Anthropic, schema.OpenAI, schema.Gemini} {
			adapted, _ := dialect.Adapt(tool.InputSchema, true)
			sent, err := schema.Compile(adapted.Schema, schema.Options{})
			if err != nil {
				t.Fatalf("%s for %s: %v", tool.Name, dialect, err)
			}
			var sentRoot node
			_ = json.Unmarshal(adapted.Schema, &sentRoot)
			for range 4 {
				value := sample(r, root, root, 0)
				if _, err := original.Validate(marshal(value)); err != nil {
					continue
				}
				tried++
				written := marshal(asStrict(sentRoot, sentRoot, value))
				if _, err := sent.Validate(written); err != nil {
					t.Errorf("%s for %s refuses %s: %v", tool.Name, dialect, written, err)
				} else if back := adapted.Restore(written); !sameJSON(back, marshal(value)) {
					t.Errorf("%s for %s: %s came back as %s", tool.Name, dialect, marshal(value), back)
				}
			}
		}
	}
	if tried < 6000 {
		t.Errorf("only %d values were tried", tried)
	}
}

func withSchema(name, text string) *toolpost.Tool {
	return &toolpost.Tool{Name: name, InputSchema: toolpost.JSON(text)}
}

func TestAwkwardSchemas(t *testing.T) {
	tools := []*toolpost.Tool{
		withSchema("union", `{"oneOf":[{"properties":{"id":{"type":"string"},"k":{"const":1}},"required":["id","k"]},{"properties":{"email":{"type":"string"},"k":{"const":2}},"required":["email","k"]}]}`),
		withSchema("lookahead", `{"type":"object","properties":{"s":{"type":"string","pattern":"^(?!x).+"}}}`),
		withSchema("free", `{"type":"object","properties":{"m":{"type":"object","additionalProperties":{"type":"string"}}}}`),
		withSchema("broken", `{"type":"object","properties":{"x":{"$ref":"file:///etc/passwd"}}}`),
		withSchema("tree", `{"$schema":"http://json-schema.org/draft-07/schema#","$ref":"#/definitions/n","definitions":{"n":{"type":"object","properties":{"kids":{"type":"array","items":{"$ref":"#/definitions/n","description":"d"}}},"required":["kids"]}}}`),
		withSchema("a.b", `{}`), withSchema("a_b", `true`), withSchema("a b", ``), withSchema("9"+strings.Repeat("é", 90), ``),
	}
	for _, protocol := range fakeapi.Protocols {
		req, warnings := offer(t, protocol, true, tools...)
		sent := sentTools(protocol, req)
		union := sent[0].schema
		if len(sent) != len(tools)-1 || len(obj(union["properties"])) != 3 || sent[2].strict || sent[5].name != "a_b" {
			t.Errorf("%s sent %v", protocol, sent)
		}
		if !strings.Contains(warnings, "broken is left out") || !strings.Contains(fmt.Sprint(sent[1].schema), "(?!x)") {
			t.Errorf("%s: warnings %q, and lookahead sent as %v", protocol, warnings, sent[1].schema)
		}
	}
}

func TestComplaintAboutAToolNamesIt(t *testing.T) {
	req := ask()
	for i := range 100 {
		req.Tools = append(req.Tools, withSchema(fmt.Sprint("server__tool", i), "").Definition())
	}
	for protocol, complaint := range map[string]string{
		"anthropic": `{"error":{"message":"tools.77.custom.input_schema: invalid"}}`,
		"openai":    `{"error":{"message":"Invalid schema","param":"tools[77].parameters"}}`,
		"gemini":    `{"error":{"message":"* GenerateContentRequest.tools[0].function_declarations[77].parameters: bad"}}`,
	} {
		if _, err := open(t, protocol, &canned{status: 400, body: complaint}).Generate(t.Context(), req); !strings.Contains(fmt.Sprint(err), "is server__tool77.") {
			t.Errorf("%s: %v", protocol, err)
		}
	}
}
