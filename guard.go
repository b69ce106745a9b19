package toolpost

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/jsontree"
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

// keptPublic is how many texts are kept to look for links in, so that a long
// session does not grow.
const keptPublic = 256

// exposure is a result that brought untrusted or private data into the run.
type exposure struct {
	call, tool, source string
	flow               Flow
	step               int // of the reply that asked for it, if it ran beside the others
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

// admit takes in a call's result.
func (g *guard) admit(c *callState) {
	e := exposure{call: c.result.CallID, tool: c.result.Name, source: c.result.Name, flow: c.result.Flow}
	text := c.result.Text
	if c.start != nil {
		e.source = c.start.Source
		if c.start.Effect == Delegating || c.start.Source == builtinGroup {
			// What these pass on was labelled where it came in, so only their own labels are new.
			e.flow, text = c.start.Flow, ""
		} else if c.start.Effect == ReadOnly || c.start.Concurrent {
			// A call that runs alone could leave data where the next one sends it from.
			e.step = c.step
		}
	}
	g.expose(e, text)
}

// inherit takes in labels that no result in the run accounts for.
func (g *guard) inherit(from string, flow Flow) {
	if flow&^g.holds != 0 {
		g.expose(exposure{tool: from, source: from, flow: flow}, "")
	}
}

// publish notes text that private data cannot have shaped.
func (g *guard) publish(text string) {
	if strings.Contains(text, "://") {
		g.public = append(slices.Delete(g.public, 0, max(len(g.public)+1-keptPublic, 0)), text)
	}
}

func (g *guard) expose(e exposure, text string) {
	if e.flow&Private == 0 && !slices.ContainsFunc(g.exposures, func(earlier exposure) bool {
		return earlier.flow&Private != 0 && earlier.seenAt(e.step)
	}) {
		g.publish(text)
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

// inspect decides on a call that may send. It returns the leak to ask
// about and why, or whether the call uses up a free fetch.
func (g *guard) inspect(a *admission) (leak *Leak, why string, knownLink bool) {
	tool, target := a.tool, a.destination
	if target == "" || g.holds != Untrusted|Private {
		return nil, "", false
	}
	destination, isLink := target, false
	if u, err := url.Parse(target); err == nil && u.Host != "" {
		destination, isLink = strings.ToLower(u.Host), true
	}
	var untrusted, private, sources []string
	for _, e := range g.exposures {
		if !e.seenAt(a.past.step) {
			continue
		}
		result := strings.TrimSuffix(e.tool+" ("+e.call+")", " ()")
		if e.flow&Untrusted != 0 {
			untrusted = append(untrusted, result)
		}
		goesHome := e.source == destination && e.source == tool.source() && tool.Flow&Publishes == 0
		if e.flow&Private != 0 && !goesHome && !g.cleared[passage{e.source, destination}] && !slices.Contains(sources, e.source) {
			private, sources = append(private, result), append(sources, e.source)
		}
	}
	switch {
	case len(untrusted) == 0 || len(private) == 0:
		return nil, "", false
	case isLink && tool.Effect == ReadOnly && g.fetches < freeFetches && sendsOnly(target, a.call.Arguments) && g.sawLink(target):
		return nil, "", true
	}
	slices.Sort(sources) // Parallel reads finish in any order.
	why = fmt.Sprintf("This call can send data to %s. The run holds private data from %s, and text from %s that someone else may have written to steer the model.",
		destination, strings.Join(private, ", "), strings.Join(untrusted[:min(len(untrusted), 5)], ", "))
	return &Leak{Sources: sources, Destination: destination}, why, false
}

// sendsOnly reports whether the arguments hold nothing but the link, so that no
// query, header or body can ride along with it.
func sendsOnly(link string, arguments JSON) bool {
	members, err := jsontree.ParseObject(arguments)
	return err == nil && !slices.ContainsFunc(members.Keys(), func(key string) bool {
		return members.Text(key) != link && !slices.Contains([]string{`null`, `""`, `0`}, string(jsontree.Encode(members.Get(key))))
	})
}

// sawLink reports whether the whole link, and not just the start of a longer
// one, stands in text that private data cannot have shaped.
func (g *guard) sawLink(link string) bool {
	for _, text := range g.public {
		for found := true; found; {
			if _, text, found = strings.Cut(text, link); found {
				if rest := strings.TrimLeft(text, ".,;:!?"); rest == "" || strings.ContainsRune(" \t\r\n\"'<>)]`\\#*|", rune(rest[0])) {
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

func reachWeb(serverTools []ServerTool) bool {
	return slices.ContainsFunc(serverTools, func(t ServerTool) bool { return t.Kind != CodeExecution().Kind })
}

// checkServerTools refuses to offer a way out that the guard cannot watch
// beside private data.
func (g *gate) checkServerTools(serverTools []ServerTool) error {
	if g.policy.Unguarded || g.policy.UnguardedServerTools || !reachWeb(serverTools) {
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
