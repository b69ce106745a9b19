package desktop_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/testenv"
	tt "github.com/toolpost/toolpost/internal/tooltest"
	"github.com/toolpost/toolpost/toolposttest"
	"github.com/toolpost/toolpost/tools/desktop"
)

func open(t *testing.T, opts desktop.Options) *desktop.Toolset {
	t.Helper()
	testenv.Program(t, "Xvfb")
	tools, err := desktop.New(opts)
	tt.Must(t, err)
	t.Cleanup(func() { tt.Must(t, tools.Close()) })
	return tools
}

// saved waits for a file to hold want.
func saved(t *testing.T, file, want string) string {
	t.Helper()
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		if text, _ := os.ReadFile(file); strings.Contains(string(text), want) || time.Now().After(deadline) {
			tt.Contains(t, string(text), want)
			return string(text)
		}
	}
}

// redCentre returns the middle of what is red in a screenshot.
func redCentre(t *testing.T, file []byte) image.Point {
	picture, err := png.Decode(bytes.NewReader(file))
	tt.Must(t, err)
	tt.Equal(t, picture.Bounds().Max, image.Pt(1280, 800))
	var area image.Rectangle
	for y := range 800 {
		for x := range 1280 {
			if r, g, b, _ := picture.At(x, y).RGBA(); r > 0xb000 && g+b < 0x4000 {
				area = area.Union(image.Rect(x, y, x+1, y+1))
			}
		}
	}
	return area.Min.Add(area.Max).Div(2)
}

func TestAModelTypesIntoAndClicksXterm(t *testing.T) {
	file := filepath.Join(t.TempDir(), "saved")
	// The program shows a red patch around row 10, column 41, and saves keys and clicks.
	script := `stty raw -echo; printf '\033[?1000h\033[?1006h\033[10;41H\033[41m \033[0m\033[H'; exec cat >"$0"`
	tools := open(t, desktop.Options{Size: image.Pt(2560, 1600),
		Program: []string{"env", "LC_ALL=C.UTF-8", testenv.Program(t, "xterm"), "-geometry", "+900+500", "-e", "sh", "-c", script, file}})
	text := "Hello, <World> ÉéßЖж 😀 "
	for r := range rune(150) { // More than there are spare keys.
		text += string('一' + r)
	}
	var red image.Point
	model := &toolposttest.Model{}
	model.Reply = func(req *toolpost.Request) (*toolpost.Reply, error) {
		last := toolposttest.LastResults(req)
		switch {
		case red != image.Point{}:
			return toolposttest.Say("Done.")(req)
		case len(last) > 0 && len(last[0].Media) > 0:
			red = redCentre(t, last[0].Media[0].Data)
		}
		if red == (image.Point{}) {
			return toolposttest.Call("computer", fmt.Sprintf(`{"action":"wait","seconds":%v}`, float64(len(req.Messages))/10))(req)
		}
		return toolposttest.Calls("computer", fmt.Sprintf(`{"action":"click","x":%d,"y":%d}`, red.X, red.Y),
			"computer", `{"action":"type","text":"`+text+`\n"}`,
			"computer", `{"action":"key","keys":"ctrl+E","then":[{"action":"scroll","down":1},{"action":"key","keys":"Page_Down"}]}`)(req)
	}
	agent := toolpost.Agent{Model: model, Tools: []toolpost.Toolset{tools}, Policy: toolpost.Policy{Approve: toolpost.ApproveRoutine}}
	_, err := agent.Run(t.Context(), "Click the red patch, and type.")
	tt.Must(t, err)
	tt.Equal(t, saved(t, file, "\033[6~"), "\033[<0;41;10M\033[<0;41;10m"+text+"\r\x05\033[<65;41;10M\033[6~")
}

func TestAProgramThatEndsIsReportedAndRestarted(t *testing.T) {
	file := filepath.Join(t.TempDir(), "starts")
	u := tt.Open(t, open(t, desktop.Options{Program: []string{testenv.Program(t, "xterm"), "-e", "sh", "-c", `echo start >>"$0"; read line`, file}}))
	u.OK("computer", "action", "key", "keys", "Enter")
	var result toolpost.ToolResult
	for tries := 0; tries < 100 && !result.IsError; tries++ {
		result = u.Result("computer", "action", "wait", "seconds", toolpost.JSON("0.1"))
	}
	tt.Contains(t, result.Text, "the program has ended")
	u.OK("computer", "action", "screenshot")
	saved(t, file, "start\nstart\n")
}

func TestANamedDisplayNeedsItsCookie(t *testing.T) {
	file := filepath.Join(t.TempDir(), "env")
	owner := tt.Open(t, open(t, desktop.Options{Size: image.Pt(640, 480),
		Program: []string{testenv.Program(t, "xterm"), "-e", "sh", "-c", `echo $DISPLAY $XAUTHORITY >"$0"; cat`, file}}))
	owner.OK("computer", "action", "screenshot")
	env := strings.Fields(saved(t, file, "\n"))

	t.Setenv("XAUTHORITY", os.DevNull)
	_, err := desktop.New(desktop.Options{Display: env[0]})
	tt.Contains(t, fmt.Sprint(err), "cannot be opened")

	t.Setenv("XAUTHORITY", env[1])
	tt.Open(t, open(t, desktop.Options{Display: env[0]})).OK("computer", "action", "move", "x", 600, "y", 400)
	tt.Contains(t, owner.OK("computer", "action", "cursor"), "(600, 400)")
}

func TestALostDisplayIsReportedAndRestarted(t *testing.T) {
	dir := t.TempDir()
	tt.Must(t, os.WriteFile(filepath.Join(dir, "Xvfb"), fmt.Appendf(nil, "#!/bin/sh\nprintf $$ >%s/pid\nexec %s \"$@\"\n", dir, testenv.Program(t, "Xvfb")), 0o700))
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	u := tt.Open(t, open(t, desktop.Options{}))
	u.OK("computer", "action", "screenshot")
	pid, _ := strconv.Atoi(tt.Read(t, dir, "pid"))
	server, err := os.FindProcess(pid)
	tt.Must(t, err)
	tt.Must(t, server.Signal(os.Interrupt))
	var result toolpost.ToolResult
	for tries := 0; tries < 100 && !result.IsError; tries++ {
		result = u.Result("computer", "action", "wait", "seconds", toolpost.JSON("0.1"))
	}
	tt.Contains(t, result.Text, "the display")
	u.Result("computer", "action", "screenshot") // If it went in the middle of a call, this one clears up.
	u.OK("computer", "action", "click", "x", 1, "y", 1)
}

func TestNoDisplay(t *testing.T) {
	tools := open(t, desktop.Options{})
	t.Setenv("PATH", t.TempDir())
	tt.Contains(t, tt.Open(t, tools).Fails("computer", "action", "screenshot"), "apt install xvfb")
}
