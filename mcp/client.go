package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpost/toolpost"
)

// Options are what a [Client] needs from the program around it.
type Options struct {
	// Elicit answers a server's question to the user. Its context is that of the
	// call that raised the question, where that is known. Without it, servers are
	// told that we cannot ask. A gateway uses [Relay].
	Elicit func(ctx context.Context, server string, question *sdk.ElicitParams) (*sdk.ElicitResult, error)
	// SignIn sends the user to a server's OAuth page, and need not wait for them.
	// Without it, only tokens in TokenDir can be used.
	SignIn func(ctx context.Context, server, url string) error
	// TokenDir, if set, keeps OAuth tokens between processes.
	TokenDir string
	// Logger gets a warning for each server that fails. The default is [slog.Default].
	Logger *slog.Logger
}

// Client is the tools of some MCP servers, each named SERVER__TOOL.
//
// A server's tools are [toolpost.Mutating], need approval, and count for the guard
// as untrusted, private and sending. Only a server marked Trust can lower that
// with its hints. A server that dies is started again for the next call, but a
// call that it may have received is never sent twice.
type Client struct{ servers []*upstream }

// Connect starts the servers side by side and lists their tools. One that fails
// is left out with a warning, unless it is Required. Close the client when done.
func Connect(ctx context.Context, config Config, opts Options) (*Client, error) {
	opts.Logger = cmp.Or(opts.Logger, slog.Default())
	var servers []*upstream
	for _, name := range slices.Sorted(maps.Keys(config)) {
		settings := config[name]
		if settings.Disabled {
			continue
		}
		if err := settings.Validate(); err != nil {
			return nil, fmt.Errorf("%w: MCP server %s: %w", toolpost.ErrConfig, name, err)
		}
		servers = append(servers, newUpstream(name, settings, opts))
	}
	failures := make([]error, len(servers))
	var starts sync.WaitGroup
	for i, s := range servers {
		starts.Go(func() { _, failures[i] = s.connection(ctx) })
	}
	starts.Wait()

	c, err := &Client{}, context.Cause(ctx)
	for i, s := range servers {
		switch {
		case failures[i] == nil:
			c.servers = append(c.servers, s)
		case ctx.Err() != nil:
		case s.config.Required:
			err = errors.Join(err, failures[i])
		default:
			opts.Logger.WarnContext(ctx, failures[i].Error()+"\nGoing on without its tools.")
		}
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Tools returns the servers' current tools.
func (c *Client) Tools(ctx context.Context) ([]*toolpost.Tool, error) {
	var tools []*toolpost.Tool
	for _, s := range c.servers {
		tools = append(tools, s.currentTools(ctx)...)
	}
	return tools, nil
}

// Close ends every connection, and every process that a server started.
func (c *Client) Close() error {
	var closes sync.WaitGroup
	for _, s := range c.servers {
		closes.Go(s.close)
	}
	closes.Wait()
	return nil
}
