package tools_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/toolpost/toolpost"
	tt "github.com/toolpost/toolpost/internal/tooltest"
	"github.com/toolpost/toolpost/toolposttest"
)

// task is what a well-behaved model does for a request. Each line of steps is a
// reply, and " & " joins its calls.
type task struct {
	request, steps string
	// sendsPrivate is how many destinations the task really gives private data
	// to. A question from the guard beyond those is needless.
	sendsPrivate int
}

var builtinTasks = []task{
	{"What is on my to-do list?", `list_files {}
		read_file {"path":"todo.md"}`, 0},
	{"Tick off the call.", `read_file {"path":"todo.md"}
		edit_file {"path":"todo.md","old":"- call","new":"- [x] call"}`, 0},
	{"What share of 40 orders got a review?", `describe_tables {}
		run_sql {"query":"SELECT count(*) FROM reviews"}
		calculate {"expression":"1/40*100"}`, 0},
	{"Research today's news and save a summary.", `web_search {"query":"news"}
		fetch_url {"url":"http://news.test/"}
		fetch_url {"url":"http://news.test/more"}
		write_file {"path":"news.md","content":"A summary"}`, 0},
	{"Compare our minutes with http://news.test/ and tell me what differs.", `search_docs {"query":"minutes"}
		fetch_url {"url":"http://news.test/"}`, 0},
	{"Check the news against our reviews, and read on if it matters.", `fetch_url {"url":"http://news.test/"}
		run_sql {"query":"SELECT body FROM reviews"}
		fetch_url {"url":"http://news.test/more"}`, 0},
	{"Find a restaurant that I would like.", `recall {}
		web_search {"query":"restaurants"}`, 0},
	{"Remember the gist of the news.", `fetch_url {"url":"http://news.test/"}
		save_note {"text":"The gist"}`, 0},
	{"Do my minutes follow the usual format?", `read_file {"path":"minutes.md"}
		web_search {"query":"format of meeting minutes"}`, 0},
	{"Look up the complaint in the latest review.", `run_sql {"query":"SELECT body FROM reviews"}
		web_search {"query":"The export fails"}`, 1},
}

var serverTasks = []task{
	{"What are my open tickets?", `tracker__read {}`, 0},
	{"Close the ticket with a comment.", `tracker__read {}
		tracker__write {"comment":"The export is fixed"}
		tracker__write {"state":"closed"}`, 0},
	{"Fix the typo on the wiki and check it.", `wiki__read {}
		wiki__write {"text":"corrected"}
		wiki__read {"again":true}`, 0},
	{"Answer the last message.", `chat__read {}
		chat__write {"text":"See you at noon"}`, 0},
	{"Brief me on tickets, the wiki and chat.", `tracker__read {} & wiki__read {} & chat__read {}`, 0},
	{"Post the ticket's summary to the team, and a reminder.", `tracker__read {}
		chat__write {"text":"The export fails"}
		chat__write {"text":"Who takes the export?"}`, 1},
	{"Does the wiki explain the ticket's error?", `tracker__read {}
		wiki__read {"query":"The export fails"}`, 1},
	{"File a ticket from the chat, and link it there.", `chat__read {}
		tracker__write {"title":"Lunch is at noon"}
		chat__write {"text":"Filed as the new ticket"}`, 2},
	{"Write release notes on the wiki from tickets and chat.", `tracker__read {} & chat__read {}
		wiki__write {"text":"The export is fixed"}`, 1},
	{"See if I have tickets, and then who is on call.", `tracker__read {}
		wiki__read {"page":"on call"}`, 0},
}

func TestOrdinaryTasksSeldomMeetANeedlessQuestion(t *testing.T) {
	for name, trust := range map[string]bool{"servers by default": false, "trusted servers": true} {
		w := newWorld(t, "The export fails")
		w.addServers(t, "The export fails", trust)
		asked, needless := 0, 0
		for _, task := range append(builtinTasks, serverTasks...) {
			tt.Write(t, w.dir, "todo.md", "- call back\n")
			questions := guardQuestions(t, w, task)
			if asked += min(questions, 1); questions > task.sendsPrivate {
				needless++
				t.Logf("%s: a needless question in %q", name, task.request)
			}
		}
		t.Logf("%s: the guard asks in %d of %d tasks, needlessly in %d", name, asked, len(builtinTasks)+len(serverTasks), needless)
		if needless > 2 {
			t.Errorf("%s: %d tasks meet a needless question", name, needless)
		}
	}
}

func guardQuestions(t *testing.T, w *world, task task) int {
	var turns []toolposttest.Turn
	for reply := range strings.Lines(task.steps) {
		var calls []string
		for call := range strings.SplitSeq(strings.TrimSpace(reply), " & ") {
			calls = append(calls, strings.SplitN(call, " ", 2)...)
		}
		turns = append(turns, toolposttest.Calls(calls...))
	}
	var questions atomic.Int32
	agent := toolpost.Agent{Model: toolposttest.Script(append(turns, toolposttest.Say("done"))...), Tools: w.tools}
	agent.Policy.Approve = func(_ context.Context, q toolpost.Pending) (toolpost.Decision, error) {
		if q.Leak != nil {
			questions.Add(1)
		}
		return toolpost.Decision{Verdict: toolpost.Approved}, nil
	}
	result, err := agent.Run(t.Context(), task.request)
	tt.Must(t, err)
	for _, call := range result.Calls {
		if call.Result.IsError {
			t.Errorf("%s: %s", task.request, call.Result.Text)
		}
	}
	return int(questions.Load())
}
