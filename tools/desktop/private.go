package desktop

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"image"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jezek/xgb"

	"github.com/toolpost/toolpost/internal/proc"
	"github.com/toolpost/toolpost/tools/computer"
)

const (
	startTimeout = 20 * time.Second
	cookieScheme = "MIT-MAGIC-COOKIE-1"
)

// private is an Xvfb display that only we and our program have the key to.
type private struct {
	dir, number     string
	server, program *proc.Process
	output          proc.Tail // the program's
}

func (p *private) authority() string { return filepath.Join(p.dir, "Xauthority") }

func (p *private) startDisplay(ctx context.Context, size image.Point) (*xgb.Conn, error) {
	xvfb, err := exec.LookPath("Xvfb")
	if err != nil {
		return nil, errors.New("the private display needs Xvfb, which is not on PATH. Install it: apt install xvfb, or dnf install xorg-x11-server-Xvfb. " +
			"On macOS and Windows, use the browser's pixel mode")
	}
	if p.dir, err = os.MkdirTemp("", "toolpost-desktop-"); err != nil {
		return nil, err
	}
	cookie := rand.Text()[:16]
	// One entry, for any address and any display, with a length before each field.
	if err := os.WriteFile(p.authority(), []byte("\xff\xff\x00\x00\x00\x00\x00\x12"+cookieScheme+"\x00\x10"+cookie), 0o600); err != nil {
		return nil, err
	}
	ready, announce, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer ready.Close()
	var output proc.Tail
	cmd := exec.Command(xvfb, "-displayfd", "3", "-screen", "0", fmt.Sprintf("%dx%dx24", size.X, size.Y), "-auth", p.authority(), "-nolisten", "tcp", "-noreset")
	cmd.ExtraFiles, cmd.Stderr = []*os.File{announce}, &output
	p.server, err = proc.Start(cmd)
	if announce.Close(); err != nil {
		return nil, err
	}
	_ = ready.SetReadDeadline(time.Now().Add(startTimeout)) // Pipes have deadlines wherever Xvfb runs.
	if _, err := fmt.Fscanln(ready, &p.number); err != nil {
		return nil, fmt.Errorf("the display did not start: %s", output.String())
	}
	socket, err := new(net.Dialer).DialContext(ctx, "unix", "/tmp/.X11-unix/X"+p.number)
	if err != nil {
		return nil, err
	}
	return xgb.NewConnNet(&greeter{Conn: socket, greeting: "l\x00\x0b\x00\x00\x00\x12\x00\x10\x00\x00\x00" + cookieScheme + "\x00\x00" + cookie})
}

// greeter replaces the connection's first request with one that has our cookie,
// since xgb takes a cookie only from this process's own environment.
type greeter struct {
	net.Conn
	greeting string
}

func (g *greeter) Write(request []byte) (int, error) {
	if g.greeting == "" {
		return g.Conn.Write(request)
	}
	_, err := g.Conn.Write([]byte(g.greeting))
	g.greeting = ""
	return len(request), err
}

// startProgram returns once the program shows a window. With no window manager the
// keyboard follows the mouse, so that is put over the window.
func (p *private) startProgram(ctx context.Context, command []string, s *screen) (err error) {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = slices.DeleteFunc(proc.Environ(map[string]string{"DISPLAY": ":" + p.number, "XAUTHORITY": p.authority(), "XDG_SESSION_TYPE": "x11"}),
		func(entry string) bool { return strings.HasPrefix(entry, "WAYLAND_DISPLAY=") })
	cmd.Stderr = &p.output
	if p.program, err = proc.Start(cmd); err != nil {
		return err
	}
	for deadline := time.Now().Add(startTimeout); time.Now().Before(deadline); {
		if window := s.topWindow(); !window.Empty() {
			return errors.Join(s.Move(ctx, window.Min.Add(window.Max).Div(2)), computer.Sleep(ctx, 300*time.Millisecond)) // Time to paint.
		} else if err := errors.Join(p.programEnded(), computer.Sleep(ctx, 25*time.Millisecond)); err != nil {
			return err
		}
	}
	return nil // It may be slow, and the model can wait.
}

func (p *private) programEnded() error {
	if p.program == nil {
		return nil
	}
	select {
	case <-p.program.Done():
		return errors.Join(errors.New(strings.TrimSpace("the program has ended. "+p.output.String())), p.program.Wait())
	default:
		return nil
	}
}

func (p *private) stop() error {
	for _, child := range []*proc.Process{p.program, p.server} {
		if child != nil {
			child.Stop(2 * time.Second)
		}
	}
	return os.RemoveAll(p.dir)
}
