package main

import (
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/fakeapi"
)

func TestHello(t *testing.T) {
	api := fakeapi.Start(t, fakeapi.Calls("get_order_status", `{"order_id":"A-1042"}`), fakeapi.Say("It is in Rotterdam."))
	t.Setenv("ANTHROPIC_BASE_URL", api.URL)
	main()
	if !strings.Contains(api.Bodies()[1], "A-1042 is in Rotterdam") {
		t.Error(api.Bodies()[1])
	}
}
