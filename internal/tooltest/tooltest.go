// Package tooltest calls the built-in toolsets in tests, through the gate.
package tooltest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/jsontree"
)

// Caller is a session in which ordinary approvals are given and results are not cut.
type Caller struct {
	*toolpost.Session
	t testing.TB
}

// Open begins a session that ends with the test.
func Open(t testing.TB, set toolpost.Toolset, opts ...toolpost.Option) Caller {
	t.Helper()
	gate := toolpost.Gate{Tools: []toolpost.Toolset{set}, Policy: toolpost.Policy{Approve: toolpost.ApproveRoutine, MaxResult: -1}}
	session, err := gate.Open(t.Context(), opts...)
	Must(t, err)
	t.Cleanup(func() { Must(t, session.Close()) })
	return Caller{session, t}
}

// Call makes a call from alternating argument names and values.
func Call(name string, arguments ...any) toolpost.Call {
	return toolpost.Call{Name: name, Arguments: jsontree.Encode(jsontree.NewObject(arguments...))}
}

// Result makes a call that must not pause.
func (c Caller) Result(name string, arguments ...any) toolpost.ToolResult {
	c.t.Helper()
	results, err := c.Call(c.t.Context(), Call(name, arguments...))
	Must(c.t, err)
	return results[0]
}

// OK returns the text of a call that must succeed.
func (c Caller) OK(name string, arguments ...any) string {
	c.t.Helper()
	result := c.Result(name, arguments...)
	if result.IsError {
		c.t.Errorf("%s %.200s failed: %s", name, Call(name, arguments...).Arguments, result.Text)
	}
	return result.Text
}

// Fails returns the text of a call that must fail.
func (c Caller) Fails(name string, arguments ...any) string {
	c.t.Helper()
	result := c.Result(name, arguments...)
	if !result.IsError {
		c.t.Errorf("%s %.200s did not fail: %.500s", name, Call(name, arguments...).Arguments, result.Text)
	}
	return result.Text
}

// Write puts files in dir, given as alternating names and contents, and returns dir.
func Write(t testing.TB, dir string, namesAndContents ...string) string {
	t.Helper()
	for i := 0; i < len(namesAndContents); i += 2 {
		name := filepath.Join(dir, namesAndContents[i])
		Must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		Must(t, os.WriteFile(name, []byte(namesAndContents[i+1]), 0o644))
	}
	return dir
}

// Read returns a file's content.
func Read(t testing.TB, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	Must(t, err)
	return string(data)
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal checks a value.
func Equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%.2000s\nwant:\n%.2000s", fmt.Sprint(got), fmt.Sprint(want))
	}
}

// Contains checks that text has each of wants.
func Contains(t testing.TB, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%.2000s", want, text)
		}
	}
}

// Lacks checks that text has none of unwanted.
func Lacks(t testing.TB, text string, unwanted ...string) {
	t.Helper()
	for _, s := range unwanted {
		if strings.Contains(text, s) {
			t.Errorf("%q should not be in:\n%.2000s", s, text)
		}
	}
}
