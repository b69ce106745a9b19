package lint

import (
	"bytes"
	"context"

	"github.com/toolpost/toolpost/catalogue"
	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/userfile"
)

var nameMember = pattern(`"name"\s*:\s*("(?:[^"\\]|\\.)*")`)

// File lints a catalogue by itself, and gives each finding the line of its tool's name.
func File(ctx context.Context, path string, off ...string) ([]Finding, error) {
	tools, err := catalogue.Load(path)
	if err != nil {
		return nil, err
	}
	text, err := userfile.Read(path)
	if err != nil {
		return nil, err
	}
	lines, line, counted := map[string]int{}, 1, 0
	for _, at := range nameMember().FindAllSubmatchIndex(text, -1) {
		line, counted = line+bytes.Count(text[counted:at[0]], []byte("\n")), at[0]
		if name, _ := jsontree.Parse(text[at[2]:at[3]]); lines[jsontree.Text(name)] == 0 {
			lines[jsontree.Text(name)] = line
		}
	}
	findings, err := Check(ctx, tools, off...)
	for i, f := range findings {
		findings[i].File, findings[i].Line = path, max(lines[f.Tool], 1)
	}
	return findings, err
}
