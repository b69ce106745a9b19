package mcp_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/toolpost/toolpost/internal/tooltest"
	"github.com/toolpost/toolpost/mcp"
)

func readConfig(t *testing.T, text string) (mcp.Config, error) {
	dir := t.TempDir()
	for name, text := range map[string]string{"mcp.json": text, ".env": "FROM_FILE='a b'\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return mcp.ReadConfig(filepath.Join(dir, "mcp.json"))
}

func TestConfigFilesAsPeopleSaveThem(t *testing.T) {
	t.Setenv("GH_TOKEN", "ghp_123456")
	const servers = `{ // ours
		"local": {"command": "npx", "args": ["${NO_SUCH:-é}", 8080, "$${KEPT}"], "env": {"T": "${env:GH_TOKEN}", "DEBUG": true},
			"envFile": "${workspaceFolder}/.env", "alwaysAllow": ["x"], "trust": true,},
		/* theirs */ "remote": {"type": "streamable-http", "url": "https://mcp.test/", "headers": {"Authorization": "Bearer ${input:gh-token}"}},
		"off": {"command": "${NO_SUCH}", "disabled": true},
	}`
	want := mcp.Config{
		"local": {Command: "npx", Args: []string{"é", "8080", "${KEPT}"}, Env: map[string]string{"T": "ghp_123456", "DEBUG": "true", "FROM_FILE": "a b"},
			Trust: true, Secrets: []string{"ghp_123456"}},
		"remote": {Type: "http", URL: "https://mcp.test/", Headers: map[string]string{"Authorization": "Bearer ghp_123456"}, Secrets: []string{"ghp_123456"}},
	}
	claude := `{"mcpServers": ` + servers + `} // end`
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(claude)
	for _, text := range []string{claude, "\ufeff" + strings.ReplaceAll(claude, "\n", "\r\n"), wide,
		`{"inputs": [], "servers": ` + servers + `}`, `{"mcp": {"servers": ` + servers + `}}`} {
		got, err := readConfig(t, text)
		if err != nil || !reflect.DeepEqual(got, want) || !slices.Contains(got.Secrets(), "ghp_123456") {
			t.Errorf("%.30q: got %+v, %v", text, got, err)
		}
	}
}

func TestConfigFaultsAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"{\"mcpServers\": {\n\"a\": {\n\"command\": \"${NO_SUCH}\"}}}": "mcp.json:3: server a: command: the environment variable NO_SUCH is not set",
		"{\"mcpServers\": {\n\"a\": {\"comand\": \"x\"}}}":             `mcp.json:2: server a: give either "command" or "url"`,
		`{"mcpServers": {"a": {"command": "x", "args": "y"}}}`:         `"args" must be of type []string`,
		"{\n\"mcpServers\": {\"a\" 1}}":                                "line 2",
		`{"mcpservers": {}}`:                                           `no "mcpServers"`,
	} {
		_, err := readConfig(t, text)
		tooltest.Contains(t, fmt.Sprint(err), want)
	}
}
