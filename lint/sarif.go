package lint

import (
	"net/url"
	"path/filepath"
	"strings"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/jsontree"
)

// SARIF returns findings as a SARIF 2.1.0 log, which code review tools can show.
func SARIF(findings []Finding) toolpost.JSON {
	object := jsontree.NewObject
	rules, results := []any{}, []any{}
	for _, r := range Rules() {
		rules = append(rules, object("id", r.ID, "shortDescription", object("text", r.Finds), "help", object("text", r.Fix)))
	}
	for _, f := range findings {
		location := object("logicalLocations", []any{object("name", f.Tool, "fullyQualifiedName", f.Tool+f.Place, "kind", "function")})
		if f.File != "" {
			uri := url.URL{Path: filepath.ToSlash(f.File)}
			if filepath.IsAbs(f.File) {
				uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(uri.Path, "/")
			}
			location.Set("physicalLocation", object("artifactLocation", object("uri", uri.String()), "region", object("startLine", f.Line)))
		}
		level := string(f.Severity)
		if f.Severity == Hint {
			level = "note"
		}
		text := strings.TrimPrefix(f.Tool+f.Place+": ", ": ") + f.Message + ". " + f.Fix
		results = append(results, object("ruleId", f.Rule, "level", level, "message", object("text", text), "locations", []any{location}))
	}
	return jsontree.Encode(object("version", "2.1.0", "$schema", "https://json.schemastore.org/sarif-2.1.0.json",
		"runs", []any{object("tool", object("driver", object("name", "toolpost lint", "rules", rules)), "results", results)}))
}
