package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/toolname"
	"github.com/toolpost/toolpost/internal/userfile"
	"github.com/toolpost/toolpost/tools/command"
	"github.com/toolpost/toolpost/tools/httptool"
)

type toolSpec struct {
	Description string        `json:"description" minLength:"1" desc:"What the tool does, and when to use it"`
	Parameters  parameters    `json:"parameters,omitzero"`
	InputSchema toolpost.JSON `json:"input_schema,omitzero" desc:"A whole JSON Schema, in place of parameters"`

	Command []string          `json:"command,omitempty" desc:"A program and its arguments, with {{name}} for a parameter; there is no shell"`
	Stdin   bool              `json:"stdin,omitzero" desc:"Send the arguments as JSON on stdin, as a command with no placeholders always gets them"`
	Dir     string            `json:"cwd,omitempty" desc:"Where the command runs; the default is this file's folder"`
	Env     map[string]string `json:"env,omitempty" desc:"Variables for the command, which inherits no keys"`
	HTTP    *httptool.Request `json:"http,omitzero"`
	Agent   *agentSpec        `json:"agent,omitzero" desc:"Another agent, which is given a task in words"`
	traits
}

type agentSpec struct {
	Model    string `json:"model,omitempty" desc:"The default is the model of the run"`
	BaseURL  string `json:"base_url,omitempty" desc:"The default is that of the run, for the same provider"`
	System   string `json:"system,omitempty"`
	Tools    []glob `json:"tools,omitempty" desc:"Globs on the names of the tools that it may use"`
	MaxSteps int    `json:"max_steps,omitzero" min:"1"`
}

// parameters are the properties of a tool's input, in the file's order.
type parameters struct{ *jsontree.Object }

func (p *parameters) UnmarshalJSON(text []byte) (err error) {
	p.Object, err = jsontree.ParseObject(text)
	return err
}

// JSONSchema lists the keywords, so that a misspelled constraint is not just ignored.
func (parameters) JSONSchema() toolpost.JSON {
	keywords := jsontree.NewObject("optional", jsontree.NewObject("type", "boolean"))
	for keyword := range strings.FieldsSeq(`type description title default examples enum const format pattern minLength maxLength
		minimum maximum exclusiveMinimum exclusiveMaximum multipleOf items prefixItems minItems maxItems uniqueItems
		properties required additionalProperties anyOf oneOf allOf not`) {
		keywords.Set(keyword, jsontree.NewObject())
	}
	return jsontree.Encode(jsontree.NewObject("type", "object",
		"description", "By name, a type or a JSON Schema; each is required unless it has a default or is optional",
		"additionalProperties", jsontree.NewObject("type", []any{"object", "string"}, "properties", keywords, "additionalProperties", false)))
}

func (p parameters) schema() toolpost.JSON {
	properties, required := jsontree.NewObject(), []any{}
	for name, value := range p.All() {
		s := jsontree.NewObject("type", "string")
		if given, ok := value.(*jsontree.Object); ok {
			s = given
		} else {
			s.Set("type", value)
		}
		if s.Get("optional") != true && !s.Has("default") {
			required = append(required, name)
		}
		s.Delete("optional")
		properties.Set(name, s)
	}
	return jsontree.Encode(jsontree.NewObject("type", "object", "properties", properties, "required", required, "additionalProperties", false))
}

// Host is what agent tools need from the command.
type Host struct {
	// Model opens a model. With no name, it may return nil for the run's own.
	Model func(name, baseURL string) (toolpost.Model, error)
	// Tools is all the tools of the run, from which an agent gets its own.
	Tools toolpost.Toolset
}

// Tools makes the file's command, HTTP and agent tools. Call it once.
func (f *File) Tools(host Host) (toolpost.Tools, error) {
	var tools toolpost.Tools
	for _, name := range slices.Sorted(maps.Keys(f.spec.Tools)) {
		spec := f.spec.Tools[name]
		t, err := f.tool(name, &spec, host)
		if err != nil {
			return nil, f.fault(err, "tools", name)
		}
		spec.apply(t)
		tools = append(tools, t)
	}
	return tools, nil
}

func (f *File) tool(name string, spec *toolSpec, host Host) (t *toolpost.Tool, err error) {
	isCommand, hasInput := len(spec.Command) > 0, spec.Parameters.Object != nil || spec.InputSchema != nil
	switch kinds := []bool{isCommand, spec.HTTP != nil, spec.Agent != nil}; {
	case toolname.Legal(name) != name:
		return nil, errors.New("a name is up to 64 letters, digits, hyphens and underscores")
	case len(slices.DeleteFunc(kinds, func(given bool) bool { return !given })) != 1:
		return nil, errors.New("a tool has exactly one of command, http and agent")
	case spec.Parameters.Object != nil && spec.InputSchema != nil:
		return nil, errors.New("give parameters or input_schema, not both")
	case !isCommand && (spec.Stdin || spec.Dir != "" || spec.Env != nil):
		return nil, errors.New("stdin, cwd and env are for a command")
	case spec.Agent != nil && (hasInput || spec.Effect != ""):
		return nil, errors.New("an agent is given a task in words and acts through its tools, so it has no parameters or effect")
	case spec.Agent != nil:
		return agentTool(name, spec, host), nil
	}
	input := spec.InputSchema
	if input == nil {
		input = spec.Parameters.schema()
	}
	if !isCommand {
		t, err = httptool.New(httptool.Spec{Name: name, Description: spec.Description, InputSchema: input,
			Request: *spec.HTTP, Secrets: f.secretsIn(spec.HTTP)})
		return t, cmp.Or(errors.Unwrap(err), err)
	}
	if program := spec.Command[0]; len(spec.Command) == 1 && strings.Contains(program, " ") {
		if _, err := exec.LookPath(userfile.Resolve(f.Dir, program)); err != nil {
			return nil, fmt.Errorf("there is no shell, so write the command as a list: [%s]", strings.Join(strings.Fields(program), ", "))
		}
	}
	t, err = command.New(command.Spec{Name: name, Description: spec.Description, InputSchema: input,
		Command: spec.Command, Stdin: spec.Stdin, Dir: userfile.Resolve(f.Dir, spec.Dir), Env: spec.Env})
	return t, cmp.Or(errors.Unwrap(err), err)
}

func (f *File) secretsIn(r *httptool.Request) []string {
	text := fmt.Sprint(r.URL, r.Query, r.Headers, r.Form, string(r.Body))
	return slices.DeleteFunc(slices.Clone(f.Secrets), func(secret string) bool { return !strings.Contains(text, secret) })
}

func agentTool(name string, spec *toolSpec, host Host) *toolpost.Tool {
	agent := &toolpost.Agent{System: spec.Agent.System, Budget: toolpost.Budget{Steps: spec.Agent.MaxSteps},
		Tools: []toolpost.Toolset{toolpost.Filter(host.Tools, func(t *toolpost.Tool) bool {
			return t.Name != name && slices.ContainsFunc(spec.Agent.Tools, func(g glob) bool { return g.matches(t.Name) })
		})}}
	t := agent.AsTool(name, spec.Description)
	delegate := t.Handler
	// The model is opened on first use, so that listing tools needs no key.
	open := sync.OnceValue(func() (err error) {
		agent.Model, err = host.Model(spec.Agent.Model, spec.Agent.BaseURL)
		return err
	})
	t.Handler = func(ctx context.Context, call toolpost.Call) (toolpost.Output, error) {
		if err := open(); err != nil {
			return toolpost.Output{}, toolpost.Fatal(err)
		}
		return delegate(ctx, call)
	}
	return t
}
