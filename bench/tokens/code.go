package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/codemode"
	"github.com/toolpost/toolpost/internal/fakeapi"
)

type pageQuery struct {
	Cursor string `json:"cursor,omitempty" desc:"next_cursor from the page before; leave it out for the first page"`
}

type order struct {
	ID       string `json:"id"`
	Customer string `json:"customer"`
	Status   string `json:"status"`
	Cents    int    `json:"cents"`
}

type page struct {
	Orders     []order `json:"orders"`
	NextCursor string  `json:"next_cursor,omitempty"`
}

const pageCount, pageTokens = 15, 1200

func cursor(n int) string {
	if n == 0 || n == pageCount {
		return ""
	}
	return fmt.Sprintf("c%x", n*7919)
}

// pages each hold as many orders as fit in pageTokens, and the cursor of the next.
func pages() map[string]page {
	all, id := map[string]page{}, 0
	for n := range pageCount {
		p := page{NextCursor: cursor(n + 1)}
		for ; count(encode(p)) <= pageTokens; id++ {
			p.Orders = append(p.Orders, order{fmt.Sprint("A-", 1000+id), fmt.Sprint("customer-", id*31%97), []string{"paid", "shipped", "refunded"}[id%3], id * 7717 % 90000})
		}
		p.Orders = p.Orders[:len(p.Orders)-1]
		all[cursor(n)] = p
	}
	return all
}

const summarize = `const totals = {};
let cursor;
do {
  const page = await tools.list_orders({cursor});
  for (const o of page.orders) {
    const t = totals[o.customer] ??= {customer: o.customer, orders: 0, cents: 0};
    t.orders++;
    t.cents += o.cents;
  }
  cursor = page.next_cursor;
} while (cursor);
return Object.values(totals).sort((a, b) => b.cents - a.cents).slice(0, 19);`

func encode(v any) string { return string(must(json.Marshal(v))) }

func script(code string) fakeapi.Turn {
	return fakeapi.Calls("run_code", encode(map[string]string{"code": code}))
}

func measureCodeMode() {
	all := pages()
	list := toolpost.Func("list_orders", "Lists the orders, a page at a time, oldest first.",
		func(_ context.Context, q pageQuery) (page, error) { return all[q.Cursor], nil }, toolpost.ReadOnly)
	status := toolpost.Func("count_orders", "Returns the number of open orders.",
		func(context.Context, struct{}) (int, error) { return 42, nil }, toolpost.ReadOnly)
	direct, scripted := []toolpost.Toolset{list, status}, []toolpost.Toolset{codemode.New(toolpost.Join(list, status), codemode.Config{})}

	var paging []fakeapi.Turn
	for n := range pageCount {
		paging = append(paging, fakeapi.Calls("list_orders", encode(pageQuery{cursor(n)})))
	}
	const sentence = "Answer from the order data alone, and say so when it does not hold the answer. "
	long := strings.Repeat(sentence, 5000/count(strings.TrimSpace(sentence))+1)

	fmt.Println("Code mode                     protocol     input tokens: direct  code   ratio  cost ratio, cached")
	var summary toolpost.CallResult
	for _, c := range []struct {
		name, system, prompt string
		calls                []fakeapi.Turn
		code                 string
	}{
		{"15 dependent calls", "", "Who are our best customers?", paging, summarize},
		{"with a long system prompt", long, "Who are our best customers?", paging, summarize},
		{"one small call", "", "How many orders are open?", []fakeapi.Turn{fakeapi.Calls("count_orders", "{}")}, "return await tools.count_orders({})"},
	} {
		for _, protocol := range fakeapi.Protocols {
			answer := fakeapi.Say("Here is what I found.")
			a := run(protocol, toolpost.Agent{System: c.system, Tools: direct}, c.prompt, append(c.calls, answer)...)
			b := run(protocol, toolpost.Agent{System: c.system, Tools: scripted}, c.prompt, script(c.code), answer)
			fmt.Printf("%-29s %-12s %20d %5d %6.1fx %6.1fx\n", c.name, protocol, a.input(), b.input(), float64(a.input())/float64(b.input()), a.cachedCost()/b.cachedCost())
			if c.code == summarize {
				summary = b.result.Calls[0]
			}
		}
	}
	fmt.Printf("The script made %d calls. A page has %d tokens, the summary %d and the system prompt %d.\n",
		len(summary.Inner), count(summary.Inner[0].Result.Text), count(summary.Result.Text), count(long))
}
