package mcp

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpost/toolpost"
)

// idleTime is how long a session is kept for a client that has gone quiet.
const idleTime = 12 * time.Hour

// Listen opens an address for [Server.ServeListener]. With no host, as in "8080"
// or ":8080", it is loopback. Any other address needs a Token.
func (s *Server) Listen(address string) (net.Listener, error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", toolpost.ErrConfig, err)
	}
	if host = cmp.Or(host, "127.0.0.1"); !isLoopback(host) && s.Token == "" {
		return nil, fmt.Errorf("%w: serving on %s, which is not loopback, needs a bearer token (TOOLPOST_SERVE_TOKEN)", toolpost.ErrConfig, host)
	}
	return net.Listen("tcp", net.JoinHostPort(host, port))
}

// ServeListener serves streamable HTTP, on any path, until ctx ends.
func (s *Server) ServeListener(ctx context.Context, listener net.Listener) error {
	handler, err := s.Handler(ctx)
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 30 * time.Second}
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	if err = server.Serve(listener); ctx.Err() != nil {
		err = nil
	}
	defer server.Close()
	return errors.Join(err, handler.Close())
}

// Handler serves streamable HTTP. Clients of 2026-07-28 and later have no
// sessions, so they share one run, and with it what the guard has seen.
type Handler struct {
	service             *service
	stateful, stateless http.Handler
}

// Handler starts the server as part of an HTTP server of your own. Close it when done.
func (s *Server) Handler(ctx context.Context) (*Handler, error) {
	svc, err := s.start(ctx, true)
	if err != nil {
		return nil, err
	}
	handler := func(stateless bool) http.Handler {
		return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return svc.server }, &sdk.StreamableHTTPOptions{
			Stateless: stateless, SessionTimeout: idleTime, MaxRequestBodyBytes: maxMessage, PropagateRequestCancellation: true,
			DisableLocalhostProtection: true, // refuse does this, and lets a proxy with the token through.
		})
	}
	return &Handler{svc, handler(false), handler(true)}, nil
}

// Close ends the sessions, and waits for writes that have started.
func (h *Handler) Close() error { return h.service.close() }

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch status, why := h.refuse(r); {
	case status == http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
		fallthrough
	case status != 0:
		http.Error(w, why, status)
	case r.Header.Get("Mcp-Protocol-Version") >= firstStateless:
		h.stateless.ServeHTTP(w, r)
	default:
		h.stateful.ServeHTTP(w, r)
	}
}

// refuse keeps out web pages, also those whose name has been pointed at loopback.
func (h *Handler) refuse(r *http.Request) (status int, why string) {
	if origin := r.Header.Get("Origin"); origin != "" {
		if page, err := url.Parse(origin); err != nil || page.Host != r.Host && !isLoopback(page.Host) {
			return http.StatusForbidden, "requests from this Origin are not served"
		}
	}
	if token := h.service.config.Token; token != "" {
		scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(given), []byte(token)) != 1 {
			return http.StatusUnauthorized, "the bearer token is missing or wrong"
		}
	} else if !isLoopback(r.Host) || !isLoopback(r.RemoteAddr) {
		return http.StatusForbidden, "with no bearer token set, only loopback hosts are served"
	}
	return 0, ""
}

// isLoopback takes a host, with or without a port.
func isLoopback(host string) bool {
	if bare, _, err := net.SplitHostPort(host); err == nil {
		host = bare
	}
	return strings.EqualFold(host, "localhost") || net.ParseIP(strings.Trim(host, "[]")).IsLoopback()
}
