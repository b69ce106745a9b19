package wire

import (
	"cmp"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/preview"
)

// Failure is a provider's error, before it is worded for the user.
type Failure struct {
	Kind    error
	Message string

	status     int
	code       string
	param      string
	retry      bool
	retryAfter time.Duration
}

func (f *Failure) Error() string { return f.Message }

func responseFailure(resp *http.Response) *Failure {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 1<<20)) // What did arrive may still explain it.
	f := ParseFailure(resp.StatusCode, body)
	if should, err := strconv.ParseBool(resp.Header.Get("X-Should-Retry")); err == nil {
		f.retry = should
	}
	after := resp.Header.Get("Retry-After")
	if wait, err := time.ParseDuration(resp.Header.Get("Retry-After-Ms") + "ms"); err == nil {
		f.retryAfter = max(wait, 1)
	} else if wait, err := time.ParseDuration(after + "s"); err == nil {
		f.retryAfter = max(wait, 1)
	} else if at, err := http.ParseTime(after); err == nil {
		f.retryAfter = max(time.Until(at), 1)
	}
	return f
}

// ParseFailure reads an error body in any provider's shape. The status is 0 for
// an error inside a stream.
func ParseFailure(status int, body []byte) *Failure {
	value, _ := jsontree.Parse(body) // What is not JSON is shown as text.
	if list, ok := value.([]any); ok && len(list) > 0 {
		value = list[0]
	}
	outer, _ := value.(*jsontree.Object)
	e := cmp.Or(outer.Object("error"), outer)
	f := &Failure{status: status, param: e.Text("param"), code: cmp.Or(e.Text("code"), e.Text("status"), e.Text("type"))}
	f.Message = cmp.Or(e.Text("message"), e.Text("error"), e.Text("detail"), strings.TrimSpace(string(body)), http.StatusText(status))
	if upstream := e.Object("metadata").Text("raw"); upstream != "" {
		f.Message += ": " + upstream
	}
	f.Message = preview.Clip(f.Message, 2000)
	clues := f.code + " " + e.Text("type") + " " + f.Message
	for _, v := range e.List("details") {
		detail, _ := v.(*jsontree.Object)
		clues += " " + detail.Text("reason")
		if wait, err := time.ParseDuration(detail.Text("retryDelay")); err == nil {
			f.retryAfter = wait
		}
	}
	for _, key := range []string{"code", "status_code"} {
		if n, ok := e.Get(key).(jsontree.Number); ok && status == 0 {
			status, _ = strconv.Atoi(string(n))
		}
	}
	f.Kind = classify(status, strings.ToLower(clues))
	f.retry = slices.Contains([]error{toolpost.ErrRateLimit, toolpost.ErrUnavailable, toolpost.ErrBadGeneration}, f.Kind)
	return f
}

func classify(status int, clues string) error {
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(clues, p) })
	}
	switch {
	case status == http.StatusPaymentRequired, says("insufficient_quota", "billing_error", "credit balance is too low"):
		return toolpost.ErrQuota
	case status == http.StatusTooManyRequests, says("rate_limit_error", "rate_limit_exceeded") && status != http.StatusRequestEntityTooLarge:
		return toolpost.ErrRateLimit
	case status == http.StatusUnauthorized, status == http.StatusForbidden,
		says("api_key_invalid", "invalid_api_key", "incorrect api key", "authentication_error", "permission_error"):
		return toolpost.ErrAuth
	case status == http.StatusRequestEntityTooLarge, says("context_length_exceeded", "prompt is too long", "prompt too long", "too_many_prompt_tokens",
		"context window", "context length", "context size", "context limit", "maximum number of tokens", "maximum prompt length"):
		return toolpost.ErrContextOverflow
	case says("tool_use_failed"):
		return toolpost.ErrBadGeneration
	case status == http.StatusNotFound, says("model_not_found"):
		return toolpost.ErrUnknownModel
	case status == http.StatusRequestTimeout, status == http.StatusConflict, status >= 500, status == 0 && !says("invalid_"):
		return toolpost.ErrUnavailable
	}
	return toolpost.ErrBadRequest
}

var toolIndex = regexp.MustCompile(`(?i)(?:function_?declarations|\btools?)[.\[ ](\d+)`)

func (x *Exchange) report(f *Failure) error {
	e := &toolpost.ModelError{Kind: f.Kind, Model: x.Provider + "/" + x.Config.Name, Status: f.status, Code: f.code, Message: f.Message, RetryAfter: f.retryAfter}
	if key := x.Config.APIKey; len(key) >= 8 {
		e.Message = strings.ReplaceAll(e.Message, key, "[key]")
	}
	e.Advice = map[error]string{
		toolpost.ErrAuth:            "Check " + cmp.Or(x.KeyVariable, "your credentials") + ".",
		toolpost.ErrUnknownModel:    "Check the model's name, and the base URL if you set one.",
		toolpost.ErrRateLimit:       "Wait and resume the run, or name a fallback model.",
		toolpost.ErrQuota:           "Waiting will not help: check the account's billing.",
		toolpost.ErrContextOverflow: "Send less, offer fewer tools, or use a model with a larger context.",
		toolpost.ErrBadRequest:      "Check that this model takes the settings and tools that were sent.",
		toolpost.ErrBadGeneration:   "Try again, or use a stronger model.",
		toolpost.ErrUnavailable:     "Check that the server is up, then resume the run.",
	}[f.Kind]
	if matches := toolIndex.FindAllStringSubmatch(f.param+" "+f.Message, -1); matches != nil {
		if i, err := strconv.Atoi(matches[len(matches)-1][1]); err == nil && i < len(x.Transcript.Tools) {
			e.Advice = "Tool " + strconv.Itoa(i) + " is " + x.Transcript.Tools[i].Name + ". Fix its definition, or leave it out (--deny)."
		}
	}
	return e
}
