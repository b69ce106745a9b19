// Package testenv finds what tests need from outside the repository.
package testenv

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Root returns the repository's folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Data returns a path in the third-party test data, or skips the test.
func Data(t testing.TB, path ...string) string {
	t.Helper()
	dir := cmp.Or(os.Getenv("TOOLPOST_TESTDATA"), filepath.Join(Root(), "..", "shared", "data"))
	full := filepath.Join(append([]string{dir}, path...)...)
	if _, err := os.Stat(full); err != nil {
		t.Skipf("the third-party test data is absent; set TOOLPOST_TESTDATA to its folder: %v", err)
	}
	return full
}

// Cache returns a path in the folder where scripts/deps installs things.
func Cache(path ...string) string {
	base, _ := os.UserCacheDir()
	return filepath.Join(append([]string{cmp.Or(os.Getenv("TOOLPOST_CACHE"), filepath.Join(base, "toolpost"))}, path...)...)
}

// Program returns the path of a program, from PATH or from what scripts/deps installed.
func Program(t testing.TB, name string) string {
	t.Helper()
	if path, err := exec.LookPath(name); err == nil {
		return path
	}
	if found, _ := filepath.Glob(Cache("*", "bin", name)); len(found) > 0 {
		return found[0]
	}
	Missing(t, name)
	return ""
}

// Missing skips the test for lack of something, or fails it in CI.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is missing: scripts/deps installs it", what)
	}
	t.Skipf("%s is missing: scripts/deps installs it", what)
}
