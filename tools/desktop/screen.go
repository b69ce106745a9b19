package desktop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"slices"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/xproto"
	"github.com/jezek/xgb/xtest"

	"github.com/toolpost/toolpost/tools/computer"
)

// screen is an X11 display as a [computer.Screen].
type screen struct {
	conn *xgb.Conn
	root xproto.Window
	size image.Point
	keyboard
}

// newScreen takes over conn. On a private display it may rebind more keys.
func newScreen(conn *xgb.Conn, private bool) (*screen, error) {
	setup := xproto.Setup(conn)
	root := setup.DefaultScreen(conn)
	s := &screen{conn: conn, root: root.Root, size: image.Pt(int(root.WidthInPixels), int(root.HeightInPixels))}
	s.private = private
	err := xtest.Init(conn)
	if err != nil {
		err = fmt.Errorf("the display lacks the XTEST extension, which moves the mouse and presses keys: %w", err)
	} else if root.RootDepth != 24 || setup.ImageByteOrder != xproto.ImageOrderLSBFirst {
		err = fmt.Errorf("the display must have 24-bit colour in little-endian order, and this one's depth is %d", root.RootDepth)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	go func() { // Events that nobody reads would in time block the replies.
		for {
			if event, err := conn.WaitForEvent(); event == nil && err == nil {
				return
			}
		}
	}()
	return s, nil
}

// check reports a display that is gone, or no longer has the size that the model was told.
func (s *screen) check(size image.Point) error {
	now, err := xproto.GetGeometry(s.conn, xproto.Drawable(s.root)).Reply()
	if err != nil || now == nil {
		return errors.New("the display is gone")
	} else if image.Pt(int(now.Width), int(now.Height)) != size {
		return fmt.Errorf("the display's size has changed from %d by %d", size.X, size.Y)
	}
	return s.readKeyboard()
}

func (s *screen) close() {
	if !s.private {
		s.restoreKeyboard()
	}
	s.conn.Close()
}

// topWindow returns the visible part of the uppermost window.
func (s *screen) topWindow() image.Rectangle {
	tree, _ := xproto.QueryTree(s.conn, s.root).Reply()
	for _, window := range slices.Backward(cmp.Or(tree, &xproto.QueryTreeReply{}).Children) {
		state, _ := xproto.GetWindowAttributes(s.conn, window).Reply() // It may have closed meanwhile.
		g, _ := xproto.GetGeometry(s.conn, xproto.Drawable(window)).Reply()
		if state != nil && g != nil && state.MapState == xproto.MapStateViewable && g.Width > 1 {
			return image.Rect(0, 0, int(g.Width), int(g.Height)).Add(image.Pt(int(g.X), int(g.Y))).Intersect(image.Rectangle{Max: s.size})
		}
	}
	return image.Rectangle{}
}

func (s *screen) Capture(context.Context) (*image.RGBA, error) {
	reply, err := xproto.GetImage(s.conn, xproto.ImageFormatZPixmap, xproto.Drawable(s.root), 0, 0, uint16(s.size.X), uint16(s.size.Y), math.MaxUint32).Reply()
	if err != nil || reply == nil || len(reply.Data) != 4*s.size.X*s.size.Y {
		return nil, errors.Join(errors.New("the display gave no picture"), err)
	}
	for pixel := range slices.Chunk(reply.Data, 4) {
		pixel[0], pixel[2], pixel[3] = pixel[2], pixel[0], 0xff
	}
	return &image.RGBA{Pix: reply.Data, Stride: 4 * s.size.X, Rect: image.Rectangle{Max: s.size}}, nil
}

func (s *screen) Pointer(context.Context) (image.Point, error) {
	at, err := xproto.QueryPointer(s.conn, s.root).Reply()
	if at == nil {
		return image.Point{}, errors.Join(errors.New("the display did not say where the mouse is"), err)
	}
	return image.Pt(int(at.RootX), int(at.RootY)), nil
}

func (s *screen) Move(_ context.Context, to image.Point) error {
	return xtest.FakeInputChecked(s.conn, xproto.MotionNotify, 0, 0, s.root, int16(to.X), int16(to.Y), 0).Check()
}

// fake presses or releases a key or a button. A release's code follows that of its press.
func (s *screen) fake(press, detail byte, down bool) error {
	if !down {
		press++
	}
	return xtest.FakeInputChecked(s.conn, press, detail, 0, s.root, 0, 0, 0).Check()
}

func (s *screen) Button(_ context.Context, button computer.Button, down bool) error {
	numbers := map[computer.Button]byte{computer.Left: 1, computer.Middle: 2, computer.Right: 3, computer.Back: 8, computer.Forward: 9}
	return s.fake(xproto.ButtonPress, numbers[button], down)
}

// Wheel clicks buttons 4 to 7, which are X11's wheel.
func (s *screen) Wheel(_ context.Context, by image.Point) error {
	for direction, notches := range []int{-by.Y, by.Y, -by.X, by.X} {
		for i := range 2 * notches {
			if err := s.fake(xproto.ButtonPress, byte(4+direction), i%2 == 0); err != nil {
				return err
			}
		}
	}
	return nil
}
