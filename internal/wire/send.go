// Package wire is what the providers share: tool names and schemas, a request
// built from bytes encoded once, HTTP with retries, server-sent events and errors.
package wire

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/provider/endpoint"
)

// Decoder turns one attempt's response into a reply.
type Decoder interface {
	// Event takes the data of a server-sent event, and says if it was the last.
	// It must not keep data.
	Event(data []byte) (last bool, err error)
	// Whole takes a response that was not streamed.
	Whole(body []byte) error
	// Reply returns nil if the response ended before the reply did.
	Reply() *toolpost.Reply
}

// Exchange is one request to a provider.
type Exchange struct {
	Config *endpoint.Config
	// Provider is the name that users know it by, and KeyVariable where its key is set.
	Provider, KeyVariable string
	// NeedsKey is true of a vendor's own service.
	NeedsKey bool
	URL      string
	// Header holds the protocol's own headers, as alternating names and values.
	Header     []string
	Body       Body
	Transcript *Transcript
	OnDelta    func(toolpost.Delta)
	NewDecoder func(*Sink) Decoder
}

// Client is the HTTP client of models that are given none.
var Client = sync.OnceValue(func() *http.Client {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: dial, ForceAttemptHTTP2: true,
		MaxIdleConnsPerHost: 1024, IdleConnTimeout: 90 * time.Second, TLSHandshakeTimeout: 15 * time.Second}
	return &http.Client{Transport: transport, CheckRedirect: func(req *http.Request, via []*http.Request) error {
		if req.URL.Host != via[0].URL.Host || req.URL.Scheme != via[0].URL.Scheme || len(via) > 5 {
			return http.ErrUseLastResponse // The key and the conversation go nowhere else.
		}
		return nil
	}}
})

// longestWait is the longest Retry-After that is worth waiting for.
const longestWait = 2 * time.Minute

// Send makes the request, and again if it fails in a way that may pass.
func (x *Exchange) Send(ctx context.Context) (*toolpost.Reply, error) {
	if x.NeedsKey && x.Config.APIKey == "" && x.Config.Authorize == nil && x.Config.Client == nil {
		return nil, x.report(&Failure{Kind: toolpost.ErrAuth, Message: "there is no API key"})
	}
	for attempt := 0; ; attempt++ {
		reply, err := x.attempt(ctx)
		if err == nil {
			reply.Usage.Cost = x.Config.Price.Cost(reply.Usage)
			reply.Warnings = append(reply.Warnings, x.Transcript.Warnings...)
			return reply, nil
		} else if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		failure, ok := errors.AsType[*Failure](err)
		if errors.Is(err, ErrFinal) { // No server was asked, so there is no advice about one.
			return nil, &toolpost.ModelError{Kind: toolpost.ErrUnavailable, Model: x.Provider + "/" + x.Config.Name, Message: cmp.Or(errors.Unwrap(err), err).Error()}
		} else if !ok {
			failure = &Failure{Kind: toolpost.ErrUnavailable, Message: err.Error(), retry: true}
		}
		if !failure.retry || attempt >= cmp.Or(x.Config.Retries, 2) || failure.retryAfter > longestWait {
			return nil, x.report(failure)
		}
		if x.OnDelta != nil {
			x.OnDelta(toolpost.Delta{Reset: true})
		}
		backoff := 500 * time.Millisecond << min(attempt, 4)
		select {
		case <-time.After(cmp.Or(failure.retryAfter, backoff-rand.N(backoff/4))):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// ErrFinal marks a transport's error as one that a retry cannot cure.
var ErrFinal = errors.New("not retried")

func (x *Exchange) attempt(ctx context.Context) (*toolpost.Reply, error) {
	limit := cmp.Or(x.Config.IdleTimeout, 5*time.Minute)
	if x.Config.NoStream {
		limit = cmp.Or(x.Config.IdleTimeout, 15*time.Minute)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	idle := watch(limit, cancel)
	defer idle.stop()

	req, err := x.request(ctx)
	if err != nil {
		return nil, err
	}
	client := x.Config.Client
	if client == nil {
		client = Client()
	}
	resp, err := client.Do(req)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		failed.URL, _, _ = strings.Cut(failed.URL, "?") // Some gateways take their key in the query.
	}
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, responseFailure(resp)
	}

	sink := &Sink{onDelta: x.OnDelta}
	decoder := x.NewDecoder(sink)
	idle.body = resp.Body
	if err := decode(idle, decoder, sink); err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	// Reading on to the end lets the connection be used again.
	if !idle.ended {
		defer time.AfterFunc(100*time.Millisecond, func() { cancel(nil) }).Stop()
		_, _ = io.CopyN(io.Discard, resp.Body, 4096)
	}
	reply := decoder.Reply()
	if reply == nil {
		return nil, errors.New("the response ended before the reply was complete")
	}
	sink.flush()
	reply.Message.Role, reply.Message.Text, reply.Message.Reasoning = toolpost.RoleAssistant, sink.text.String(), sink.reasoning.String()
	return reply, nil
}

func (x *Exchange) request(ctx context.Context) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, x.URL, nil)
	if err != nil || req.URL.Host == "" {
		return nil, &Failure{Kind: toolpost.ErrBadRequest, Message: "the base URL is not a URL that starts with http:// or https://"}
	}
	req.GetBody = func() (io.ReadCloser, error) { return x.Body.open(), nil }
	req.Body, req.ContentLength = x.Body.open(), x.Body.size()
	req.Header["Content-Type"], req.Header["User-Agent"] = []string{"application/json"}, []string{"toolpost"}
	for i := 0; i < len(x.Header); i += 2 {
		if value := strings.TrimSpace(x.Header[i+1]); value != "" && value != "Bearer" {
			req.Header.Set(x.Header[i], value)
		}
	}
	for name, values := range x.Config.Header {
		req.Header[http.CanonicalHeaderKey(name)] = values
	}
	if x.Config.Authorize != nil {
		if err := x.Config.Authorize(req); err != nil {
			return nil, &Failure{Kind: toolpost.ErrAuth, Message: err.Error()}
		}
	}
	return req, nil
}

// Join adds a path to a base URL, ahead of any query that it has.
func Join(base, path string) string {
	base, query, _ := strings.Cut(base, "?")
	joined := strings.TrimRight(base, "/") + path
	if query == "" {
		return joined
	} else if strings.Contains(path, "?") {
		return joined + "&" + query
	}
	return joined + "?" + query
}
