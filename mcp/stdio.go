package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpost/toolpost/internal/expand"
	"github.com/toolpost/toolpost/internal/preview"
	"github.com/toolpost/toolpost/internal/proc"
)

// patience is how long a server gets to exit, once for EOF and once for SIGTERM.
const patience = 500 * time.Millisecond

var errExited = errors.New("it exited")

// child is the process of a local server.
type child struct {
	*proc.Process
	transport     sdk.Transport
	stdin, stdout *os.File
	stderr        proc.Tail
}

func startChild(config ServerConfig, logger *slog.Logger) (*child, error) {
	theirIn, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirIn.Close()
	stdout, theirOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, stdin.Close())
	}
	defer theirOut.Close()

	c := &child{stdin: stdin, stdout: stdout}
	cmd := exec.Command(config.Command, config.Args...)
	cmd.Dir, cmd.Env = config.Dir, proc.Environ(config.Env)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirIn, theirOut, &c.stderr
	if c.Process, err = proc.Start(cmd); err != nil {
		return nil, errors.Join(err, stdin.Close(), stdout.Close())
	}
	c.transport = lineTransport(stdout, stdin, func(line []byte) {
		logger.Info("skipped output that is not MCP", "line", preview.Clip(expand.Mask(string(line), config.secrets()), 200))
	})
	return c, nil
}

func (c *child) exited() bool {
	select {
	case <-c.Done():
		return true
	default:
		return false
	}
}

func (c *child) explain(err error) error {
	if c.Exits(patience) {
		err = fmt.Errorf("%w (%w)", errExited, cmp.Or(c.Wait(), errors.New("exit status 0")))
	}
	if tail := c.stderr.String(); tail != "" {
		err = fmt.Errorf("%w; its stderr ends:\n%s", err, tail)
	}
	return err
}

func (c *child) stop() {
	if c.stdin.Close(); !c.Exits(patience) {
		c.Stop(patience)
	}
	c.stdout.Close()
}

// lineTransport is the stdio transport, except that a line that is no message,
// such as a banner or a log entry, goes to skip and does not end the session.
func lineTransport(r io.Reader, w io.WriteCloser, skip func(line []byte)) sdk.Transport {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 64<<10), maxMessage)
	return &sdk.IOTransport{Reader: io.NopCloser(&messageLines{lines: lines, skip: skip}), Writer: w, MaxLineLength: -1}
}

type messageLines struct {
	lines  *bufio.Scanner
	skip   func(line []byte)
	unread bytes.Buffer
}

func (m *messageLines) Read(p []byte) (int, error) {
	for m.unread.Len() == 0 {
		if !m.lines.Scan() {
			if errors.Is(m.lines.Err(), bufio.ErrTooLong) {
				return 0, fmt.Errorf("a message is over the limit of %d MB", maxMessage>>20)
			}
			return 0, cmp.Or(m.lines.Err(), io.EOF)
		}
		line := bytes.Trim(m.lines.Bytes(), " \t\ufeff")
		if isMessage(line) {
			m.unread.Write(line)
			m.unread.WriteByte('\n')
		} else if len(line) > 0 {
			m.skip(line)
		}
	}
	return m.unread.Read(p)
}

// envelope is the members that make a JSON object a message.
type envelope struct {
	Version string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id"`
	Method  *string        `json:"method"`
}

// unusable includes an error with a null id, which some servers send for a
// notification that they do not know.
func (e envelope) unusable() bool {
	hasID := e.ID.Kind() == '"' || e.ID.Kind() == '0'
	return e.Version != "2.0" || !hasID && (e.Method == nil || len(e.ID) > 0 && e.ID.Kind() != 'n')
}

// isMessage reports whether line is a JSON-RPC message, or a batch of them. The
// SDK ends the session at anything else.
func isMessage(line []byte) bool {
	batch := make([]envelope, 1)
	var into any = &batch[0]
	if bytes.HasPrefix(line, []byte("[")) {
		into = &batch
	}
	err := json.Unmarshal(line, into, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	return err == nil && len(batch) > 0 && !slices.ContainsFunc(batch, envelope.unusable)
}
