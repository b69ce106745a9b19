package catalogue_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolpost/toolpost/catalogue"
)

func load(t *testing.T, texts ...string) string {
	var paths []string
	for i, text := range texts {
		paths = append(paths, filepath.Join(t.TempDir(), fmt.Sprint("file ", i, ".json")))
		if err := os.WriteFile(paths[i], []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	tools, err := catalogue.Load(paths...)
	if err != nil {
		return err.Error()
	}
	var list []string
	for _, tool := range tools {
		_ = tool.InputSchema.Compact()
		list = append(list, tool.Name+string(tool.InputSchema))
	}
	return strings.Join(list, " ")
}

func TestEveryFormGivesTheSameTool(t *testing.T) {
	for _, text := range []string{
		`{"tools":[{"name":"é","inputSchema":{"type":"object"}}]}`,
		`{"jsonrpc":"2.0","result":{"tools":[{"name":"é","inputSchema":{"type":"object"}}]}}`,
		`[{"name":"é","input_schema":{"type":"object"}},] // Anthropic's`,
		`[{"type":"function","function":{"name":"é","parameters":{"type":"object"}}}]`,
		"\ufeff\r\n" + `{"name":"é","parameters":{"type":"dict"}}` + "\r\n\r\n",
	} {
		if got := load(t, text); got != `é{"type":"object"}` {
			t.Errorf("%s gave %s", text, got)
		}
	}
}

func TestTakenNameGetsItsFilesName(t *testing.T) {
	if got := load(t, `{"name":"a"} {"name":"a"}`, `{"name":"a"} {"name":"b"}`); got != "a file 1__a b" {
		t.Error(got)
	}
}

func TestErrorsNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "the file is empty",
		"{\"name\":\"a\"}\n{\"title\":\"b\"}": `line 2: tool 2 has no "name"`,
		"{\"name\":\"a\"}\n\n{\"name\" 1}":    "line 3: not valid JSON",
	} {
		if got := load(t, text); !strings.Contains(got, want) {
			t.Errorf("%q gave %s", text, got)
		}
	}
}
