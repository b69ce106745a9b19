package bfcl

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/yamltree"
)

func languageOf(id string) string {
	switch {
	case strings.Contains(id, "javascript"):
		return "JavaScript"
	case strings.Contains(id, "java"):
		return "Java"
	}
	return ""
}

// asSourceText returns a function whose parameters are all strings of source code.
func asSourceText(function *object, language string) *object {
	parameters, properties := function.Object("parameters"), jsontree.NewObject()
	for name := range parameters.Object("properties").All() {
		p := parameters.Object("properties").Object(name)
		typeName := p.Text("type")
		if element := p.Object("items").Text("type"); element != "" {
			typeName += " of " + element
		}
		description := fmt.Sprintf("%s Write it as %s source text, of type %s.", p.Text("description"), language, typeName)
		if p.Has("properties") {
			description += " Its members: " + jsontree.Text(p.Get("properties"))
		}
		properties.Set(name, jsontree.NewObject("type", "string", "description", description))
	}
	return jsontree.NewObject("name", function.Get("name"), "description", function.Get("description"),
		"parameters", jsontree.NewObject("type", "object", "properties", properties, "required", parameters.List("required")))
}

type sourcePatterns struct{ number, sequence, added *regexp.Regexp }

var patterns = sync.OnceValue(func() sourcePatterns {
	return sourcePatterns{
		number:   regexp.MustCompile(`^(-?[\d.]+(?:[eE][-+]?\d+)?)[lLfFdDn]?$`),
		sequence: regexp.MustCompile(`(?s)^new\s+(?:\w+\[\]\s*\{(.*)\}|ArrayList<\w*>\(Arrays\.asList\((.*)\)\)|Array\((.*)\))$`),
		added:    regexp.MustCompile(`(?s)\b(?:add|put)\((.*?)\);`),
	}
})

// fromSource converts source text to the declared type. What does not convert stays text.
func fromSource(source string, parameter *object) any {
	declared, code := declaredKind(parameter), strings.TrimSpace(source)
	if declared == text {
		if n := len(code); parameter.Text("type") != "any" && n > 1 && code[0] == code[n-1] && strings.ContainsAny(code[:1], `"'`) {
			return code[1 : n-1]
		}
		return source
	}
	var entries []string
	for _, m := range patterns().added.FindAllStringSubmatch(code, -1) {
		if declared == dict {
			m[1] = strings.Replace(m[1], ",", ": ", 1)
		}
		entries = append(entries, m[1])
	}
	switch m := patterns().sequence.FindStringSubmatch(code); {
	case m != nil:
		code = "[" + m[1] + m[2] + m[3] + "]"
	case strings.HasPrefix(code, "new ArrayList"):
		code = "[" + strings.Join(entries, ", ") + "]"
	case strings.HasPrefix(code, "new HashMap"):
		code = "{" + strings.Join(entries, ", ") + "}"
	}
	doc, err := yamltree.Parse([]byte(code)) // Literals of both languages read as YAML's flow style.
	if err != nil {
		return source
	}
	value := literal(doc.Value, parameter)
	if kindOf(value) != declared {
		return source
	}
	return value
}

// literal drops the suffix of a number such as 42L, and widens an integer where a float is declared.
func literal(value any, parameter *object) any {
	if items, ok := value.([]any); ok {
		for i := range items {
			items[i] = literal(items[i], parameter.Object("items"))
		}
		return items
	}
	declared := declaredKind(parameter)
	m := patterns().number.FindStringSubmatch(jsontree.Text(value))
	if m == nil || declared != integer && declared != float {
		return value
	} else if declared == float && kindOf(jsontree.Number(m[1])) == integer {
		m[1] += ".0"
	}
	return jsontree.Number(m[1])
}
