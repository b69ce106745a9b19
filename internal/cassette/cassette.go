// Package cassette records HTTP traffic to a file and plays it back.
package cassette

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpost/toolpost/internal/wire"
)

const version = 1

// Cassette is a conversation with a provider. It holds no headers, and no keys.
type Cassette struct {
	Version   int         `json:"version"`
	Exchanges []*Exchange `json:"exchanges"`

	mu     sync.Mutex
	played int
}

// Exchange is one request and its response.
type Exchange struct {
	Request struct {
		Method string         `json:"method"`
		Path   string         `json:"path"`
		Body   jsontext.Value `json:"body"`
	} `json:"request"`
	Response struct {
		Status      int    `json:"status"`
		ContentType string `json:"content_type"`
		RetryAfter  string `json:"retry_after,omitempty"`
		Body        string `json:"body"`
	} `json:"response"`
}

// Parse reads a recording.
func Parse(data []byte) (*Cassette, error) {
	c := &Cassette{}
	switch err := json.Unmarshal(data, c); {
	case c.Version > version:
		return nil, fmt.Errorf("the recording has format %d, and this toolpost reads up to %d: upgrade toolpost", c.Version, version)
	case err != nil:
		return nil, fmt.Errorf("not a recording: %w", err)
	}
	for _, x := range c.Exchanges {
		if x == nil {
			return nil, errors.New("not a recording: an exchange is null")
		}
	}
	return c, nil
}

// RoundTrip answers requests with the recorded responses, in order. It opens no connection.
func (c *Cassette) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Body != nil {
		req.Body.Close()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.played == len(c.Exchanges) {
		return nil, fmt.Errorf("the recording has only %d responses, and the run wants another (%w)", c.played, wire.ErrFinal)
	}
	r := c.Exchanges[c.played].Response
	c.played++
	// The wait that a recorded error asked for has long passed.
	header := http.Header{"Content-Type": {r.ContentType}, "Retry-After-Ms": {"0"}}
	return &http.Response{StatusCode: r.Status, Header: header, Body: io.NopCloser(strings.NewReader(r.Body)), Request: req}, nil
}

// Recorder is a transport that keeps what passes through it.
type Recorder struct {
	Next http.RoundTripper

	cassette Cassette
}

// RoundTrip sends the request on. The response still streams.
func (r *Recorder) RoundTrip(req *http.Request) (*http.Response, error) {
	var keys []string
	for _, name := range []string{"Authorization", "X-Api-Key", "Api-Key", "X-Goog-Api-Key"} {
		if key := strings.TrimPrefix(req.Header.Get(name), "Bearer "); len(key) >= 8 {
			keys = append(keys, key, "[key]")
		}
	}
	scrub := strings.NewReplacer(keys...).Replace
	x := &Exchange{}
	x.Request.Method, x.Request.Path = req.Method, req.URL.Path
	if req.GetBody != nil {
		body, err := req.GetBody()
		if err != nil {
			return nil, err
		}
		text, err := io.ReadAll(body)
		if value := jsontext.Value(scrub(string(text))); err == nil && value.IsValid() {
			x.Request.Body = value
		}
	}
	resp, err := r.Next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	x.Response.Status, x.Response.ContentType, x.Response.RetryAfter = resp.StatusCode, resp.Header.Get("Content-Type"), resp.Header.Get("Retry-After")
	r.cassette.mu.Lock()
	defer r.cassette.mu.Unlock()
	r.cassette.Exchanges = append(r.cassette.Exchanges, x)
	resp.Body = &tee{ReadCloser: resp.Body, done: func(body string) {
		r.cassette.mu.Lock()
		defer r.cassette.mu.Unlock()
		x.Response.Body = scrub(body)
	}}
	return resp, nil
}

// Save writes what has been recorded, for the user's eyes alone.
func (r *Recorder) Save(path string) error {
	r.cassette.mu.Lock()
	defer r.cassette.mu.Unlock()
	r.cassette.Version = version
	data, err := json.Marshal(&r.cassette, jsontext.WithIndent(" "), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(data, '\n'), 0o600)
}

type tee struct {
	io.ReadCloser
	seen bytes.Buffer
	done func(body string)
}

func (t *tee) Read(p []byte) (int, error) {
	n, err := t.ReadCloser.Read(p)
	t.seen.Write(p[:n])
	return n, err
}

func (t *tee) Close() error {
	t.done(t.seen.String())
	return t.ReadCloser.Close()
}
