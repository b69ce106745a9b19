package schema

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/toolpost/toolpost/internal/preview"
)

// Problem is one place where a value breaks its schema.
type Problem struct {
	Path    string // such as items[2].sku; "(root)" for the whole value
	Message string
}

// Error lists every problem of a value.
type Error struct{ Problems []Problem }

// Error gives one line for each of the first fifty problems.
func (e *Error) Error() string {
	const most = 50
	var lines []string
	for _, p := range e.Problems[:min(len(e.Problems), most)] {
		lines = append(lines, "- "+p.Path+": "+p.Message)
	}
	if len(e.Problems) > most {
		lines = append(lines, fmt.Sprintf("- and %d more", len(e.Problems)-most))
	}
	return strings.Join(lines, "\n")
}

// explain words faults for a model that has to correct them, in a stable order.
func (s *Schema) explain(faults []*jsonschema.ValidationError) []Problem {
	var problems []Problem
	add := func(path []string, text string) { problems = append(problems, Problem{pathName(path), text}) }
	for _, fault := range faults {
		path := slices.Clip(fault.InstanceLocation)
		switch k := fault.ErrorKind.(type) {
		case *kind.Required:
			for _, name := range k.Missing {
				add(append(path, name), "is required but missing"+expectation(s.at(append(path, name))))
			}
		case *kind.AdditionalProperties:
			known := ""
			if parent := s.at(path); parent != nil && len(parent.Properties) > 0 {
				known = "; the properties are " + strings.Join(slices.Sorted(maps.Keys(parent.Properties)), ", ")
			}
			for _, name := range k.Properties {
				add(append(path, name), "is not a known property"+known)
			}
		case *kind.Enum:
			add(path, "must be one of "+show(k.Want...)+", not "+preview.Clip(show(k.Got), 80))
		case *kind.Type:
			add(path, "must be "+strings.Join(k.Want, " or ")+", not "+k.Got)
		case *kind.Pattern:
			add(path, "must match the pattern "+k.Want)
		case *kind.Minimum:
			add(path, "must be at least "+decimal(k.Want.FloatString(12)))
		case *kind.Maximum:
			add(path, "must be at most "+decimal(k.Want.FloatString(12)))
		default:
			add(path, preview.Clip(k.LocalizedString(message.NewPrinter(language.English)), 300))
		}
	}
	slices.SortFunc(problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(problems)
}

func decimal(text string) string { return strings.TrimSuffix(strings.TrimRight(text, "0"), ".") }

func (s *Schema) at(path []string) *jsonschema.Schema {
	at := resolve(s.root)
	for _, step := range path {
		if at == nil {
			break
		}
		at = resolve(cmp.Or(memberOf(at, step), itemsOf(at)))
	}
	return at
}

func expectation(s *jsonschema.Schema) string {
	var hints []string
	switch {
	case s == nil:
		return ""
	case s.Enum != nil:
		hints = append(hints, "one of "+show(s.Enum.Values...))
	case s.Types != nil:
		hints = append(hints, strings.Join(s.Types.ToStrings(), " or "))
	}
	if s.Description != "" {
		hints = append(hints, preview.Clip(s.Description, 160))
	}
	if len(hints) == 0 {
		return ""
	}
	return " (" + strings.Join(hints, ": ") + ")"
}

func show(values ...any) string {
	texts := make([]string, len(values))
	for i, v := range values {
		text, _ := json.Marshal(v, json.Deterministic(true), exactNumbers) // It was decoded from JSON.
		texts[i] = string(text)
	}
	return preview.Clip(strings.Join(texts, ", "), 2000)
}

func pathName(path []string) string {
	var b strings.Builder
	for _, step := range path {
		if _, err := strconv.Atoi(step); err == nil {
			b.WriteString("[" + step + "]")
		} else {
			b.WriteString("." + preview.Clip(step, 80))
		}
	}
	return cmp.Or(strings.TrimPrefix(b.String(), "."), "(root)")
}
