package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/expand"
)

const (
	maxTools    = 20_000 // ends a list whose pages never do
	relistLimit = 5 * time.Second
)

// upstream is one server of a [Client], across its connections.
type upstream struct {
	name   string
	config ServerConfig
	opts   Options

	connecting chan struct{} // a lock that a context can give up on; it guards the next three
	conn       *connection
	handshake  handshake // the one that worked last
	closed     bool
	closing    sync.WaitGroup

	stale   atomic.Bool
	listing sync.Mutex
	listed  []*sdk.Tool
	tools   []*toolpost.Tool
	latest  atomic.Pointer[connection]

	calls   sync.Map // the context of each call in flight, by its progress token
	counter atomic.Int64
}

func newUpstream(name string, config ServerConfig, opts Options) *upstream {
	return &upstream{name: name, config: config, opts: opts, connecting: make(chan struct{}, 1)}
}

// connection returns a live connection, and makes one if need be.
func (u *upstream) connection(ctx context.Context) (*connection, error) {
	select {
	case u.connecting <- struct{}{}:
		defer func() { <-u.connecting }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if u.closed {
		return nil, fmt.Errorf("the client of MCP server %s is closed", u.name)
	}
	if old := u.conn; old != nil {
		if old.alive() {
			return old, nil
		}
		u.conn = nil
		u.closing.Go(old.close)
	}

	limit := time.Duration(cmp.Or(u.config.StartSeconds, 20) * float64(time.Second))
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	deadline := time.AfterFunc(limit, func() { cancel(fmt.Errorf("it did not answer within %v; start_seconds allows more", limit)) })
	defer deadline.Stop()
	conn, err := u.dial(context.WithValue(ctx, deadlineKey{}, deadline))
	if err == nil {
		if err = u.list(ctx, conn); err != nil {
			err = conn.explain(cmp.Or(context.Cause(ctx), err))
			conn.close()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("MCP server %s did not start: %s", u.name, u.mask(err))
	}
	u.conn = conn
	u.latest.Store(conn)
	return conn, nil
}

// deadlineKey finds the timer that bounds a start, which signing in extends.
type deadlineKey struct{}

// mask words an error without credentials, which a URL may also hold.
func (u *upstream) mask(err error) string {
	text := err.Error()
	if _, query, _ := strings.Cut(u.config.URL, "?"); query != "" {
		text = strings.ReplaceAll(text, "?"+query, "")
	}
	return expand.Mask(text, u.config.secrets())
}

// currentTools keeps to the last list if the server cannot give a new one.
func (u *upstream) currentTools(ctx context.Context) []*toolpost.Tool {
	if conn := u.latest.Load(); u.stale.Swap(false) && conn.alive() {
		limited, cancel := context.WithTimeout(ctx, relistLimit)
		defer cancel()
		if err := u.list(limited, conn); ctx.Err() != nil {
			u.stale.Store(true)
		} else if err != nil {
			u.opts.Logger.WarnContext(ctx, fmt.Sprintf("MCP server %s did not list its tools again: %s", u.name, u.mask(err)))
		}
	}
	u.listing.Lock()
	defer u.listing.Unlock()
	return u.tools
}

func (u *upstream) list(ctx context.Context, conn *connection) error {
	u.listing.Lock()
	defer u.listing.Unlock()
	var listed []*sdk.Tool
	for tool, err := range conn.Tools(ctx, nil) {
		switch {
		case err != nil && conn.toolCapabilities() == nil && conn.alive() && ctx.Err() == nil:
			return nil // It offers only prompts or resources.
		case err != nil:
			return err
		case len(listed) == maxTools:
			return errors.New("its list of tools does not end")
		case tool != nil:
			listed = append(listed, tool)
		}
	}
	if reflect.DeepEqual(listed, u.listed) {
		return nil
	}
	u.listed, u.tools = listed, make([]*toolpost.Tool, 0, len(listed))
	seen := map[string]bool{}
	for _, t := range listed {
		if tool := u.tool(t); !seen[tool.Name] {
			seen[tool.Name], u.tools = true, append(u.tools, tool)
		}
	}
	u.tools = slices.Clip(u.tools)
	return nil
}

func (u *upstream) close() {
	u.connecting <- struct{}{}
	defer func() { <-u.connecting }()
	if u.closed = true; u.conn != nil {
		u.conn.close()
		u.conn = nil
	}
	u.closing.Wait()
}
