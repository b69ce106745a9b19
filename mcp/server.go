package mcp

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpost/toolpost"
)

// Server offers a gate's tools over MCP. Each client's calls are one
// [toolpost.Session], and so one run in the gate's journal.
//
// A question that the gate's own Approve leaves open is put to the client's user.
// If the client cannot ask, the call is refused with the reason. Unless the gate
// caps parallel calls, a client may have 1,024.
type Server struct {
	Gate toolpost.Gate
	// Name and Instructions are shown to clients. The default name is toolpost.
	Name, Instructions string
	// Principal is who the calls act for.
	Principal string
	// Token is the bearer token that HTTP clients must send. Without one, only
	// requests that arrive on a loopback address are served.
	Token string
}

// ServeStdio serves one client until in ends or ctx does.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	return s.Serve(ctx, lineTransport(in, nopCloser{out}, func([]byte) {
		s.logger().WarnContext(ctx, "skipped a line of input that is not an MCP message")
	}))
}

// Serve serves one client on any transport until it leaves or ctx ends.
func (s *Server) Serve(ctx context.Context, transport sdk.Transport) error {
	svc, err := s.start(ctx, false)
	if err != nil {
		return err
	}
	if err = svc.server.Run(ctx, drainingTransport{transport}); errors.Is(err, io.EOF) || ctx.Err() != nil {
		err = nil
	}
	return errors.Join(err, svc.close())
}

func (s *Server) logger() *slog.Logger { return cmp.Or(s.Gate.Logger, slog.Default()) }

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }

// drainTime is how long requests get to finish after the client's input ends.
const drainTime = 2 * time.Second

// drainingTransport holds back the end of input until the requests before it
// are answered, so that a client can write its requests and close.
type drainingTransport struct{ sdk.Transport }

func (t drainingTransport) Connect(ctx context.Context) (sdk.Connection, error) {
	conn, err := t.Transport.Connect(ctx)
	return &drainingConnection{Connection: conn}, err
}

type drainingConnection struct {
	sdk.Connection
	unanswered sync.Map // of jsonrpc.ID
}

func (c *drainingConnection) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := c.Connection.Read(ctx)
	if req, ok := message.(*jsonrpc.Request); ok && req.IsCall() && req.Method != "subscriptions/listen" {
		c.unanswered.Store(req.ID, nil)
	}
	if errors.Is(err, io.EOF) {
		for deadline := time.Now().Add(drainTime); c.busy() && time.Now().Before(deadline); {
			time.Sleep(5 * time.Millisecond)
		}
	}
	return message, err
}

func (c *drainingConnection) busy() bool {
	for range c.unanswered.Range {
		return true
	}
	return false
}

func (c *drainingConnection) Write(ctx context.Context, message jsonrpc.Message) error {
	if resp, ok := message.(*jsonrpc.Response); ok {
		defer c.unanswered.Delete(resp.ID)
	}
	return c.Connection.Write(ctx, message)
}
