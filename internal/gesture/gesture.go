// Package gesture is the computer tool's arguments, which the providers translate
// their own forms into.
package gesture

import "strings"

// Step is one action. Positions are in the pixels of a screenshot.
type Step struct {
	Action  string  `json:"action" enum:"screenshot,zoom,click,double_click,triple_click,drag,move,mouse_down,mouse_up,scroll,type,key,wait,cursor,navigate,back,forward"`
	X       *int    `json:"x,omitzero"`
	Y       *int    `json:"y,omitzero"`
	ToX     *int    `json:"to_x,omitzero"`
	ToY     *int    `json:"to_y,omitzero"`
	Button  string  `json:"button,omitzero" enum:"left,middle,right,back,forward"`
	Right   int     `json:"right,omitzero" min:"-100" max:"100"`
	Down    int     `json:"down,omitzero" min:"-100" max:"100"`
	Text    string  `json:"text,omitzero" maxLength:"5000"`
	Keys    string  `json:"keys,omitzero"`
	Seconds float64 `json:"seconds,omitzero" min:"0" max:"30"`
	URL     string  `json:"url,omitzero" desc:"The address, for navigate"`
}

// At returns the step with its position set, if xy is a pair.
func (s Step) At(xy ...int) Step {
	if len(xy) == 2 {
		s.X, s.Y = &xy[0], &xy[1]
	}
	return s
}

// To returns the step with its second position set, if xy is a pair.
func (s Step) To(xy ...int) Step {
	if len(xy) == 2 {
		s.ToX, s.ToY = &xy[0], &xy[1]
	}
	return s
}

// Toward returns the step with a scroll of some notches up, down, left or right.
func (s Step) Toward(direction string, notches int) Step {
	s.Right = notches * map[string]int{"left": -1, "right": 1}[direction]
	s.Down = notches * map[string]int{"up": -1, "down": 1}[direction]
	return s
}

// Notch is how many pixels one notch of the wheel scrolls a web page.
const Notch = 100

// Notches rounds a distance in pixels to notches, but not down to none.
func Notches(pixels int) int {
	if pixels < 0 {
		return -Notches(-pixels)
	}
	return min(max((pixels+Notch/2)/Notch, min(pixels, 1)), 100)
}

// Arguments are one or more steps.
type Arguments struct {
	Step
	Then []Step `json:"then,omitempty" maxItems:"200" desc:"More actions, done in order before the screenshot"`
}

// Sequence returns the arguments for some steps. None means only a screenshot.
func Sequence(steps ...Step) Arguments {
	if len(steps) == 0 {
		return Arguments{Step: Step{Action: "screenshot"}}
	}
	return Arguments{steps[0], steps[1:]}
}

// Steps returns the steps in order.
func (a Arguments) Steps() []Step { return append([]Step{a.Step}, a.Then...) }

const (
	// Unchanged stands in a result for a screenshot that equals the one before.
	Unchanged = "The screen is the same as in the last screenshot."
	// AddressLabel begins the first line of a result from a browser.
	AddressLabel = "URL: "
)

// Address returns the page's address from a result's text, if it is there.
func Address(result string) string {
	line, _, _ := strings.Cut(result, "\n")
	if address, ok := strings.CutPrefix(line, AddressLabel); ok {
		return address
	}
	return ""
}

// SaysUnchanged reports whether a result's text stands in for a screenshot.
func SaysUnchanged(result string) bool { return strings.HasSuffix(result, Unchanged) }

// HasNotes reports whether a result's text has lines between its address and its end.
func HasNotes(result string) bool { return strings.Count(result, "\n") > 1 }
