package main

import (
	"testing"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/toolposttest"
)

func TestManualLoop(t *testing.T) {
	repeat := func(req *toolpost.Request) (*toolpost.Reply, error) {
		return toolposttest.Say(toolposttest.LastResults(req)[0].Text)(req)
	}
	model := toolposttest.Script(toolposttest.Call("get_weekday", `{"date":"14 March"}`), toolposttest.Call("get_weekday", `{"date":"2031-03-14"}`), repeat)
	if text, err := answer(t.Context(), model, "Which day?", weekday); text != "Friday" || err != nil {
		t.Errorf("%q, %v", text, err)
	}
}
