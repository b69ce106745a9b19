//go:build realmodel

package cli_test

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/cli/clitest"
)

// These tests need a real model, and scripts/test-model runs them.

func withModel(command string, more ...string) []string {
	return append([]string{command, "-m", cmp.Or(os.Getenv("TOOLPOST_TEST_MODEL"), "local/smollm2-1.7b"), "--temperature", "0", "--json"}, more...)
}

func TestRealModelRunsTheDemo(t *testing.T) {
	if got := clitest.New(t).Run(0, withModel("demo")...).JSON(); !strings.Contains(got.Text, "Rotterdam") || !strings.Contains(got.Text, "54") {
		t.Errorf("%+v", got)
	}
}

func TestRealModelAnswersFromAFolder(t *testing.T) {
	u := clitest.New(t)
	u.Write("launch.txt", "The launch is on 14 March in Lisbon.\n")
	u.Write("shopping.txt", "Buy milk and eggs.\n")
	got := u.Run(0, withModel("run", "-T", "files=.", "--strict", "According to the file launch.txt, where and when is the launch?")...).JSON()
	if !strings.Contains(got.Text, "Lisbon") || !slices.ContainsFunc(got.Calls, func(c clitest.Call) bool { return !c.IsError }) {
		t.Errorf("%+v", got)
	}
}

func TestRealModelFillsASchema(t *testing.T) {
	u := clitest.New(t)
	u.Write("answer.json", `{"type":"object","properties":{"city":{"type":"string"},"day":{"type":"integer"}},"required":["city","day"]}`)
	got := u.Run(0, withModel("run", "--schema", "answer.json", "The launch is on 14 March in Lisbon. Give the city and the day of the month as JSON.")...).JSON()
	if _ = got.Data.Canonicalize(); string(got.Data) != `{"city":"Lisbon","day":14}` {
		t.Errorf("%+v", got)
	}
}
