// Browser takes toolpost and @playwright/mcp through the same ten-step tasks, both
// as MCP servers on stdio with the same Chromium. The script in a model's place
// knows each step, but gets refs and facts only from results: when those since the
// last page change lack what it needs, it makes one call to look. Each server is used in
// two ways: by reading pages, and by only searching them for the next step's words.
//
// Start it with the script named run, in this folder.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpost/toolpost/internal/testsite"
)

var (
	program  = flag.String("toolpost", "", "the toolpost command")
	script   = flag.String("playwright", "", "cli.js of @playwright/mcp")
	chromium = flag.String("chromium", "", "the browser")
	runs     = flag.Int("runs", 3, "how many times to do each task; the one with the median time is reported")
	verbose  = flag.Bool("v", false, "print each call and its result")
)

type score struct {
	definitions, results, calls int
	took                        time.Duration
}

func main() {
	flag.Parse()
	fmt.Println("| Task | Server | Definitions, bytes | Results, bytes | Both | Calls | Seconds |\n|---|---|--:|--:|--:|--:|--:|")
	for _, task := range tasks() {
		var names [4]string
		var scores [4][]score
		for i := range *runs * len(scores) { // They take turns, so that they share the machine's moods.
			i %= len(scores)
			name, s, err := measure(task, i)
			if err != nil {
				log.Fatalf("%s, %s: %v", task.name, name, err)
			}
			names[i], scores[i] = name, append(scores[i], s)
		}
		for i, all := range scores {
			slices.SortFunc(all, func(a, b score) int { return cmp.Compare(a.took, b.took) })
			s := all[len(all)/2]
			fmt.Printf("| %s | %s | %d | %d | %d | %d | %.1f |\n", task.name, names[i], s.definitions, s.results, s.definitions+s.results, s.calls, s.took.Seconds())
		}
	}
}

// manual serves a folder, and forbids its pages to ask any other host for anything.
func manual(pattern string) http.Handler {
	folders, _ := filepath.Glob(pattern)
	if len(folders) == 0 {
		log.Fatalf("%s is missing", pattern)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self' 'unsafe-inline' 'unsafe-eval' data:")
		w.Header().Set("X-DNS-Prefetch-Control", "off")
		http.ServeFile(w, r, filepath.Join(folders[0], r.URL.Path))
	})
}

func measure(task task, which int) (name string, s score, err error) {
	shop := &testsite.Shop{}
	var handler http.Handler = shop
	if task.folder != "" {
		handler = manual(task.folder)
	}
	site, deadEnd := httptest.NewServer(handler), httptest.NewServer(http.NotFoundHandler())
	defer site.Close()
	defer deadEnd.Close()
	host := site.Listener.Addr().String()
	c := toolpost(*program, *chromium, host+","+strings.Replace(host, "127.0.0.1", "localhost", 1), which >= 2)
	if which%2 == 1 {
		c = playwright(*script, *chromium, deadEnd.URL, which >= 2)
	}
	if s, err = c.perform(task, site.URL); err == nil && shop.Log() != task.log {
		err = fmt.Errorf("the shop noted %q", shop.Log())
	}
	return c.name, s, err
}

// perform times a task from the server's start to its last result.
func (c contender) perform(task task, site string) (s score, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	cmd := exec.Command(c.command[0], c.command[1:]...)
	if cmd.Dir, err = os.MkdirTemp("", "bench-"); err != nil {
		return s, err
	}
	defer os.RemoveAll(cmd.Dir)
	cmd.Env = append(os.Environ(), "TOOLPOST_HOME="+cmd.Dir, "TOOLPOST_LOCAL_URLS=")
	began := time.Now()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).Connect(ctx, &mcp.CommandTransport{Command: cmd}, nil)
	if err != nil {
		return s, err
	}
	defer session.Close()
	for tool, err := range session.Tools(ctx, nil) {
		if err != nil {
			return s, err
		}
		definition, _ := json.Marshal(arguments{"name": tool.Name, "description": tool.Description, "inputSchema": tool.InputSchema})
		s.definitions += len(definition)
	}
	var seen string
	call := func(tool string, in arguments) {
		result, failure := session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: in})
		if err = cmp.Or(err, failure); failure != nil {
			return
		}
		var text string
		for _, content := range result.Content {
			text += content.(*mcp.TextContent).Text
		}
		if s.calls, s.results, seen = s.calls+1, s.results+len(text), seen+text; result.IsError {
			err = cmp.Or(err, errors.New(text))
		}
		if *verbose {
			log.Printf("%.1fs %s %v\n%.1500s", time.Since(began).Seconds(), tool, in, text)
		}
	}
	for i, step := range task.steps {
		var ref string
		has := func() bool {
			if step.name == "" {
				return step.action != "learn" || strings.Contains(seen, step.text)
			} else if found := c.ref(step).FindStringSubmatch(seen); found != nil {
				ref = found[1]
			}
			return ref != ""
		}
		if !has() {
			if call(c.look(cmp.Or(step.name, step.text))); !has() {
				return s, errors.Join(err, fmt.Errorf("%+v was not found", step))
			}
		}
		if !step.stays {
			seen = ""
		}
		if step.action == "navigate" {
			step.text = site + step.text
		}
		if step.action != "learn" {
			tool, in := c.act(step, ref)
			if c.findsAhead && !step.stays && i+1 < len(task.steps) {
				if next := task.steps[i+1]; next.action != "navigate" {
					in["find"] = cmp.Or(next.name, next.text)
				}
			}
			call(tool, in)
		}
		if err != nil {
			return s, err
		}
	}
	s.took = time.Since(began)
	return s, nil
}
