// Package web lets a model read pages and search the web, without reaching this
// machine or its networks.
package web

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/netguard"
)

// Options set up the tools. The zero value reaches the public internet.
type Options struct {
	// Allow names what may be reached although it is local, private or reserved:
	// HOST, HOST:PORT, or a range such as 10.1.0.0/16.
	Allow []string
	// Search adds web_search; see [SearXNG] and [Brave].
	Search Engine

	// Resolver and Dial replace the system's. Dial gets only addresses that passed.
	Resolver interface {
		LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
	}
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Toolset offers fetch_url, and web_search if there is an engine.
type Toolset struct {
	client *http.Client
	pages  *lru.Cache[pageKey, string] // long ones, to read on from
	tools  toolpost.Tools
}

// New returns the tools. They use no proxy, since the address rules could not
// see where one connects.
func New(opts Options) (*Toolset, error) {
	dialer, err := netguard.New(opts.Allow...)
	if err != nil {
		return nil, fmt.Errorf("web: %w", err)
	}
	if opts.Resolver != nil {
		dialer.Resolver = opts.Resolver
	}
	if opts.Dial != nil {
		dialer.Dial = opts.Dial
	}
	t := &Toolset{client: &http.Client{Transport: &http.Transport{DialContext: dialer.DialContext, ForceAttemptHTTP2: true,
		MaxIdleConns: 16, IdleConnTimeout: 30 * time.Second, TLSHandshakeTimeout: 15 * time.Second, MaxResponseHeaderBytes: 1 << 20}}}
	t.client.CheckRedirect = func(req *http.Request, via []*http.Request) error {
		req.Header.Del("Referer") // The address may hold what only the first host was to get.
		if len(via) > 10 {
			return fmt.Errorf("stopped after %d redirects", len(via)-1)
		}
		return nil
	}
	t.pages, _ = lru.New[pageKey, string](16) // It fails only for a size below 1.
	if t.tools = (toolpost.Tools{t.fetchTool()}); opts.Search != nil {
		t.tools = append(t.tools, searchTool(opts.Search))
	}
	return t, nil
}

// Tools implements [toolpost.Toolset].
func (t *Toolset) Tools(ctx context.Context) ([]*toolpost.Tool, error) { return t.tools.Tools(ctx) }

// Close drops idle connections.
func (t *Toolset) Close() error {
	t.client.CloseIdleConnections()
	return nil
}
