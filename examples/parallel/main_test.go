package main

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolpost/toolpost/toolposttest"
)

func TestParallelHalvesTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		model := toolposttest.Script(toolposttest.Calls("get_weather", `{"city":"Tokyo"}`, "get_exchange_rate", `{"from":"EUR","to":"JPY"}`), toolposttest.Say("Clear, and 160."))
		for parallel, want := range map[int]time.Duration{2: time.Second, 1: 2 * time.Second} {
			if took, err := toolTime(t.Context(), model, parallel); took != want || err != nil {
				t.Errorf("%d at a time took %v: %v", parallel, took, err)
			}
		}
	})
}
