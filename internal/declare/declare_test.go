package declare_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/catalogue"
	"github.com/toolpost/toolpost/internal/declare"
	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/testenv"
)

func TestTool(t *testing.T) {
	for schema, want := range map[string]string{
		``:         `f(args: {})`,
		`not JSON`: `f(args: {})`,
		`{"properties":{"a-b":{"type":["integer","null"]},"c":{"items":{"enum":["x",1]}}},"required":["c"]}`: `f(args: {"a-b"?: number|null, c: Array<"x"|1>})`,
		`{"properties":{"a":{"type":"string","description":"One\nline","default":"z"}}}`:                     "f(args: {\na?: string // One line (default \"z\")\n})",
		`{"type":"object","additionalProperties":{"prefixItems":[{"const":true},{}],"type":"array"}}`:        `f(args: {[key: string]: [true, any]})`,
		`{"allOf":[{"properties":{"a":false}},{"$ref":"https://example.com/x"}]}`:                            `f(args: {a?: never})`,
		`{"$ref":"#/$defs/Tree","$defs":{"Tree":{"properties":{"kids":{"items":{"$ref":"#/$defs/Tree"}}}}}}`: "f(args: Tree)\ntype Tree = {kids?: Tree[]}",
	} {
		if got := declare.Tool(&toolpost.Tool{Name: "f", InputSchema: toolpost.JSON(schema)}, true); got != want {
			t.Errorf("%s\n got: %s\nwant: %s", schema, got, want)
		}
	}
	tool := &toolpost.Tool{Name: "get-it", Description: "First.\n\nSecond.", OutputSchema: toolpost.JSON(`{"type":"boolean"}`)}
	if got := declare.Tool(tool, true); got != "// First.\n// Second.\n\"get-it\"(args: {}): Promise<boolean>" {
		t.Error(got)
	}
}

func TestRealToolsAreValidTypeScript(t *testing.T) {
	top, _ := filepath.Glob(filepath.Join(testenv.Data(t, "catalogues"), "*.json"))
	more, _ := filepath.Glob(filepath.Join(testenv.Data(t, "catalogues"), "*", "*.json"))
	tools, err := catalogue.Load(append(top, more...)...)
	if err != nil || len(tools) < 600 {
		t.Fatal(len(tools), err)
	}
	for _, tool := range tools {
		text := declare.Tool(tool, true)
		method, aliases := text, ""
		if at := strings.Index(text, "\ntype "); at >= 0 {
			method, aliases = text[:at], text[at:]
		}
		if out := api.Transform("interface Tools {\n"+method+"\n}"+aliases, api.TransformOptions{Loader: api.LoaderTS}); len(out.Errors) > 0 {
			t.Errorf("%s:\n%s", out.Errors[0].Text, text)
		}
		schema, _ := jsontree.ParseObject(tool.InputSchema)
		for _, name := range schema.Object("properties").Keys() {
			if !strings.Contains(text, name) {
				t.Errorf("%s lacks %s", tool.Name, name)
			}
		}
	}
}
