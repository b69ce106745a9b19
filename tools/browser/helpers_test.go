package browser_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/toolpost/toolpost/internal/testenv"
	tt "github.com/toolpost/toolpost/internal/tooltest"
	"github.com/toolpost/toolpost/tools/browser"
)

// resolver knows only names that lead to this machine, and notes what it is asked.
type resolver struct {
	mu    sync.Mutex
	asked []string
}

func (r *resolver) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.asked = append(r.asked, host); host == "localhost" || strings.HasSuffix(host, ".test") {
		return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
	}
	return nil, &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
}

// serve starts a site, and returns tools that may reach it and nothing else.
func serve(t *testing.T, site http.Handler, opts browser.Options) (*browser.Toolset, string) {
	t.Helper()
	server := httptest.NewServer(site)
	t.Cleanup(server.Close)
	host := server.Listener.Addr().String()
	opts.Allow = []string{host, strings.Replace(host, "127.0.0.1", "localhost", 1)}
	if opts.Path == "" {
		opts.Path = testenv.Program(t, "chromium")
	}
	if opts.Resolver == nil {
		opts.Resolver = &resolver{}
	}
	tools, err := browser.New(opts)
	tt.Must(t, err)
	t.Cleanup(func() { tt.Must(t, tools.Close()) })
	return tools, server.URL
}

// echo serves the HTML in each request's query.
func echo(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	fmt.Fprint(w, "<!doctype html>"+r.FormValue("html"))
}

// refIn returns the ref of the last control in text whose description begins with what.
func refIn(t *testing.T, text, what string) int {
	t.Helper()
	found := regexp.MustCompile(`\[(\d+) `+regexp.QuoteMeta(what)).FindAllStringSubmatch(text, -1)
	if found == nil {
		t.Fatalf("there is no %s in:\n%s", what, text)
	}
	ref, _ := strconv.Atoi(found[len(found)-1][1])
	return ref
}
