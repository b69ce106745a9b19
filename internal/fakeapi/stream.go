package fakeapi

import (
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"
)

type stream struct {
	w       http.ResponseWriter
	turn    Turn
	step    int
	tokens  int
	began   time.Time
	events  int
	dropped bool
}

func (s *stream) play(path string) {
	s.began = time.Now()
	switch {
	case strings.HasSuffix(path, "/messages"), strings.HasSuffix(path, "awPredict"):
		s.anthropic()
	case strings.HasSuffix(path, "/responses"):
		s.responses()
	case strings.HasSuffix(path, "/chat/completions"):
		s.chat()
	default:
		s.gemini()
	}
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

// pieces cuts text into quoted deltas of 4 to 16 bytes.
func pieces(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := 0; text != ""; i++ {
			n := min(4+i*7%13, len(text))
			for n < len(text) && !utf8.RuneStart(text[n]) {
				n++
			}
			if !yield(quote(text[:n])) {
				return
			}
			text = text[n:]
		}
	}
}

func (s *stream) id(i int) string { return fmt.Sprintf("call_%d_%d", s.step, i+1) }

func (s *stream) stop(truncated, calls, answer string) string {
	if s.turn.Truncated {
		return truncated
	} else if len(s.turn.Calls) > 0 {
		return calls
	}
	return answer
}

func (s *stream) data(format string, args ...any) { s.send("", fmt.Sprintf(format, args...)) }

func (s *stream) event(name, format string, args ...any) {
	s.send("event: "+name+"\n", `{"type":"`+name+`"`+fmt.Sprintf(format, args...)+"}")
}

func (s *stream) send(header, data string) {
	if s.dropped = s.dropped || s.turn.Drop != "" && strings.Contains(data, s.turn.Drop); s.dropped {
		return
	}
	if s.events++; s.turn.Pace > 0 {
		time.Sleep(time.Until(s.began.Add(time.Duration(s.events) * s.turn.Pace)))
	}
	fmt.Fprint(s.w, header, "data: ", data, "\n\n")
	if s.turn.Pace > 0 {
		s.w.(http.Flusher).Flush()
	}
}

func (s *stream) anthropic() {
	s.event("message_start", `,"message":{"id":"msg_%d","type":"message","role":"assistant","model":"fake","content":[],"stop_reason":null,"stop_sequence":null,"usage":{"input_tokens":%d,"output_tokens":1}}`, s.step, s.tokens)
	index := 0
	block := func(start, delta, text string) {
		s.event("content_block_start", `,"index":%d,"content_block":%s`, index, start)
		for piece := range pieces(text) {
			s.event("content_block_delta", `,"index":%d,"delta":{%s:%s}`, index, delta, piece)
		}
		s.event("content_block_stop", `,"index":%d`, index)
		index++
	}
	if s.turn.Text != "" {
		block(`{"type":"text","text":""}`, `"type":"text_delta","text"`, s.turn.Text)
	}
	for i, call := range s.turn.Calls {
		block(fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%s,"input":{}}`, s.id(i), quote(call.Name)), `"type":"input_json_delta","partial_json"`, call.Arguments)
	}
	s.event("message_delta", `,"delta":{"stop_reason":%q,"stop_sequence":null},"usage":{"output_tokens":10}`, s.stop("max_tokens", "tool_use", "end_turn"))
	s.event("message_stop", "")
}

func (s *stream) chat() {
	const head = `{"id":"chatcmpl-1","object":"chat.completion.chunk","created":1800000000,"model":"fake","choices":[`
	delta := func(members, finish string) {
		s.data(head+`{"index":0,"delta":{%s},"finish_reason":%s}]}`, members, finish)
	}
	delta(`"role":"assistant","content":""`, "null")
	for piece := range pieces(s.turn.Text) {
		delta(`"content":`+piece, "null")
	}
	for i, call := range s.turn.Calls {
		delta(fmt.Sprintf(`"tool_calls":[{"index":%d,"id":%q,"type":"function","function":{"name":%s,"arguments":""}}]`, i, s.id(i), quote(call.Name)), "null")
		for piece := range pieces(call.Arguments) {
			delta(fmt.Sprintf(`"tool_calls":[{"index":%d,"function":{"arguments":%s}}]`, i, piece), "null")
		}
	}
	delta("", quote(s.stop("length", "tool_calls", "stop")))
	s.data(head+`],"usage":{"prompt_tokens":%d,"completion_tokens":10,"total_tokens":%d}}`, s.tokens, s.tokens+10)
	s.data("[DONE]")
}

func (s *stream) responses() {
	s.event("response.created", `,"response":{"id":"resp_1","status":"in_progress","output":[]}`)
	var items []string
	item := func(delta, text, whole string) {
		for piece := range pieces(text) {
			s.event(delta, `,"output_index":%d,"delta":%s`, len(items), piece)
		}
		s.event("response.output_item.done", `,"output_index":%d,"item":%s`, len(items), whole)
		items = append(items, whole)
	}
	if text := s.turn.Text; text != "" {
		item("response.output_text.delta", text, fmt.Sprintf(`{"type":"message","id":"msg_%d","role":"assistant","status":"completed","content":[{"type":"output_text","text":%s,"annotations":[]}]}`, s.step, quote(text)))
	}
	for i, call := range s.turn.Calls {
		item("response.function_call_arguments.delta", call.Arguments,
			fmt.Sprintf(`{"type":"function_call","id":"fc_%s","call_id":%q,"name":%s,"arguments":%s,"status":"completed"}`, s.id(i), s.id(i), quote(call.Name), quote(call.Arguments)))
	}
	status := s.stop("incomplete", "completed", "completed")
	s.event("response."+status, `,"response":{"id":"resp_1","status":%q,"output":[%s],"usage":{"input_tokens":%d,"output_tokens":10}}`, status, strings.Join(items, ","), s.tokens)
}

func (s *stream) gemini() {
	for piece := range pieces(s.turn.Text) {
		s.data(`{"candidates":[{"content":{"role":"model","parts":[{"text":%s}]}}]}`, piece)
	}
	for i, call := range s.turn.Calls {
		s.data(`{"candidates":[{"content":{"role":"model","parts":[{"functionCall":{"id":%q,"name":%s,"args":%s}}]}}]}`, s.id(i), quote(call.Name), call.Arguments)
	}
	s.data(`{"candidates":[{"content":{"role":"model","parts":[{"text":""}]},"finishReason":%q}],"usageMetadata":{"promptTokenCount":%d,"candidatesTokenCount":10}}`,
		s.stop("MAX_TOKENS", "STOP", "STOP"), s.tokens)
}
