package web_test

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/toolpost/toolpost"
	tt "github.com/toolpost/toolpost/internal/tooltest"
	"github.com/toolpost/toolpost/tools/web"
)

type site struct {
	*httptest.Server
	host string
	hits atomic.Int32
}

func serve(t *testing.T, handler http.HandlerFunc) *site {
	s := &site{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.hits.Add(1)
		handler(w, r)
	}))
	t.Cleanup(s.Close)
	s.host = s.Listener.Addr().String()
	return s
}

func content(kind, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", kind)
		fmt.Fprint(w, body)
	}
}

func toolset(t *testing.T, opts web.Options) *web.Toolset {
	set, err := web.New(opts)
	tt.Must(t, err)
	t.Cleanup(func() { set.Close() })
	return set
}

func allowing(t *testing.T, s *site) tt.Caller {
	return tt.Open(t, toolset(t, web.Options{Allow: []string{s.host}}))
}

func TestOnlyNamedLocalHostsAreReached(t *testing.T) {
	unlisted := serve(t, content("text/plain", "admin"))
	listed := serve(t, http.RedirectHandler(unlisted.URL, http.StatusFound).ServeHTTP)
	tt.Contains(t, tt.Open(t, toolset(t, web.Options{})).Fails("fetch_url", "url", listed.URL), "-T web="+listed.host)
	c := allowing(t, listed)
	tt.Contains(t, c.Fails("fetch_url", "url", unlisted.URL), "-T web="+unlisted.host)
	tt.Contains(t, c.Fails("fetch_url", "url", listed.URL), "refused to connect to "+unlisted.host)
	tt.Equal(t, fmt.Sprint(listed.hits.Load(), unlisted.hits.Load()), "1 0")
	for _, url := range []string{"file:///notes.txt", "site.test/page", "http://"} {
		tt.Contains(t, c.Fails("fetch_url", "url", url), "https://")
	}
}

// rebinding answers with a public address once, and a private one from then on.
type rebinding struct{ asked atomic.Bool }

func (r *rebinding) LookupNetIP(context.Context, string, string) ([]netip.Addr, error) {
	return []netip.Addr{netip.MustParseAddr(map[bool]string{false: "93.184.215.14", true: "10.0.0.1"}[r.asked.Swap(true)])}, nil
}

func TestANameThatTurnsPrivateIsRefused(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Connection", "close")
		fmt.Fprint(w, "hello")
	})
	c := tt.Open(t, toolset(t, web.Options{Resolver: &rebinding{}, Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
		tt.Equal(t, address, "93.184.215.14:80")
		return new(net.Dialer).DialContext(ctx, network, s.host)
	}}))
	tt.Equal(t, c.OK("fetch_url", "url", "http://site.test/"), "hello")
	tt.Contains(t, c.Fails("fetch_url", "url", "http://site.test/"), "10.0.0.1 is a local")
}

func TestContent(t *testing.T) {
	padding := "<!--" + strings.Repeat(" ", 2000) + "-->"
	for _, c := range []struct{ kind, body, want string }{
		{"text/html", `<title>T</title><nav>Menu</nav><main><h2>Hi</h2><script>x()</script><p>A <a href="b?c=1">link</a></p>` +
			`<table><tr><td>k<td>v<tr><td>1<td>2</table></main>`, "Title: T\n\n## Hi\n\nA [link](URL/docs/b?c=1)\n\n| k | v |\n|---|---|\n| 1 | 2 |"},
		{"text/html; charset=iso-8859-1", "<p>caf\xe9", "café"},
		{"text/html", "<meta charset=shift_jis><p>\x93\xfa\x96\x7b", "日本"},
		{"text/html", padding + "<p>café", "café"},
		{"text/plain; charset=utf-16le", "h\x00\xe9\x00", "hé"},
		{"application/json", `{"a": "<b>é</b>"}`, `{"a": "<b>é</b>"}`},
		{"text/plain", "<b>*x*</b>", "<b>*x*</b>"},
		{"application/zip", "PK\x03\x04\x00", "This is a binary file (application/zip), which cannot be shown as text."},
	} {
		s := serve(t, content(c.kind, c.body))
		tt.Equal(t, allowing(t, s).OK("fetch_url", "url", s.URL+"/docs/a"), strings.ReplaceAll(c.want, "URL", s.URL))
	}
	s := serve(t, content("image/png", "\x89PNG\r\n\x1a\n\x00"))
	tt.Equal(t, allowing(t, s).Result("fetch_url", "url", s.URL).Media[0].Type, "image/png")
}

func TestAFailureComesWithItsStatusAndBody(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no such order", http.StatusNotFound) })
	tt.Contains(t, allowing(t, s).Fails("fetch_url", "url", s.URL), "404", "no such order")
	loop := serve(t, http.RedirectHandler("/", http.StatusFound).ServeHTTP)
	tt.Contains(t, allowing(t, loop).Fails("fetch_url", "url", loop.URL), "10 redirects")
}

func TestAnEndlessBodyIsCapped(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		w.Header().Set("Content-Type", "text/plain")
		zipped, _ := gzip.NewWriterLevel(w, gzip.HuffmanOnly)
		for block, err := strings.Repeat("€uro ", 10_000), error(nil); err == nil; {
			_, err = io.WriteString(zipped, block)
		}
	})
	tt.Contains(t, allowing(t, s).OK("fetch_url", "url", s.URL), "only the first 5.0 MiB", "€uro", "Call again with offset")
}

func TestPagesComeFromOneDownload(t *testing.T) {
	body := strings.Repeat("a line é\n", 3000) + strings.Repeat("€", 9000)
	s := serve(t, content("text/plain", body))
	c, read := allowing(t, s), ""
	footer := regexp.MustCompile(`\n\[Bytes .* offset (\d+)\.\]$`)
	for m := []string{"", "0"}; m != nil; {
		page := c.OK("fetch_url", "url", s.URL, "offset", m[1])
		read, m = read+footer.ReplaceAllString(page, ""), footer.FindStringSubmatch(page)
	}
	tt.Equal(t, read == body && s.hits.Load() == 1, true)
}

func TestAnOffsetIsNoWayPastTheGuard(t *testing.T) {
	s := serve(t, content("text/plain", "hello"))
	private := toolpost.Func("private", "", func(context.Context, struct{}) (string, error) { return "4711", nil }, toolpost.ReadOnly)
	private.Flow = toolpost.Private | toolpost.Untrusted
	c := tt.Open(t, toolpost.Join(private, toolset(t, web.Options{Allow: []string{s.host}})))
	tt.Equal(t, c.OK("fetch_url", "url", s.URL, "offset", 1), "ello")
	c.OK("private")
	tt.Contains(t, c.Fails("fetch_url", "url", s.URL+"/4711", "offset", 1), "no offset")
	tt.Equal(t, s.hits.Load(), 1)
}

func TestSearchEngines(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch q := r.URL.Query(); {
		case q.Get("q") == "!!elsewhere":
			http.Redirect(w, r, "/elsewhere", http.StatusFound)
		case q.Get("q") != "a&b c":
			fmt.Fprint(w, `{}`)
		case r.URL.Path == "/search" && q.Get("format") == "json":
			fmt.Fprint(w, `{"results":[{"title":"A & B","url":"https://a.test/","content":"About"},{"title":"Second"}]}`)
		case r.Header.Get("X-Subscription-Token") == "key" && q.Get("count") == "1":
			fmt.Fprint(w, `{"web":{"results":[{"title":"A &amp; B","url":"https://a.test/","description":"About"}]}}`)
		}
	})
	for _, engine := range []web.Engine{web.SearXNG{URL: s.URL + "/"}, web.Brave{URL: s.URL, APIKey: "key"}} {
		c := tt.Open(t, toolset(t, web.Options{Search: engine}))
		tt.Equal(t, c.OK("web_search", "query", "a&b c", "limit", 1), "A & B\nhttps://a.test/\nAbout")
		tt.Contains(t, c.OK("web_search", "query", "nothing"), `No matches on the web for "nothing"`)
		tt.Contains(t, c.Fails("web_search", "query", "!!elsewhere"), "302")
	}
}

func TestAQueryIsSentAsABrowserWould(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RequestURI) })
	tt.Equal(t, allowing(t, s).OK("fetch_url", "url", s.URL+`/a b?q="é a"&r=1%2B1+2`), "/a%20b?q=%22%C3%A9%20a%22&r=1%2B1+2")
}
