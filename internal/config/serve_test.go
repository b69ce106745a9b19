//go:build unix

package config_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/toolpost/toolpost/internal/cli/clitest"
	"github.com/toolpost/toolpost/internal/testenv"
	"github.com/toolpost/toolpost/internal/tooltest"
)

func TestTheTypeScriptClientCallsServe(t *testing.T) {
	t.Parallel()
	modules := testenv.Cache("mcp-node", "node_modules")
	if _, err := os.Stat(modules); err != nil {
		testenv.Missing(t, "the MCP TypeScript SDK")
	}
	script, _ := filepath.Abs("testdata/client.cjs")
	u := clitest.New(t)
	u.Env = []string{"TOOLPOST_SERVE_TOKEN=t0ken"}
	u.Write("c.yaml", shop)

	web := u.Command("serve", "-f", "c.yaml", "--http", "0")
	stderr, _ := web.StderrPipe()
	tooltest.Must(t, web.Start())
	t.Cleanup(func() { _ = web.Process.Signal(syscall.SIGTERM); _ = web.Wait() })
	line, _ := bufio.NewReader(stderr).ReadString('\n')

	stdio := u.Command("serve", "-f", "c.yaml")
	for _, target := range [][]string{append([]string{stdio.Path}, stdio.Args[1:]...), {strings.TrimSpace(strings.TrimPrefix(line, "Serving MCP at "))}} {
		client := exec.CommandContext(t.Context(), testenv.Cache("node", "bin", "node"), append([]string{script}, target...)...)
		client.Dir, client.Env = u.Dir, slices.Concat(stdio.Env, []string{"NODE_PATH=" + modules})
		out, _ := client.CombinedOutput()
		tooltest.Contains(t, string(out), "tools: read_result,refund", "5 ok: refunded 5", "That is a lot.", "500 ok: refunded 500", "999 error: Denied", "x error:")
	}
	u.Run(0, "logs", "--json").Has(`"status":"done"`)
}

// serverEntry is the JSON for a server that is toolpost itself, behind a launcher.
func serverEntry(u *clitest.User, launcher string, args ...string) string {
	cmd, env := u.Command(args...), map[string]string{}
	for _, entry := range cmd.Env {
		if name, value, _ := strings.Cut(entry, "="); !strings.Contains(value, "${") {
			env[name] = value
		}
	}
	text, _ := json.Marshal(map[string]any{"command": "sh", "args": append([]string{"-c", launcher, cmd.Path}, args...), "env": env, "start_seconds": 60})
	return fmt.Sprintf(`{"mcpServers": {"inner": %s}}`, text)
}

func TestServersFromAFlag(t *testing.T) {
	t.Parallel()
	u := clitest.New(t)
	u.Write("c.yaml", shop)
	u.Write("servers.json", serverEntry(u, `exec "$0" "$@"`, "serve", "-f", "c.yaml"))
	u.Run(3, "tools", "call", "--mcp-config", "servers.json", "inner__refund", `{"amount":1}`)
	u.Run(0, "tools", "call", "--mcp-config", "servers.json", "--yes", "inner__refund", `{"amount":1}`).Has("refunded 1")
	u.Run(1, "tools", "call", "--mcp-config", "servers.json", "--yes", "inner__refund", `{"amount":101}`).Has("cannot ask", "That is a lot")

	u.Write("loop.json", serverEntry(u, `exec "$0" "$@"`, "serve", "--mcp-config", "loop.json"))
	u.Run(0, "tools", "list", "--mcp-config", "loop.json").Has("reads it again")
}

func TestNoServerOutlivesUs(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{os.Interrupt, os.Kill} {
		u := clitest.New(t)
		pipe := filepath.Join(u.Dir, "held")
		tooltest.Must(t, syscall.Mkfifo(pipe, 0o600))
		u.Write("servers.json", serverEntry(u, `trap '' TERM INT; sleep 100 >held & "$0" "$@"; wait`, "serve", "--no-log"))
		gateway := u.Command("serve", "--mcp-config", "servers.json", "--http", "0")
		stderr, _ := gateway.StderrPipe()
		tooltest.Must(t, gateway.Start())
		held, err := os.Open(pipe)
		tooltest.Must(t, err)
		defer held.Close()
		line, _ := bufio.NewReader(stderr).ReadString('\n')
		tooltest.Contains(t, line, "Serving")

		began := time.Now()
		tooltest.Must(t, gateway.Process.Signal(signal))
		if _, _ = io.ReadAll(held); time.Since(began) > time.Minute {
			t.Errorf("after %v, the launcher's child ran to its end", signal)
		}
		_ = gateway.Wait()
	}
}
