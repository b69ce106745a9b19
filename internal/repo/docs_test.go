package repo

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/cli/clitest"
	"github.com/toolpost/toolpost/internal/fakeapi"
	"github.com/toolpost/toolpost/internal/testenv"
)

func TestMain(m *testing.M) { clitest.Main(m) }

// files returns the text of the repository's files with an extension, by path.
func files(t *testing.T, extension string) map[string]string {
	texts := map[string]string{}
	err := filepath.WalkDir(testenv.Root(), func(path string, _ fs.DirEntry, err error) error {
		if err == nil && filepath.Ext(path) == extension {
			var text []byte
			text, err = os.ReadFile(path)
			texts[path] = string(text)
		}
		return err
	})
	if err != nil || len(texts) == 0 {
		t.Fatal(err)
	}
	return texts
}

func blocks(text, language string) (found []string) {
	for _, match := range regexp.MustCompile("(?ms)^ *```"+language+"\n(.*?)^ *```").FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }

func TestGoSnippetsComeFromTestedCode(t *testing.T) {
	var code strings.Builder
	for path, text := range files(t, ".go") {
		if strings.HasSuffix(path, "_test.go") || strings.Contains(filepath.ToSlash(path), "/examples/") {
			code.WriteString(squeeze(text))
		}
	}
	for path, text := range files(t, ".md") {
		for _, block := range blocks(text, "go") {
			for part := range strings.SplitSeq(block, "\n\n") {
				if !strings.Contains(code.String(), squeeze(part)) {
					t.Errorf("%s: no example has\n%s", path, part)
				}
			}
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	for path, text := range files(t, ".md") {
		prose := regexp.MustCompile("(?s)```.*?```|`[^`]*`").ReplaceAllString(text, "")
		for _, link := range regexp.MustCompile(`\]\(([^):#]+)(#[^)]*)?\)`).FindAllStringSubmatch(prose, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), link[1])); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}

var shellWord = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|[^\s'"])+`)

// commands returns the arguments of each toolpost command in a page's shell blocks.
func commands(text string) (all [][]string) {
	for _, block := range blocks(text, "(?:sh|bash|console)") {
		for line := range strings.Lines(strings.ReplaceAll(block, "\\\n", " ")) {
			var args []string
			for _, word := range shellWord.FindAllString(line, -1) {
				if args != nil && strings.ContainsAny(word[:1], "#|>&<;") {
					break
				} else if args != nil {
					args = append(args, strings.Trim(word, word[:1][:strings.Count(`'"`, word[:1])]))
				} else if word == "toolpost" || word == "./cmd/toolpost" && strings.HasPrefix(line, "go run") {
					args = []string{}
				}
			}
			if len(args) > 0 {
				all = append(all, args)
			}
		}
	}
	return all
}

// Most commands in the docs need a key, a server or a file of the reader's, so they
// are run as far as their flags. Those in the README are run whole.
func TestCommandsInTheDocs(t *testing.T) {
	ran := 0
	for path, text := range files(t, ".md") {
		for _, args := range commands(text) {
			u := clitest.New(t)
			if ran++; path != filepath.Join(testenv.Root(), "README.md") {
				if out := u.Run(0, append(args, "--help")...); strings.Contains(out.Stdout, "toolpost [command]") && args[0][0] != '-' {
					t.Errorf("%s: there is no command %v", path, args)
				}
				continue
			}
			if args[0] == "run" {
				api := fakeapi.Start(t, fakeapi.Calls("list_files", "{}"), fakeapi.Say("It has a README."))
				u.Env = []string{"ANTHROPIC_API_KEY=test", "ANTHROPIC_BASE_URL=" + api.URL}
			}
			u.Run(0, args...)
		}
	}
	if ran < 20 {
		t.Errorf("only %d commands were found", ran)
	}
}
