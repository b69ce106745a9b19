// Package expand fills environment variables into settings, and notes which
// values are secrets.
package expand

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/toolpost/toolpost/internal/jsontree"
)

var (
	variable = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\$?\$\{(env:|input:)?([A-Za-z_][\w.-]*)(:-[^}]*)?\}`)
	})
	secretName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(key|token|secret|pass(word|wd|phrase)?|auth(orization)?|credentials?|cookie|_pat|dsn)s?(_?\d+)?$`)
	})
	pastHost = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\w+://|\$\{[^}]*\})[^/?]*[/?]`) })
)

// minSecret keeps words such as "true" from being masked wherever they stand.
const minSecret = 6

// Expander replaces ${VAR}, ${VAR:-default}, and the editors' ${env:VAR} and
// ${input:some-id}, which reads SOME_ID. $${VAR} stands for itself.
type Expander struct {
	// Known holds values that come before the environment's.
	Known map[string]string
	// Secrets gathers the values of variables that are named like credentials,
	// or that go into a request past its host.
	Secrets []string
}

// UnsetError is a variable with no value and no default.
type UnsetError struct {
	Name string
	Path []string // the keys and indexes that lead to it
}

func (e *UnsetError) Error() string {
	return fmt.Sprintf("%s: the environment variable %s is not set", strings.Join(e.Path, "."), e.Name)
}

// Tree expands every string in a [jsontree] value, in place.
func (e *Expander) Tree(v any, path ...string) (any, error) {
	var err error
	switch v := v.(type) {
	case string:
		return e.text(v, path)
	case []any:
		for i := 0; i < len(v) && err == nil; i++ {
			v[i], err = e.Tree(v[i], append(slices.Clip(path), fmt.Sprint(i))...)
		}
	case *jsontree.Object:
		for key, member := range v.All() {
			if member, err = e.Tree(member, append(slices.Clip(path), key)...); err != nil {
				break
			}
			v.Set(key, member)
		}
	}
	return v, err
}

func (e *Expander) text(text string, path []string) (string, error) {
	var out strings.Builder
	done := 0
	for _, at := range variable().FindAllStringIndex(text, -1) {
		out.WriteString(text[done:at[0]])
		done = at[1]
		parts := variable().FindStringSubmatch(text[at[0]:at[1]])
		whole, kind, name, fallback := parts[0], parts[1], parts[2], parts[3]
		if strings.HasPrefix(whole, "$$") {
			out.WriteString(whole[1:])
			continue
		}
		if kind == "input:" {
			name = VariableName(name)
		}
		value, set := os.LookupEnv(name)
		value = cmp.Or(e.Known[name], value)
		if value == "" && !set && fallback == "" {
			return "", &UnsetError{name, path}
		}
		inRequest := slices.ContainsFunc(path, func(key string) bool {
			return key == "headers" || key == "query" || key == "body" || key == "form" || key == "url" && pastHost().MatchString(text[:at[0]])
		})
		if len(value) >= minSecret && (inRequest || secretName().MatchString(name)) {
			e.Secrets = append(e.Secrets, value)
		}
		out.WriteString(cmp.Or(value, strings.TrimPrefix(fallback, ":-")))
	}
	return out.String() + text[done:], nil
}

// VariableName joins words into the name of an environment variable.
func VariableName(words ...string) string {
	return strings.Join(strings.FieldsFunc(strings.ToUpper(strings.Join(words, " ")), func(r rune) bool {
		return (r < 'A' || r > 'Z') && (r < '0' || r > '9')
	}), "_")
}

// Credentials returns the values of the headers or variables that are named like
// credentials, without a scheme such as "Bearer".
func Credentials(settings ...map[string]string) (secrets []string) {
	for _, values := range settings {
		for name, value := range values {
			if _, token, ok := strings.Cut(value, " "); ok && strings.EqualFold(name, "Authorization") {
				value = token
			}
			if len(value) >= minSecret && secretName().MatchString(name) {
				secrets = append(secrets, value)
			}
		}
	}
	return secrets
}

// Mask takes secrets out of text that does not pass through the gate.
func Mask(text string, secrets []string) string {
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[secret]")
		}
	}
	return text
}
