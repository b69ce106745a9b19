package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/toolpost/toolpost/internal/preview"
)

// style is an ANSI text style.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
)

// harmless spells out the characters that could move the cursor, reorder text or hide it.
func harmless(text string) string {
	var b strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if unicode.IsControl(r) && r != '\n' && r != '\t' || unicode.Is(unicode.Bidi_Control, r) || r >= 0xE0000 && r <= 0xE007F || r == 0x200B {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// oneLine shortens text to at most n bytes on one line.
func oneLine(text string, n int) string {
	return preview.Clip(strings.Join(strings.Fields(preview.Head(text, 4*n)), " "), n)
}

func (a *app) paint(s style, text string) string {
	if text = harmless(text); !a.colour || s == plain {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// say writes painted text to stderr.
func (a *app) say(parts ...string) {
	a.printing.Lock()
	defer a.printing.Unlock()
	fmt.Fprint(a.stderr, strings.Join(parts, ""))
}

// note reports progress, unless --quiet.
func (a *app) note(format string, args ...any) {
	if !a.quiet {
		a.say(a.paint(dim, fmt.Sprintf(format, args...)), "\n")
	}
}

// warn reports something that went wrong.
func (a *app) warn(format string, args ...any) {
	a.say(a.paint(yellow, "toolpost: "+fmt.Sprintf(format, args...)), "\n")
}

// readLine asks the person at the terminal. At the end of input it returns io.EOF.
func (a *app) readLine(ctx context.Context, prompt string) (string, error) {
	if a.interactive {
		a.say(a.paint(bold, prompt))
	}
	select {
	case line, ok := <-a.lines():
		if !ok {
			return "", io.EOF
		}
		return strings.TrimSpace(line), nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func stdinLines() <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for r := bufio.NewReader(os.Stdin); ; {
			line, err := r.ReadString('\n')
			if line != "" {
				lines <- line
			}
			if err != nil {
				return
			}
		}
	}()
	return lines
}

// shellWord quotes text for a command that the user may paste.
func shellWord(text string) string {
	if text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.:/", r)
	}) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
