// Package config reads toolpost.yaml, and keeps the list of settings files that
// the user has trusted.
package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/spf13/pflag"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/expand"
	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/userfile"
	"github.com/toolpost/toolpost/internal/yamltree"
	"github.com/toolpost/toolpost/mcp"
	"github.com/toolpost/toolpost/schema"
	"github.com/toolpost/toolpost/tools/openapi"
)

// formatVersion is the version of toolpost.yaml that this package reads.
const formatVersion = 1

// sections is what a file can say that no flag can.
type sections struct {
	Version   int                 `json:"version,omitzero" min:"1" desc:"The version of this format"`
	Tools     map[string]toolSpec `json:"tools,omitempty" desc:"Command, HTTP and agent tools, by name"`
	MCP       map[string]server   `json:"mcp,omitempty" desc:"MCP servers, by name"`
	OpenAPI   []api               `json:"openapi,omitempty" desc:"OpenAPI documents whose operations become tools"`
	Rules     []rule              `json:"rules,omitempty" desc:"Deny beats ask, which beats allow"`
	Overrides []override          `json:"overrides,omitempty" desc:"Changes to tools from anywhere; a later one wins"`
	Secrets   []string            `json:"secrets,omitempty" pattern:"^\\w+$" desc:"Names of environment variables whose values are masked"`
}

type server struct {
	mcp.ServerConfig
	traits
}

type api struct {
	File   string `json:"file"`
	Prefix string `json:"prefix,omitempty" desc:"Goes before the name of each tool"`
	openapi.Options
	traits
}

// File is a toolpost.yaml that has been checked. Reading it starts nothing.
type File struct {
	// Path is absolute. The paths in the file are relative to its Dir.
	Path, Dir string
	// Settings are the keys that stand for flags, in the file's order.
	Settings []Setting
	// Secrets are the values to mask.
	Secrets []string

	name string // as the user knows it
	doc  *yamltree.Document
	spec sections
}

// Setting is a flag's value, or its values if it can be repeated.
type Setting struct {
	Flag   string
	Values []string
}

// Load reads a file. Each of flags is a key too, with underscores for hyphens.
func Load(path string, flags *pflag.FlagSet) (*File, error) {
	f, root, err := parse(path)
	if err != nil {
		return nil, err
	}
	shape := shapeOf(flags)
	if _, err := f.conform(root, shape, nil); err != nil {
		return nil, err
	}
	if err := f.expand(root, shape); err != nil {
		return nil, err
	}
	compiled, err := schema.Compile(jsontree.Encode(shape), schema.Options{})
	if err == nil {
		_, err = compiled.Validate(jsontree.Encode(root))
	}
	if invalid, ok := errors.AsType[*schema.Error](err); ok {
		first := invalid.Problems[0]
		err = f.fault(errors.New(first.Message), strings.FieldsFunc(first.Path, func(r rune) bool { return strings.ContainsRune(".[]", r) })...)
	}
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(jsontree.Encode(root), &f.spec); err != nil {
		if wrong, ok := errors.AsType[*json.SemanticError](err); ok && wrong.Err != nil {
			return nil, f.fault(wrong.Err, strings.Split(string(wrong.JSONPointer), "/")[1:]...)
		}
		return nil, f.fault(err)
	}
	for key, value := range root.All() {
		if flag := flagOf(flags, key); flag != nil {
			f.Settings = append(f.Settings, Setting{flag.Name, f.resolved(flag, texts(value))})
		}
	}
	return f, f.gatherSecrets()
}

func parse(path string) (*File, *jsontree.Object, error) {
	text, err := userfile.Read(path)
	if err != nil {
		return nil, nil, err
	}
	f := &File{name: path}
	if f.Path, err = filepath.Abs(path); err != nil {
		return nil, nil, err
	}
	f.Dir = filepath.Dir(f.Path)
	f.doc, err = yamltree.Parse(text)
	if fault, ok := errors.AsType[*yamltree.Error](err); ok {
		if lines := strings.Split(string(text), "\n"); fault.Line >= 1 && fault.Line <= len(lines) &&
			(strings.Contains(lines[fault.Line-1], "{{") || strings.Contains(lines[fault.Line-1], "${")) {
			fault.Message += `; put quotes around a value that has braces, as in "{{name}}"`
		}
		return nil, nil, fmt.Errorf("%s:%d: %s", path, fault.Line, fault.Message)
	} else if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	root, ok := f.doc.Value.(*jsontree.Object)
	if !ok && f.doc.Value != nil {
		return nil, nil, f.fault(errors.New("the file must hold keys and values, such as model: NAME"))
	}
	if version := root.Get("version"); version != nil && jsontree.Text(version) != fmt.Sprint(formatVersion) {
		return nil, nil, f.fault(fmt.Errorf("this toolpost reads version %d; a later file needs a later toolpost", formatVersion), "version")
	}
	return f, cmp.Or(root, jsontree.NewObject()), nil
}

// expand fills in variables, which may stand for numbers and switches too.
func (f *File) expand(root, shape *jsontree.Object) error {
	for name := range root.Object("mcp").All() {
		if root.Object("mcp").Object(name).Get("disabled") == true {
			root.Object("mcp").Delete(name)
		}
	}
	var expander expand.Expander
	_, err := expander.Tree(root)
	if unset, ok := errors.AsType[*expand.UnsetError](err); ok {
		return f.fault(fmt.Errorf("the environment variable %s is not set", unset.Name), unset.Path...)
	}
	f.Secrets = expander.Secrets
	_, err = f.conform(root, shape, nil)
	return err
}

func (f *File) gatherSecrets() error {
	for i, name := range f.spec.Secrets {
		value, set := os.LookupEnv(name)
		if !set {
			return f.fault(errors.New("no environment variable of this name is set; list names here, not values"), "secrets", fmt.Sprint(i))
		}
		f.Secrets = append(f.Secrets, value)
	}
	for _, tool := range f.spec.Tools {
		f.Secrets = append(f.Secrets, expand.Credentials(tool.Env)...)
	}
	return nil
}

// fault places an error at the line that the keys and indexes lead to.
func (f *File) fault(err error, path ...string) error {
	text := expand.Mask(err.Error(), f.Secrets) // It may quote a value.
	if len(path) > 0 {
		text = strings.Join(path, ".") + ": " + text
	}
	return fmt.Errorf("%s:%d: %s", f.name, f.doc.Line(path...), text)
}

// Fault places an error at a setting's line.
func (f *File) Fault(s Setting, err error) error { return f.fault(err, keyOf(s.Flag)) }

// Servers returns the file's MCP servers.
func (f *File) Servers() (mcp.Config, error) {
	servers := mcp.Config{}
	for name, s := range f.spec.MCP {
		if err := s.Validate(); err != nil {
			return nil, f.fault(err, "mcp", name)
		}
		s.Dir, s.Secrets = userfile.Resolve(f.Dir, s.Dir), f.Secrets
		servers[name] = s.ServerConfig
	}
	return servers, nil
}

// APIs loads the file's OpenAPI documents, adds their credentials to Secrets, and
// passes each operation that it has to leave out to skipped.
func (f *File) APIs(skipped func(file string, operations []openapi.Skipped)) ([]toolpost.Toolset, error) {
	var sets []toolpost.Toolset
	for i, spec := range f.spec.OpenAPI {
		loaded, err := openapi.Load(userfile.Resolve(f.Dir, spec.File), spec.Options)
		if err != nil {
			return nil, f.fault(err, "openapi", fmt.Sprint(i))
		}
		skipped(spec.File, loaded.Skipped)
		tools, _ := loaded.Tools(context.Background()) // It is a fixed list.
		for _, t := range tools {
			t.Name = spec.Prefix + t.Name
			spec.apply(t)
		}
		sets, f.Secrets = append(sets, loaded), append(f.Secrets, loaded.Secrets...)
	}
	return sets, nil
}

// resolved makes the paths among a flag's values relative to the file.
func (f *File) resolved(flag *pflag.Flag, values []string) []string {
	placeholder, _ := pflag.UnquoteUsage(flag)
	for i, value := range values {
		name, arg, _ := strings.Cut(value, "=")
		switch {
		case value == "" || strings.Contains(value, "://"):
		case flag.Name == "toolset" && arg != "" && !strings.Contains(arg, "=") && slices.Contains([]string{"files", "docs", "shell", "sql", "openapi", "memory"}, name):
			values[i] = name + "=" + userfile.Resolve(f.Dir, arg)
		case slices.Contains([]string{"file", "folder", "dir"}, strings.ToLower(placeholder)):
			values[i] = userfile.Resolve(f.Dir, value)
		}
	}
	return values
}

// Setting returns the last value that the file has for a flag, or "".
func (f *File) Setting(flag string) string {
	for _, s := range f.Settings {
		if s.Flag == flag && len(s.Values) > 0 {
			return s.Values[len(s.Values)-1]
		}
	}
	return ""
}

func texts(value any) []string {
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	values := make([]string, len(items))
	for i, item := range items {
		values[i] = jsontree.Text(item)
	}
	return values
}
