package main

import (
	"strings"
	"testing"

	"github.com/toolpost/toolpost/toolposttest"
)

func TestTheErrorNamesTheWayOn(t *testing.T) {
	result, err := ask(t.Context(), toolposttest.Script(
		toolposttest.Call("get_weather", `{"city":"Lisbn"}`), toolposttest.Call("get_weather", `{"city":"Lisbon"}`), toolposttest.Say("19 °C.")))
	if err != nil || !result.Calls[0].Result.IsError || !strings.Contains(result.Calls[0].Result.Text, "closest of Lisbon") || result.Calls[1].Result.Text != "19 °C" {
		t.Errorf("%+v, %v", result.Calls, err)
	}
}
