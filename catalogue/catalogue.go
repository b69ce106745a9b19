// Package catalogue reads tool definitions from files. The tools have no
// handlers, so a call to one pauses the run for its output.
package catalogue

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/userfile"
	"github.com/toolpost/toolpost/schema"
)

// Load reads the files in order; see [Parse]. Each tool's Group is its file's name.
// Names are kept, except that a different tool under a name that is taken becomes
// FILE__NAME.
func Load(paths ...string) (toolpost.Tools, error) {
	var all toolpost.Tools
	taken := map[string]*toolpost.Tool{}
	for _, path := range paths {
		text, err := userfile.Read(path)
		if err != nil {
			return nil, err
		}
		tools, err := Parse(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		for _, t := range tools {
			t.Group = strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
			if twin := taken[t.Name]; twin != nil && twin.Group == t.Group && twin.Fingerprint() == t.Fingerprint() {
				continue
			}
			for n, name := 1, t.Name; taken[t.Name] != nil; n++ {
				if t.Name = t.Group + "__" + name; n > 1 {
					t.Name += "_" + strconv.Itoa(n)
				}
			}
			taken[t.Name], all = t, append(all, t)
		}
	}
	return all, nil
}

// entry is a definition, or any of the things that definitions come wrapped in.
type entry struct {
	Name         string         `json:"name"`
	Description  string         `json:"description"`
	InputSchema  jsontext.Value `json:"inputSchema,case:ignore"`
	Parameters   jsontext.Value `json:"parameters"`
	OutputSchema jsontext.Value `json:"outputSchema"`
	Annotations  struct {
		ReadOnly   bool `json:"readOnlyHint"`
		Idempotent bool `json:"idempotentHint"`
	} `json:"annotations"`

	Tools    jsontext.Value `json:"tools"`
	Function jsontext.Value `json:"function"`
	Result   jsontext.Value `json:"result"`
}

// Parse reads an MCP tools/list result, an array of definitions, or JSON Lines of
// them. A definition may be in MCP's, Anthropic's or OpenAI's form.
func Parse(text []byte) (toolpost.Tools, error) {
	tools, err := parseStream(text)
	if err != nil && len(text) < 4<<20 {
		if relaxed, relaxErr := hujson.Standardize(append(bytes.Clone(text), '\n')); relaxErr == nil {
			tools, err = parseStream(relaxed)
		}
	}
	return tools, err
}

func parseStream(text []byte) (tools toolpost.Tools, err error) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(text))
	for values := 0; ; values++ {
		value, err := dec.ReadValue()
		if errors.Is(err, io.EOF) && values > 0 {
			return tools, nil
		} else if errors.Is(err, io.EOF) {
			return nil, errors.New("the file is empty")
		}
		offset := dec.InputOffset() - int64(len(value))
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			offset, err = syntax.ByteOffset, fmt.Errorf("not valid JSON: %w", syntax.Err)
		} else if err == nil {
			tools, err = collect(tools, value, 0)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", 1+bytes.Count(text[:min(int(offset), len(text))], []byte("\n")), err)
		}
	}
}

func collect(tools toolpost.Tools, value jsontext.Value, depth int) (_ toolpost.Tools, err error) {
	var list []jsontext.Value
	var e entry
	switch {
	case depth > 8:
		return nil, errors.New("the definitions are nested too deeply")
	case value.Kind() == '[':
		err = json.Unmarshal(value, &list)
		for i := 0; i < len(list) && err == nil; i++ {
			tools, err = collect(tools, list[i], depth+1)
		}
		return tools, err
	case json.Unmarshal(value, &e) != nil:
		return nil, fmt.Errorf("tool %d is not an object with a name and a description as strings", len(tools)+1)
	}
	if inner := cmp.Or(string(e.Tools), string(e.Function), string(e.Result)); inner != "" {
		return collect(tools, jsontext.Value(inner), depth+1)
	} else if e.Name == "" {
		return nil, fmt.Errorf(`tool %d has no "name"`, len(tools)+1)
	}
	t := &toolpost.Tool{Name: e.Name, Description: e.Description}
	if input := jsontext.Value(cmp.Or(string(e.InputSchema), string(e.Parameters), "null")); input.Kind() != 'n' {
		t.InputSchema = schema.Normalize(input)
	}
	if e.OutputSchema.Kind() == '{' {
		t.OutputSchema = e.OutputSchema
	}
	if e.Annotations.ReadOnly {
		t.Effect = toolpost.ReadOnly
	} else if e.Annotations.Idempotent {
		t.Effect = toolpost.Idempotent
	}
	return append(tools, t), nil
}
