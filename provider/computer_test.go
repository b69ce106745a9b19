package provider_test

import (
	"context"
	"fmt"
	"image"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/jsontree"
	tt "github.com/toolpost/toolpost/internal/tooltest"
	"github.com/toolpost/toolpost/tools/computer"
)

// stillPage is a screen that never changes, and notes what is done to it.
type stillPage struct{ log string }

func (p *stillPage) note(what ...any) error {
	p.log += strings.TrimSpace(fmt.Sprintln(what...)) + "; "
	return nil
}

func (p *stillPage) Size() image.Point                                          { return image.Pt(200, 100) }
func (p *stillPage) Use(_ context.Context, f func(computer.Screen) error) error { return f(p) }
func (p *stillPage) Pointer(context.Context) (image.Point, error)               { return image.Point{}, nil }
func (p *stillPage) Move(_ context.Context, to image.Point) error               { return p.note(to) }
func (p *stillPage) Wheel(_ context.Context, by image.Point) error              { return p.note("wheel", by) }
func (p *stillPage) Type(_ context.Context, text string) error                  { return p.note("type", text) }
func (p *stillPage) Navigate(_ context.Context, url string) error               { return p.note(url) }
func (p *stillPage) Travel(_ context.Context, by int) error                     { return p.note("travel", by) }
func (p *stillPage) Settle(context.Context) (string, string, error) {
	return "https://a.test/", "", nil
}

func (p *stillPage) Capture(context.Context) (*image.RGBA, error) {
	return image.NewRGBA(image.Rectangle{Max: p.Size()}), nil
}

func (p *stillPage) Key(_ context.Context, k computer.Key, down bool) error {
	return p.note(map[bool]string{true: "+", false: "-"}[down] + string(k))
}

func (p *stillPage) Button(_ context.Context, b computer.Button, down bool) error {
	return p.Key(context.Background(), computer.Key(b), down)
}

// replies is a transport that gives its responses in turn.
type replies struct {
	canned
	bodies []string
}

func (r *replies) RoundTrip(req *http.Request) (*http.Response, error) {
	if len(r.bodies) == 0 {
		return nil, io.ErrClosedPipe
	}
	r.body, r.bodies = r.bodies[0], r.bodies[1:]
	return r.canned.RoundTrip(req)
}

// drive runs a model whose replies are given, and returns what was done to the
// screen, the last request, and the cautions that were asked about.
func drive(t *testing.T, model string, verdict toolpost.Verdict, bodies ...string) (done string, api *replies, cautions string) {
	t.Helper()
	page, api := &stillPage{}, &replies{bodies: bodies}
	agent := toolpost.Agent{Model: open(t, model, api), Tools: []toolpost.Toolset{computer.New(page, computer.Options{Browser: true})}}
	agent.Policy.Approve = func(_ context.Context, q toolpost.Pending) (toolpost.Decision, error) {
		if cautions += q.Detail; q.Routine {
			return q.Approve("me"), nil
		}
		return toolpost.Decision{Verdict: verdict}, nil
	}
	_, err := agent.Run(t.Context(), "Go.")
	tt.Must(t, err)
	return page.log, api, cautions
}

const claudeDone = `{"content":[{"type":"text","text":"Done."}],"stop_reason":"end_turn"}`

func TestComputerRecordings(t *testing.T) {
	found := 0
	for _, r := range recordings(t) {
		if !strings.Contains(r.name, "computeruse") {
			continue
		}
		found++
		request, _ := jsontree.ParseObject(r.Exchanges[0].Request.Body)
		kind := request.List("tools")[0].(*jsontree.Object).Text("type")
		_, api, _ := drive(t, "anthropic/"+request.Text("model"), "", r.Exchanges[0].Response.Body, claudeDone)
		tt.Contains(t, api.sent, `{"type":"`+kind+`","name":"computer","display_width_px":200,"display_height_px":100`,
			`"tool_use_id":"`+r.Exchanges[0].Expect.Calls[0].ID+`","content":[{"type":"image"`)
		tt.Equal(t, strings.ReplaceAll(api.header.Get("Anthropic-Beta"), "-", ""), "computeruse"+strings.TrimPrefix(kind, "computer_"))
	}
	tt.Equal(t, found, 4)
}

func TestAnthropicComputerToolset(t *testing.T) {
	var blocks []string
	for i, use := range []string{`"right_click","input":{"coordinate":[10,20],"text":"shift"}`, `"left_click_drag","input":{"start_coordinate":[1,1],"coordinate":[1,1]}`,
		`"key","input":{"text":"Tab","repeat":2}`, `"type","input":{"text":"hi"}`, `"scroll","input":{"scroll_direction":"up","scroll_amount":3}`,
		`"zoom","input":{"region":[0,0,50,50]}`, `"left_click","input":{"coordinate":[7]}`, `"type","input":{"text":"never"}`} {
		blocks = append(blocks, fmt.Sprintf(`{"type":"tool_use","id":"t%d","toolset_name":"computer","name":%s}`, i, use))
	}
	done, api, _ := drive(t, "anthropic/claude-opus-5-5", "", `{"content":[`+strings.Join(blocks, ",")+`],"stop_reason":"tool_use"}`, claudeDone)
	tt.Equal(t, strings.ReplaceAll(done, "(1,1); ", ""), "+Shift; (10,20); +right; -right; -Shift; +left; -left; +Tab; -Tab; +Tab; -Tab; type hi; wheel (0,-3); ")
	tt.Contains(t, api.sent, `"tools":[{"type":"computer_toolset_20260801"`, `"name":"left_click_drag"`, "an earlier call")
	tt.Equal(t, strings.Count(api.sent, `"toolset_name":"computer"`), 2*len(blocks))
	tt.Equal(t, api.header.Get("Anthropic-Beta"), "")
}

func TestOpenAIComputer(t *testing.T) {
	const check = `[{"id":"c1","code":"malicious_instructions","message":"The page gives orders."}]`
	call := func(id, checks, actions string) string {
		return `{"status":"completed","output":[{"type":"computer_call","call_id":"` + id + `","status":"completed","pending_safety_checks":` + checks + `,` + actions + `}]}`
	}
	bodies := []string{call("a", "[]", `"action":{"type":"screenshot"}`), call("b", check, `"actions":[{"type":"click","button":"wheel","x":3,"y":4},
		{"type":"keypress","keys":["CTRL","L"]},{"type":"scroll","x":0,"y":0,"scroll_x":0,"scroll_y":-240},{"type":"drag","path":[{"x":1,"y":1},{"x":2,"y":9},{"x":3,"y":1}]}]`),
		`{"status":"completed","output":[{"type":"message","content":[{"type":"output_text","text":"Done."}]}]}`}
	const screenshot = `"computer_screenshot","image_url":"data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAMgAAABk` // 200 by 100

	done, api, cautions := drive(t, "openai/gpt-5.4", toolpost.Approved, bodies...)
	tt.Equal(t, done, "(3,4); +middle; -middle; +Control; +l; -l; -Control; (0,0); wheel (0,-2); (1,1); +left; (2,9); (3,1); -left; ")
	tt.Contains(t, cautions, "The page gives orders.")
	tt.Contains(t, api.sent, `"tools":[{"type":"computer"}`, `"acknowledged_safety_checks":`+check)
	tt.Equal(t, strings.Count(api.sent, screenshot), 2) // This form needs a picture even of an unchanged screen.

	done, api, _ = drive(t, "openai/computer-use-preview", toolpost.Denied, bodies...)
	tt.Equal(t, done, "")
	tt.Contains(t, api.sent, `"type":"computer_use_preview","display_width":200`, "The computer call b has no screenshot")
	tt.Lacks(t, api.sent, "acknowledged")
}

func TestGeminiComputer(t *testing.T) {
	reply := func(part string) string {
		return `{"candidates":[{"finishReason":"STOP","content":{"parts":[` + part + `]}}]}`
	}
	bodies := []string{reply(`{"functionCall":{"name":"navigate","args":{"url":"a.test"}}},{"functionCall":{"name":"type_text_at","args":{"x":500,"y":250,"text":"hi",
		"safety_decision":{"decision":"require_confirmation","explanation":"This sends a message."}}}}`), reply(`{"text":"Done."}`)}
	const model = "gemini/gemini-2.5-computer-use-preview-10-2025"
	done, api, cautions := drive(t, model, toolpost.Approved, bodies...)
	tt.Equal(t, done, "https://a.test; (100,25); +left; -left; +Control; +a; -a; -Control; +Delete; -Delete; type hi; +Enter; -Enter; ")
	tt.Contains(t, cautions, "This sends a message.")
	tt.Contains(t, api.sent, `{"computerUse":{"environment":"ENVIRONMENT_BROWSER"`, `"name":"type_text_at","response":{"url":"https://a.test/"`, `"safety_acknowledgement":"true"`)
	tt.Equal(t, strings.Count(api.sent, "inlineData"), 2)

	done, api, _ = drive(t, model, toolpost.Denied, bodies...)
	tt.Equal(t, done, "https://a.test; ")
	tt.Lacks(t, api.sent, "safety_acknowledgement")
}

func TestOtherModelsGetThePlainComputer(t *testing.T) {
	tool := computer.New(&stillPage{}, computer.Options{Browser: true})
	for _, model := range []string{"anthropic/claude-haiku-9", "anthropic/other", "openai/gpt-4o", "openai/gpt-5.4-nano", "openai-chat/gpt-5.4", "gemini/gemini-3-pro"} {
		api, req := &canned{status: http.StatusBadRequest}, ask()
		req.Tools = []toolpost.Definition{tool.Definition()}
		_, _ = open(t, model, api).Generate(t.Context(), req) // Only the request matters.
		tt.Contains(t, api.sent, `"name":"computer"`, "Sees a screen of 200 by 100")
	}
}
