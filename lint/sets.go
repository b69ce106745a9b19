package lint

import (
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/rank"
	"github.com/toolpost/toolpost/search"
)

func tooManyTools(tools []*tool, report reporter) {
	offered := slices.DeleteFunc(slices.Clone(tools), func(t *tool) bool { return t.Hidden || t.Deferred })
	if len(offered) > search.AutoAbove {
		report(nil, Warning, "", "%d tools are offered at once, and models choose worse above about %d", len(offered), search.AutoAbove)
	}
}

// gist is a name less its synonyms, filler and order: fetch_user_info and getUser have the same.
func (t *tool) gist() string {
	var parts []string
	for _, word := range t.name {
		for _, synonyms := range []vocabulary{" get fetch retrieve lookup read show find view ", " delete remove ", " create add ", " update edit modify "} {
			if synonyms.has(word) {
				word = strings.Fields(string(synonyms))[0]
			}
		}
		if word = undigit(word); word != "" && !vocabulary(" info details data v new old copy alt ").has(word) {
			parts = append(parts, word)
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, " ")
}

// nearby bounds how many like tools each is compared with, so that time stays linear.
const nearby = 50

func nearDuplicates(tools []*tool, report reporter) {
	terms, gists, alike := make([][]string, len(tools)), make([]string, len(tools)), map[string][]*tool{}
	for i, t := range tools {
		terms[i], gists[i] = slices.Compact(slices.Sorted(slices.Values(rank.Terms(t.Description)))), t.gist()
		keys := []string{"name " + gists[i], "text " + t.text.lower, "parameters " + strings.Join(t.schema.Object("properties").Keys(), " ")}
		var candidates []*tool
		for _, key := range keys {
			key = t.Group + "\x00" + key
			candidates = append(candidates, alike[key][max(len(alike[key])-nearby, 0):]...)
			alike[key] = append(alike[key], t)
		}
		for _, other := range candidates {
			shared := overlap(terms[i], terms[other.index])
			pointsToOther := strings.Contains(t.Description, other.Name) || strings.Contains(other.Description, t.Name)
			if !pointsToOther && (shared == 1 && t.text.spaced == other.text.spaced || shared >= 0.5 && gists[i] == gists[other.index] ||
				shared >= 0.8 && !namesDiffer(t, other, terms[i], terms[other.index])) {
				report(t, Warning, atDescription, "little tells this tool from %s", other.Name)
				break
			}
		}
	}
}

// overlap is the share of two sorted sets' terms that both have.
func overlap(a, b []string) float64 {
	both := 0
	for _, term := range a {
		if _, found := slices.BinarySearch(b, term); found {
			both++
		}
	}
	return float64(both) / float64(max(len(a)+len(b)-both, 1))
}

// namesDiffer reports whether a word of either name is also what sets its description apart.
func namesDiffer(a, b *tool, aTerms, bTerms []string) bool {
	return slices.ContainsFunc(rank.Terms(a.gist()+" "+b.gist()), func(term string) bool {
		return term != "get" && slices.Contains(aTerms, term) != slices.Contains(bTerms, term)
	})
}

func missingNamespaces(tools []*tool, report reporter) {
	byGist := map[string][]*tool{}
	for _, t := range tools {
		byGist[t.gist()] = append(byGist[t.gist()], t)
	}
	for _, t := range tools {
		if strings.HasPrefix(t.Name, t.Group+"__") {
			continue
		}
		rivals := byGist[t.gist()]
		if i := slices.IndexFunc(rivals, func(other *tool) bool { return other.Group != t.Group }); i >= 0 {
			report(t, Warning, atName, "the name does not say which service it is for, and another has %s", rivals[i].Name)
		}
	}
}
