package main

import (
	"os"
	"regexp"
	"strconv"
)

type arguments = map[string]any

// A contender is an MCP server, and the way that a model would use it.
type contender struct {
	name    string
	command []string
	// ref matches a control in results, and captures its ref.
	ref func(s step) *regexp.Regexp
	act func(s step, ref string) (tool string, in arguments)
	// findsAhead means that an action can itself search the page that it leads to.
	findsAhead bool
	// look is the call to make when the results so far lack some text.
	look func(text string) (tool string, in arguments)
}

func toolpost(program, chromium, hosts string, finds bool) contender {
	return contender{
		name:       map[bool]string{false: "toolpost, outline", true: "toolpost, find"}[finds],
		findsAhead: finds,
		command:    []string{program, "serve", "--yes", "--browser-path", chromium, "-T", "browser=" + hosts},
		ref: func(s step) *regexp.Regexp {
			return regexp.MustCompile(`\[(\d+) \w+ "` + regexp.QuoteMeta(s.name) + `"`)
		},
		act: func(s step, ref string) (string, arguments) {
			in := arguments{"action": s.action, "text": s.text, "submit": s.submit}
			if in["ref"], _ = strconv.Atoi(ref); s.action == "navigate" {
				in = arguments{"action": s.action, "url": s.text}
			}
			return "browser", in
		},
		look: func(text string) (string, arguments) { return "browser", arguments{"action": "snapshot", "find": text} },
	}
}

// playwright's actions return no page, so a model must look with browser_find, which
// is the most frugal, or with browser_snapshot. deadEnd is a proxy that refuses all.
func playwright(script, chromium, deadEnd string, finds bool) contender {
	c := contender{
		name: "@playwright/mcp, snapshot",
		command: []string{"node", script, "--headless", "--isolated", "--executable-path", chromium, "--viewport-size", "1280x800",
			"--proxy-server", deadEnd, "--proxy-bypass", "127.0.0.1,localhost"},
		ref: func(s step) *regexp.Regexp {
			return regexp.MustCompile(s.role + ` "` + regexp.QuoteMeta(s.name) + `".*?\[ref=(\w+)\]`)
		},
		act: func(s step, ref string) (string, arguments) {
			switch s.action {
			case "navigate":
				return "browser_navigate", arguments{"url": s.text}
			case "back":
				return "browser_navigate_back", arguments{}
			case "accept":
				return "browser_handle_dialog", arguments{"accept": true}
			case "type":
				return "browser_type", arguments{"target": ref, "text": s.text, "submit": s.submit}
			case "select":
				return "browser_select_option", arguments{"target": ref, "values": []string{s.text}}
			}
			return "browser_click", arguments{"target": ref}
		},
		look: func(string) (string, arguments) { return "browser_snapshot", arguments{} },
	}
	if os.Geteuid() == 0 {
		c.command = append(c.command, "--no-sandbox")
	}
	if finds {
		c.name = "@playwright/mcp, find"
		c.look = func(text string) (string, arguments) { return "browser_find", arguments{"text": text} }
	}
	return c
}
