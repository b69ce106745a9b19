package gemini

import (
	"cmp"
	"strings"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/gesture"
	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/wire"
)

// computerTool leaves out search, which would need a search engine of our choosing.
const computerTool = `{"computerUse":{"environment":"ENVIRONMENT_BROWSER","excludedPredefinedFunctions":["search"]}}`

// computerScreen returns the screen if the model has its own functions for it, which
// are known only for a browser, and otherwise nil.
func (m *Model) computerScreen(t *wire.Transcript) *toolpost.Screen {
	tool := t.Computer()
	if tool == nil || !tool.Screen.Browser || !strings.HasPrefix(m.Name, "gemini-2.5-computer-use") {
		return nil
	}
	return tool.Screen
}

// computerCall translates a call to one of Gemini's predefined functions, and
// returns any other as it is.
func computerCall(screen *toolpost.Screen, call toolpost.Call) toolpost.Call {
	in := struct {
		X         *float64 `json:"x"`
		Y         *float64 `json:"y"`
		ToX       *float64 `json:"destination_x"`
		ToY       *float64 `json:"destination_y"`
		Text      string   `json:"text"`
		Keys      string   `json:"keys"`
		URL       string   `json:"url"`
		Direction string   `json:"direction"`
		Magnitude float64  `json:"magnitude"`
		Enter     bool     `json:"press_enter"`
		Clear     bool     `json:"clear_before_typing"`
		Safety    *struct {
			Decision    string `json:"decision"`
			Explanation string `json:"explanation"`
		} `json:"safety_decision"`
	}{Magnitude: 800, Enter: true, Clear: true}
	if wire.Unmarshal(call.Arguments, &in) != nil {
		return call
	}
	pixels := func(thousandths *float64, of int) *int { // Positions are on a grid of 1000 by 1000.
		if thousandths == nil {
			return nil
		}
		return new(int(*thousandths * float64(of) / 1000))
	}
	at := func(action string) gesture.Step {
		return gesture.Step{Action: action, X: pixels(in.X, screen.Width), Y: pixels(in.Y, screen.Height), ToX: pixels(in.ToX, screen.Width), ToY: pixels(in.ToY, screen.Height)}
	}
	key := func(keys string) gesture.Step { return gesture.Step{Action: "key", Keys: keys} }
	var steps []gesture.Step
	switch call.Name {
	case "open_web_browser":
	case "wait_5_seconds":
		steps = []gesture.Step{{Action: "wait", Seconds: 5}}
	case "go_back", "go_forward":
		steps = []gesture.Step{{Action: strings.TrimPrefix(call.Name, "go_")}}
	case "navigate":
		if !strings.Contains(in.URL, "://") {
			in.URL = "https://" + in.URL
		}
		steps = []gesture.Step{{Action: "navigate", URL: in.URL}}
	case "click_at":
		steps = []gesture.Step{at("click")}
	case "hover_at":
		steps = []gesture.Step{at("move")}
	case "drag_and_drop":
		steps = []gesture.Step{at("drag")}
	case "key_combination":
		steps = []gesture.Step{key(in.Keys)}
	case "scroll_document", "scroll_at":
		side := map[bool]int{false: screen.Height, true: screen.Width}[in.Direction == "left" || in.Direction == "right"]
		steps = []gesture.Step{at("scroll").Toward(in.Direction, gesture.Notches(*pixels(&in.Magnitude, side)))}
	case "type_text_at":
		if steps = []gesture.Step{at("click")}; in.Clear {
			steps = append(steps, key("ctrl+a"), key("Delete"))
		}
		if in.Text != "" {
			steps = append(steps, gesture.Step{Action: "type", Text: in.Text})
		}
		if in.Enter {
			steps = append(steps, key("Enter"))
		}
	default:
		return call
	}
	translated := wire.ComputerCall(call.ID, steps...)
	if in.Safety != nil && in.Safety.Decision != "regular" {
		translated.Caution = cmp.Or(in.Safety.Explanation, "This action needs confirmation.")
	}
	return translated
}

// computerResponse fills in what a predefined function's response must have: the
// page's address and, where there is one, a screenshot.
func computerResponse(response *jsontree.Object, t *wire.Transcript, m *toolpost.Message, i int) {
	r := &m.Results[i]
	content := object("url", cmp.Or(gesture.Address(r.Text), "about:blank"), map[bool]string{false: "output", true: "error"}[r.IsError], r.Content())
	if r.Acknowledged {
		content.Set("safety_acknowledgement", "true")
	}
	response.Set("response", content)
	if picture, ok := t.Screenshot(m, i); ok {
		response.Set("parts", inline([]toolpost.Media{picture}))
	}
}
