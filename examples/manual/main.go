// Manual writes the loop by hand, from a model's Generate and the gate.
//
//	go run ./examples/manual -m PROVIDER/MODEL
package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/examples/internal/examplemodel"
)

func answer(ctx context.Context, model toolpost.Model, question string, tools ...toolpost.Toolset) (string, error) {
	gate := toolpost.Gate{Tools: tools}
	session, err := gate.Open(ctx)
	if err != nil {
		return "", err
	}
	defer session.Close()
	offered, err := session.Tools(ctx)
	if err != nil {
		return "", err
	}

	req := &toolpost.Request{Messages: []*toolpost.Message{{Role: toolpost.RoleUser, Text: question}}, Cache: &toolpost.Cache{}}
	for _, tool := range offered {
		req.Tools = append(req.Tools, tool.Definition())
	}
	for range 10 {
		reply, err := model.Generate(ctx, req)
		if err != nil {
			return "", err
		} else if reply.Stop != toolpost.StopDone {
			return "", fmt.Errorf("the reply was %s", reply.Stop)
		} else if len(reply.Message.Calls) == 0 {
			return reply.Message.Text, nil
		}
		results, err := session.Call(ctx, reply.Message.Calls...)
		if err != nil {
			return "", err
		}
		req.Messages = append(req.Messages, reply.Message, &toolpost.Message{Role: toolpost.RoleTool, Results: results})
	}
	return "", errors.New("no answer in ten steps")
}

type day struct {
	Date string `json:"date" format:"date" desc:"As YYYY-MM-DD"`
}

var weekday = toolpost.Func("get_weekday", "Returns the day of the week of a date.", func(_ context.Context, d day) (string, error) {
	date, err := time.Parse(time.DateOnly, d.Date)
	return date.Weekday().String(), err
}, toolpost.ReadOnly)

func main() {
	ctx := context.Background()
	model := examplemodel.Open(ctx)
	defer model.Close()
	text, err := answer(ctx, model, "Which day of the week is 14 March 2031?", weekday)
	if err != nil {
		text = err.Error()
	}
	fmt.Println(text)
}
