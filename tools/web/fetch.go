package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/charsets"
	"github.com/toolpost/toolpost/internal/netguard"
	"github.com/toolpost/toolpost/internal/preview"
)

const (
	largestBody = 5 << 20 // once decompressed
	pageSize    = 20_000
)

type fetchInput struct {
	URL    string `json:"url" maxLength:"8000" desc:"The whole address, such as https://example.com/docs"`
	Offset int    `json:"offset,omitzero" min:"0" desc:"Where to read on, as the page before said"`
}

func (in fetchInput) Check() error {
	if u, err := url.Parse(in.URL); err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return fmt.Errorf("%q is not a web address: it must begin with https:// or http://", preview.Clip(in.URL, 200))
	}
	return nil
}

type pageKey struct{ run, url string }

func (t *Toolset) fetchTool() *toolpost.Tool {
	tool := toolpost.Func("fetch_url", "Gets a web page or an API's answer. Use it when you have the exact address. "+
		"Do not use it for local files, or with an address that you guessed. Returns pages as Markdown, and JSON and text as they are.",
		t.fetch, toolpost.ReadOnly)
	tool.Group, tool.Flow = "web", toolpost.Untrusted|toolpost.Sends
	tool.Destination = func(call toolpost.Call) string {
		if in, _ := toolpost.Arguments[fetchInput](call); in.Offset == 0 {
			return in.URL
		}
		return "" // Reading on uses our copy.
	}
	return tool
}

func (t *Toolset) fetch(ctx context.Context, in fetchInput) (toolpost.Output, error) {
	scope := toolpost.ScopeOf(ctx)
	key := pageKey{scope.Run(), in.URL}
	text, kept := t.pages.Get(key)
	switch {
	case in.Offset > 0 && kept:
	case in.Offset > 0 && scope.Holds()&toolpost.Private != 0: // The guard was told that this call sends nothing.
		return toolpost.Output{}, toolpost.Hint(errors.New("there is no copy of that page to read on from"), "fetch it with no offset first")
	default:
		out, err := t.download(ctx, in.URL)
		if err != nil || len(out.Media) > 0 {
			return out, err
		}
		if text = out.Text; len(text) > pageSize {
			t.pages.Add(key, text)
		}
	}
	if in.Offset > len(text) {
		return toolpost.Output{}, fmt.Errorf("offset %d is past the end: the page has %d bytes", in.Offset, len(text))
	}
	rest := preview.Tail(text, len(text)-in.Offset)
	out := toolpost.Output{Text: preview.Head(rest, pageSize)}
	if len(out.Text) == len(rest) {
		return out, nil
	}
	if cut := strings.LastIndexByte(out.Text, '\n'); cut > pageSize/2 {
		out.Text = out.Text[:cut+1]
	}
	end := len(text) - len(rest) + len(out.Text)
	out.Text += fmt.Sprintf("\n[Bytes %d to %d of %d. Call again with offset %[2]d.]", in.Offset, end, len(text))
	if in.Offset == 0 && jsontext.Value(text).IsValid() {
		out.Data = toolpost.JSON(text) // A script gets the whole value.
	}
	return out, nil
}

func (t *Toolset) download(ctx context.Context, address string) (out toolpost.Output, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return out, err
	}
	req.URL.RawQuery = escapeQuery(req.URL.RawQuery)
	req.Header.Set("User-Agent", "toolpost")
	req.Header.Set("Accept", "text/markdown, text/html, application/json, */*;q=0.8")
	resp, err := t.client.Do(req)
	if refusal, ok := errors.AsType[*netguard.RefusedError](err); ok {
		return out, toolpost.Hint(refusal, fmt.Sprintf("only the user can allow it, with -T web=%s (web.Options.Allow in Go)", refusal.Allow))
	} else if err != nil {
		return out, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, largestBody+1))
	if err != nil {
		return out, fmt.Errorf("reading %s: %w", address, err)
	}
	if out, err = render(ctx, resp, body); resp.StatusCode >= http.StatusBadRequest {
		return toolpost.Output{}, fmt.Errorf("HTTP %s\n%s", resp.Status, preview.Clip(out.Text, 4000))
	}
	return out, err
}

// escapeQuery escapes what a browser would. Package http sends a query as it is
// typed, and servers refuse one with a space.
func escapeQuery(query string) string {
	var escaped []byte
	for _, b := range []byte(query) {
		if b <= ' ' || b > '~' || b == '"' || b == '<' || b == '>' {
			escaped = fmt.Appendf(escaped, "%%%02X", b)
		} else {
			escaped = append(escaped, b)
		}
	}
	return string(escaped)
}

// largestImage stays under the strictest provider's 5 MB once it is encoded.
const largestImage = 3_750_000

func render(ctx context.Context, resp *http.Response, body []byte) (out toolpost.Output, err error) {
	declared, sniffed := resp.Header.Get("Content-Type"), http.DetectContentType(body)
	kind, cut := strings.ToLower(declared), len(body) > largestBody
	if cut { // Half a character would spoil the guess at the charset.
		body = []byte(preview.Head(string(body), largestBody))
	}
	switch {
	case len(body) <= largestImage && slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, sniffed):
		out.Media = []toolpost.Media{{Type: sniffed, Data: body}}
	case strings.Contains(kind, "html") || kind == "" && strings.HasPrefix(sniffed, "text/html"):
		out.Text, err = markdown(ctx, charsets.Decode(body, declared), resp.Request.URL)
	case strings.HasPrefix(kind, "text/") || strings.HasPrefix(sniffed, "text/"):
		out.Text = charsets.Decode(body, declared)
	default:
		out.Text = fmt.Sprintf("This is a binary file (%s), which cannot be shown as text.", sniffed)
	}
	if cut {
		out.Text = fmt.Sprintf("[Truncated: only the first %s were downloaded.]\n%s", humanize.IBytes(largestBody), out.Text)
	}
	return out, err
}
