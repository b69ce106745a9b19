package openai

import (
	"cmp"
	"encoding/base64"
	"regexp"
	"strings"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/gesture"
	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/wire"
)

var usesComputer = regexp.MustCompile(`^gpt-5\.[45](-mini)?(-\d|$)`)

// computerTool returns the model's own computer tool, or nil if it is not known to take one.
func (m *Model) computerTool(t *wire.Transcript) *jsontree.Object {
	switch tool := t.Computer(); {
	case tool == nil:
	case usesComputer.MatchString(m.Name):
		return object("type", "computer")
	case strings.HasPrefix(m.Name, "computer-use-preview"):
		return object("type", "computer_use_preview", "display_width", tool.Screen.Width, "display_height", tool.Screen.Height,
			"environment", map[bool]string{false: "linux", true: "browser"}[tool.Screen.Browser])
	}
	return nil
}

type computerAction struct {
	Type    string   `json:"type"`
	X       *int     `json:"x"`
	Y       *int     `json:"y"`
	Button  string   `json:"button"`
	Keys    []string `json:"keys"`
	Text    string   `json:"text"`
	ScrollX int      `json:"scroll_x"`
	ScrollY int      `json:"scroll_y"`
	Path    []struct {
		X int `json:"x"`
		Y int `json:"y"`
	} `json:"path"`
}

func (a computerAction) steps() []gesture.Step {
	step := gesture.Step{Action: a.Type, X: a.X, Y: a.Y, Text: a.Text, Keys: strings.ToLower(strings.Join(a.Keys, "+")),
		Button: strings.Replace(a.Button, "wheel", "middle", 1), Right: gesture.Notches(a.ScrollX), Down: gesture.Notches(a.ScrollY)}
	switch n := len(a.Path); {
	case a.Type == "keypress":
		step.Action = "key"
	case a.Type == "scroll" && step.Right == 0 && step.Down == 0:
		step.Action = "move"
	case a.Type == "drag" && n == 2:
		step = step.At(a.Path[0].X, a.Path[0].Y).To(a.Path[1].X, a.Path[1].Y)
	case a.Type == "drag" && n > 2:
		steps := make([]gesture.Step, n)
		for i, p := range a.Path {
			steps[i] = gesture.Step{Action: "move", Keys: step.Keys}.At(p.X, p.Y)
		}
		steps[0].Action, steps[n-1].Action = "mouse_down", "mouse_up"
		return steps
	}
	return []gesture.Step{step}
}

// computerCall translates a computer_call, with all its actions, into one call.
func computerCall(it *item) toolpost.Call {
	list := it.Actions
	if wire.Present(it.Action) && len(list) <= len("null") {
		list = toolpost.JSON("[" + string(it.Action) + "]")
	}
	var actions []computerAction
	var steps []gesture.Step
	if wire.Unmarshal(list, &actions) != nil || it.Status == "incomplete" {
		return toolpost.Call{ID: it.CallID, Name: "computer", Arguments: toolpost.JSON("{}")} // The gate refuses it.
	}
	for _, action := range actions {
		steps = append(steps, action.steps()...)
	}
	var checks []struct {
		Code    string `json:"code"`
		Message string `json:"message"`
	}
	_ = wire.Unmarshal(it.SafetyChecks, &checks) // There may be none.
	var cautions []string
	for _, check := range checks {
		cautions = append(cautions, cmp.Or(check.Message, check.Code, "A safety check is pending."))
	}
	call := wire.ComputerCall(it.CallID, steps...)
	call.Caution = strings.Join(cautions, " ")
	return call
}

// blankPNG is one pixel, for a result that has no screenshot.
const blankPNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="

// computerOutput answers a computer_call. That takes a picture and nothing else, so
// whatever needs words is returned as a remark, to follow the outputs.
func computerOutput(t *wire.Transcript, call *item, m *toolpost.Message, i int) (output *jsontree.Object, remark string) {
	r := &m.Results[i]
	picture, ok := t.Screenshot(m, i)
	if !ok {
		picture.Type = "image/png"
		picture.Data, _ = base64.StdEncoding.DecodeString(blankPNG)
		remark = "The computer call " + call.CallID + " has no screenshot. Its result is:\n" + wire.Flagged(r)
	} else if gesture.HasNotes(r.Text) {
		remark = "The computer call " + call.CallID + " also reports:\n" + r.Content()
	}
	output = object("type", "computer_call_output", "call_id", call.CallID, "output", object("type", "computer_screenshot", "image_url", wire.DataURL(picture)))
	if r.Acknowledged {
		output.Set("acknowledged_safety_checks", call.SafetyChecks)
	}
	return output, remark
}
