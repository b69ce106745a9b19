package provider_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/go-json-experiment/json"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/testenv"
	"github.com/toolpost/toolpost/provider"
	"github.com/toolpost/toolpost/provider/endpoint"
)

type exchange struct {
	Request  struct{ Body toolpost.JSON }
	Response struct {
		Status int
		Body   string
	}
	Expect struct {
		Text  string
		Calls []struct {
			ID, Name  string
			Arguments toolpost.JSON
		}
		Stop  string
		Error toolpost.JSON
	}
}

type recording struct {
	name      string
	API       string
	Exchanges []exchange
}

func recordings(t testing.TB) (all []recording) {
	paths, _ := filepath.Glob(filepath.Join(testenv.Data(t, "recordings"), "*", "*.json"))
	for _, path := range paths {
		text, err := os.ReadFile(path)
		r := recording{name: strings.TrimSuffix(filepath.Base(path), ".json")}
		if err = cmp.Or(err, json.Unmarshal(text, &r, json.MatchCaseInsensitiveNames(true))); err != nil {
			t.Fatal(err)
		}
		r.API = map[string]string{"anthropic-messages": "anthropic", "openai-responses": "openai", "openai-chat": "openai-chat", "gemini": "gemini"}[r.API]
		all = append(all, r)
	}
	if len(all) != 294 {
		t.Fatalf("found %d recordings, want 294", len(all))
	}
	return all
}

// canned is a transport that gives one response, and keeps the last request.
type canned struct {
	status   int
	body     string
	bytewise bool
	sent     string
	header   http.Header
	url      string
}

func (c *canned) RoundTrip(req *http.Request) (*http.Response, error) {
	sent, err := io.ReadAll(req.Body)
	c.sent, c.header, c.url = string(sent), req.Header, req.URL.String()
	var body io.Reader = strings.NewReader(c.body)
	if c.bytewise {
		body = iotest.OneByteReader(body)
	}
	return &http.Response{StatusCode: cmp.Or(c.status, 200), Body: io.NopCloser(body)}, err
}

func open(t testing.TB, name string, transport http.RoundTripper) toolpost.Model {
	t.Helper()
	if !strings.Contains(name, "/") {
		name += "/model"
	}
	model, err := provider.Open(t.Context(), name, endpoint.Config{APIKey: "test-key-0123", Client: &http.Client{Transport: transport}, Retries: -1, Window: 1 << 20, Price: &toolpost.Price{}})
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func ask(messages ...*toolpost.Message) *toolpost.Request {
	return &toolpost.Request{Messages: append([]*toolpost.Message{{Role: toolpost.RoleUser, Text: "hi"}}, messages...)}
}

func sameJSON(a, b toolpost.JSON) bool {
	a, b = a.Clone(), b.Clone()
	return a.Canonicalize() == nil && b.Canonicalize() == nil && bytes.Equal(a, b)
}

// wantedKind says what a recorded error is, going by what its recording was made to show.
func wantedKind(name string, status int) error {
	for _, rule := range []struct {
		pattern string
		kind    error
	}{
		{`auth-error`, toolpost.ErrAuth},
		{`^openai--error-1`, toolpost.ErrQuota},
		{`name-suggestion|tool-regular-error`, toolpost.ErrUnknownModel},
		{`tool-use-failed`, toolpost.ErrBadGeneration},
	} {
		if regexp.MustCompile(rule.pattern).MatchString(name) {
			return rule.kind
		}
	}
	if status == http.StatusTooManyRequests { // Azure and Gemini say this of a long prompt too.
		return toolpost.ErrRateLimit
	} else if strings.Contains(name, "context-length") {
		return toolpost.ErrContextOverflow
	}
	return toolpost.ErrBadRequest
}

func TestRecordingsDecode(t *testing.T) {
	stops := map[string]toolpost.Stop{"pause_turn": toolpost.StopPaused, "length": toolpost.StopTruncated, "MAX_TOKENS": toolpost.StopTruncated,
		"SAFETY": toolpost.StopRefused, "UNEXPECTED_TOOL_CALL": toolpost.StopMalformed}
	for _, r := range recordings(t) {
		for i, x := range r.Exchanges {
			for _, bytewise := range []bool{false, true} {
				t.Run(fmt.Sprint(r.API, "/", r.name, "/", i, "/", bytewise), func(t *testing.T) {
					req, streamed := ask(), ""
					req.OnDelta = func(d toolpost.Delta) { streamed += d.Text }
					reply, err := open(t, r.API, &canned{status: x.Response.Status, body: x.Response.Body, bytewise: bytewise}).Generate(t.Context(), req)
					if x.Response.Status != http.StatusOK || x.Expect.Error != nil {
						e, ok := errors.AsType[*toolpost.ModelError](err)
						if want := wantedKind(r.name, x.Response.Status); !ok || !errors.Is(err, want) || e.Advice == "" || strings.HasPrefix(e.Message, "{") {
							t.Fatalf("got %v, want %v", err, want)
						}
						return
					} else if err != nil {
						t.Fatal(err)
					}
					if m := reply.Message; m.Text != x.Expect.Text || streamed != m.Text || len(m.Calls) != len(x.Expect.Calls) {
						t.Fatalf("got %q (streamed %q) and %d calls, want %q and %d", m.Text, streamed, len(m.Calls), x.Expect.Text, len(x.Expect.Calls))
					}
					for i, want := range x.Expect.Calls {
						if got := reply.Message.Calls[i]; got.Name != want.Name || cmp.Or(want.ID, got.ID) != got.ID || !sameJSON(got.Arguments, want.Arguments) {
							t.Errorf("got call %s %s %s, want %s", got.ID, got.Name, got.Arguments, want)
						}
					}
					if reply.Stop != cmp.Or(stops[x.Expect.Stop], toolpost.StopDone) || reply.Detail != x.Expect.Stop {
						t.Errorf("got stop %s (%s), want %s", reply.Stop, reply.Detail, x.Expect.Stop)
					}
					if reply.Usage.InputTokens == 0 && regexp.MustCompile(`"(input_tokens|prompt_tokens|promptTokenCount)": ?[1-9]`).MatchString(x.Response.Body) {
						t.Error("the usage was not read")
					}
				})
			}
		}
	}
}

// state collects the ids and the reasoning state in a request.
func state(value any, key string, found map[string]bool) {
	switch v := value.(type) {
	case string:
		if slices.Contains([]string{"id", "call_id", "tool_call_id", "tool_use_id", "signature", "thoughtSignature", "thought_signature", "thinking",
			"encrypted_content", "reasoning_content", "reasoning", "container", "data", "phase", "namespace"}, key) && v != "" {
			found[strings.NewReplacer("-", "+", "_", "/").Replace(v)] = true // Google's clients switch between the base64 alphabets.
		}
	case []any:
		for _, item := range v {
			state(item, key, found)
		}
	case *jsontree.Object:
		for key, member := range v.All() {
			state(member, key, found)
		}
	}
}

func stateOf(texts ...string) map[string]bool {
	found := map[string]bool{}
	for _, text := range texts {
		value, _ := jsontree.Parse([]byte(strings.TrimPrefix(text, "data:")))
		state(value, "", found)
	}
	return found
}

// answered appends a reply to a history, after a trip through the journal's form.
func answered(t testing.TB, history []*toolpost.Message, reply *toolpost.Reply) []*toolpost.Message {
	messages := toolpost.RepairHistory(append(history, reply.Message))
	if len(reply.Message.Calls) == 0 && reply.Stop != toolpost.StopPaused {
		messages = append(messages, &toolpost.Message{Role: toolpost.RoleUser, Text: "go on"})
	}
	stored, err := (&toolpost.Record{Version: 1, Kind: toolpost.KindHistory, Messages: messages}).Encode()
	record, decodeErr := toolpost.DecodeRecord(stored)
	if err = cmp.Or(err, decodeErr); err != nil {
		t.Fatal(err)
	}
	return record.Messages
}

func TestNextRequestCarriesTheRecordedState(t *testing.T) {
	checked := 0
	for _, r := range recordings(t) {
		for i := 0; i+1 < len(r.Exchanges); i++ {
			x, transport := r.Exchanges[i], &canned{body: r.Exchanges[i].Response.Body}
			if x.Response.Status != http.StatusOK || x.Expect.Error != nil {
				continue
			}
			model := open(t, r.API, transport)
			reply, err := model.Generate(t.Context(), ask())
			if err != nil {
				t.Fatal(err)
			}
			next := ask(answered(t, nil, reply)...)
			_, _ = model.Generate(t.Context(), next)
			if problem := checkRequest(r.API, transport.sent); problem != nil {
				t.Errorf("%s/%s/%d: %v", r.API, r.name, i, problem)
			}

			// What the recorded client added to its next request, and got from the provider.
			before, ours := stateOf(string(x.Request.Body)), stateOf(transport.sent)
			given := stateOf(append(strings.Split(x.Response.Body, "\n"), x.Response.Body)...)
			given[strings.NewReplacer("-", "+", "_", "/").Replace(reply.Message.Reasoning)] = true
			for value := range stateOf(string(r.Exchanges[i+1].Request.Body)) {
				// A container serves only the turn that made it.
				if before[value] || !given[value] || strings.HasPrefix(value, "container/") && len(reply.Message.Calls) == 0 {
					continue
				}
				if checked++; !ours[value] {
					t.Errorf("%s/%s/%d: our request lacks %.60s", r.API, r.name, i, value)
				}
			}
		}
	}
	if checked < 250 {
		t.Errorf("only %d values were checked", checked)
	}
}

func TestRecordedRepliesMoveToEveryOtherProvider(t *testing.T) {
	for _, r := range recordings(t) {
		x := r.Exchanges[0]
		reply, err := open(t, r.API, &canned{status: x.Response.Status, body: x.Response.Body}).Generate(t.Context(), ask())
		if err != nil {
			continue
		}
		history := answered(t, nil, reply)
		for _, target := range []string{"anthropic", "openai", "mistral", "gemini"} {
			if target == r.API {
				continue
			}
			var transport canned
			_, _ = open(t, target, &transport).Generate(t.Context(), ask(history...))
			if problem := checkRequest(target, transport.sent); problem != nil {
				t.Errorf("%s to %s: %v", r.name, target, problem)
			}
			for _, secret := range regexp.MustCompile(`"(?:signature|thoughtSignature|encrypted_content)": ?"([\w+/-]{40})`).FindAllStringSubmatch(x.Response.Body, 5) {
				if strings.Contains(transport.sent, secret[1]) {
					t.Errorf("%s: its reasoning state went to %s", r.name, target)
				}
			}
		}
	}
}
