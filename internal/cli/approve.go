package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/userfile"
	"github.com/toolpost/toolpost/internal/wire"
)

// approver answers questions from --yes, from saved answers, or at the terminal.
type approver struct {
	*setup
	yes bool

	mu     sync.Mutex
	always map[string]bool // by fingerprint, for this command
}

func whoami() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return "user"
}

func (a *approver) decide(ctx context.Context, q toolpost.Pending) (toolpost.Decision, error) {
	if a.yes && q.Routine {
		return q.Approve("--yes"), nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	// "Always" stands in for the tool's own question, and never for a rule's.
	repeatable := q.Routine && q.Detail == ""
	if repeatable && (a.always[q.Fingerprint] || loadStanding().Tools[q.Name] == q.Fingerprint) {
		return q.Approve(whoami() + " (always)"), nil
	} else if !a.interactive || a.quietTerminal {
		return toolpost.Decision{}, nil
	}
	a.showQuestion(q)
	d, err := a.hear(ctx, q, repeatable)
	if errors.Is(err, io.EOF) {
		return toolpost.Decision{}, nil
	}
	return d, err
}

func (a *approver) hear(ctx context.Context, q toolpost.Pending, repeatable bool) (toolpost.Decision, error) {
	choices := "[y]es  [n]o  [e]dit  [l]ater"
	switch {
	case q.Reason == toolpost.NeedsOutput:
		choices = "[g]ive the result  [n]o  [l]ater"
	case q.Reason == toolpost.MayHaveRun:
		choices = "[y]es, run it again  [n]o, skip it  [g]ive its result  [l]ater"
	case repeatable:
		choices = "[y]es  [n]o  [e]dit  [a]lways for this tool  [s]ave always for this project  [l]ater"
	}
	for {
		answer, err := a.readLine(ctx, choices+"? ")
		if err != nil {
			return toolpost.Decision{}, err
		} else if answer == "" || !strings.Contains(choices, "["+strings.ToLower(answer[:1])+"]"+strings.ToLower(answer[1:])) {
			continue
		}
		d := q.Approve(whoami())
		switch strings.ToLower(answer[:1]) {
		case "l":
			return toolpost.Decision{}, nil
		case "n":
			d.Verdict = toolpost.Denied
			d.Reason, err = a.readLine(ctx, "Reason, for the model (optional): ")
		case "g":
			d.Verdict = toolpost.Supplied
			d.Output, err = a.readLine(ctx, "Result: ")
		case "e":
			for err == nil && !d.Arguments.IsValid() {
				answer, err = a.readLine(ctx, "Arguments, as JSON on one line: ")
				d.Arguments = toolpost.JSON(answer)
			}
		case "s":
			err = saveStanding(q)
		case "a":
			if a.always == nil {
				a.always = map[string]bool{}
			}
			a.always[q.Fingerprint] = true
		}
		return d, err
	}
}

// showQuestion prints every argument whole. Each line of it has a bar in front, so
// that no argument can pass for our own words.
func (a *app) showQuestion(q toolpost.Pending) {
	var body strings.Builder
	arguments, err := jsontree.ParseObject(q.Arguments)
	if err != nil {
		body.Write(q.Arguments)
	}
	for name, value := range arguments.All() {
		text, isText := value.(string)
		if !isText || strings.TrimSpace(text) != text || text == "" {
			text = string(jsontree.Encode(value))
		}
		fmt.Fprintf(&body, "%s: %s\n", strings.ReplaceAll(name, "\n", `\n`), strings.ReplaceAll(text, "\n", "\n    "))
	}
	headline := map[toolpost.Reason]string{toolpost.NeedsApproval: "needs approval", toolpost.NeedsOutput: "needs its result", toolpost.MayHaveRun: "may have run"}[q.Reason]
	parts := []string{a.paint(yellow, "? "+oneLine(q.Name, 200)+" "+headline), a.paint(dim, "  "+oneLine(q.ID, 200)), "\n"}
	for line := range strings.Lines(body.String() + q.Preview) {
		colour := cmp.Or(map[byte]style{'+': green, '-': red}[line[0]], plain)
		parts = append(parts, "  │ ", a.paint(colour, strings.TrimSuffix(line, "\n")), "\n")
	}
	if q.Detail != "" {
		parts = append(parts, "  ", a.paint(yellow, oneLine(q.Detail, 2000)), "\n")
	}
	a.say(parts...)
}

// standing is the tools that the user always allows in one folder. It is kept in
// the user's own state, since a file in the project could come from anyone.
type standing struct {
	Version int               `json:"version"`
	Dir     string            `json:"dir"`
	Tools   map[string]string `json:"tools"` // fingerprints, by name

	path string
}

func loadStanding() standing {
	dir, _ := os.Getwd()
	s := standing{Version: 1, Dir: dir, Tools: map[string]string{}}
	if state, err := home(); err == nil {
		s.path = filepath.Join(state, "approvals", wire.Hash(dir)[:32]+".json")
		text, _ := os.ReadFile(s.path)
		_ = json.Unmarshal(text, &s) // With none or a damaged one, the user is asked.
	}
	return s
}

func saveStanding(q toolpost.Pending) error {
	s := loadStanding()
	s.Tools[q.Name] = q.Fingerprint
	text, err := json.Marshal(s, json.Deterministic(true))
	if err != nil {
		return err
	}
	return userfile.WritePrivate(s.path, text)
}
