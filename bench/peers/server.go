package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/toolpost/toolpost/bench/peers/workload"
	"github.com/toolpost/toolpost/internal/fakeapi"
)

const remark = "I will look that up in the records now."

var workloads = []workload.Workload{
	{Name: "short", Tools: 5, Steps: 3, Calls: 1, ArgumentBytes: 40, ResultBytes: 200, Runs: 300, Concurrency: 1, WarmUp: 10},
	{Name: "long", Tools: 30, Steps: 50, Calls: 3, ArgumentBytes: 40, ResultBytes: 4096, Runs: 5, Concurrency: 1, WarmUp: 1},
	{Name: "arguments", Tools: 1, Steps: 2, Calls: 1, ArgumentBytes: 2 << 20, ResultBytes: 200, Runs: 1, Concurrency: 1},
	{Name: "concurrent", Tools: 5, Steps: 10, Calls: 1, ArgumentBytes: 40, ResultBytes: 1024, Runs: 1000, Concurrency: 1000, WarmUp: 1, Latency: 50 * time.Millisecond},
	{Name: "paced", Tools: 5, Steps: 3, Calls: 1, ArgumentBytes: 40, ResultBytes: 200, Runs: 200, Concurrency: 200, WarmUp: 1, Pace: 10 * time.Millisecond},
	{Name: "early", Tools: 3, Steps: 2, Calls: 3, ArgumentBytes: 40, ResultBytes: 200, Runs: 1, Concurrency: 1, Spread: 900 * time.Millisecond, FirstTakes: 600 * time.Millisecond},
	// Ten times the size, to see how the cost grows.
	{Name: "long-x10", Tools: 30, Steps: 500, Calls: 3, ArgumentBytes: 40, ResultBytes: 4096, Runs: 1, Concurrency: 1},
	{Name: "arguments-x10", Tools: 1, Steps: 2, Calls: 1, ArgumentBytes: 20 << 20, ResultBytes: 200, Runs: 1, Concurrency: 1},
}

func script(w workload.Workload) fakeapi.Script {
	return func(step int, body []byte) fakeapi.Turn {
		turn := fakeapi.Turn{Text: workload.Answer, Wait: w.Latency, Pace: w.Pace}
		if len(body) < (step-1)*w.Calls*(w.ResultBytes+w.ArgumentBytes) {
			return fakeapi.Turn{Status: http.StatusBadRequest, Text: "the request lacks part of the history"}
		} else if step >= w.Steps {
			return turn
		}
		query, _ := json.Marshal(workload.Filler(w.ArgumentBytes))
		for i := range w.Calls {
			n := (step-1)*w.Calls + i
			turn.Calls = append(turn.Calls, fakeapi.Call{Name: workload.ToolName(n % w.Tools), Arguments: fmt.Sprintf(`{"query":%s,"limit":%d,"tags":["step-%d"]}`, query, 1+n%100, step)})
		}
		if turn.Text, turn.Spread = remark, w.Spread; w.Spread > 0 {
			turn.Text = ""
		}
		return turn
	}
}

// expected is the work of one run.
func expected(w workload.Workload) workload.Report {
	calls, remarks := int64((w.Steps-1)*w.Calls), int64((w.Steps-1)*len(remark))
	if w.Spread > 0 {
		remarks = 0
	}
	return workload.Report{Calls: calls, ArgumentBytes: calls * int64(w.ArgumentBytes), TextBytes: remarks + int64(len(workload.Answer))}
}

// serve prints its address, and serves each workload under its name until stdin closes.
func serve() {
	for _, w := range workloads {
		http.Handle("/"+w.Name+"/", script(w))
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(listener.Addr())
	go func() { log.Fatal(http.Serve(listener, nil)) }()
	_, _ = io.Copy(io.Discard, os.Stdin)
}
