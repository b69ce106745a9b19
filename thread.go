package toolpost

import "slices"

// thread is one conversation in a run: the run's own, or a sub-agent's. Only the
// goroutine that drives it writes the records that change it.
type thread struct {
	preamble *Preamble
	messages []*Message
	rewrites int      // how often the history has been replaced
	early    []string // calls that were started for a reply that has yet to arrive

	// What the history weighs, to estimate its tokens.
	preambleBytes, messageBytes int
	counted                     struct{ tokens, bytes int } // the provider's last count, and messageBytes then

	// The current turn.
	task     *Message
	reply    *Message // the last one
	stop     Stop     // of the last reply
	detail   string
	choice   Choice // of the request that it answered
	reported bool   // the caller has been told of stop
	steps    int
	nudges   int
	called   map[string]bool
	answer   JSON // given to the final-answer tool
	circles  circles
}

func (t *thread) last() *Message {
	if len(t.messages) == 0 {
		return &Message{}
	}
	return t.messages[len(t.messages)-1]
}

// openCalls returns the calls whose results the model has not been given.
func (t *thread) openCalls() []Call { return t.last().Calls }

func (t *thread) append(m *Message) {
	t.messages = append(t.messages, m)
	t.messageBytes += m.weight()
}

func (t *thread) replace(messages []*Message) {
	t.messages, t.messageBytes, t.counted.tokens = nil, 0, 0
	for _, m := range messages {
		t.append(m)
	}
}

func (t *thread) begin(prompt *Message) {
	t.append(prompt)
	t.task, t.reply, t.stop, t.steps, t.called, t.answer = prompt, nil, "", 0, nil, nil
	t.forgive()
}

// forgive gives the model a fresh start once the caller has seen it fail.
func (t *thread) forgive() { t.reported, t.nudges, t.circles = true, 0, circles{} }

func (t *thread) setPreamble(p *Preamble) {
	if t.preamble != nil {
		t.replace(staleCopy(t.messages))
	}
	t.preamble, t.preambleBytes = p, len(p.System)
	for _, d := range p.Tools {
		if !d.Deferred {
			t.preambleBytes += len(d.Name) + len(d.Description) + len(d.InputSchema)
		}
	}
}

func (t *thread) receive(r *Record) {
	t.append(r.Message)
	t.reply, t.stop, t.detail, t.reported, t.early = r.Message, r.Stop, r.Text, false, nil
	t.choice = r.Choice
	t.steps++
	t.counted.tokens, t.counted.bytes = r.Usage.InputTokens+r.Usage.OutputTokens, t.messageBytes
}

// note takes in the outcome of a reply's calls.
func (t *thread) note(calls []*callState) {
	if t.called == nil {
		t.called = map[string]bool{}
	}
	for _, c := range calls {
		t.called[c.call.Name] = true
		if c.start != nil && c.start.Source == builtinGroup && c.call.Name == finalAnswerName && !c.view().IsError {
			t.answer = c.arguments
		}
	}
	t.circles = t.circles.after(calls)
}

// staleCopy returns the messages with their reasoning marked as unusable.
func staleCopy(messages []*Message) []*Message {
	messages = slices.Clone(messages)
	for i, m := range messages {
		if m.Native != nil && !m.Native.Stale {
			messages[i] = new(*m)
			messages[i].Native = new(*m.Native)
			messages[i].Native.Stale = true
		}
	}
	return messages
}
