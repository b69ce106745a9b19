package cli

import "github.com/toolpost/toolpost"

// outcome is what --json prints. Its shape is a contract.
type outcome struct {
	Run       string              `json:"run"`
	Status    toolpost.Status     `json:"status"`
	Text      string              `json:"text"`
	Data      toolpost.JSON       `json:"data"`
	Calls     []callOutcome       `json:"calls"`
	Pending   []toolpost.Pending  `json:"pending"`
	Citations []toolpost.Citation `json:"citations,omitempty"`
	Usage     toolpost.Usage      `json:"usage"`
	Error     *string             `json:"error"`
}

type callOutcome struct {
	ID        string        `json:"id"`
	Name      string        `json:"name"`
	Arguments toolpost.JSON `json:"arguments"`
	Output    string        `json:"output"`
	IsError   bool          `json:"is_error"`
	Planned   bool          `json:"planned,omitzero"`
	Calls     []callOutcome `json:"calls,omitempty"`
}

func outcomeOf(r *toolpost.Result) outcome {
	o := outcome{Run: r.Run, Status: r.Status, Text: r.Text, Data: r.Data, Calls: callOutcomes(r.Calls), Pending: r.Pending, Citations: r.Citations, Usage: r.Usage}
	if r.Error != "" {
		o.Error = &r.Error
	}
	if r.Status == toolpost.StatusInterrupted {
		o.Status = toolpost.StatusFailed
	}
	return o
}

func callOutcomes(calls []toolpost.CallResult) (list []callOutcome) {
	for _, c := range calls {
		list = append(list, callOutcome{c.Call.ID, c.Call.Name, c.Call.Arguments, c.Result.Text, c.Result.IsError, c.Result.Planned, callOutcomes(c.Inner)})
	}
	return list
}
