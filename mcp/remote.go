package mcp

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// pool keeps enough idle connections for a gateway's concurrent calls.
var pool = sync.OnceValue(func() http.RoundTripper {
	standard, ok := http.DefaultTransport.(*http.Transport)
	if !ok {
		return http.DefaultTransport
	}
	transport := standard.Clone()
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	return transport
})

func (u *upstream) httpTransport(sse bool) (sdk.Transport, error) {
	address, err := url.Parse(u.config.URL)
	if err != nil {
		return nil, err
	}
	sender := &sender{host: address.Host, headers: http.Header{}}
	for name, value := range u.config.Headers {
		sender.headers.Set(name, value)
	}
	client := &http.Client{Transport: sender}
	if sse {
		return &sdk.SSEClientTransport{Endpoint: u.config.URL, HTTPClient: client, MaxEventSize: maxMessage}, nil
	}
	transport := &sdk.StreamableClientTransport{Endpoint: u.config.URL, HTTPClient: client, MaxEventSize: maxMessage, MaxRetries: 2}
	if sender.headers.Get("Authorization") == "" {
		transport.OAuthHandler = u.newAuthorizer()
	}
	return transport, nil
}

// sender adds a server's headers, and notes whether a call can have reached it.
type sender struct {
	host    string
	headers http.Header
}

// deliveredKey finds the *atomic.Bool in which sender does that.
type deliveredKey struct{}

func (s *sender) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Host == s.host && len(s.headers) > 0 {
		req = req.Clone(req.Context())
		for name, values := range s.headers {
			req.Header[name] = values
		}
	}
	resp, err := pool().RoundTrip(req)
	op, _ := errors.AsType[*net.OpError](err)
	turnedAway := op != nil && op.Op == "dial" || err == nil && resp.StatusCode >= 300 && resp.StatusCode < 500
	if delivered, ok := req.Context().Value(deliveredKey{}).(*atomic.Bool); ok && !turnedAway {
		delivered.Store(true)
	}
	return resp, err
}

func trackDelivery(ctx context.Context) (context.Context, *atomic.Bool) {
	delivered := new(atomic.Bool)
	return context.WithValue(ctx, deliveredKey{}, delivered), delivered
}
