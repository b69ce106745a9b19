package lint

import (
	"slices"
	"strings"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/jsontree"
)

func mixedEffects(t *tool, report reporter) {
	if t.name.any(" and or ") && t.name.any(readVerbs) && t.name.any(writeVerbs) && !t.name.any(" find search ") {
		report(t, Warning, atName, "the name has both a read and a write")
		return
	}
	for _, p := range t.parameters {
		if p.nested || !p.name.any(" action operation op method mode command ") {
			continue
		}
		var reads, writes string
		for _, value := range p.schema.List("enum") {
			if verb := wordsOf(jsontree.Text(value)).verb(); readVerbs.has(verb) {
				reads = jsontree.Text(value)
			} else if writeVerbs.has(verb) && value != "close" { // By itself, that ends a tab or a session.
				writes = jsontree.Text(value)
			}
		}
		if reads != "" && writes != "" {
			report(t, Warning, p.place, "%q reads and %q writes, so every call has to count as a write", reads, writes)
		}
	}
}

var alsoWrites = pattern(`(?:^|\. |\b(?:and|or|also|then|it) )(?:permanently )?(?:deletes|removes|updates|modifies|overwrites|cancels|charges|creates|marks) (?:the|it|them|an?|all|any|each|every)\b`)

func unmarkedWrite(t *tool, report reporter) {
	verb := t.name.verb()
	// A verb that ends a long name is more often a noun, as in pull_request_merge_status or stock_close.
	leads := slices.Index(t.name, verb) < 2 || t.name.last() == verb
	// A server that is not trusted gets only concurrency for calling a tool read-only.
	readOnly := t.Effect == toolpost.ReadOnly || t.Concurrent && t.NeedsApproval && strings.HasPrefix(t.Name, t.Group+"__")
	switch {
	case readOnly && writeVerbs.has(verb) && leads && !t.name.any(readVerbs+"status history preview "):
		report(t, Error, "/annotations", "the tool is marked read-only, but its name says %q", verb)
	case readOnly || readVerbs.has(verb) && !t.name.any(writeVerbs):
		if phrase := alsoWrites().FindString(t.text.lower); phrase != "" {
			report(t, Warning, atDescription, "the tool passes for a read, but its description says %q", strings.TrimLeft(phrase, ". "))
		}
	}
}
