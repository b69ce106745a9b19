package files_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/toolpost/toolpost"
	tt "github.com/toolpost/toolpost/internal/tooltest"
	"github.com/toolpost/toolpost/tools/files"
)

func toolset(t testing.TB, dir string) *files.Toolset {
	set, err := files.Open(dir)
	tt.Must(t, err)
	t.Cleanup(func() { set.Close() })
	return set
}

func open(t testing.TB, namesAndContents ...string) (tt.Caller, string) {
	dir := tt.Write(t, t.TempDir(), namesAndContents...)
	return tt.Open(t, toolset(t, dir)), dir
}

func TestNothingLeavesTheFolder(t *testing.T) {
	base := tt.Write(t, t.TempDir(), "root/a.txt", "inside", "root2/x", "hidden", "x", "hidden")
	alias := filepath.Join(base, "alias")
	for link, target := range map[string]string{"alias": "root", "root/out": "../x", "root/outdir": filepath.Join(base, "root2"),
		"root/dangling": "../new", "root/in": filepath.Join(base, "root", "a.txt")} {
		tt.Must(t, os.Symlink(target, filepath.Join(base, link)))
	}
	c := tt.Open(t, toolset(t, alias))
	for _, path := range []string{"a.txt", "./sub/../a.txt", "in", filepath.Join(alias, "a.txt"), filepath.Join(base, "root", "a.txt")} {
		tt.Equal(t, c.OK("read_file", "path", path), "inside")
	}
	for _, path := range []string{"../x", "../root2/x", filepath.Join(base, "root2", "x"), "out", "outdir/x", "outdir/new/y", "dangling"} {
		tt.Contains(t, c.Fails("read_file", "path", path), alias)
		tt.Contains(t, c.Fails("list_files", "path", path), alias)
		tt.Contains(t, c.Fails("search_files", "pattern", "h", "path", path), alias)
		tt.Contains(t, c.Fails("write_file", "path", path, "content", "changed"), alias)
		tt.Contains(t, c.Fails("edit_file", "path", path, "old", "hidden", "new", "changed"), alias)
	}
	tt.Contains(t, c.OK("search_files", "pattern", "hidden"), "No matches", "1 files")
	tt.Lacks(t, c.OK("list_files", "glob", "*"), "outdir/x")
	tt.Equal(t, tt.Read(t, base, "x")+tt.Read(t, base, "root2", "x"), "hiddenhidden")

	c.OK("write_file", "path", "in", "content", "through the link")
	tt.Equal(t, tt.Read(t, base, "root", "a.txt"), "through the link")
}

func TestPagesAddUpToTheFile(t *testing.T) {
	content := strings.Repeat("a line of text\r\n", 3000) + strings.Repeat("é€", 30_000) + "\nlast"
	c, _ := open(t, "f", content)
	next := regexp.MustCompile(`\n?\[Line \d+ goes on.* start_line (\d+) and start_byte (\d+)\.\]$|\[Lines .* start_line (\d+)\.\]$`)
	var read strings.Builder
	for line, skip := "1", "0"; ; {
		page := c.OK("read_file", "path", "f", "start_line", line, "start_byte", skip)
		m := next.FindStringSubmatch(page)
		if read.WriteString(next.ReplaceAllString(page, "")); m == nil {
			break
		} else if line, skip = m[1]+m[3], m[2]; skip == "" {
			skip = "0"
		}
	}
	tt.Equal(t, read.String() == content, true)
	tt.Equal(t, c.OK("read_file", "path", "f", "limit", 5000) == content, true)
	tt.Equal(t, c.OK("read_file", "path", "f", "start_line", 2, "limit", 1), "a line of text\r\n[Lines 2 to 2. There are more: call again with start_line 3.]")
	tt.Contains(t, c.Fails("read_file", "path", "f", "start_line", 3003), "has 3002 lines")
}

func TestKindsOfFile(t *testing.T) {
	const png = "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR"
	c, dir := open(t, "a.png", png, "b.bin", "\x00\x01hé", "empty", "", "bom", "\uFEFFhé", "wide", "\xff\xfeh\x00\xe9\x00", "latin", "h\xe9", "d/x", "GIF89a is a format")
	image := c.Result("read_file", "path", "a.png").Media
	tt.Equal(t, image[0].Type+string(image[0].Data), "image/png"+png)
	tt.Contains(t, c.OK("read_file", "path", "b.bin"), "binary file", "5 B")
	tt.Contains(t, c.OK("read_file", "path", "empty"), "empty")
	tt.Equal(t, c.OK("read_file", "path", "bom")+c.OK("read_file", "path", "wide"), "héhé")
	tt.Contains(t, c.OK("read_file", "path", "latin"), "not UTF-8")
	tt.Equal(t, c.OK("read_file", "path", "d/x"), "GIF89a is a format")
	tt.Contains(t, c.Fails("read_file", "path", "d"), "list_files")
	tt.Contains(t, c.Fails("read_file", "path", "nope"), "does not exist", "list_files")
	tt.Equal(t, c.OK("search_files", "pattern", "^hé$"), "bom:1:hé\nwide:1:hé")

	c.OK("edit_file", "path", "wide", "old", "é", "new", "i")
	c.OK("edit_file", "path", "latin", "old", "h", "new", "H")
	tt.Equal(t, tt.Read(t, dir, "wide")+tt.Read(t, dir, "latin"), "\xff\xfeh\x00i\x00H\xe9")
}

func TestList(t *testing.T) {
	c, _ := open(t, "b.go", "12", "a/c.go", "", "a/d.md", "", ".git/e.go", "")
	tt.Equal(t, c.OK("list_files"), ".git/\na/\nb.go (2 B)")
	tt.Equal(t, c.OK("list_files", "glob", "*.go"), "a/c.go (0 B)\nb.go (2 B)")
	tt.Equal(t, c.OK("list_files", "path", "a", "limit", 1), "a/c.go (0 B)\n[There are more. Call again with offset 1.]")
	tt.Equal(t, c.OK("list_files", "path", "a", "limit", 1, "offset", 1), "a/d.md (0 B)")
	tt.Contains(t, c.OK("list_files", "glob", "**/*.rs"), "No files", "*.rs")
	tt.Contains(t, c.Fails("list_files", "glob", "[a"), "not a valid glob")
}

func TestEditsKeepWhatTheyDoNotTouch(t *testing.T) {
	c, dir := open(t, "f", "\uFEFFone\r\ntwo\r\nodd\nthree\r\nthree")
	tt.Must(t, os.Chmod(filepath.Join(dir, "f"), 0o775))
	c.OK("edit_file", "path", "f", "old", "one\ntwo", "new", "$1\n2\n2b")
	tt.Contains(t, c.Fails("edit_file", "path", "f", "old", "four", "new", ""), "0 matches")
	tt.Contains(t, c.Fails("edit_file", "path", "f", "old", "three", "new", ""), "2 matches")
	c.OK("edit_file", "path", "f", "old", "three", "new", "3", "all", true)
	tt.Equal(t, tt.Read(t, dir, "f"), "\uFEFF$1\r\n2\r\n2b\r\nodd\n3\r\n3")
	entries, _ := os.ReadDir(dir)
	info, _ := entries[0].Info()
	tt.Equal(t, fmt.Sprint(len(entries), info.Mode()), "1 -rwxrwxr-x")

	tt.Must(t, os.Chmod(filepath.Join(dir, "f"), 0o444))
	tt.Contains(t, c.Fails("write_file", "path", "f", "content", ""), "read-only")
}

func TestParallelEditsAllApply(t *testing.T) {
	dir := t.TempDir()
	set := toolset(t, dir)
	_, err := tt.Open(t, set).Call(t.Context(), tt.Call("write_file", "path", "new/f", "content", "a"),
		tt.Call("edit_file", "path", "new/f", "old", "a", "new", "b"), tt.Call("edit_file", "path", "new/f", "old", "b", "new", "c."))
	tt.Must(t, err)
	var runs sync.WaitGroup
	for range 8 {
		c := tt.Open(t, set)
		runs.Go(func() { c.OK("edit_file", "path", "new/f", "old", ".", "new", "+.") })
	}
	runs.Wait()
	tt.Equal(t, tt.Read(t, dir, "new", "f"), "c++++++++.")
}

func TestWritesAskWithADiff(t *testing.T) {
	dir := tt.Write(t, t.TempDir(), "f", "one\ntwo\n")
	session, err := (&toolpost.Gate{Tools: []toolpost.Toolset{toolset(t, dir)}}).Open(t.Context())
	tt.Must(t, err)
	defer session.Close()
	_, err = session.Call(t.Context(), tt.Call("edit_file", "path", "f", "old", "two", "new", "2"), tt.Call("write_file", "path", "g", "content", "new\n"))
	var pause *toolpost.PauseError
	if !errors.As(err, &pause) {
		t.Fatalf("no pause: %v", err)
	}
	tt.Contains(t, pause.Pending[0].Preview, " one\n-two\n+2\n")
	tt.Contains(t, pause.Pending[1].Preview, "+++ b/g", "+new")
	tt.Equal(t, tt.Read(t, dir, "f"), "one\ntwo\n")
}

func TestSearch(t *testing.T) {
	c, _ := open(t, "a.go", "f(x)\nF(y)\n", "sub/b.md", "f(z)", "long", strings.Repeat("x", 300_000)+"needle"+strings.Repeat("y", 999)+"\nneedle")
	tt.Equal(t, c.OK("search_files", "pattern", "f("), "a.go:1:f(x)\nsub/b.md:1:f(z)")
	tt.Equal(t, c.OK("search_files", "pattern", "f(", "glob", "*.md"), "sub/b.md:1:f(z)")
	tt.Equal(t, c.OK("search_files", "pattern", "f", "path", "a.go", "ignore_case", true, "offset", 1), "a.go:2:F(y)")
	tt.Contains(t, c.OK("search_files", "pattern", "f", "limit", 1), "offset 1")
	tt.Contains(t, c.OK("search_files", "pattern", "zebra"), `No matches for "zebra" in 3 files`)
	tt.Contains(t, c.OK("search_files", "pattern", "needle"), "long:1:…xxx", "xneedley", "y…\nlong:2:needle")
}

// The shortcuts that make search fast must never change what it finds.
func TestSearchAgreesWithPlainRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(n int, from ...string) (s string) {
		for range 1 + random.IntN(n) {
			s += from[random.IntN(len(from))]
		}
		return s
	}
	for _, folding := range []string{"@", "\u212A"} {
		lines := make([]string, 1500)
		for i := range lines {
			lines[i] = pick(8, "a", "B", "k", "é", "É", " ", "ab", "Z[", folding)
			if i%300 == 0 {
				lines[i] = strings.Repeat("-", 30_000) + lines[i] // So that the file takes several blocks.
			}
		}
		c, _ := open(t, "f", strings.Join(lines, "\r\n"))
		for range 15 {
			pattern := pick(3, "a", "b", "K", "é", "z", "(ab|k)", "(B|)", "a*", "b+", "k{0,2}", "(?i:b)", ".", "^", "$", `\s`, "|aa", "[a-k]{2}", `\pL`, "[^a]")
			ignoreCase, want := random.IntN(2) == 0, ""
			plain := regexp.MustCompile(map[bool]string{true: "(?i)"}[ignoreCase] + pattern)
			for i, line := range lines {
				if plain.MatchString(line) {
					want += fmt.Sprint(i+1, " ")
				}
			}
			got := ""
			for line := range strings.Lines(c.OK("search_files", "pattern", pattern, "ignore_case", ignoreCase, "limit", 5000)) {
				if rest, ok := strings.CutPrefix(line, "f:"); ok {
					got += rest[:strings.IndexByte(rest, ':')] + " "
				}
			}
			if got != want {
				t.Errorf("%q, ignore_case %v: got lines %.80s, want %.80s", pattern, ignoreCase, got, want)
			}
		}
	}
}

func TestLinesThatEndInCRAreLines(t *testing.T) {
	filler := strings.Repeat("filler\r", 30_000)
	c, dir := open(t, "mac.csv", filler+"a,1\rb,2\r", "dos.txt", strings.Repeat("x", 7999)+"\r\nb,2")
	tt.Equal(t, c.OK("search_files", "pattern", "^b,2$"), "dos.txt:2:b,2\nmac.csv:30002:b,2")
	tt.Equal(t, c.OK("read_file", "path", "mac.csv", "start_line", 30_001), "a,1\nb,2\n")
	c.OK("edit_file", "path", "mac.csv", "old", "a,1\nb", "new", "a,3\nc")
	tt.Equal(t, strings.TrimPrefix(tt.Read(t, dir, "mac.csv"), filler), "a,3\rc,2\r")
}

func TestAnEditCannotSpoilAnotherEncoding(t *testing.T) {
	c, dir := open(t, "latin.txt", "caf\xe9 = 1\n")
	tt.Contains(t, c.Fails("edit_file", "path", "latin.txt", "old", "caf\uFFFD = 1", "new", "caf\uFFFD = 2"), "not UTF-8")
	tt.Contains(t, c.Fails("edit_file", "path", "latin.txt", "old", "1", "new", "é"), "not UTF-8")
	c.OK("edit_file", "path", "latin.txt", "old", "= 1", "new", "= 2")
	tt.Equal(t, tt.Read(t, dir, "latin.txt"), "caf\xe9 = 2\n")
}

func TestAFolderIsNotWrittenAsAFile(t *testing.T) {
	c, _ := open(t)
	tt.Contains(t, c.Fails("write_file", "path", "notes/", "content", ""), "names a folder")
	c.OK("write_file", "path", "notes/a.md", "content", "a")
}
