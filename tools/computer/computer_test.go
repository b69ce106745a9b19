package computer_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/png"
	"strings"
	"testing"

	"github.com/toolpost/toolpost"
	tt "github.com/toolpost/toolpost/internal/tooltest"
	"github.com/toolpost/toolpost/toolposttest"
	"github.com/toolpost/toolpost/tools/computer"
)

// slate is a screen that notes what is done to it.
type slate struct {
	picture *image.RGBA
	log     []string
}

func newSlate(width, height int) *slate {
	return &slate{picture: image.NewRGBA(image.Rect(0, 0, width, height))}
}

func (s *slate) note(what ...any) error {
	s.log = append(s.log, strings.TrimSpace(fmt.Sprintln(what...)))
	return nil
}

func (s *slate) Size() image.Point                                          { return s.picture.Rect.Max }
func (s *slate) Use(_ context.Context, f func(computer.Screen) error) error { return f(s) }
func (s *slate) Capture(context.Context) (*image.RGBA, error)               { return s.picture, nil }
func (s *slate) Pointer(context.Context) (image.Point, error)               { return image.Pt(200, 100), nil }
func (s *slate) Move(_ context.Context, to image.Point) error               { return s.note(to) }
func (s *slate) Wheel(_ context.Context, by image.Point) error              { return s.note("wheel", by) }
func (s *slate) Key(_ context.Context, k computer.Key, down bool) error     { return s.note(k, down) }
func (s *slate) Type(context.Context, string) error                         { return errors.New("jammed") }
func (s *slate) Button(_ context.Context, b computer.Button, down bool) error {
	return s.note(b, down)
}

func sizeOf(t *testing.T, r toolpost.ToolResult) image.Point {
	t.Helper()
	tt.Equal(t, len(r.Media), 1)
	config, err := png.DecodeConfig(bytes.NewReader(r.Media[0].Data))
	tt.Must(t, err)
	return image.Pt(config.Width, config.Height)
}

func TestScreenshotsShrinkAndPositionsAreMappedBack(t *testing.T) {
	s := newSlate(2560, 1600)
	u := tt.Open(t, computer.New(s, computer.Options{}))
	tt.Equal(t, sizeOf(t, u.Result("computer", "action", "click", "x", 100, "y", 50, "keys", "shift")), image.Pt(1280, 800))
	tt.Equal(t, strings.Join(s.log, "; "), "Shift true; (200,100); left true; left false; Shift false")
	tt.Contains(t, u.OK("computer", "action", "cursor"), "(100, 50)")
	tt.Equal(t, sizeOf(t, u.Result("computer", "action", "zoom", "x", 0, "y", 0, "to_x", 100, "to_y", 100)), image.Pt(800, 800))
	tt.Contains(t, u.Fails("computer", "action", "click", "x", 1281, "y", 0), "off the screen")
	tt.Contains(t, u.Fails("computer", "action", "drag", "x", 1, "y", 1), "to_x")

	s.log = nil
	tt.Contains(t, u.Fails("computer", "action", "move", "x", 1280, "y", 800,
		"then", toolpost.JSON(`[{"action":"type","text":"a","keys":"alt"},{"action":"click"}]`)), "first 1 actions were done", "jammed")
	tt.Equal(t, strings.Join(s.log, "; "), "(2559,1599); Alt true; Alt false")
}

func TestAnUnchangedScreenIsSentAgainOnlyToWhoeverLacksIt(t *testing.T) {
	s := newSlate(64, 48)
	tool := computer.New(s, computer.Options{})
	u := tt.Open(t, tool)
	tt.Equal(t, sizeOf(t, u.Result("computer", "action", "screenshot")), image.Pt(64, 48))
	again := u.Result("computer", "action", "screenshot")
	tt.Equal(t, len(again.Media), 0)
	tt.Contains(t, again.Text, "same as in the last screenshot")
	s.picture.Pix[0]++
	sizeOf(t, u.Result("computer", "action", "screenshot"))
	sizeOf(t, tt.Open(t, tool).Result("computer", "action", "screenshot"))
}

func TestOldScreenshotsLeaveAtCompaction(t *testing.T) {
	s, most := newSlate(64, 48), 0
	model := &toolposttest.Model{ModelInfo: toolpost.ModelInfo{Window: 16_000}}
	model.Reply = func(req *toolpost.Request) (*toolpost.Reply, error) {
		images := 0
		for _, m := range req.Messages {
			for _, r := range m.Results {
				images += len(r.Media)
			}
		}
		if most = max(most, images); s.picture.Pix[3] == 18 {
			tt.Equal(t, len(toolposttest.LastResults(req)[0].Media), 1)
			return toolposttest.Say("Done.")(req)
		}
		s.picture.Pix[3]++
		return toolposttest.Call("computer", `{"action":"screenshot"}`)(req)
	}
	agent := toolpost.Agent{Model: model, Tools: []toolpost.Toolset{computer.New(s, computer.Options{})}}
	_, err := agent.Run(t.Context(), "Watch.") // Nobody is there to approve, and nobody need be.
	tt.Must(t, err)
	tt.Equal(t, most < 10, true)
}

func TestAnActAmongLooksIsAskedAbout(t *testing.T) {
	for _, arguments := range []string{`{"action":"screenshot","then":[{"action":"click"}]}`, `{"action":"wait","keys":"Enter"}`} {
		s := newSlate(64, 48)
		agent := toolpost.Agent{Model: toolposttest.Script(toolposttest.Call("computer", arguments)), Tools: []toolpost.Toolset{computer.New(s, computer.Options{})}}
		result, _ := agent.Run(t.Context(), "Go.")
		tt.Equal(t, result.Status, toolpost.StatusPaused)
		tt.Equal(t, len(s.log), 0)
	}
}

func TestChords(t *testing.T) {
	for text, want := range map[string]string{"ctrl+shift+T": "[Control Shift t]", "Return": "[Enter]", "CMD + Page_Down": "[Meta PageDown]",
		"ctrl++": "[Control +]", "+": "[+]", "A": "[A]", "ARROWUP": "[ArrowUp]", "Alt_L+F4": "[Alt F4]", "ctrl+": "[]", "": "[]"} {
		keys, err := computer.ParseChord(text)
		tt.Equal(t, fmt.Sprint(keys), want)
		tt.Equal(t, err != nil, want == "[]")
	}
}
