// Retrieval measures tool search: its recall on public query sets, and its speed.
//
//	go run ./retrieval [-data DIR] [-embedder local/all-MiniLM-L6-v2]
//	go run ./retrieval -pick local/smollm2-1.7b [-search=false] [-n 20]
package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/provider/embedding"
	"github.com/toolpost/toolpost/search"
)

type query struct {
	Query    string
	Relevant []string
}

func main() {
	data := flag.String("data", cmp.Or(os.Getenv("TOOLPOST_TESTDATA"), "../../shared/data"), "the folder that holds tool-retrieval")
	model := flag.String("embedder", "", "also measure hybrid ranking with this PROVIDER/MODEL")
	picker := flag.String("pick", "", "measure instead how often this PROVIDER/MODEL picks the right tool")
	withSearch := flag.Bool("search", true, "with -pick, put the tools behind search")
	n := flag.Int("n", 20, "with -pick, the number of queries")
	flag.Parse()
	if *picker != "" {
		tools, queries := readSet(*data, "toole")
		pick(*picker, map[bool]search.Mode{true: search.On, false: search.Off}[*withSearch], tools, queries, *n)
		return
	}

	rankers := []search.Embedder{nil}
	if *model != "" {
		embedder := must(embedding.Open(*model, "", ""))
		defer embedder.Close()
		rankers = append(rankers, embedder)
	}
	var allTools []*toolpost.Tool
	var allQueries []query
	fmt.Println("set           tools queries ranking  recall@1    @5   @10")
	for _, set := range []string{"bfcl", "toole", "azure-mcp", "livemcpbench"} {
		tools, queries := readSet(*data, set)
		for i, embedder := range rankers {
			r := recall(search.NewIndex(tools, embedder), queries)
			fmt.Printf("%-13s %5d %7d %-8s %8.1f %5.1f %5.1f\n", set, len(tools), len(queries), []string{"lexical", "hybrid"}[i], r[0], r[1], r[2])
		}
		allTools, allQueries = append(allTools, tools...), append(allQueries, queries...)
	}
	speed(allTools, allQueries)
}

// recall is the mean percentage of a query's tools among the top 1, 5 and 10.
func recall(index *search.Index, queries []query) (percent [3]float64) {
	for _, q := range queries {
		for rank, tool := range must(index.Find(context.Background(), q.Query, 10)) {
			for i, k := range []int{1, 5, 10} {
				if rank < k && slices.Contains(q.Relevant, tool.Name) {
					percent[i] += 100 / float64(len(q.Relevant)*len(queries))
				}
			}
		}
	}
	return percent
}

// speed repeats the real tools under new names until there are 10,000.
func speed(real []*toolpost.Tool, queries []query) {
	tools, size := make([]*toolpost.Tool, 10_000), 0
	for i := range tools {
		t := *real[i%len(real)]
		t.Name = fmt.Sprintf("server%d__%s", i/len(real), t.Name)
		tools[i], size = &t, size+len(t.Name)+len(t.Description)+len(t.InputSchema)
	}
	var index *search.Index
	builds := timed(9, func(int) {
		index = search.NewIndex(tools, nil)
		must(index.Find(context.Background(), "the first search finishes the index", 5))
	})
	searches := timed(len(queries), func(i int) { must(index.Find(context.Background(), queries[i].Query, 5)) })
	fmt.Printf("\n10,000 tools (%.1f MB): indexed in %v (median); a search takes %v (median), %v (99th percentile)\n",
		float64(size)/1e6, builds[len(builds)/2].Round(time.Millisecond), searches[len(searches)/2], searches[len(searches)*99/100])
}

func timed(n int, work func(i int)) []time.Duration {
	times := make([]time.Duration, n)
	for i := range times {
		began := time.Now()
		work(i)
		times[i] = time.Since(began).Round(time.Microsecond)
	}
	slices.Sort(times)
	return times
}

func readSet(data, set string) (tools []*toolpost.Tool, _ []query) {
	for _, d := range readLines[toolpost.Definition](data, set, "tools.jsonl") {
		tools = append(tools, &toolpost.Tool{Name: d.Name, Description: d.Description, InputSchema: d.InputSchema})
	}
	return tools, readLines[query](data, set, "queries.jsonl")
}

func readLines[T any](data, set, file string) (values []T) {
	for line := range bytes.Lines(must(os.ReadFile(filepath.Join(data, "tool-retrieval", set, file)))) {
		var v T
		if err := json.Unmarshal(line, &v); err != nil {
			log.Fatal(err)
		}
		values = append(values, v)
	}
	return values
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
