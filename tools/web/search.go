package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/preview"
)

// Engine searches the web. The user chose it, so the address rules do not apply to it.
type Engine interface {
	// Search returns the best hits. Any beyond limit are ignored.
	Search(ctx context.Context, query string, limit int) ([]Hit, error)
}

// Hit is a page that a search found.
type Hit struct{ Title, URL, Summary string }

type searchInput struct {
	Query string `json:"query" minLength:"1" maxLength:"400" desc:"A few keywords"`
	Limit int    `json:"limit" min:"1" max:"20" default:"5" desc:"The most results to return"`
}

func searchTool(engine Engine) *toolpost.Tool {
	tool := toolpost.Func("web_search", "Searches the web. Use it for recent facts, or to find a page's address. "+
		"Do not use it when you have the address; use fetch_url. Returns the title, address and a summary of each page.",
		func(ctx context.Context, in searchInput) (string, error) {
			hits, err := engine.Search(ctx, in.Query, in.Limit)
			var entries []string
			for _, hit := range hits[:min(len(hits), in.Limit)] {
				entries = append(entries, hit.Title+"\n"+hit.URL+"\n"+preview.Clip(hit.Summary, 500))
			}
			return cmp.Or(strings.Join(entries, "\n\n"), fmt.Sprintf("No matches on the web for %q. Try fewer or other words.", in.Query)), err
		}, toolpost.ReadOnly)
	tool.Group, tool.Flow = "web", toolpost.Untrusted|toolpost.Sends
	tool.Destination = func(toolpost.Call) string { return "the search engine" }
	return tool
}

// SearXNG is an [Engine] on a SearXNG server that has the json format turned on.
type SearXNG struct{ URL string }

// Search implements [Engine].
func (s SearXNG) Search(ctx context.Context, query string, _ int) (hits []Hit, err error) {
	var reply struct {
		Results []struct{ Title, URL, Content string }
	}
	endpoint := strings.TrimSuffix(strings.TrimSuffix(s.URL, "/"), "/search") + "/search"
	if err := getJSON(ctx, endpoint, url.Values{"q": {query}, "format": {"json"}}, http.Header{}, &reply); err != nil {
		return nil, fmt.Errorf("SearXNG, which needs json among search.formats in its settings: %w", err)
	}
	for _, r := range reply.Results {
		hits = append(hits, Hit{r.Title, r.URL, r.Content})
	}
	return hits, nil
}

// Brave is an [Engine] on the Brave Search API.
type Brave struct {
	// URL defaults to Brave's, and only then does APIKey default to BRAVE_API_KEY.
	URL, APIKey string
}

// Search implements [Engine].
func (b Brave) Search(ctx context.Context, query string, limit int) (hits []Hit, err error) {
	if b.URL == "" {
		b = Brave{"https://api.search.brave.com/res/v1/web/search", cmp.Or(b.APIKey, os.Getenv("BRAVE_API_KEY"))}
		if b.APIKey == "" {
			return nil, errors.New("searching with Brave needs a key in BRAVE_API_KEY")
		}
	}
	var reply struct {
		Web struct {
			Results []struct{ Title, URL, Description string }
		}
	}
	parameters := url.Values{"q": {query}, "count": {strconv.Itoa(limit)}, "text_decorations": {"false"}}
	if err := getJSON(ctx, b.URL, parameters, http.Header{"X-Subscription-Token": {b.APIKey}}, &reply); err != nil {
		return nil, fmt.Errorf("searching with Brave: %w", err)
	}
	for _, r := range reply.Web.Results {
		hits = append(hits, Hit{html.UnescapeString(r.Title), r.URL, html.UnescapeString(r.Description)})
	}
	return hits, nil
}

func getJSON(ctx context.Context, endpoint string, parameters url.Values, header http.Header, reply any) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoint+"?"+parameters.Encode(), nil)
	if err != nil {
		return err
	}
	req.Header = header
	req.Header.Set("Accept", "application/json")
	// A query can make SearXNG redirect to any site, and a redirect would carry Brave's key.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, largestBody))
	if err != nil {
		return err
	} else if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("HTTP %s: %s", resp.Status, preview.Clip(string(body), 300))
	}
	return json.Unmarshal(body, reply, json.MatchCaseInsensitiveNames(true))
}
