// Peers measures toolpost beside other tool loops, each in a process of its own
// against a scripted model in another. Run it from bench/: go run ./peers
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/toolpost/toolpost/bench/peers/workload"
)

type contender struct {
	name, protocol string
	// foreign contenders are not in Go. They are for context, on the first two workloads.
	foreign bool
}

var contenders = []contender{
	{"toolpost", "anthropic", false}, {"toolpost", "openai-chat", false}, {"toolpost", "openai", false}, {"toolpost", "gemini", false},
	{"anthropic", "anthropic", false}, {"fantasy", "anthropic", false}, {"openai", "openai-chat", false}, {"fantasy", "openai-chat", false}, {"eino", "openai-chat", false},
	{"floor", "anthropic", false},
	{"vercel", "anthropic", true}, {"pydantic-ai", "anthropic", true}, {"anthropic-python", "anthropic", true},
}

var (
	rounds  = flag.Int("rounds", 3, "how often each contender runs each workload")
	only    = flag.String("workload", "^[a-z]+$", "a regular expression for the workloads; -x10 selects the large ones")
	who     = flag.String("contender", "", "a regular expression for NAME/PROTOCOL")
	foreign = flag.Bool("foreign", false, "also install and run the JavaScript and Python peers")
	faulty  = flag.Bool("faults", false, "show what each contender does when things go wrong")
	isServe = flag.Bool("serve", false, "be the model server")
)

func main() {
	if flag.Parse(); *isServe {
		serve()
		return
	}
	cache, _ := os.UserCacheDir()
	dir := filepath.Join(cache, "toolpost", "peers")
	contenders = slices.DeleteFunc(contenders, func(c contender) bool {
		return c.foreign && !*foreign || !regexp.MustCompile(*who).MatchString(c.name+"/"+c.protocol)
	})
	if install(dir); *faulty {
		showFaults(dir)
		return
	}

	self, _ := os.Executable()
	server := exec.Command(self, "-serve")
	stdin, _ := server.StdinPipe()
	stdout, _ := server.StdoutPipe()
	var address string
	if err := server.Start(); err != nil {
		log.Fatal(err)
	} else if _, err := fmt.Fscanln(stdout, &address); err != nil {
		log.Fatal(err)
	}
	defer stdin.Close()
	for i, w := range workloads {
		if w.URL = "http://" + address + "/" + w.Name; regexp.MustCompile(*only).MatchString(w.Name) {
			compare(dir, w, slices.DeleteFunc(slices.Clone(contenders), func(c contender) bool { return c.foreign && i > 1 }))
		}
	}
}

func install(dir string) {
	run := func(args ...string) {
		if out, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
			log.Fatalf("%v: %v\n%s", args, err, out)
		}
	}
	for _, c := range contenders {
		if !c.foreign {
			run("go", "build", "-C", "peers/"+c.name, "-o", filepath.Join(dir, c.name), ".")
		}
	}
	if *foreign {
		run("cp", "peers/vercel/main.mjs", "peers/vercel/package.json", dir)
		run("npm", "install", "--prefix", dir)
		run("python3", "-m", "venv", dir+"/venv")
		run(dir+"/venv/bin/pip", "install", "-r", "peers/python/requirements.txt")
	}
}

// sample is one process's figures: CPU and bytes for each run, and the rest in all.
type sample [4]float64

var columns = [4]string{"CPU ms/run", "MB allocated/run", "peak MB", "wall ms"}

func measure(dir string, w workload.Workload, c contender) (sample, error) {
	args := []string{filepath.Join(dir, c.name)}
	if w.Protocol = c.protocol; c.foreign {
		w.Runs = max(w.Runs/5, 1)
		if args = []string{dir + "/venv/bin/python", "peers/python/main.py", c.name}; c.name == "vercel" {
			args = []string{"node", dir + "/main.mjs"}
		}
	}
	spec, _ := json.Marshal(w)
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, args[0], append(args[1:], string(spec), workload.Prompt, workload.Description, workload.Filler(w.ResultBytes))...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	var r workload.Report
	if ctx.Err() != nil {
		return sample{}, fmt.Errorf("not done in a minute")
	} else if err = cmp.Or(err, json.Unmarshal(out, &r)); err != nil {
		return sample{}, fmt.Errorf("%w: %.300s", err, stderr.String()[max(stderr.Len()-300, 0):])
	}
	runs := int64(w.Runs)
	if want := expected(w); c.name != "floor" && (r.Calls != want.Calls*runs || r.ArgumentBytes != want.ArgumentBytes*runs || r.TextBytes != want.TextBytes*runs) {
		return sample{}, fmt.Errorf("it did other work: %+v in %d runs of %+v", r, runs, want)
	}
	peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1e3
	if runtime.GOOS == "darwin" {
		peak /= 1e3
	}
	return sample{r.CPU.Seconds() * 1e3 / float64(runs), float64(r.Allocated) / 1e6 / float64(runs), peak, r.Wall.Seconds() * 1e3 * float64(w.Concurrency) / float64(runs)}, nil
}

// compare takes the contenders in turn, so that a noisy moment hits all alike.
func compare(dir string, w workload.Workload, contenders []contender) {
	samples, failures := map[contender][]sample{}, map[contender]error{}
	for range *rounds {
		for _, c := range contenders {
			if failures[c] == nil {
				s, err := measure(dir, w, c)
				samples[c], failures[c] = append(samples[c], s), err
			}
		}
	}
	fmt.Printf("\n%s\n%-30s %18s %18s %18s %18s\n", w.Name, "", columns[0], columns[1], columns[2], columns[3])
	medians, best := map[contender]sample{}, sample{}
	for _, c := range contenders {
		if failures[c] != nil {
			fmt.Printf("%-30s %v\n", c.name+"/"+c.protocol, failures[c])
			continue
		}
		var m sample
		for i := range m {
			slices.SortFunc(samples[c], func(a, b sample) int { return cmp.Compare(a[i], b[i]) })
			if m[i] = samples[c][len(samples[c])/2][i]; c.name != "toolpost" && c.name != "floor" && !c.foreign {
				best[i] = min(cmp.Or(best[i], m[i]), m[i])
			}
		}
		medians[c] = m
		fmt.Printf("%-30s %18.2f %18.2f %18.0f %18.1f\n", c.name+"/"+c.protocol, m[0], m[1], m[2], m[3])
	}
	for _, c := range contenders {
		if ours, ok := medians[c]; ok && best[0] > 0 && (c.name == "toolpost" || c.name == "floor") {
			fmt.Printf("%-30s %17.1fx %17.1fx %17.1fx %17.2fx\n", "best ÷ "+c.name+"/"+c.protocol, best[0]/ours[0], best[1]/ours[1], best[2]/ours[2], best[3]/ours[3])
		}
	}
}
