// Soak makes many runs, some of which fail or are cancelled, and fails if memory
// or goroutines grow. Run it from bench/: go run ./soak
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/fakeapi"
	"github.com/toolpost/toolpost/provider"
	"github.com/toolpost/toolpost/provider/endpoint"
)

const workers = 8

func main() {
	runs := flag.Int("runs", 100_000, "how many runs to make")
	flag.Parse()
	server := httptest.NewServer(fakeapi.Script(func(step int, _ []byte) fakeapi.Turn {
		return []fakeapi.Turn{fakeapi.Calls("read", `{"n":1}`, "read", `{"n":"x"}`, "write", `{"n":2}`, "read", `{"n":0}`), fakeapi.Say("Done.")}[step-1]
	}))
	type input struct {
		N int `json:"n"`
	}
	handler := func(_ context.Context, in input) (string, error) { return strings.Repeat("x", 2000/in.N), nil } // Zero panics.
	var agents []*toolpost.Agent
	for _, protocol := range fakeapi.Protocols {
		model, err := provider.Open(context.Background(), protocol+"/fake", endpoint.Config{BaseURL: server.URL})
		if err != nil {
			log.Fatal(err)
		}
		agents = append(agents, &toolpost.Agent{Model: model, Logger: slog.New(slog.DiscardHandler),
			Tools: []toolpost.Toolset{toolpost.Func("read", "", handler, toolpost.ReadOnly), toolpost.Func("write", "", handler, toolpost.Mutating)}})
	}

	var firstHeap uint64
	for tenth := 1; tenth <= 10; tenth++ {
		var group sync.WaitGroup
		for worker := range workers {
			group.Go(func() {
				for i := range *runs / 10 / workers {
					for event, err := range agents[worker%len(agents)].Stream(context.Background(), "Go.") {
						if err != nil {
							log.Fatal(err)
						} else if i%20 == 0 && event.Kind == toolpost.KindStarted {
							break
						}
					}
				}
			})
		}
		group.Wait()
		server.CloseClientConnections()
		time.Sleep(300 * time.Millisecond)
		var memory runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&memory)
		fmt.Printf("%7d runs: %5.2f MB live, %d goroutines\n", *runs/10*tenth, float64(memory.HeapAlloc)/1e6, runtime.NumGoroutine())
		if tenth == 1 {
			firstHeap = memory.HeapAlloc
		} else if memory.HeapAlloc > firstHeap+1<<20 || runtime.NumGoroutine() > 10 {
			log.Fatal("something leaks")
		}
	}
}
