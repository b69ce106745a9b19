package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/declare"
	"github.com/toolpost/toolpost/internal/preview"
)

// Sizes in bytes. Whatever is shown is paid for again at every later step.
const (
	overviewRoom = 2400  // for groups and names in the description of search_tools
	matchRoom    = 1800  // for the definitions that a query finds
	groupRoom    = 12000 // for the definitions of a group
	summaryRoom  = 100   // for a tool that is only mentioned
)

// hitCount is how many tools a query finds.
const hitCount = 5

const searchSchema = `{"type":"object","properties":{` +
	`"query":{"type":"string","description":"What you want to do, or exact tool names separated by commas"},` +
	`"group":{"type":"string","description":"Search only this group, or list it if there is no query"}}}`

func groupOf(t *toolpost.Tool) string { return cmp.Or(t.Group, "other") }

func (v *view) searchTool(overview string, call *toolpost.Tool) *toolpost.Tool {
	use := "Then run it with " + call.Name + "."
	switch {
	case v.deferred:
		use = "What it finds can then be called."
	case call.Hidden:
		use = "Then call it from a script."
	}
	return &toolpost.Tool{
		Name:        declare.FreeName("search_tools", v.listed),
		Description: "Finds tools and returns their definitions. Look a tool up here before its first use. " + use + "\n" + overview,
		InputSchema: toolpost.JSON(searchSchema),
		Handler:     v.search,
		Effect:      toolpost.ReadOnly,
		Group:       declare.OwnGroup,
	}
}

// overview tells what there is to find, in as much detail as fits. It does not
// depend on the tools' order, since servers connect in any.
func overview(tools []toolpost.Tool) string {
	groups := map[string][]string{}
	for i := range tools {
		group := groupOf(&tools[i])
		groups[group] = append(groups[group], tools[i].Name)
	}
	var named, counted []string
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		slices.Sort(groups[group])
		named = append(named, group+": "+strings.Join(groups[group], ", "))
		counted = append(counted, fmt.Sprintf("%s (%d)", group, len(groups[group])))
	}
	if names := strings.Join(named, "\n"); len(names) <= overviewRoom {
		return "Tools by group:\n" + names
	}
	return "Groups, with their number of tools: " + fit(counted, ", ", overviewRoom)
}

// fit joins as many items as there is room for, and counts the rest.
func fit(items []string, separator string, room int) string {
	for i, item := range items {
		if room -= len(item) + len(separator); room < 0 {
			return strings.Join(append(items[:i:i], fmt.Sprintf("and %d more", len(items)-i)), separator)
		}
	}
	return strings.Join(items, separator)
}

func (v *view) search(ctx context.Context, call toolpost.Call) (toolpost.Output, error) {
	in, err := toolpost.Arguments[struct {
		Query string `json:"query"`
		Group string `json:"group"`
	}](call)
	if err != nil {
		return toolpost.Output{}, err
	}
	query := strings.TrimSpace(in.Query)
	keep := func(doc int) bool {
		return v.findable[doc] && (in.Group == "" || strings.EqualFold(groupOf(v.listed[doc]), in.Group))
	}
	var members []int
	for doc := range v.listed {
		if keep(doc) {
			members = append(members, doc)
		}
	}
	switch {
	case len(members) == 0 && query == "":
		return toolpost.Output{}, fmt.Errorf("there is no group %q; give a query instead", in.Group)
	case len(members) == 0: // A model's guess at a group should not cost it a step.
		in.Group = ""
	case query == "" && in.Group == "":
		return toolpost.Output{}, errors.New("give a query that says what you want to do, or a group to list")
	case query == "":
		return v.show(members, groupRoom), nil
	}
	if named := v.index().named(query, keep); len(named) > 0 {
		return v.show(named, groupRoom), nil
	}
	docs, err := v.index().find(ctx, query, hitCount, keep)
	if ctx.Err() == nil && err != nil {
		toolpost.ScopeOf(ctx).Progress("Ranking by words alone: " + err.Error())
	}
	if len(docs) == 0 {
		return toolpost.Output{Text: "No tool matches. Try other words, or list a group."}, nil
	}
	return v.show(docs, matchRoom), nil
}

// show defines the first tool and as many more as there is room for, and mentions the rest.
func (v *view) show(docs []int, room int) (out toolpost.Output) {
	var defined, mentioned []string
	for _, doc := range docs {
		t := v.listed[doc]
		switch {
		case v.deferred && len(docs) <= 2*hitCount: // A result that loads tools can hold no text, so it is all or none.
			defined, out.Reveals = append(defined, "Loaded "+t.Name+"."), append(out.Reveals, t.Name)
			continue
		case !v.deferred && len(mentioned) == 0:
			definition := declare.Tool(t, v.config.ForScripts)
			if room -= len(definition); room >= 0 || len(defined) == 0 {
				defined = append(defined, definition)
				continue
			}
		}
		mentioned = append(mentioned, t.Name+": "+summary(t.Description))
	}
	if len(mentioned) > 0 {
		defined = append(defined, "Search for one of these names to get its definition:\n"+fit(mentioned, "\n", groupRoom))
	}
	out.Text = strings.Join(defined, "\n\n")
	return out
}

// summary is a description's first sentence.
func summary(description string) string {
	sentence, _, _ := strings.Cut(strings.Join(strings.Fields(description), " "), ". ")
	return preview.Clip(sentence, summaryRoom)
}
