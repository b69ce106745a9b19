package mcp

import (
	"bytes"
	"cmp"
	"context"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/jsontree"
)

// watchInterval is how often the toolsets are asked whether they have changed.
const watchInterval = time.Second

// service is a running [Server].
type service struct {
	config *Server
	gate   toolpost.Gate
	server *sdk.Server
	ctx    context.Context // ends with the service
	stop   func()
	work   sync.WaitGroup

	// shared lists the tools. It also serves a lone client, and those that have no session.
	shared     *caller
	perSession bool
	refreshing sync.Mutex

	mu      sync.Mutex
	offered map[string]*toolpost.Tool
	callers map[*sdk.ServerSession]*caller
}

func (s *Server) start(ctx context.Context, perSession bool) (*service, error) {
	svc := &service{config: s, gate: s.Gate, perSession: perSession, callers: map[*sdk.ServerSession]*caller{}}
	svc.gate.Policy.Parallel = cmp.Or(svc.gate.Policy.Parallel, 1024)
	svc.server = sdk.NewServer(implementation(cmp.Or(s.Name, "toolpost")), &sdk.ServerOptions{
		Instructions: s.Instructions,
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{ListChanged: true}, Logging: &sdk.LoggingCapabilities{}}, //nolint:staticcheck // Older clients log this way.
	})
	svc.server.AddReceivingMiddleware(svc.intercept)
	var err error
	if svc.shared, err = svc.newCaller(ctx); err != nil {
		return nil, err
	}
	svc.ctx, svc.stop = context.WithCancel(ctx)
	if err := svc.refresh(ctx); err != nil {
		return nil, errors.Join(err, svc.close())
	}
	svc.work.Go(func() {
		for {
			select {
			case <-svc.ctx.Done():
				return
			case <-time.After(watchInterval):
				_ = svc.refresh(svc.ctx) // A client that lists the tools gets the error.
			}
		}
	})
	return svc, nil
}

func (s *service) close() error {
	s.stop()
	for session := range s.server.Sessions() {
		session.Close()
	}
	s.work.Wait()
	return s.shared.session.Close()
}

// intercept keeps lists fresh, and takes even a call to an unlisted tool to the
// gate, which records it and says why it cannot run.
func (s *service) intercept(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		call, isCall := req.(*sdk.CallToolRequest)
		if method == "tools/list" || isCall && s.lookup(call.Params.Name) == nil {
			if err := s.refresh(ctx); err != nil {
				return nil, err
			}
			if isCall {
				result, err := s.call(ctx, call)
				if err != nil {
					return nil, err
				}
				return result, nil
			}
		}
		return next(ctx, method, req)
	}
}

func (s *service) lookup(name string) *toolpost.Tool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.offered[name]
}

// callerOf returns the caller that a request belongs to.
func (s *service) callerOf(session *sdk.ServerSession) (*caller, error) {
	if !s.perSession || session.ID() == "" {
		return s.shared, nil
	}
	known := func() *caller {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.callers[session]
	}
	if c := known(); c != nil {
		return c, nil
	}
	s.refreshing.Lock() // So that it is opened once, and misses no change.
	defer s.refreshing.Unlock()
	if c := known(); c != nil {
		return c, nil
	}
	c, err := s.newCaller(s.ctx)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.callers[session] = c
	s.work.Go(func() {
		_ = session.Wait() // However it ended, it is over.
		s.mu.Lock()
		delete(s.callers, session)
		s.mu.Unlock()
		if err := c.session.Close(); err != nil {
			s.config.logger().Warn("a session did not close cleanly", "error", err)
		}
	})
	return c, nil
}

// refresh lists the tools again. The SDK tells clients of any change.
func (s *service) refresh(ctx context.Context) error {
	s.refreshing.Lock()
	defer s.refreshing.Unlock()
	tools, err := s.shared.session.Tools(ctx)
	if err != nil {
		return err
	}
	offered := make(map[string]*toolpost.Tool, len(tools))
	for _, t := range tools {
		if offered[t.Name] = t; !sameOffer(t, s.lookup(t.Name)) {
			s.offer(t)
		}
	}
	s.mu.Lock()
	before, callers := s.offered, slices.Collect(maps.Values(s.callers))
	s.offered = offered
	s.mu.Unlock()
	for name := range before {
		if offered[name] == nil {
			s.server.RemoveTools(name)
		}
	}
	for _, c := range callers {
		if _, err := c.session.Tools(ctx); err != nil {
			return err
		}
	}
	return nil
}

func sameOffer(a, b *toolpost.Tool) bool {
	return a == b || b != nil && a.Description == b.Description && bytes.Equal(a.InputSchema, b.InputSchema) && a.Effect == b.Effect && a.Flow == b.Flow
}

// offer leaves out the output schema: a client would hold every result to it,
// and one that the gate has shortened or only planned cannot comply.
func (s *service) offer(t *toolpost.Tool) {
	defer func() { // The SDK panics at a schema that MCP does not allow.
		if p := recover(); p != nil {
			s.config.logger().Warn(fmt.Sprintf("%s cannot be offered over MCP: %v", t.Name, p))
		}
	}()
	input := t.Definition().InputSchema
	if root, err := jsontree.ParseObject(input); err == nil && root.Text("type") != "object" {
		root.Set("type", "object")
		input = jsontree.Encode(root)
	}
	hints := &sdk.ToolAnnotations{ReadOnlyHint: t.Effect == toolpost.ReadOnly, IdempotentHint: t.Effect == toolpost.Idempotent}
	if t.Flow == toolpost.Private {
		hints.OpenWorldHint = new(false)
	}
	s.server.AddTool(&sdk.Tool{Name: t.Name, Description: t.Description, InputSchema: stdjson.RawMessage(input), Annotations: hints}, s.call)
}
