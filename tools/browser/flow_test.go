package browser_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/testsite"
	tt "github.com/toolpost/toolpost/internal/tooltest"
	"github.com/toolpost/toolpost/toolposttest"
	"github.com/toolpost/toolpost/tools/browser"
)

func TestAModelWorksThroughAShop(t *testing.T) {
	t.Parallel()
	shop, names := &testsite.Shop{}, &resolver{}
	tools, url := serve(t, shop, browser.Options{Resolver: names})
	// The model knows controls by their names alone, and finds the refs in the results.
	step := func(control, arguments string) toolposttest.Turn {
		return func(req *toolpost.Request) (*toolpost.Reply, error) {
			var seen strings.Builder
			for _, m := range req.Messages {
				for _, r := range m.Results {
					if seen.WriteString(r.Text + "\n"); r.IsError {
						return nil, fmt.Errorf("a step failed:\n%s", &seen)
					}
				}
			}
			if control != "" {
				arguments += fmt.Sprintf(`,"ref":%d`, refIn(t, seen.String(), control))
			}
			return toolposttest.Call("browser", "{"+arguments+"}")(req)
		}
	}
	model := toolposttest.Script(
		step("", `"action":"navigate","url":"`+url+`"`),
		step(`textbox "User"`, `"action":"type","text":"Zoë 山田"`),
		step(`password "Password"`, `"action":"type","text":"open sesame","submit":true`),
		step(`searchbox "Search"`, `"action":"type","text":"kettle","submit":true`),
		step(`link "Red kettle"`, `"action":"click"`),
		step(`select "Size"`, `"action":"select","text":"Large"`),
		step(`checkbox "Gift wrap"`, `"action":"click"`),
		step(`button "Order"`, `"action":"click"`),
		step("", `"action":"accept"`),
		step(`textbox "Comment"`, `"action":"type","text":"Quick!"`),
		step(`button "Send"`, `"action":"click"`),
		step(`link "Receipt"`, `"action":"click"`),
		func(req *toolpost.Request) (*toolpost.Reply, error) {
			reply, err := step(`button "Email it"`, `"action":"click"`)(req)
			if err == nil {
				reply.Message.Text = regexp.MustCompile(`R-\d+`).FindString(toolposttest.LastResults(req)[0].Text)
				tt.Equal(t, reply.Message.Text, "R-7741")
			}
			return reply, err
		},
		step("", `"action":"tabs"`),
		step("", `"action":"close"`),
		toolposttest.Say("Done."),
	)
	var asked []string
	agent := toolpost.Agent{Model: model, Tools: []toolpost.Toolset{tools}, Policy: toolpost.Policy{Approve: toolpost.ApproveRoutine}}
	result, err := agent.Run(t.Context(), "Order a large red kettle.", toolpost.Watch(func(r toolpost.Record) {
		if r.Kind == toolpost.KindPending {
			asked = append(asked, r.Pending.Preview)
		}
	}))
	tt.Must(t, err)
	for _, call := range result.Calls {
		t.Logf("%s\n%s", call.Call.Arguments, call.Result.Text)
	}
	tt.Equal(t, shop.Log(), "login Zoë 山田\norder Red kettle size=l gift=on\nrating Quick!\nemailed")
	tt.Contains(t, result.Calls[7].Result.Text, `dialog (confirm) is open: "Really order?"`)
	tt.Contains(t, result.Calls[13].Result.Text, `1: "Ordered"`, `2 (current): "Sent"`)
	tt.Contains(t, result.Calls[14].Result.Text, `"Ordered"`, "Thanks")
	tt.Lacks(t, result.Calls[5].Result.Text, "# Red kettle") // Only what changed.
	tt.Equal(t, len(asked), 13)                              // All but navigate and tabs.
	tt.Contains(t, asked[6], `click button "Order" on `+url)
	tt.Equal(t, strings.ReplaceAll(strings.Join(names.asked, ""), "localhost", ""), "") // Chromium asked for nothing of its own.
}
