// Package fakeapi is a scripted model behind all four wire protocols, for tests
// and benchmarks. It shares no code with the providers.
package fakeapi

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"
)

// Protocols are the providers' names for the protocols.
var Protocols = []string{"anthropic", "openai", "openai-chat", "gemini"}

// Call is a call in a [Turn].
type Call struct{ Name, Arguments string }

// Turn is one reply.
type Turn struct {
	Text  string
	Calls []Call
	// Truncated ends it as if at the output limit.
	Truncated bool
	// Drop, if set, ends the response just before the first event that has this text.
	Drop string
	// Status, if set, is sent with Text as the body, in place of a reply.
	Status int
	// Wait is the time before the first event, and Pace the time before each one.
	Wait, Pace time.Duration
	// Spread, if set, spaces the events evenly over this time.
	Spread time.Duration
}

// Say is a turn that answers.
func Say(text string) Turn { return Turn{Text: text} }

// Calls is a turn that calls tools, given as alternating names and arguments.
// The calls of step s, from 1, get the ids call_s_1, call_s_2 and so on.
func Calls(namesAndArguments ...string) (turn Turn) {
	for pair := range slices.Chunk(namesAndArguments, 2) {
		turn.Calls = append(turn.Calls, Call{pair[0], pair[1]})
	}
	return turn
}

// Script returns the reply to a request. step counts from 1.
type Script func(step int, body []byte) Turn

// ServeHTTP answers in the protocol of the request's path, always as a stream.
func (script Script) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	if _, err := io.Copy(body, r.Body); err != nil {
		return
	}
	// Earlier replies are counted by their role, or on Responses by their ids.
	step := 1 + max(bytes.Count(body.Bytes(), []byte(`"role":"assistant"`))+bytes.Count(body.Bytes(), []byte(`"role":"model"`)), lastStep(body.Bytes()))
	turn := script(step, body.Bytes())
	if turn.Status != 0 {
		w.Header().Set("Retry-After-Ms", "1")
		http.Error(w, turn.Text, turn.Status)
		return
	}
	time.Sleep(turn.Wait)
	w.Header().Set("Content-Type", "text/event-stream")
	s := &stream{w: w, turn: turn, step: step, tokens: body.Len() / 4}
	if turn.Spread > 0 {
		rehearsal := &stream{w: httptest.NewRecorder(), turn: turn}
		rehearsal.play(r.URL.Path)
		s.turn.Pace = turn.Spread / time.Duration(rehearsal.events)
	}
	s.play(r.URL.Path)
}

func lastStep(body []byte) (step int) {
	for _, prefix := range []string{`"call_id":"call_`, `"id":"msg_`} {
		if i, n := bytes.LastIndex(body, []byte(prefix)), 0; i >= 0 {
			for _, digit := range body[i+len(prefix):] {
				if digit < '0' || digit > '9' {
					break
				}
				n = 10*n + int(digit-'0')
			}
			step = max(step, n)
		}
	}
	return step
}

// Server is a script on loopback that keeps the requests.
type Server struct {
	URL string

	mu     sync.Mutex
	bodies []string
}

// Start serves the turns in order, by the step that each request is at.
func Start(t testing.TB, turns ...Turn) *Server {
	return StartScript(t, func(step int, _ []byte) Turn {
		if step > len(turns) {
			return Turn{Status: http.StatusBadRequest, Text: fmt.Sprintf("the script has no step %d", step)}
		}
		return turns[step-1]
	})
}

// StartScript serves a script until the test ends.
func StartScript(t testing.TB, script Script) *Server {
	s := &Server{}
	server := httptest.NewServer(Script(func(step int, body []byte) Turn {
		s.mu.Lock()
		s.bodies = append(s.bodies, string(body))
		s.mu.Unlock()
		return script(step, body)
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Bodies returns the requests so far.
func (s *Server) Bodies() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.bodies)
}

// Run returns the arguments of `toolpost run` on this server, followed by more.
func (s *Server) Run(more ...string) []string {
	return append([]string{"run", "-m", "openai-chat/fake", "--base-url", s.URL}, more...)
}
