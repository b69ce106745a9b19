package timeline

import (
	_ "embed"
	"html/template"
	"io"
	"strings"
	"time"

	"github.com/toolpost/toolpost/internal/preview"
)

//go:embed page.html
var page string

// WriteHTML writes one page that needs no script and loads nothing.
func (t *Timeline) WriteHTML(w io.Writer) error {
	peak := 1
	for _, e := range t.Entries {
		peak = max(peak, e.Context)
	}
	tmpl, err := template.New("").Funcs(template.FuncMap{
		"tokens": Tokens, "roughly": Roughly, "join": strings.Join,
		"clip":   func(text string) string { return preview.Clip(text, 100_000) },
		"ofTime": func(d time.Duration) float64 { return 100 * float64(d) / float64(max(t.Length, 1)) },
		"ofPeak": func(tokens int) float64 { return 100 * float64(tokens) / float64(peak) },
	}).Parse(page)
	if err != nil {
		return err
	}
	return tmpl.Execute(w, t)
}
