package repo

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/testenv"
)

const module = "github.com/toolpost/toolpost"

func goList(t *testing.T, args ...string) []string {
	t.Helper()
	cmd := exec.Command("go", append([]string{"list"}, args...)...)
	cmd.Dir = testenv.Root()
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

// layer numbers a package. Imports may only lead to the same layer or a lower one.
// Other internal packages have no layer, and count through what they import.
func layer(path string) (n int, ok bool) {
	switch path = strings.TrimPrefix(strings.TrimPrefix(path, module), "/"); {
	case strings.HasPrefix(path, "cmd/"), strings.HasPrefix(path, "examples/"), strings.HasPrefix(path, "internal/cli"), path == "internal/config":
		return 5, true
	case strings.HasPrefix(path, "internal/"):
		return 0, false
	case path == "provider":
		return 4, true
	case strings.HasPrefix(path, "provider/"):
		return 3, true
	case path == "":
		return 1, true
	case path == "schema":
		return 0, true
	}
	return 2, true
}

func TestImportsPointDown(t *testing.T) {
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...") {
		paths := strings.Fields(line)
		from, ranked := layer(paths[0])
		for _, dep := range paths[1:] {
			// endpoint is only the providers' settings, which the shared wire code takes.
			if to, ok := layer(dep); ranked && ok && to > from && strings.HasPrefix(dep, module) && (from < 2 || dep != module+"/provider/endpoint") {
				t.Errorf("%s depends on %s", paths[0], dep)
			}
		}
	}
}

func TestHelloWorldLinksFewModules(t *testing.T) {
	modules := slices.Compact(slices.Sorted(slices.Values(goList(t, "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}}{{end}}{{end}}", "./examples/hello"))))
	if t.Log(modules); len(modules) > 10 {
		t.Errorf("it links %d modules", len(modules))
	}
}
