package mcp

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/joho/godotenv"
	"github.com/tailscale/hujson"

	"github.com/toolpost/toolpost/internal/expand"
	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/userfile"
)

// ServerConfig says how to reach one server: by Command or by URL.
type ServerConfig struct {
	Command string   `json:"command,omitempty" desc:"The program of a local server"`
	Args    []string `json:"args,omitempty"`
	// Env is added to a small part of our own environment, which holds no keys.
	Env map[string]string `json:"env,omitempty" desc:"Variables for the program, which inherits no keys"`
	Dir string            `json:"cwd,omitempty" desc:"The folder that the program runs in"`

	URL string `json:"url,omitempty" desc:"The address of a remote server"`
	// Type is "http" or "sse" for a URL. Empty tries one and then the other.
	Type    string            `json:"type,omitempty" enum:"stdio,http,sse"`
	Headers map[string]string `json:"headers,omitempty"`
	OAuth   OAuth             `json:"oauth,omitzero" desc:"Only for a server that does not register clients by itself"`

	// Trust believes the server's hints about its tools; see [Client].
	Trust bool `json:"trust,omitzero" desc:"Believe the server's hints, so that its read-only tools run unasked"`
	// Required makes a failure to start an error, and not a warning.
	Required bool `json:"required,omitzero" desc:"Stop if the server cannot be reached"`
	Disabled bool `json:"disabled,omitzero"`
	// StartSeconds bounds the wait for the server's tools. The default is 20.
	StartSeconds float64 `json:"start_seconds,omitzero" min:"0" desc:"How long to wait for the server to start; the default is 20"`

	// Secrets are values that went into the settings above from the environment.
	Secrets []string `json:"-"`
}

// Validate reports what is wrong with the settings.
func (c *ServerConfig) Validate() error {
	address, err := url.Parse(c.URL)
	switch {
	case (c.Command == "") == (c.URL == ""):
		return errors.New(`give either "command" or "url"`)
	case c.URL != "" && (err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https"):
		return errors.New(`"url" must begin with http:// or https://`)
	case c.URL != "" && !slices.Contains([]string{"", "http", "sse"}, c.Type):
		return fmt.Errorf(`the "type" of a server with a "url" is http or sse, not %q`, c.Type)
	}
	return nil
}

// Config is a set of servers, by name.
type Config map[string]ServerConfig

// Secrets returns the credentials in the settings, for [toolpost.Policy.Secrets].
func (c Config) Secrets() (secrets []string) {
	for _, server := range c {
		secrets = append(secrets, server.secrets()...)
	}
	return secrets
}

func (c *ServerConfig) secrets() []string {
	return append(expand.Credentials(c.Env, c.Headers, map[string]string{"secret": c.OAuth.ClientSecret}), c.Secrets...)
}

// ReadConfig reads the servers in a file of Claude Desktop, Claude Code, Cursor
// or VS Code. It takes comments and trailing commas, fills in ${VAR} and
// ${VAR:-default}, and leaves out disabled servers and other programs' keys.
func ReadConfig(path string) (Config, error) {
	text, err := userfile.Read(path)
	if err != nil {
		return nil, err
	}
	root, err := parseJSONC(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	servers := cmp.Or(root.Object("mcpServers"), root.Object("servers"), root.Object("mcp").Object("servers"))
	if servers == nil {
		return nil, fmt.Errorf(`%s: there is no "mcpServers" or "servers" object`, path)
	}
	workspace, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	if base := filepath.Base(workspace); base == ".vscode" || base == ".cursor" {
		workspace = filepath.Dir(workspace)
	}
	config := Config{}
	for _, name := range servers.Keys() {
		entry := servers.Object(name)
		if entry.Get("disabled") == true || entry.Get("enabled") == false {
			continue
		}
		if config[name], err = readServer(entry, workspace); err != nil {
			start := max(bytes.Index(text, jsontree.AppendString(nil, name)), 0)
			if unset, ok := errors.AsType[*expand.UnsetError](err); ok {
				start += max(bytes.Index(text[start:], []byte(unset.Name+"}")), 0)
			}
			return nil, fmt.Errorf("%s:%d: server %s: %w", path, 1+bytes.Count(text[:start], []byte("\n")), name, err)
		}
	}
	return config, nil
}

func parseJSONC(text []byte) (*jsontree.Object, error) {
	standard, err := hujson.Standardize(append(slices.Clone(text), '\n')) // A last comment needs its newline.
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	return jsontree.ParseObject(standard)
}

func readServer(entry *jsontree.Object, workspace string) (c ServerConfig, err error) {
	if entry == nil {
		return c, errors.New("its settings must be an object")
	}
	home, _ := os.UserHomeDir()
	expander := expand.Expander{Known: map[string]string{"workspaceFolder": workspace,
		"workspaceFolderBasename": filepath.Base(workspace), "userHome": home, "pathSeparator": string(filepath.Separator)}}
	if _, err := expander.Tree(entry); err != nil {
		return c, err
	}
	for name, value := range entry.Object("env").All() {
		entry.Object("env").Set(name, jsontree.Text(value))
	}
	for i, value := range entry.List("args") {
		entry.List("args")[i] = jsontree.Text(value)
	}
	if err := json.Unmarshal(jsontree.Encode(entry), &c, json.MatchCaseInsensitiveNames(true)); err != nil {
		if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
			err = fmt.Errorf("%q must be of type %v", strings.TrimPrefix(string(wrong.JSONPointer), "/"), wrong.GoType)
		}
		return c, err
	}
	c.URL, c.Secrets = cmp.Or(c.URL, entry.Text("serverUrl"), entry.Text("httpUrl")), expander.Secrets
	if strings.HasPrefix(c.Type, "streamable") {
		c.Type = "http"
	}
	if c.Dir != "" {
		c.Dir = userfile.Resolve(workspace, c.Dir)
	}
	if file := entry.Text("envFile"); file != "" {
		env, err := godotenv.Read(userfile.Resolve(workspace, file))
		if err != nil {
			return c, fmt.Errorf("envFile %s cannot be read as lines of NAME=value", file) // The cause may quote a key.
		}
		maps.Copy(env, c.Env)
		c.Env = env
	}
	return c, c.Validate()
}
