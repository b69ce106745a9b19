// Package workload defines the work that every contender does, and measures it.
package workload

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// Workload is one scripted conversation, and how often it is had.
type Workload struct {
	Name string
	// Steps includes the last one, which answers.
	Tools, Steps, Calls        int
	ArgumentBytes, ResultBytes int
	// Runs are made by so many goroutines, after WarmUp that are not counted.
	Runs, Concurrency, WarmUp int
	// Latency comes before each reply, and Pace before each event. Spread is the
	// time that a reply with calls takes in all.
	Latency, Pace, Spread time.Duration
	// FirstTakes is how long the first tool works.
	FirstTakes time.Duration

	// Fault makes the tool panic or hang.
	Fault string

	Protocol, URL string
}

// The texts of every conversation.
const (
	Prompt      = "Look these up and sum up what you find."
	Description = "Looks up records that match a query. Use it when the user asks about stored records, and not for anything else. Returns the records as text."
	Answer      = "I looked through the records, and all of them agree: the order left the warehouse on Monday and arrives on Thursday."
)

// Input is every tool's arguments.
type Input struct {
	Query string   `json:"query" desc:"What to look for" description:"What to look for" jsonschema:"description=What to look for"`
	Limit int      `json:"limit" min:"1" max:"100" desc:"The most records" description:"The most records" jsonschema:"description=The most records"`
	Order string   `json:"order,omitempty" enum:"new,old" jsonschema:"enum=new,enum=old"`
	Tags  []string `json:"tags,omitempty" desc:"Only records with these tags" description:"Only records with these tags" jsonschema:"description=Only records with these tags"`
}

// ToolName returns the name of the i-th tool.
func ToolName(i int) string { return fmt.Sprint("lookup_", i) }

// Filler returns n bytes of prose, with the quotes and line breaks that JSON must escape.
func Filler(n int) string {
	const line = "The order left the warehouse on Monday, and the carrier lists it as \"in transit\" to Rotterdam.\n"
	return strings.Repeat(line, n/len(line)+1)[:n]
}

// Report is what a contender prints. The counts show that all did the same work.
type Report struct {
	CPU, Wall                       time.Duration
	Allocated                       uint64
	Calls, ArgumentBytes, TextBytes int64
}

// Work is a workload in progress.
type Work struct {
	Workload
	result                          string
	calls, argumentBytes, textBytes atomic.Int64
}

// Handle is the body of the i-th tool.
func (w *Work) Handle(i int, in Input) string {
	w.calls.Add(1)
	w.argumentBytes.Add(int64(len(in.Query)))
	if w.Fault != "" {
		fmt.Fprintln(os.Stderr, "handler ran")
	}
	if w.Fault == "panic" {
		panic("a bug in the tool")
	} else if w.Fault == "hang" {
		time.Sleep(time.Hour)
	} else if i == 0 {
		time.Sleep(w.FirstTakes)
	}
	return w.result
}

// Saw takes streamed text.
func (w *Work) Saw(text string) { w.textBytes.Add(int64(len(text))) }

// Main measures a contender on the workload in its first argument. prepare sets
// up the tools and the client, and returns the function that makes one run.
func Main(prepare func(*Work) func(context.Context) error) {
	var w Work
	if err := json.Unmarshal([]byte(os.Args[1]), &w.Workload); err != nil {
		log.Fatal(err)
	}
	w.result = Filler(w.ResultBytes)
	run := prepare(&w)
	repeat := func(runs, concurrency int) {
		var group sync.WaitGroup
		for range concurrency {
			group.Go(func() {
				for range runs / concurrency {
					if err := run(context.Background()); err != nil {
						log.Fatal(err)
					}
				}
			})
		}
		group.Wait()
	}
	repeat(w.WarmUp, 1)
	if profile, err := os.Create(os.Getenv("CPU_PROFILE")); err == nil && pprof.StartCPUProfile(profile) == nil {
		defer pprof.StopCPUProfile()
	}
	before, began := w.read(), time.Now()
	repeat(w.Runs, w.Concurrency)
	after := w.read()
	_ = json.NewEncoder(os.Stdout).Encode(Report{after.CPU - before.CPU, time.Since(began), after.Allocated - before.Allocated,
		after.Calls - before.Calls, after.ArgumentBytes - before.ArgumentBytes, after.TextBytes - before.TextBytes})
}

func (w *Work) read() Report {
	var memory runtime.MemStats
	var usage syscall.Rusage
	runtime.ReadMemStats(&memory)
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return Report{CPU: time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), Allocated: memory.TotalAlloc,
		Calls: w.calls.Load(), ArgumentBytes: w.argumentBytes.Load(), TextBytes: w.textBytes.Load()}
}

// Client keeps connections open as toolpost's own does, so that no peer pays for
// the two-connection default of net/http.
func Client() *http.Client {
	return &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1024}}
}
