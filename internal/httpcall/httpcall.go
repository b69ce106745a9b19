// Package httpcall is what HTTP and OpenAPI tools share: a request that is safe
// to build from a model's values, and a reply that is fit for a model to read.
package httpcall

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/charsets"
	"github.com/toolpost/toolpost/internal/expand"
	"github.com/toolpost/toolpost/internal/preview"
)

// MaxReply is the size in bytes of the largest reply that is read.
const MaxReply = 16 << 20

// Request is the parts of a request that a call's arguments decide.
type Request struct {
	URL    string // without Query
	Query  []string
	Header http.Header
	Body   []byte
}

// AddQuery adds a parameter.
func (r *Request) AddQuery(name, value string) {
	r.Query = append(r.Query, Escape(name)+"="+Escape(value))
}

// Escape makes a value fit for any one part of a URL or a form.
func Escape(value string) string { return strings.ReplaceAll(url.QueryEscape(value), "+", "%20") }

// PathValue escapes a value for a path. It refuses one that could climb, also on
// a server that decodes slashes before it routes.
func PathValue(value string) (string, error) {
	segments := strings.FieldsFunc(value, func(r rune) bool { return r == '/' || r == '\\' || r == ';' })
	if len(segments) == 0 || slices.Contains(segments, "..") || value == "." {
		return "", errors.New(`cannot be empty or ".", or have ".." as a part, because it goes into a path`)
	}
	return Escape(value), nil
}

// Endpoint sends one tool's requests.
type Endpoint struct {
	Method string
	// Base is the address up to the first value that a call supplies.
	Base *url.URL
	// Build makes the request for some arguments.
	Build func(arguments []byte) (*Request, error)
	// Select trims a JSON reply to these dotted paths.
	Select []string
	// Secrets are the credentials that Build uses.
	Secrets []string
	// Unauthorized is the next step after a 401.
	Unauthorized string
	Client       *http.Client
}

// Tool returns the endpoint as a tool, with the effect that its method promises.
// For the guard it is one with the other tools of its host. Its replies are
// untrusted, and private too if it has credentials or the host is not public.
func (e *Endpoint) Tool(name, description string, input toolpost.JSON) *toolpost.Tool {
	t := &toolpost.Tool{Name: name, Description: description, InputSchema: input, Group: strings.ToLower(e.Base.Host),
		Flow: toolpost.Untrusted | toolpost.Sends, Handler: e.call, Preview: e.preview,
		Check: func(ctx context.Context, call toolpost.Call) error {
			_, _, err := e.request(ctx, call)
			return err
		}}
	switch e.Method {
	case http.MethodGet, http.MethodHead, http.MethodOptions:
		t.Effect = toolpost.ReadOnly
	case http.MethodPut, http.MethodDelete:
		t.Effect = toolpost.Idempotent
	}
	if len(e.Secrets) > 0 || !looksPublic(e.Base.Hostname()) {
		t.Flow |= toolpost.Private
	}
	return t
}

func looksPublic(host string) bool {
	if ip := net.ParseIP(host); ip != nil {
		return ip.IsGlobalUnicast() && !ip.IsPrivate()
	}
	dot := strings.LastIndex(host, ".")
	return dot >= 0 && !slices.Contains([]string{".internal", ".local", ".localhost", ".lan", ".corp", ".home", ".svc", ".arpa"}, strings.ToLower(host[dot:]))
}

func (e *Endpoint) request(ctx context.Context, call toolpost.Call) (*http.Request, []byte, error) {
	r, err := e.Build(call.Arguments)
	if err != nil {
		return nil, nil, err
	}
	req, err := http.NewRequestWithContext(ctx, e.Method, r.URL, bytes.NewReader(r.Body))
	if err != nil || req.URL.Host != e.Base.Host || slices.Contains(strings.Split(req.URL.EscapedPath(), "/"), "..") {
		return nil, nil, errors.New("- the values do not make a valid address")
	}
	req.URL.RawQuery = strings.Trim(req.URL.RawQuery+"&"+strings.Join(r.Query, "&"), "&")
	req.Header = http.Header{"User-Agent": {"toolpost"}}
	for name, values := range r.Header {
		if !httpguts.ValidHeaderFieldValue(strings.Join(values, "")) {
			return nil, nil, fmt.Errorf("- the value for the header %s cannot hold a line break or a control character", name)
		}
		req.Header[name] = values
	}
	return req, r.Body, nil
}

func (e *Endpoint) mask(text string) string {
	for _, secret := range e.Secrets {
		text = expand.Mask(text, []string{secret, Escape(secret)})
	}
	return text
}

func (e *Endpoint) preview(ctx context.Context, call toolpost.Call) (string, error) {
	req, body, err := e.request(ctx, call)
	if err != nil {
		return "", err
	}
	return e.mask(strings.TrimSpace(fmt.Sprintf("%s %s\n%s", e.Method, req.URL.Redacted(), body))), nil
}

func (e *Endpoint) call(ctx context.Context, call toolpost.Call) (toolpost.Output, error) {
	req, _, err := e.request(ctx, call)
	if err != nil {
		return toolpost.Output{}, err
	}
	taken := false // A 302 or 303 is a usual answer to a write that was made.
	client := *cmp.Or(e.Client, http.DefaultClient)
	client.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if next.Method != via[len(via)-1].Method {
			if next.Response.StatusCode == http.StatusMovedPermanently {
				return http.ErrUseLastResponse // The write was not made, and a GET's answer would pass for its own.
			}
			taken = true
		}
		if next.URL.Host != req.URL.Host || next.URL.Scheme != req.URL.Scheme || len(via) > 5 {
			return http.ErrUseLastResponse // The credentials are for this host alone.
		}
		return nil
	}
	out, err := e.send(&client, req)
	if err != nil && taken {
		err = fmt.Errorf("%w\nThe %s itself was answered with a redirect, so %w", err, e.Method, toolpost.ErrUncertain)
	}
	return out, err
}

func (e *Endpoint) send(client *http.Client, req *http.Request) (toolpost.Output, error) {
	resp, err := client.Do(req)
	if err != nil {
		if failed, ok := errors.AsType[*url.Error](err); ok {
			failed.URL = req.URL.Scheme + "://" + req.URL.Host // The rest may hold a key.
		}
		return toolpost.Output{}, err
	}
	defer resp.Body.Close()
	out, err := e.read(resp)
	if err == nil && resp.StatusCode < 300 {
		return toolpost.Output{Text: cmp.Or(Select(out.Text, e.Select), "HTTP "+resp.Status), Media: out.Media}, nil
	}
	if err != nil {
		return toolpost.Output{}, fmt.Errorf("the answer was HTTP %s, but its body was not read: %w", resp.Status, err)
	}
	err = errors.New(strings.TrimSpace("HTTP " + resp.Status + "\n" + preview.Clip(out.Text, 4000)))
	switch code := resp.StatusCode; {
	case code < 400:
		err = fmt.Errorf("%w\nThe redirect to %s was not followed", err, e.mask(resp.Header.Get("Location")))
	case code == http.StatusBadGateway || code == http.StatusGatewayTimeout:
		err = fmt.Errorf("%w\nA proxy lost the server, so %w", err, toolpost.ErrUncertain)
	case code == http.StatusUnauthorized && e.Unauthorized != "":
		err = toolpost.Hint(err, e.Unauthorized)
	case resp.Header.Get("Retry-After") != "":
		err = fmt.Errorf("%w\nRetry-After: %s", err, resp.Header.Get("Retry-After"))
	}
	return toolpost.Output{}, err
}

func (e *Endpoint) read(resp *http.Response) (toolpost.Output, error) {
	body, err := io.ReadAll(io.LimitReader(resp.Body, MaxReply+1))
	if err != nil {
		return toolpost.Output{}, err
	} else if len(body) > MaxReply {
		return toolpost.Output{}, fmt.Errorf("it is over the limit of %d MB", MaxReply>>20)
	}
	declared := resp.Header.Get("Content-Type")
	kind, _, _ := mime.ParseMediaType(declared) // Without one, the bytes decide.
	if len(body) > 0 && slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf"}, kind) {
		return toolpost.Output{Media: []toolpost.Media{{Type: kind, Data: body}}}, nil
	}
	text := charsets.Decode(body, declared)
	readable := utf8.Valid(body) || strings.HasPrefix(http.DetectContentType(body), "text/")
	if strings.HasPrefix(kind, "text/") || readable && !strings.Contains(text, "\x00") {
		return toolpost.Output{Text: e.mask(text)}, nil
	}
	return toolpost.Output{Text: fmt.Sprintf("(%d bytes of %s)", len(body), cmp.Or(kind, "binary data"))}, nil
}
