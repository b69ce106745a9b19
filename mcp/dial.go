package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// maxMessage is the size in bytes of the largest message that we read.
const maxMessage = 64 << 20

// connection is one session with a server.
type connection struct {
	*sdk.ClientSession
	child  *child // nil for a remote server
	broken atomic.Bool
}

func (c *connection) alive() bool { return !c.broken.Load() && (c.child == nil || !c.child.exited()) }

func (c *connection) toolCapabilities() *sdk.ToolCapabilities {
	return cmp.Or(c.InitializeResult().Capabilities, &sdk.ServerCapabilities{}).Tools
}

// explain adds what a local server left behind to the error that it caused.
func (c *connection) explain(err error) error {
	if c.child == nil {
		return err
	}
	return c.child.explain(err)
}

func (c *connection) close() {
	if c.child != nil {
		c.child.stop()
	}
	if c.ClientSession == nil {
		return
	}
	closed := make(chan error, 1)
	go func() { closed <- c.Close() }()
	select {
	case <-closed:
	case <-time.After(2 * time.Second): // The SDK waits for every call in flight.
	}
}

// handshake is a way to open a session. The protocol's own is to send
// server/discover, and initialize if that fails, but some older servers never
// answer an unknown method and others exit on it.
type handshake int

const (
	discoverBriefly handshake = iota
	discoverPatiently
	initializeOnly
	overSSE
)

const briefly = 3 * time.Second

func (u *upstream) dial(ctx context.Context) (*connection, error) {
	first := u.handshake
	if u.config.Type == "sse" {
		first = overSSE
	}
	conn, slow, err := u.open(ctx, first)
	if err == nil || ctx.Err() != nil || first != discoverBriefly || errors.Is(err, errSignIn) {
		return conn, err
	}
	var second handshake
	switch {
	case errors.Is(err, errExited):
		second = initializeOnly
	case slow:
		second = discoverPatiently
	case u.config.URL != "" && u.config.Type == "":
		second = overSSE
	default:
		return nil, err
	}
	if conn, _, retryErr := u.open(ctx, second); retryErr == nil {
		u.handshake = second
		return conn, nil
	}
	return nil, err
}

// open also reports whether server/discover was given up on.
func (u *upstream) open(ctx context.Context, how handshake) (conn *connection, slow bool, err error) {
	conn = &connection{}
	var transport sdk.Transport
	if u.config.Command == "" {
		transport, err = u.httpTransport(how == overSSE)
	} else if conn.child, err = startChild(u.config, u.opts.Logger.With("server", u.name)); err == nil {
		transport = conn.child.transport
	}
	if err != nil {
		return nil, false, err
	}

	client := sdk.NewClient(implementation("toolpost"), u.clientOptions())
	var session sdk.ClientSessionOptions
	if how >= initializeOnly {
		session.ProtocolVersion = "2025-11-25"
	} else if how == discoverBriefly && conn.child != nil {
		client.AddSendingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
			return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
				if method == "server/discover" {
					limited, cancel := context.WithTimeout(ctx, briefly)
					defer func() { slow = limited.Err() != nil; cancel() }()
					ctx = limited
				}
				return next(ctx, method, req)
			}
		})
	}
	if conn.ClientSession, err = client.Connect(ctx, transport, &session); err != nil {
		err = conn.explain(cmp.Or(context.Cause(ctx), err))
		conn.close()
		return nil, slow, err
	}
	go func() {
		_ = conn.Wait() // The calls that it cut off report the cause.
		conn.broken.Store(true)
	}()
	return conn, slow, nil
}

func (u *upstream) clientOptions() *sdk.ClientOptions {
	opts := &sdk.ClientOptions{
		Capabilities:                &sdk.ClientCapabilities{},
		ToolListChangedHandler:      func(context.Context, *sdk.ToolListChangedRequest) { u.stale.Store(true) },
		ProgressNotificationHandler: u.progress,
		LoggingMessageHandler: func(ctx context.Context, req *sdk.LoggingMessageRequest) { //nolint:staticcheck // Older servers log this way.
			u.opts.Logger.DebugContext(ctx, u.mask(fmt.Errorf("%v", req.Params.Data)), "server", u.name)
		},
	}
	if u.opts.Elicit != nil {
		opts.ElicitationHandler = u.elicit
	}
	return opts
}

func implementation(name string) *sdk.Implementation {
	version := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok {
		version = cmp.Or(info.Main.Version, version)
	}
	return &sdk.Implementation{Name: name, Version: version}
}
