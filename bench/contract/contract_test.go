// Package contract_test holds our requests against the vendors' own Go types.
package contract_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	anthropicsdk "github.com/anthropics/anthropic-sdk-go/v2"
	openaisdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"
	"google.golang.org/genai"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/fakeapi"
	"github.com/toolpost/toolpost/provider"
	"github.com/toolpost/toolpost/provider/endpoint"
)

// geminiRequest is the body that the genai SDK assembles from its types.
type geminiRequest struct {
	Contents          []*genai.Content        `json:"contents"`
	SystemInstruction *genai.Content          `json:"systemInstruction"`
	Tools             []*genai.Tool           `json:"tools"`
	ToolConfig        *genai.ToolConfig       `json:"toolConfig"`
	GenerationConfig  *genai.GenerationConfig `json:"generationConfig"`
}

// unknown unmarshals body into the SDK's type, and returns the members that the type has no place for.
func unknown(t *testing.T, protocol, body string) []string {
	typed := map[string]any{"anthropic": &anthropicsdk.MessageNewParams{}, "openai": &responses.ResponseNewParams{},
		"openai-chat": &openaisdk.ChatCompletionNewParams{}, "gemini": &geminiRequest{}}[protocol]
	var members map[string]any
	if err := errors.Join(json.Unmarshal([]byte(body), typed), json.Unmarshal([]byte(body), &members)); err != nil {
		t.Fatal(err)
	}
	delete(members, "stream") // The SDKs add it as they send.
	return misfits("", members, reflect.TypeOf(typed))
}

// misfits walks the types itself, since the SDKs' decoders drop what they do not know.
func misfits(path string, value any, t reflect.Type) (paths []string) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if strings.HasPrefix(t.Name(), "Opt[") {
		t = t.Field(0).Type
	}
	fields, variants := map[string]reflect.StructField{}, []reflect.Type{}
	for i := 0; t.Kind() == reflect.Struct && i < t.NumField(); i++ {
		if name, options, _ := strings.Cut(t.Field(i).Tag.Get("json"), ","); strings.Contains(options, "inline") {
			variants = append(variants, t.Field(i).Type)
		} else {
			fields[name] = t.Field(i)
		}
	}
	for i, variant := range variants {
		if found := misfits(path, value, variant); i == 0 || len(found) == 0 || len(paths) > 0 && len(found[0]) > len(paths[0]) {
			paths = found
		}
	}
	members, isObject := value.(map[string]any)
	items, isList := value.([]any)
	switch {
	case len(variants) > 0, value == nil, t.Kind() == reflect.Interface, isObject && t.Kind() == reflect.Map:
	case isObject && t.Kind() == reflect.Struct:
		for key, member := range members {
			if f, ok := fields[key]; ok && cmp.Or(f.Tag.Get("default"), fmt.Sprint(member)) == fmt.Sprint(member) {
				paths = append(paths, misfits(path+"."+key, member, f.Type)...)
			} else if !strings.HasSuffix(path, ".input_schema") { // A schema may have any keyword.
				paths = append(paths, path+"."+key)
			}
		}
	case isList && t.Kind() == reflect.Slice:
		for i, item := range items {
			paths = append(paths, misfits(fmt.Sprint(path, ".", i), item, t.Elem())...)
		}
	case isObject, isList, t.Kind() == reflect.Struct:
		paths = []string{path}
	}
	return paths
}

func TestRequestsHaveNoUnknownField(t *testing.T) {
	type query struct {
		Text  string `json:"text" minLength:"1"`
		Limit int    `json:"limit,omitzero"`
	}
	png, pdf := toolpost.Media{Type: "image/png", Data: []byte("png")}, toolpost.Media{Type: "application/pdf", Data: []byte("pdf")}
	look := toolpost.Func("look.up", "Looks.", func(context.Context, query) (toolpost.Output, error) {
		return toolpost.Output{Text: "found", Media: []toolpost.Media{png, pdf}}, nil
	}, toolpost.ReadOnly)
	look.Strict = true
	tools := toolpost.Tools{look, {Name: "later", Deferred: true}, {Name: "coded", Programmatic: true}}
	foreign := []*toolpost.Message{{Role: toolpost.RoleUser, Text: "Before."}, {Role: toolpost.RoleAssistant, Text: "Sure.", Calls: []toolpost.Call{{ID: "x:0", Name: "look.up"}}}}

	for protocol, model := range map[string]string{"anthropic": "claude-sonnet-4-6", "openai": "gpt-5.5", "openai-chat": "gpt-4o", "gemini": "gemini-3-pro"} {
		step := 0
		api := fakeapi.StartScript(t, func(int, []byte) fakeapi.Turn {
			if step++; step == 1 {
				return fakeapi.Turn{Text: "Looking.", Calls: []fakeapi.Call{{Name: "look_up", Arguments: `{"text":"a"}`}, {Name: "look_up", Arguments: `{}`}}}
			}
			return fakeapi.Say(`{"text":"done"}`)
		})
		m, err := provider.Open(t.Context(), protocol+"/"+model, endpoint.Config{BaseURL: api.URL, MaxTokens: 100, Effort: "low"})
		if err != nil {
			t.Fatal(err)
		}
		agent := &toolpost.Agent{Model: m, System: "Be brief.", Tools: []toolpost.Toolset{tools}, Choice: "look.up", OneCall: true}
		if protocol != "openai-chat" {
			agent.ServerTools = []toolpost.ServerTool{toolpost.WebSearch(), toolpost.WebFetch(), toolpost.CodeExecution()}
		}
		for _, agent := range []*toolpost.Agent{agent, {Model: m}} {
			if _, _, err := toolpost.Decode[query](t.Context(), agent, "Go.", toolpost.Attach(png, pdf), toolpost.WithHistory(foreign)); err != nil {
				t.Fatal(protocol, err)
			}
		}
		for i, body := range api.Bodies() {
			if paths := unknown(t, protocol, body); len(paths) > 0 {
				t.Errorf("%s, request %d: %v in %s", protocol, i+1, paths, body)
			}
			if len(unknown(t, protocol, strings.Replace(body, `"role":"user"`, `"role":"user","bogus":1`, 1))) == 0 {
				t.Errorf("%s: a made-up field went unnoticed", protocol)
			}
		}
	}
}
