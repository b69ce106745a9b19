package codemode_test

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/codemode"
)

func TestTheKernelHoldsTheChildToItsLimits(t *testing.T) {
	t.Setenv("SECRET_KEY", "hunter2")
	confined := regexp.MustCompile(`(?s)Max data size +\d+ .*Max open files +0 +0 `)
	inspect := tool("inspect", toolpost.ReadOnly, func(context.Context, string) (found string, _ error) {
		statuses, _ := filepath.Glob("/proc/[0-9]*/status")
		for _, path := range statuses {
			read := func(name string) string {
				text, _ := os.ReadFile(filepath.Join(filepath.Dir(path), name))
				return string(text)
			}
			if strings.Contains(read("status"), "PPid:\t"+strconv.Itoa(os.Getpid())+"\n") && confined.MatchString(read("limits")) {
				found = read("environ")
			}
		}
		return found, nil
	})
	got := open(t, inspect, codemode.Config{}, toolpost.Policy{})(`return tools.inspect()`).Text
	if !strings.HasPrefix(got, "TZ=UTC") || strings.Contains(got, "hunter2") || strings.Contains(got, "PATH=") {
		t.Errorf("the confined child's environment is %q", got)
	}
}
