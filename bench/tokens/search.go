package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/catalogue"
	"github.com/toolpost/toolpost/internal/fakeapi"
	"github.com/toolpost/toolpost/search"
)

// errands are the task: one search and one call for each, all in separate steps.
var errands = []struct{ query, tool, arguments string }{
	{"list the issues of a github repository", "github__list_issues", `{"owner":"octo","repo":"shop"}`},
	{"navigate the browser to a URL", "playwright__browser_navigate", `{"url":"https://example.com"}`},
	{"write text to a file", "filesystem__write_file", `{"path":"report.md","content":"Done."}`},
}

// loadTools names each tool SERVER__TOOL, as if its server were connected.
func loadTools(data string) (all toolpost.Tools) {
	for _, pattern := range []string{"*.json", "*/*.json"} {
		for _, file := range must(filepath.Glob(filepath.Join(data, "catalogues", pattern))) {
			for _, t := range must(catalogue.Parse(must(os.ReadFile(file)))) {
				t.Group = strings.TrimSuffix(filepath.Base(file), ".json")
				t.Name = t.Group + "__" + t.Name
				t.Handler = func(context.Context, toolpost.Call) (toolpost.Output, error) {
					return toolpost.Output{Text: "Done."}, nil
				}
				all = append(all, t)
			}
		}
	}
	if len(all) == 0 {
		log.Fatalf("there are no catalogues in %s", data)
	}
	return all
}

func measureSearch(data string) {
	tools := loadTools(data)
	var calls, searches []fakeapi.Turn
	for _, e := range errands {
		calls = append(calls, fakeapi.Calls(e.tool, e.arguments))
		searches = append(searches, fakeapi.Calls("search_tools", encode(map[string]string{"query": e.query})),
			fakeapi.Calls("call_tool", fmt.Sprintf(`{"name":%q,"arguments":%s}`, e.tool, e.arguments)))
	}
	const prompt = "Check the open issues of octo/shop, look at example.com, and write a report."
	saved := func(before, after int) float64 { return 100 - 100*float64(after)/float64(before) }

	fmt.Printf("Search, %d tools   first request, tokens       whole task, tokens         bytes   cost ratio, cached\n", len(tools))
	for _, protocol := range fakeapi.Protocols {
		a := run(protocol, toolpost.Agent{Tools: []toolpost.Toolset{tools}}, prompt, append(calls, fakeapi.Say("Done."))...)
		b := run(protocol, toolpost.Agent{Tools: []toolpost.Toolset{search.New(tools, search.Config{CallTool: true})}}, prompt, append(searches, fakeapi.Say("Done."))...)
		for i, e := range errands {
			if found := b.result.Calls[2*i].Result.Text; !strings.Contains(found, e.tool+"(") && !strings.Contains(found, e.tool+`"(`) {
				log.Fatalf("%q did not return the definition of %s:\n%s", e.query, e.tool, found)
			}
		}
		fmt.Printf("%-18s %7d to %4d (-%.1f%%)  %7d to %5d (-%.1f%%)  -%.1f%%  %.1fx\n", protocol, a.requests[0], b.requests[0], saved(a.requests[0], b.requests[0]),
			a.input(), b.input(), saved(a.input(), b.input()), saved(a.volume, b.volume), a.cachedCost()/b.cachedCost())
	}

	var misses []float64
	var estimated, counted int
	for _, t := range tools {
		guess, actual := search.Tokens(t), count(encode(t.Definition()))
		misses, estimated, counted = append(misses, math.Abs(saved(actual, guess))), estimated+guess, counted+actual
	}
	slices.Sort(misses)
	fmt.Printf("search.Tokens estimates %d tokens for %d; for one tool it is out by %.0f%% (median), %.0f%% (90th percentile).\n",
		estimated, counted, misses[len(misses)/2], misses[len(misses)*9/10])
}
