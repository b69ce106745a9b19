// Command times the toolpost binary: its start, and whole runs with the journal on.
// Run it from bench/: go run ./command
package main

import (
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/toolpost/toolpost/internal/fakeapi"
)

var dir string

// median runs the binary and returns the median of what measure makes of each run.
func median(rounds int, measure func(began time.Time) time.Duration, args ...string) time.Duration {
	times := make([]time.Duration, rounds)
	for i := range times {
		cmd := exec.Command(filepath.Join(dir, "toolpost"), args...)
		cmd.Dir, cmd.Env = dir, []string{"TOOLPOST_HOME=" + dir}
		began := time.Now()
		if out, err := cmd.CombinedOutput(); err != nil {
			log.Fatalf("%v: %v\n%s", args, err, out)
		}
		times[i] = measure(began)
	}
	slices.Sort(times)
	return times[rounds/2].Round(100 * time.Microsecond)
}

func main() {
	dir, _ = os.MkdirTemp("", "toolpost-bench")
	defer os.RemoveAll(dir)
	if out, err := exec.Command("go", "build", "-C", "..", "-o", dir, "./cmd/toolpost").CombinedOutput(); err != nil {
		log.Fatalf("%v\n%s", err, out)
	}
	_ = os.WriteFile(filepath.Join(dir, "page.txt"), []byte(strings.Repeat(strings.Repeat("word ", 8)+"\n", 2000)), 0o600)
	fmt.Println("--version:", median(41, time.Since, "--version"))

	var steps atomic.Int64
	var first atomic.Pointer[time.Time]
	server := httptest.NewServer(fakeapi.Script(func(step int, _ []byte) fakeapi.Turn {
		if step == 1 {
			first.Store(new(time.Now()))
		}
		if int64(step) == steps.Load() {
			return fakeapi.Say("Done.")
		}
		return fakeapi.Calls("read_file", fmt.Sprintf(`{"path":"page.txt","start_line":%d,"limit":100}`, step))
	}))
	defer server.Close()
	for _, protocol := range fakeapi.Protocols {
		run := []string{"run", "-m", protocol + "/fake", "--base-url", server.URL, "-T", "files=.", "--max-steps", "500", "-q", "Read."}
		steps.Store(1)
		fmt.Printf("%-12s first request: %v", protocol, median(21, func(began time.Time) time.Duration { return first.Load().Sub(began) }, run...))
		for _, n := range []int64{5, 50, 500} {
			steps.Store(n)
			fmt.Printf("   %d steps: %v", n, median(3, time.Since, run...))
		}
		fmt.Println()
	}
}
