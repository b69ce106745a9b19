package toolpost

import (
	"fmt"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/preview"
)

const (
	bytesPerToken = 4
	mediaWeight   = 1600 * bytesPerToken // about what providers charge for a large image
	removedNote   = "[Earlier steps were removed to save space."
)

// weight is the message's size in bytes of text, or the equal of that.
func (m *Message) weight() int {
	n := 16 + len(m.Text) + len(m.Media)*mediaWeight
	for _, call := range m.Calls {
		n += 32 + len(call.Name) + len(call.Arguments)
	}
	for i := range m.Results {
		n += 32 + len(m.Results[i].Text) + len(m.Results[i].Media)*mediaWeight
	}
	return n
}

func hasMedia(messages []*Message) bool {
	return slices.ContainsFunc(messages, func(m *Message) bool {
		return len(m.Media) > 0 || slices.ContainsFunc(m.Results, func(r ToolResult) bool { return len(r.Media) > 0 })
	})
}

// tokens estimates the next request: from its size, or from the provider's last
// count and what has come since, whichever is more.
func (t *thread) tokens() int {
	estimate := (t.preambleBytes + t.messageBytes) / bytesPerToken
	if t.counted.tokens == 0 {
		return estimate
	}
	return max(estimate, t.counted.tokens+(t.messageBytes-t.counted.bytes)/3)
}

// compact shrinks the history to about a third of the window, so that it happens
// seldom and the cache holds in between. It reports whether it gained anything.
func (c *conversation) compact() (bool, error) {
	t := c.thread
	before := t.tokens()
	target := int(float64(t.preambleBytes+t.messageBytes)*float64(c.window)/3/float64(max(before, 1))) - t.preambleBytes
	s := shrinker{messages: staleCopy(t.messages), size: t.messageBytes, target: target}
	lastStep := max(len(s.messages)-2, 0)
	s.clearResults(s.messages[:lastStep], 0)
	s.dropSteps(t.task)
	if s.size > 2*target {
		s.clearResults(s.messages, max(target/8, 500))
	}
	if s.size > t.messageBytes*9/10 {
		return false, nil
	}
	return true, c.record(Record{Kind: KindHistory, Parent: c.id, Messages: s.messages, Text: fmt.Sprintf("compacted from about %d tokens", before)})
}

type shrinker struct {
	messages     []*Message
	size, target int
}

// clearResults cuts results down to keep bytes and a handle, oldest first.
func (s *shrinker) clearResults(messages []*Message, keep int) {
	for i, m := range messages {
		if s.size <= s.target {
			return
		}
		if m.Role != RoleTool {
			continue
		}
		cleared := &Message{Role: RoleTool, Results: slices.Clone(m.Results)}
		for j := range cleared.Results {
			if r := &cleared.Results[j]; len(r.Text) > keep+200 || len(r.Media) > 0 {
				r.Media = nil
				r.Text = preview.Clip(r.Text, keep) + fmt.Sprintf("[Cleared to save space. %s with id %q has it.]", readResultName, r.CallID)
			}
		}
		messages[i] = cleared
		s.size += cleared.weight() - m.weight()
	}
}

// dropSteps removes the oldest messages, each reply together with its results.
// The first prompt, the current task and the last step stay, and a note names
// the latest of the removed calls, so that the model does not make them again.
func (s *shrinker) dropSteps(task *Message) {
	if s.size <= s.target {
		return
	}
	kept, calls, dropped := []*Message{s.messages[0]}, []string{}, false
	var flow Flow
	i := 1
	for ; i < len(s.messages); i++ {
		m := s.messages[i]
		if m.Role != RoleTool && (s.size <= s.target || i >= len(s.messages)-2) {
			break
		}
		if m.Role == RoleUser && m.Text == task.Text || i == 1 && m.Role == RoleTool {
			kept = append(kept, m)
			continue
		}
		if strings.HasPrefix(m.Text, removedNote) {
			calls = append(calls, strings.Split(m.Text, "\n")[1:]...)
		}
		for _, call := range m.Calls {
			calls = append(calls, call.ID+": "+call.Name+" "+preview.Clip(string(canonical(call.Arguments)), 80))
		}
		flow |= m.Flow
		for _, result := range m.Results {
			flow |= result.Flow
		}
		s.size, dropped = s.size-m.weight(), true
	}
	if dropped {
		calls = calls[max(len(calls)-min(max(s.target/1000, 5), 100), 0):]
		note := &Message{Role: RoleUser, Flow: flow, Text: removedNote + " These calls were the last of them; " + readResultName + " has their results by id.]\n" + strings.Join(calls, "\n")}
		s.messages, s.size = slices.Concat(kept, []*Message{note}, s.messages[i:]), s.size+note.weight()
	}
}
