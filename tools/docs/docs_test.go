package docs_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/toolpost/toolpost/internal/testenv"
	tt "github.com/toolpost/toolpost/internal/tooltest"
	"github.com/toolpost/toolpost/tools/docs"
)

func open(t testing.TB, dir string, opts docs.Options) tt.Caller {
	set, err := docs.Open(dir, opts)
	tt.Must(t, err)
	t.Cleanup(func() { set.Close() })
	return tt.Open(t, set)
}

// pdfOf returns a PDF with a page for each content stream.
func pdfOf(streams ...string) string {
	objects := []string{"<</Type/Catalog/Pages 2 0 R>>", "", "<</Type/Font/Subtype/Type1/BaseFont/Courier/Encoding/WinAnsiEncoding/FirstChar 32/LastChar 126/Widths[" + strings.Repeat("600 ", 95) + "]>>"}
	kids := ""
	for _, stream := range streams {
		kids += fmt.Sprint(len(objects)+1, " 0 R ")
		objects = append(objects, fmt.Sprintf("<</Type/Page/Parent 2 0 R/Resources<</Font<</F 3 0 R>>>>/Contents %d 0 R>>", len(objects)+2),
			fmt.Sprintf("<</Length %d>>\nstream\n%s\nendstream", len(stream), stream))
	}
	objects[1] = fmt.Sprintf("<</Type/Pages/Kids[%s]/Count %d>>", kids, len(streams))
	body, table := "%PDF-1.4\n", ""
	for i, object := range objects {
		table += fmt.Sprintf("%010d 00000 n \n", len(body))
		body += fmt.Sprintf("%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Sprintf("%sxref\n0 %d\n0000000000 65535 f \n%strailer\n<</Size %[2]d/Root 1 0 R>>\nstartxref\n%[4]d\n%%%%EOF\n", body, len(objects)+1, table, len(body))
}

func TestPassagesComeWithFileAndLine(t *testing.T) {
	outside := tt.Write(t, t.TempDir(), "x.md", "zebra")
	dir := tt.Write(t, t.TempDir(),
		"policy.md", "# Shipping\r\n\r\nTwo days.\r\n\r\n## Refunds\r\n\r\nWithin 30 days.\r\n```\r\n# not a heading\r\n```\r\n",
		"site/a.html", "<style>\np {zebra: 1}\n</style>\n<h1\nclass=x>Warranty</h1>\n<p>Two <b>year</b>s &amp; more</p>",
		"src/retry.go", "package a\n\nfunc backoffDelay() {}\n",
		"latin.txt", "Le caf\xe9", "wide.txt", "\xff\xfet\x00e\x00a\x00",
		"long.txt", strings.Repeat("filler ", 1000)+"\nneedle",
		"manual.pdf", pdfOf("BT /F 12 Tf (Cover) Tj ET", "BT /F 12 Tf 0 700 Td [(Des) 20 (cale) -400 (the)] TJ 0 -20 Td (kettle) Tj ET"),
		"scan.pdf", pdfOf("0 0 m"), "broken.pdf", "%PDF-1.4\nzebra", "a.bin", "\x00zebra", ".env", "zebra", "node_modules/x.md", "zebra")
	tt.Must(t, os.Symlink(filepath.Join(outside, "x.md"), filepath.Join(dir, "link.md")))
	c := open(t, dir, docs.Options{})
	for query, want := range map[string]string{
		"how do I get a refund?": "policy.md:5-10 (Refunds)\n## Refunds\n\nWithin 30 days.\n```\n# not a heading\n```",
		"warranty":               "site/a.html:5-6 (Warranty)",
		"years":                  "Two years & more",
		"backoff":                "src/retry.go:1-3\n",
		"cafe":                   "latin.txt:1-1\nLe café",
		"tea":                    "wide.txt:1-1\ntea",
		"needle":                 "long.txt:1-2\n",
		"descale":                "manual.pdf, page 2, lines 1-2\nDescale the\nkettle",
	} {
		tt.Contains(t, c.OK("search_docs", "query", query, "limit", 1), want)
	}
	tt.Contains(t, c.OK("search_docs", "query", "zebra"), `No matches for "zebra" in 7 files`, "3 more", "scan.pdf: a PDF with no text")
	tt.Lacks(t, c.OK("search_docs", "query", "two", "path", "site/"), "policy.md")
	tt.Contains(t, c.OK("search_docs", "query", "two", "path", filepath.Join(dir, "site")), "site/a.html:")
	tt.Contains(t, c.OK("search_docs", "query", "two", "path", "sight"), "no document is at sight")
}

func TestChangesAreSeen(t *testing.T) {
	for _, others := range []int{0, 600} { // A large folder is not checked at every search.
		dir := tt.Write(t, t.TempDir(), "a.md", "apples", "b.md", "bananas", "c.md", "cherries")
		for i := range others {
			tt.Write(t, dir, fmt.Sprint(i), "other")
		}
		c := open(t, dir, docs.Options{})
		tt.Contains(t, c.OK("search_docs", "query", "apple"), "a.md")
		tt.Write(t, dir, "a.md", "apricots", "d.md", "dates")
		tt.Must(t, os.Remove(filepath.Join(dir, "b.md")))
		tt.Contains(t, c.OK("search_docs", "query", "apple banana"), "No matches")
		tt.Contains(t, c.OK("search_docs", "query", "apricot cherry date"), "a.md:1-1\napricots", "c.md:1-1\ncherries", "d.md:1-1\ndates")
	}
}

func TestOnlyChangedFilesAreIndexedAgain(t *testing.T) {
	dir := tt.Write(t, t.TempDir(), "a.md", "apples", "b.md", "bananas")
	opts := docs.Options{IndexFile: filepath.Join(t.TempDir(), "new", "index")}
	open(t, dir, opts).OK("search_docs", "query", "apple")

	// A change that keeps the size and time shows whether the file is read again.
	info, err := os.Stat(filepath.Join(dir, "a.md"))
	tt.Must(t, err)
	tt.Write(t, dir, "a.md", "grapes", "b.md", "blueberries")
	tt.Must(t, os.Chtimes(filepath.Join(dir, "a.md"), info.ModTime(), info.ModTime()))
	tt.Equal(t, open(t, dir, opts).OK("search_docs", "query", "grape blueberry"), "b.md:1-1\nblueberries")

	tt.Write(t, "", opts.IndexFile, tt.Read(t, opts.IndexFile)[:100])
	tt.Contains(t, open(t, dir, opts).OK("search_docs", "query", "grape"), "a.md")
}

// fruit stands in for an embedding model that knows one thing.
type fruit struct{}

func (fruit) EmbedQuery(context.Context, string) ([]float32, error) { return []float32{1, 0}, nil }

func (fruit) EmbedDocuments(_ context.Context, texts []string) (vectors [][]float32, _ error) {
	for _, text := range texts {
		vectors = append(vectors, []float32{float32(strings.Count(text, "apples")), 1})
	}
	return vectors, nil
}

func TestSearchByMeaning(t *testing.T) {
	c := open(t, tt.Write(t, t.TempDir(), "a.md", "bolts", "b.md", "apples"), docs.Options{Embedder: fruit{}})
	tt.Equal(t, c.OK("search_docs", "query", "fruit", "limit", 1), "b.md:1-1\napples")
}

// BenchmarkHundredMegabytes searches Go's own source, repeated until there is enough.
// Run it with a fixed count, such as -benchtime 10x.
func BenchmarkHundredMegabytes(b *testing.B) {
	dir, size, count := b.TempDir(), 0, 0
	for size < 100e6 {
		for text := range testenv.GoSource(b) {
			tt.Write(b, dir, fmt.Sprintf("%d/%d.go", count/50, count), text)
			if size, count = size+len(text), count+1; size >= 100e6 {
				break
			}
		}
	}
	opts := docs.Options{IndexFile: filepath.Join(b.TempDir(), "index")}
	queries := []string{"how are read deadlines handled on a connection", "return nil error", "garbage collector write barrier", "ErrShortBuffer", "parse time zone offset"}
	search := func(b *testing.B, c tt.Caller, i int) {
		tt.Contains(b, c.OK("search_docs", "query", queries[i%len(queries)]), ".go:")
	}
	b.Run("index", func(b *testing.B) {
		for b.Loop() {
			os.Remove(opts.IndexFile)
			search(b, open(b, dir, opts), 0)
		}
		b.ReportMetric(float64(count), "files")
	})
	b.Run("reopen", func(b *testing.B) {
		for b.Loop() {
			search(b, open(b, dir, opts), 0)
		}
	})
	for name, pause := range map[string]time.Duration{"search": 0, "check and search": 2100 * time.Millisecond} {
		b.Run(name, func(b *testing.B) {
			c := open(b, dir, opts)
			search(b, c, 0)
			for i := 0; b.Loop(); i++ {
				b.StopTimer()
				time.Sleep(pause) // After this long, the folder is checked for changes again.
				b.StartTimer()
				search(b, c, i)
			}
		})
	}
}
