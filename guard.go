package toolpost

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// Flow labels how data moves through a tool.
//
// Text from outside can steer a model, and no filter stops that. So once a run
// holds both Untrusted and Private data, a call that Sends asks first, whatever
// the rules allow. One approval covers those sources and that destination for
// the rest of the run.
type Flow uint8

// The labels.
const (
	// Untrusted results may hold text that someone other than the user wrote.
	Untrusted Flow = 1 << iota
	// Private results hold data that must not get out.
	Private
	// Sends means that a call's arguments reach someone outside.
	Sends
	// Publishes is Sends where others can read it, so that even data from the
	// tool's own group is not safe to send.
	Publishes
)

// Leak is the way out that the guard asks about.
type Leak struct {
	Sources     []string `json:"sources"` // where the private data came from
	Destination string   `json:"destination"`
}

// freeFetches is how many links that were seen before any private data can be
// followed unasked. It is small because a choice among links can spell a secret.
const freeFetches = 3

// exposure is a result that brought untrusted or private data into the run.
type exposure struct {
	call, tool, source string
	flow               Flow
	step               int // of the reply that asked for it, if it was a plain read
}

type passage struct{ source, destination string }

// guard is the injection guard's part of the ledger.
type guard struct {
	holds     Flow
	exposures []exposure // the first of each source and kind
	public    []string   // the user's words, and results from before any private data
	cleared   map[passage]bool
	fetches   int
}

func (g *guard) expose(e exposure, text string) {
	if e.flow&Private == 0 && !slices.ContainsFunc(g.exposures, func(earlier exposure) bool {
		return earlier.flow&Private != 0 && earlier.seenAt(e.step)
	}) && strings.Contains(text, "://") {
		g.public = append(g.public, text)
	}
	e.flow &= Untrusted | Private
	g.holds |= e.flow
	if e.flow != 0 && !slices.ContainsFunc(g.exposures, func(earlier exposure) bool {
		return earlier.source == e.source && earlier.flow == e.flow && earlier.seenAt(e.step)
	}) {
		g.exposures = append(g.exposures, e)
	}
}

// seenAt reports whether the data can have shaped a call of the given step.
// The model wrote a reply's calls before it saw any of their results.
func (e exposure) seenAt(step int) bool { return e.step == 0 || e.step != step }

func (g *guard) clear(leak *Leak) {
	if g.cleared == nil {
		g.cleared = map[passage]bool{}
	}
	for _, source := range leak.Sources {
		g.cleared[passage{source, leak.Destination}] = true
	}
}

// inspect decides on a call that sends to target. It returns the leak to ask
// about and why, or whether the call uses up a free fetch.
func (g *guard) inspect(tool *Tool, target string, call *callState) (leak *Leak, why string, knownLink bool) {
	if target == "" || g.holds != Untrusted|Private {
		return nil, "", false
	}
	destination, isLink := target, false
	if u, err := url.Parse(target); err == nil && u.Host != "" {
		destination, isLink = strings.ToLower(u.Host), true
	}
	var untrusted, private, sources []string
	for _, e := range g.exposures {
		if !e.seenAt(call.step) {
			continue
		}
		result := e.tool + " (" + e.call + ")"
		if e.flow&Untrusted != 0 {
			untrusted = append(untrusted, result)
		}
		goesHome := e.source == destination && tool.Flow&Publishes == 0
		if e.flow&Private != 0 && !goesHome && !g.cleared[passage{e.source, destination}] && !slices.Contains(sources, e.source) {
			private, sources = append(private, result), append(sources, e.source)
		}
	}
	switch {
	case len(untrusted) == 0 || len(private) == 0:
		return nil, "", false
	case isLink && tool.Effect == ReadOnly && g.fetches < freeFetches && g.sawLink(target):
		return nil, "", true
	}
	why = fmt.Sprintf("This call can send data to %s. The run holds private data from %s, and text from %s that someone else may have written to steer the model.",
		destination, strings.Join(private, ", "), strings.Join(untrusted[:min(len(untrusted), 5)], ", "))
	return &Leak{Sources: sources, Destination: destination}, why, false
}

// sawLink reports whether the whole link, and not just the start of a longer
// one, stands in text that private data cannot have shaped.
func (g *guard) sawLink(link string) bool {
	for _, text := range g.public {
		for found := true; found; {
			if _, text, found = strings.Cut(text, link); found {
				if rest := strings.TrimLeft(text, ".,;:!?"); rest == "" || strings.ContainsRune(" \t\r\n\"'<>)]`\\", rune(rest[0])) {
					return true
				}
			}
		}
	}
	return false
}

// destination is where a call sends data, or "" if it sends none.
func (t *Tool) destination(call Call) string {
	switch {
	case t.Flow&(Sends|Publishes) == 0:
		return ""
	case t.Destination != nil:
		return t.Destination(call)
	}
	return t.source()
}

// checkServerTools refuses to offer a way out that the guard cannot watch
// beside private data.
func (g *gate) checkServerTools(serverTools []ServerTool) error {
	if g.policy.Unguarded || g.policy.UnguardedServerTools ||
		!slices.ContainsFunc(serverTools, func(t ServerTool) bool { return t.Kind != CodeExecution().Kind }) {
		return nil
	}
	holder := ""
	if i := slices.IndexFunc(g.tools, func(t *Tool) bool { return t.Flow&Private != 0 }); i >= 0 {
		holder = g.tools[i].Name + " reads"
	} else if g.holds()&Private != 0 {
		holder = "the run holds"
	} else {
		return nil
	}
	return fmt.Errorf("%w: %s private data, and the provider's web tools could send it out unseen; "+
		"drop one of them, or accept that with Policy.UnguardedServerTools (--unguarded-server-tools)", ErrConfig, holder)
}
