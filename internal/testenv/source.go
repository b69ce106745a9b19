package testenv

import (
	"io/fs"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// GoSource yields each Go file of the toolchain, as real text to measure on.
func GoSource(t testing.TB) iter.Seq[string] {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	return func(yield func(string) bool) {
		source := os.DirFS(filepath.Join(strings.TrimSpace(string(root)), "src"))
		if err := fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || !strings.HasSuffix(name, ".go") {
				return err
			}
			data, err := fs.ReadFile(source, name)
			if err == nil && !yield(string(data)) {
				return fs.SkipAll
			}
			return err
		}); err != nil {
			t.Fatal(err)
		}
	}
}
