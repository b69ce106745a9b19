package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolpost/toolpost/bench/peers/workload"
	"github.com/toolpost/toolpost/internal/fakeapi"
)

const (
	soundCall = `{"query":"a","limit":1}`
	patience  = 75 * time.Second
	endless   = 300 // steps
)

// fault is a first reply, or a tool, that goes wrong.
type fault struct {
	name        string
	reply       fakeapi.Turn
	resultBytes int
}

func callWith(arguments string) fakeapi.Turn { return fakeapi.Calls(workload.ToolName(0), arguments) }

func faults() []fault {
	cut, dead := callWith(`{"query":"a","limit":1,"tags":["hel`), callWith(soundCall)
	cut.Truncated, dead.Drop = true, "finish"
	return []fault{
		{"panic", callWith(soundCall), 10}, {"hang", callWith(soundCall), 10}, {"wrong enum", callWith(`{"query":"a","limit":1,"order":"big"}`), 10},
		{"cut-off call", cut, 10}, {"dead stream", dead, 10}, {"endless repeats", callWith(soundCall), 10}, {"5 MB result", callWith(soundCall), 5 << 20},
	}
}

// showFaults prints a Markdown table of what each Go contender does with its default settings.
func showFaults(dir string) {
	all := slices.DeleteFunc(slices.Clone(contenders), func(c contender) bool {
		return c.foreign || c.name == "floor" || (c.name == "toolpost" || c.name == "fantasy") && c.protocol != "anthropic"
	})
	fmt.Print("| Fault |")
	for _, c := range all {
		fmt.Print(" ", c.name, " |")
	}
	fmt.Println("\n|---|" + strings.Repeat("---|", len(all)))
	for _, f := range faults() {
		cells := make([]string, len(all))
		var group sync.WaitGroup
		for i, c := range all {
			group.Go(func() { cells[i] = suffer(dir, f, c) })
		}
		group.Wait()
		fmt.Println("|", f.name, "|", strings.Join(cells, " | "), "|")
	}
}

func suffer(dir string, f fault, c contender) string {
	var largest atomic.Int64
	if f.reply.Drop != "" { // The stream ends after the call's last byte, with no finish marker.
		f.reply.Drop = map[string]string{"anthropic": "content_block_stop", "openai-chat": `"finish_reason":"`}[c.protocol]
	}
	server := httptest.NewServer(fakeapi.Script(func(step int, body []byte) fakeapi.Turn {
		if largest.Store(max(largest.Load(), int64(len(body)))); step > endless {
			return fakeapi.Turn{Status: http.StatusBadRequest}
		} else if step == 1 || f.name == "endless repeats" {
			return f.reply
		}
		return fakeapi.Say(workload.Answer)
	}))
	defer server.Close()
	spec, _ := json.Marshal(workload.Workload{Tools: 1, Runs: 1, Concurrency: 1, ResultBytes: f.resultBytes, Fault: f.name, Protocol: c.protocol, URL: server.URL})
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	out, err := exec.CommandContext(ctx, filepath.Join(dir, c.name), string(spec)).CombinedOutput()

	runs, ending := strings.Count(string(out), "handler ran"), "goes on"
	switch {
	case ctx.Err() != nil:
		ending = fmt.Sprint("still stuck after ", patience)
	case runs >= endless:
		return "never stops"
	case err != nil && strings.HasPrefix(strings.TrimPrefix(string(out), "handler ran\n"), "panic: "):
		ending = "the process crashes"
	case err != nil:
		ending = "returns an error"
	case f.resultBytes > 1000:
		ending = fmt.Sprintf("sends %d KB", largest.Load()>>10)
	case strings.Contains(string(out), `"TextBytes":0`):
		ending = "ends with no error"
	}
	return cmp.Or(map[int]string{0: "not run", 1: "runs"}[runs], fmt.Sprintf("runs %d times", runs)) + "; " + ending
}
