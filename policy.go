package toolpost

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/toolpost/toolpost/internal/jsontree"
)

// Policy sets up the gate. The zero value is safe.
type Policy struct {
	// Rules allow, deny or question calls. Their order does not matter.
	Rules []Rule
	// Approve answers questions as they come up. Without it, the run pauses.
	Approve Approver
	// ApprovalTTL is how long a question stays open before it counts as denied.
	// Zero means for ever.
	ApprovalTTL time.Duration
	// DryRun runs reads, and only describes writes.
	DryRun bool

	// Parallel caps the handlers that run at once. The default is 16.
	Parallel int
	// ToolTimeout bounds a call. The default is 60 seconds, and 30 minutes for
	// background jobs and sub-agents.
	ToolTimeout time.Duration
	// MaxResult is how many bytes of a result the model sees; the rest is behind
	// read_result. The default is 25,000, or less for a model with a small
	// context. A negative value lifts the cap.
	MaxResult int
	// MaxStepResults is the same for all the results of one reply. The default
	// is four times MaxResult.
	MaxStepResults int
	// NoRepair rejects arguments that could have been safely repaired.
	NoRepair bool

	// Unguarded turns off the injection guard; see [Flow].
	Unguarded bool
	// UnguardedServerTools allows server tools that reach the web beside tools
	// that read private data, although the guard cannot see their calls.
	UnguardedServerTools bool
	// Secrets are masked in prompts and results before they are stored or sent.
	Secrets []string

	// Wrap goes around every handler, after the call has been allowed.
	Wrap func(next Handler) Handler
}

// Action is what a [Rule] does. Deny beats Ask, which beats Allow, which beats
// [Tool.NeedsApproval].
type Action string

// The actions. A rule with none only sets limits.
const (
	Allow Action = "allow"
	Ask   Action = "ask"
	Deny  Action = "deny"
)

// Rule applies to the calls that match all of Tool, Principal and When.
type Rule struct {
	Action Action
	// Tool and Principal are globs, as in [path.Match], except that * also
	// matches a slash. Empty matches all.
	Tool, Principal string
	// When sees the call with its checked arguments.
	When func(call Call) bool
	// Reason is shown to the model on Deny, and to the approver on Ask.
	Reason string
	// MaxCalls limits how often each matching tool runs in one run.
	MaxCalls int
	// Rate delays calls, across all runs that share it. *rate.Limiter fits.
	Rate interface {
		Wait(ctx context.Context) error
	}
}

func glob(pattern, name string) (bool, error) {
	if pattern == "" || pattern == name {
		return true, nil
	}
	return path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
}

func (r *Rule) covers(tool, principal string) bool {
	toolMatches, _ := glob(r.Tool, tool) // validate has seen the patterns.
	principalMatches, _ := glob(r.Principal, principal)
	return toolMatches && principalMatches
}

func (p *Policy) validate() error {
	for _, r := range p.Rules {
		if !slices.Contains([]Action{"", Allow, Ask, Deny}, r.Action) {
			return fmt.Errorf("%w: the rule for %q has the action %q: use allow, ask or deny", ErrConfig, r.Tool, r.Action)
		}
		for _, pattern := range []string{r.Tool, r.Principal} {
			if _, err := glob(pattern, ""); err != nil {
				return fmt.Errorf("%w: rule %q: %w", ErrConfig, pattern, err)
			}
		}
	}
	if p.Parallel < 0 || p.ToolTimeout < 0 {
		return fmt.Errorf("%w: the cap on parallel calls and the tool timeout cannot be negative", ErrConfig)
	}
	return nil
}

// longTimeout is the default for work that is slow by nature.
const longTimeout = 30 * time.Minute

func (p *Policy) timeout(t *Tool) time.Duration {
	if t.Background {
		return cmp.Or(t.Timeout, longTimeout)
	}
	return cmp.Or(t.Timeout, p.ToolTimeout, time.Minute)
}

// masker makes text fit to store: valid UTF-8, with no secret in it.
type masker struct{ secrets *strings.Replacer }

func newMasker(secrets []string) masker {
	var forms []string
	for _, secret := range secrets {
		if secret != "" {
			quoted := jsontree.AppendString(nil, secret)
			forms = append(forms, secret, string(quoted[1:len(quoted)-1]), url.QueryEscape(secret))
		}
	}
	if len(forms) == 0 {
		return masker{}
	}
	slices.SortFunc(forms, func(a, b string) int { return len(b) - len(a) }) // One may contain another.
	var pairs []string
	for _, form := range forms {
		pairs = append(pairs, form, "[secret]")
	}
	return masker{strings.NewReplacer(pairs...)}
}

func (m masker) text(s string) string {
	if !utf8.ValidString(s) {
		s = strings.ToValidUTF8(s, "\uFFFD")
	}
	if m.secrets == nil {
		return s
	}
	return m.secrets.Replace(s)
}

// media masks the attachments that are text.
func (m masker) media(media []Media) []Media {
	media = slices.Clone(media)
	for i, file := range media {
		if m.secrets != nil && strings.HasPrefix(file.Type, "text/") {
			media[i].Data = []byte(m.secrets.Replace(string(file.Data)))
		}
	}
	return media
}

// json returns nil for a value that is not JSON once masked, or is too deep to store.
func (m masker) json(v JSON) JSON {
	if len(v) == 0 {
		return nil
	}
	if v = JSON(m.text(string(v))); !v.IsValid() || jsontree.TooDeep(v) {
		return nil
	}
	return v
}
