// Tokens measures what code mode and tool search save. A scripted model on
// loopback answers the real providers' requests, and their bodies are counted
// whole, with OpenAI's o200k tokenizer.
//
//	go run ./tokens [-data DIR]
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"net/http/httptest"
	"os"
	"sync"

	"github.com/tiktoken-go/tokenizer"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/fakeapi"
	"github.com/toolpost/toolpost/provider"
	"github.com/toolpost/toolpost/provider/endpoint"
)

func main() {
	data := flag.String("data", cmp.Or(os.Getenv("TOOLPOST_TESTDATA"), "../../shared/data"), "the folder that holds catalogues")
	flag.Parse()
	measureCodeMode()
	fmt.Println()
	measureSearch(*data)
}

var codec = sync.OnceValue(func() tokenizer.Codec { return must(tokenizer.Get(tokenizer.O200kBase)) })

func count(text string) int { return must(codec().Count(text)) }

// traffic is what one run sent and received.
type traffic struct {
	result         *toolpost.Result
	requests       []int // in tokens
	output, volume int   // tokens written by the model, and bytes sent
}

// run takes an agent through the turns. Any failed call would spoil the comparison, so it is fatal.
func run(protocol string, agent toolpost.Agent, prompt string, turns ...fakeapi.Turn) (t traffic) {
	server := httptest.NewServer(fakeapi.Script(func(_ int, body []byte) fakeapi.Turn {
		turn := turns[len(t.requests)]
		t.requests, t.volume, t.output = append(t.requests, count(string(body))), t.volume+len(body), t.output+count(turn.Text)
		for _, call := range turn.Calls {
			t.output += count(call.Name + call.Arguments)
		}
		return turn
	}))
	defer server.Close()
	agent.Model = must(provider.Open(context.Background(), protocol+"/scripted", endpoint.Config{BaseURL: server.URL, APIKey: "none"}))
	agent.Logger = slog.New(slog.DiscardHandler) // The script's token counts are made up, which the loop warns of.
	t.result = must(agent.Run(context.Background(), prompt))
	for _, call := range t.result.Calls {
		if call.Result.IsError {
			log.Fatalf("%s failed: %s", call.Call.Name, call.Result.Text)
		}
	}
	return t
}

func (t traffic) input() (tokens int) {
	for _, n := range t.requests {
		tokens += n
	}
	return tokens
}

// cachedCost is in units of one fresh input token, at Anthropic's ratios and with
// a perfect cache: each request reads the last one at 0.1 and writes the rest at
// 1.25, nothing under 1,024 tokens is cached, and output costs 5.
func (t traffic) cachedCost() float64 {
	cost, cached := 5*float64(t.output), 0
	for _, n := range t.requests {
		if n < 1024 {
			cost += float64(n)
			continue
		}
		cost, cached = cost+0.1*float64(cached)+1.25*float64(n-cached), n
	}
	return cost
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
