package wire

import (
	"slices"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/gesture"
)

// Computer returns the tool that a provider may offer in its own form, or nil.
// Those forms have a fixed name, so a renamed tool goes as a plain one.
func (t *Transcript) Computer() *Tool {
	if tool := t.Tool("computer"); tool != nil && tool.Screen != nil && !tool.Deferred {
		return tool
	}
	return nil
}

// ComputerCall returns a call to the computer tool, for a provider's own form of one.
func ComputerCall(id string, steps ...gesture.Step) toolpost.Call {
	return toolpost.Call{ID: id, Name: "computer", Arguments: Marshal(gesture.Sequence(steps...))}
}

// Screenshot returns the screen as of the i-th result of m, for the forms that
// need a picture in every result: its own, or the one before if the tool found the
// screen unchanged. ok is false if there is none to show.
func (t *Transcript) Screenshot(m *toolpost.Message, i int) (picture toolpost.Media, ok bool) {
	results := m.Results[:i+1]
	if r := results[i]; len(r.Media) == 0 && !gesture.SaysUnchanged(r.Text) {
		return picture, false
	}
	for earlier := len(t.messages) - 1; ; earlier-- {
		for _, r := range slices.Backward(results) {
			if r.Name == m.Results[i].Name && len(r.Media) > 0 {
				return r.Media[0], true
			}
		}
		if earlier < 0 {
			return picture, false
		}
		results = t.messages[earlier].Results
	}
}
