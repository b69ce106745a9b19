package anthropic

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/gesture"
	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/wire"
	"github.com/toolpost/toolpost/provider/endpoint"
)

const computerToolset = "computer_toolset_20260801"

// computerForm returns the type of the model's own computer tool, and the beta that
// it needs. It returns none for a model that is not known to take one.
func (m *Model) computerForm(t *wire.Transcript) (kind, beta string) {
	switch family, version := m.generation(); {
	case t.Computer() == nil || m.Cloud != nil: // The clouds take other versions, and betas in other places.
	case family == "opus" && version == 55:
		return computerToolset, ""
	case family == "opus" && version >= 45 && version <= 47, family == "sonnet" && version == 46:
		return "computer_20251124", "computer-use-2025-11-24"
	case version >= 40 && version <= 45:
		return "computer_20250124", "computer-use-2025-01-24"
	}
	return "", ""
}

// withBeta adds a beta to those that the user has asked for.
func withBeta(config endpoint.Config, beta string) *endpoint.Config {
	header := http.Header{}
	for name, values := range config.Header {
		header[http.CanonicalHeaderKey(name)] = values
	}
	header.Set("Anthropic-Beta", strings.Join(append([]string{beta}, header.Values("Anthropic-Beta")...), ","))
	config.Header = header
	return &config
}

func computerTool(kind string, screen *toolpost.Screen) *jsontree.Object {
	if kind == computerToolset {
		return object("type", kind)
	}
	tool := object("type", kind, "name", "computer", "display_width_px", screen.Width, "display_height_px", screen.Height)
	if kind == "computer_20251124" {
		tool.Set("enable_zoom", true)
	}
	return tool
}

// computerCall translates a call in either of Anthropic's forms. It returns nil for
// any other block, and for input that it cannot read, which the gate then refuses.
func computerCall(kind string, b *block) *toolpost.Call {
	var in struct {
		Action    string  `json:"action"`
		At        []int   `json:"coordinate"`
		From      []int   `json:"start_coordinate"`
		Region    []int   `json:"region"`
		Text      string  `json:"text"`
		Key       string  `json:"key"`
		Repeat    int     `json:"repeat"`
		Seconds   float64 `json:"duration"`
		Direction string  `json:"scroll_direction"`
		Amount    int     `json:"scroll_amount"`
	}
	if b.Toolset == "computer" {
		in.Action = b.Name
	} else if kind == "" || b.Name != "computer" {
		return nil
	}
	if len(b.Input) > 0 && wire.Unmarshal(b.Input, &in) != nil || in.At != nil && len(in.At) != 2 || in.Repeat > 200 {
		if b.Toolset != "" {
			return &toolpost.Call{ID: b.ID, Name: "computer", Arguments: b.Input}
		}
		return nil
	}
	step := gesture.Step{Action: in.Action, Keys: cmp.Or(in.Text, in.Key), Seconds: in.Seconds}.At(in.At...)
	switch in.Action {
	case "left_click", "right_click", "middle_click":
		step.Button, step.Action, _ = strings.Cut(in.Action, "_")
	case "left_mouse_down", "left_mouse_up":
		step.Action = strings.TrimPrefix(in.Action, "left_")
	case "mouse_move":
		step.Action = "move"
	case "cursor_position":
		step.Action = "cursor"
	case "left_click_drag":
		step = gesture.Step{Action: "drag", Keys: step.Keys}.At(in.From...).To(in.At...)
	case "type":
		step.Text, step.Keys = in.Text, ""
	case "scroll":
		step = step.Toward(in.Direction, in.Amount)
	case "zoom":
		if len(in.Region) == 4 {
			step = step.At(in.Region[:2]...).To(in.Region[2:]...)
		}
	case "key", "hold_key":
		var presses []gesture.Step
		for chord := range strings.FieldsSeq(in.Text) { // As in xdotool, a space parts one chord from the next.
			presses = append(presses, gesture.Step{Action: "key", Keys: chord, Seconds: in.Seconds})
		}
		if len(presses) > 0 {
			return new(wire.ComputerCall(b.ID, slices.Repeat(presses, max(in.Repeat, 1))...))
		}
	}
	return new(wire.ComputerCall(b.ID, step))
}

// toolsetOf returns the toolset that a reply's call went to, which its result must name too.
func toolsetOf(reply *toolpost.Message, i int, id string) string {
	if i >= len(reply.Calls) || reply.Calls[i].Name != "computer" {
		return ""
	}
	var blocks []block
	_ = wire.Unmarshal(wire.Own(reply, provider), &blocks) // Another provider's reply has no toolsets.
	if j := slices.IndexFunc(blocks, func(b block) bool { return b.ID == id }); j >= 0 {
		return blocks[j].Toolset
	}
	return ""
}
