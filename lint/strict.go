package lint

import (
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/schema"
)

func invalidSchema(t *tool, report reporter) {
	if _, err := schema.OpenAI.Adapt(t.Definition().InputSchema, true); err != nil {
		report(t, Error, atSchema, "%s", strings.Join(strings.Fields(err.Error()), " "))
		return
	}
	for _, name := range t.schema.List("required") {
		if properties := t.schema.Object("properties"); properties != nil && !properties.Has(jsontree.Text(name)) {
			report(t, Error, atSchema+"/required", "%q is required, but is not among the properties", name)
		}
	}
}

// inStrictMode lists what describe says of each provider's form of the schema.
func (t *tool) inStrictMode(describe func(*schema.Adapted) string) string {
	var said []string
	for _, dialect := range []schema.Dialect{schema.Anthropic, schema.OpenAI, schema.Gemini} {
		if adapted, err := dialect.Adapt(t.Definition().InputSchema, true); err == nil && describe(adapted) != "" {
			said = append(said, string(dialect)+" ("+describe(adapted)+")")
		}
	}
	return strings.Join(said, ", ")
}

func strictRefused(t *tool, report reporter) {
	if refusals := t.inStrictMode(func(a *schema.Adapted) string { return a.NotStrict }); refusals != "" {
		report(t, Warning, atSchema, "strict mode is refused by %s", refusals)
	}
}

func strictLoses(t *tool, report reporter) {
	if !t.Strict { // Outside strict mode no provider enforces anything, so nothing is lost.
		return
	}
	losses := t.inStrictMode(func(a *schema.Adapted) string {
		return strings.Join(slices.DeleteFunc(slices.Clone(a.Moved), func(keyword string) bool { return keyword == "default" }), ", ")
	})
	if losses != "" {
		report(t, Warning, atSchema, "strict mode does not enforce every keyword on %s", losses)
	}
}
