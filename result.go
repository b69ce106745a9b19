package toolpost

import (
	"iter"
	"slices"
)

// Result is where a run's current turn stands.
type Result struct {
	Run    string
	Status Status
	// Text is the last reply's.
	Text string
	// Data is the answer, if the agent has an Output schema.
	Data      JSON
	Citations []Citation
	// Calls are the turn's finished calls, in call order.
	Calls []CallResult
	// Pending are the calls that a paused run waits on, in call order.
	Pending []Pending
	// Steps and Usage count the turn's requests, sub-agents' included.
	Steps int
	Usage Usage
	// Messages is the history. It is always valid: a call that has not finished
	// has a result that says so.
	Messages []*Message
	// Error is the text of the error that ended the run.
	Error string
}

// CallResult is a finished call, with the arguments that its handler got and the
// result as the model read it.
type CallResult struct {
	Call   Call
	Result ToolResult
	// Inner are the calls that it made, as a script, a sub-agent or a job.
	Inner []CallResult
}

// Summarize returns the result that a run's records add up to.
func Summarize(records []Record) *Result {
	if len(records) == 0 {
		return &Result{}
	}
	return newLedger(records).summary(records[0].Text)
}

func (l *ledger) summary(run string) *Result {
	t := l.thread("")
	r := &Result{Run: run, Status: StatusRunning, Calls: l.finished(l.turn.calls),
		Steps: l.turn.spent.steps, Usage: l.turn.spent.usage, Messages: slices.Clip(t.messages)}
	if l.end != nil {
		r.Status, r.Data, r.Pending, r.Error = l.end.Status, l.end.Data, l.end.Waiting, l.end.Text
	}
	if t.reply != nil {
		r.Text = t.reply.Text
	}
	for _, m := range t.messages[slices.Index(t.messages, t.task)+1:] {
		r.Citations = append(r.Citations, m.Citations...)
	}
	if open := t.openCalls(); len(open) > 0 {
		closing := &Message{Role: RoleTool}
		for _, call := range open {
			closing.Results = append(closing.Results, l.call(call.ID).view())
		}
		r.Messages = append(r.Messages, closing)
	}
	return r
}

func (l *ledger) finished(ids []string) []CallResult {
	results := make([]CallResult, 0, len(ids))
	for _, id := range ids {
		c := l.call(id)
		if c.result == nil {
			continue
		}
		r := CallResult{Call: c.call, Result: c.view(), Inner: l.finished(c.children)}
		if c.arguments != nil {
			r.Call.Arguments = c.arguments
		}
		results = append(results, r)
	}
	return results
}

// Requests yields each reply in a run's records with the request that it answered.
func Requests(records []Record) iter.Seq2[*Request, Record] {
	return func(yield func(*Request, Record) bool) {
		l := newLedger(nil)
		for i, r := range records {
			if t := l.thread(r.Parent); r.Kind == KindReply && t.preamble != nil &&
				!yield(&Request{Preamble: *t.preamble, Messages: slices.Clip(t.messages), Choice: r.Choice, OneCall: r.OneCall}, r) {
				return
			}
			l.apply(&records[i])
		}
	}
}
