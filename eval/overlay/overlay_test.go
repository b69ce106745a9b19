package overlay_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"testing"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/eval/overlay"
)

func Example() {
	tools := &toolpost.Tool{Name: "lookup", Description: "Looks up data."}

	reworded, err := overlay.Load("testdata/overlay.yaml")
	if err != nil {
		log.Fatal(err)
	}
	agent := toolpost.Agent{Tools: []toolpost.Toolset{reworded.Apply(tools, nil)}}

	offered, _ := agent.Tools[0].Tools(context.Background())
	fmt.Println(offered[0].Description)
	// Output: Returns one order.
}

func TestOnlyWordsChangeAndDriftWarnsOnce(t *testing.T) {
	const schema = `{"type":"object","properties":{"items":{"type":"array","items":{"properties":{"sku":{"type":"string"%s}}}}}}`
	tool := &toolpost.Tool{Name: "buy", Description: "Buys.", InputSchema: fmt.Appendf(nil, schema, "")}
	o := &overlay.Overlay{Tools: map[string]overlay.Rewrite{"buy": {Fingerprint: tool.Fingerprint(), Parameters: map[string]string{"items.sku": "Code"}}}}
	var warnings []string
	set := o.Apply(toolpost.ToolsetFunc(func(ctx context.Context) ([]*toolpost.Tool, error) { return tool.Tools(ctx) }), func(m string) { warnings = append(warnings, m) })
	first, _ := set.Tools(t.Context())
	again, _ := set.Tools(t.Context())
	if string(first[0].InputSchema) != fmt.Sprintf(schema, `,"description":"Code"`) || first[0].Description != "Buys." || first[0] != again[0] || warnings != nil {
		t.Errorf("%+v %v", first[0], warnings)
	}
	for _, name := range []string{"buy", "buy", "sell"} {
		tool = &toolpost.Tool{Name: name}
		_, _ = set.Tools(t.Context())
	}
	if got := strings.Join(warnings, "\n"); len(warnings) != 3 || !strings.Contains(got, "has changed since") || !strings.Contains(got, "no parameter items.sku") || !strings.Contains(got, "no tool buy") {
		t.Error(got)
	}
}
