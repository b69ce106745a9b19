package desktop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jezek/xgb/xproto"

	"github.com/toolpost/toolpost/tools/computer"
)

// keyboard finds the key for a symbol. One that the layout lacks is bound to a spare key.
type keyboard struct {
	private bool
	keys    map[xproto.Keysym]stroke
	spare   []xproto.Keycode
	// borrowed has the spare keys that we have bound, and when each was last pressed.
	borrowed map[xproto.Keycode]time.Time
}

type stroke struct {
	code    xproto.Keycode
	shifted bool
}

// rebindAfter is how long a borrowed key keeps its symbol. A program looks the
// symbol up when it gets round to the key press, not when that happens.
const rebindAfter = time.Second

const shiftSymbol, capsLockSymbol = 0xffe1, 0xffe5

func symbolOf(key computer.Key) xproto.Keysym {
	switch r := []rune(key); {
	case key == "\n" || key == "\r":
		return symbolOf("Enter")
	case key == "\t":
		return symbolOf("Tab")
	case len(r) == 1 && r[0] < 0x100:
		return xproto.Keysym(r[0])
	case len(r) == 1:
		return xproto.Keysym(0x1000000 + r[0])
	}
	if n, err := strconv.Atoi(strings.TrimPrefix(string(key), "F")); err == nil {
		return xproto.Keysym(0xffbd + n)
	}
	return map[computer.Key]xproto.Keysym{
		"Backspace": 0xff08, "Tab": 0xff09, "Enter": 0xff0d, "Escape": 0xff1b, "Home": 0xff50, "ArrowLeft": 0xff51, "ArrowUp": 0xff52,
		"ArrowRight": 0xff53, "ArrowDown": 0xff54, "PageUp": 0xff55, "PageDown": 0xff56, "End": 0xff57, "PrintScreen": 0xff61, "Insert": 0xff63,
		"ContextMenu": 0xff67, "Shift": shiftSymbol, "Control": 0xffe3, "CapsLock": capsLockSymbol, "Alt": 0xffe9, "Meta": 0xffeb, "Delete": 0xffff}[key]
}

// readKeyboard loads the layout, which the user may change at any time.
func (s *screen) readKeyboard() error {
	setup := xproto.Setup(s.conn)
	layout, err := xproto.GetKeyboardMapping(s.conn, setup.MinKeycode, byte(setup.MaxKeycode-setup.MinKeycode+1)).Reply()
	if layout == nil || layout.KeysymsPerKeycode < 2 {
		return errors.Join(errors.New("the display gave no keyboard layout"), err)
	}
	if s.borrowed == nil {
		s.borrowed = map[xproto.Keycode]time.Time{}
	}
	s.keys, s.spare = map[xproto.Keysym]stroke{}, nil
	code := setup.MinKeycode
	for symbols := range slices.Chunk(layout.Keysyms, int(layout.KeysymsPerKeycode)) {
		const vendorKeys = 0x1008 // volume, brightness and the like
		if _, ours := s.borrowed[code]; code > setup.MinKeycode && (ours || slices.Max(symbols) == 0 || s.private && symbols[0]>>16 == vendorKeys) {
			s.spare = append(s.spare, code)
		}
		for level, symbol := range symbols[:2] {
			if _, known := s.keys[symbol]; !known && symbol != 0 {
				s.keys[symbol] = stroke{code, level == 1}
			}
		}
		code++
	}
	return nil
}

func (s *screen) strokeFor(ctx context.Context, symbol xproto.Keysym) (stroke, error) {
	key, known := s.keys[symbol]
	if !known {
		if len(s.spare) == 0 {
			return key, errors.New("the keyboard's layout lacks this character, and has no spare key to put it on")
		}
		key.code = slices.MinFunc(s.spare, func(a, b xproto.Keycode) int { return s.borrowed[a].Compare(s.borrowed[b]) })
		if err := computer.Sleep(ctx, rebindAfter-min(time.Since(s.borrowed[key.code]), rebindAfter)); err != nil {
			return key, err
		}
		s.borrowed[key.code] = time.Now()
		if err := cmp.Or(s.bind(key.code, symbol), s.readKeyboard()); err != nil {
			return key, err
		}
	}
	if _, ours := s.borrowed[key.code]; ours {
		s.borrowed[key.code] = time.Now()
	}
	return key, nil
}

func (s *screen) bind(code xproto.Keycode, symbol xproto.Keysym) error {
	return xproto.ChangeKeyboardMappingChecked(s.conn, 1, code, 2, []xproto.Keysym{symbol, symbol}).Check()
}

func (s *screen) restoreKeyboard() {
	for code, pressed := range s.borrowed {
		time.Sleep(rebindAfter - time.Since(pressed))
		_ = s.bind(code, 0) // The display may be gone.
	}
}

func (s *screen) Key(ctx context.Context, key computer.Key, down bool) error {
	symbol := symbolOf(key)
	if symbol < ' ' {
		return fmt.Errorf("%q cannot be typed", key)
	}
	stroke, err := s.strokeFor(ctx, symbol)
	if err != nil {
		return err
	} else if !stroke.shifted {
		return s.fake(xproto.KeyPress, byte(stroke.code), down)
	}
	shift := byte(s.keys[shiftSymbol].code)
	return cmp.Or(s.fake(xproto.KeyPress, shift, true), s.fake(xproto.KeyPress, byte(stroke.code), down), s.fake(xproto.KeyPress, shift, false))
}

func (s *screen) tap(ctx context.Context, key computer.Key) error {
	if err := s.Key(ctx, key, true); err != nil {
		return err
	}
	return s.Key(context.WithoutCancel(ctx), key, false)
}

func (s *screen) Type(ctx context.Context, text string) (err error) {
	if state, _ := xproto.QueryPointer(s.conn, s.root).Reply(); state != nil && state.Mask&xproto.ModMaskLock != 0 {
		err = s.tap(ctx, "CapsLock")
		defer func() { err = cmp.Or(err, s.tap(ctx, "CapsLock")) }()
	}
	// Binding first lets the program learn all the new keys before any is pressed.
	for part := range slices.Chunk([]rune(text), max(len(s.spare), 1)) {
		unknown := false
		for _, r := range part {
			if symbol := symbolOf(computer.Key(r)); err == nil && symbol >= ' ' {
				unknown = unknown || s.keys[symbol].code == 0
				_, err = s.strokeFor(ctx, symbol)
			}
		}
		if unknown {
			err = cmp.Or(err, computer.Sleep(ctx, 100*time.Millisecond))
		}
		for _, r := range part {
			if err = cmp.Or(err, context.Cause(ctx)); err != nil {
				return err
			}
			err = s.tap(ctx, computer.Key(r))
		}
	}
	return err
}
