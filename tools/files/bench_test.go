package files_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/testenv"
	tt "github.com/toolpost/toolpost/internal/tooltest"
)

// BenchmarkSearch runs search_files and ripgrep over 50,000 files: pieces of up
// to 8 kB of Go's own source, 50 to a folder.
func BenchmarkSearch(b *testing.B) {
	rg, dir, count := testenv.Program(b, "rg"), b.TempDir(), 0
	for count < 50_000 {
		for text := range testenv.GoSource(b) {
			for ; text != "" && count < 50_000; count++ {
				piece := text[:min(len(text), 8000)]
				tt.Write(b, dir, fmt.Sprintf("%d/%d/%d.go", count/1000, count/50, count), piece)
				text = text[len(piece):]
			}
		}
	}
	c := tt.Open(b, toolset(b, dir))
	for _, pattern := range []string{"ErrShortBuffer", "(?i)errshortbuffer", `func \w+Deadline\(`, "ErrShortBuffer|ErrNoProgress|ErrClosedPipe", `[A-F]{7}\d{9}`, `\d{4}-\d\d-\d\d`, `[a-z]+\s+[A-Z]\w+\s+\d{5}`} {
		var ours, theirs int
		b.Run(pattern+"/toolpost", func(b *testing.B) {
			for b.Loop() {
				ours = strings.Count(c.OK("search_files", "pattern", pattern, "limit", 5000), ".go:")
			}
		})
		b.Run(pattern+"/ripgrep", func(b *testing.B) {
			for b.Loop() {
				out, _ := exec.Command(rg, "--no-ignore", "-n", pattern, dir).Output() // It exits 1 on no match.
				theirs = strings.Count(string(out), ".go:")
			}
		})
		tt.Equal(b, ours, theirs)
	}
}

// BenchmarkLastPageOfAGigabyte shows in B/op that memory does not follow the file's size.
func BenchmarkLastPageOfAGigabyte(b *testing.B) {
	c, dir := open(b)
	file, err := os.Create(filepath.Join(dir, "big.log"))
	tt.Must(b, err)
	for block, i := strings.Repeat(strings.Repeat("x", 99)+"\n", 10_000), 0; i < 1000; i++ {
		_, err := file.WriteString(block)
		tt.Must(b, err)
	}
	tt.Must(b, file.Close())
	b.ReportAllocs()
	for b.Loop() {
		tt.Equal(b, len(c.OK("read_file", "path", "big.log", "start_line", 9_999_901)), 10_000)
	}
}
