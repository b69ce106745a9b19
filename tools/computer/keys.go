package computer

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// Key is one character, or a key's name as in the web's KeyboardEvent.key, such as
// Enter, ArrowUp, Control or F5.
type Key string

// keyNames has each key, and after it what X11 and the providers' models call it.
const keyNames = `Control ctrl|Shift|Alt option|Meta super cmd command win windows
	Enter return kpenter|Tab|Escape esc|Backspace|Delete del|Insert|Home|End|PageUp prior pgup|PageDown next pgdn
	ArrowUp up|ArrowDown down|ArrowLeft left|ArrowRight right|CapsLock|ContextMenu menu|PrintScreen print
	F1|F2|F3|F4|F5|F6|F7|F8|F9|F10|F11|F12
	+ plus|- minus|= equal|, comma|. period|/ slash|\ backslash|; semicolon|' apostrophe|[ bracketleft|] bracketright`

func parseKey(name string, modified bool) (Key, error) {
	if utf8.RuneCountInString(name) == 1 {
		if modified { // Ctrl+C does not mean that Shift is held too.
			name = strings.ToLower(name)
		}
		return Key(name), nil
	}
	plain := strings.ToLower(strings.ReplaceAll(strings.TrimSuffix(strings.TrimSuffix(name, "_L"), "_R"), "_", "")) // X11 has Shift_L and Page_Up.
	if plain == "space" {
		return " ", nil
	}
	for entry := range strings.FieldsFuncSeq(keyNames, func(r rune) bool { return r == '|' || r == '\n' }) {
		if slices.Contains(strings.Fields(strings.ToLower(entry)), plain) {
			return Key(strings.Fields(entry)[0]), nil
		}
	}
	return "", fmt.Errorf("there is no key %q: write a key or a chord, such as Enter, PageDown, F5 or ctrl+shift+t", name)
}

// ParseChord reads keys that are joined by plus signs, such as ctrl+shift+t.
func ParseChord(text string) (keys []Key, err error) {
	if text == "+" || strings.HasSuffix(text, "++") {
		text = strings.TrimSuffix(text, "+") + "plus"
	}
	for name := range strings.SplitSeq(text, "+") {
		key, err := parseKey(strings.TrimSpace(name), len(keys) > 0)
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// Hold presses a chord's keys, calls during if it is not nil, and lets go of them
// whatever happened.
func Hold(ctx context.Context, s Screen, chord string, during func() error) (err error) {
	var keys []Key
	if chord != "" {
		if keys, err = ParseChord(chord); err != nil {
			return err
		}
	}
	release, cancel := outlast(ctx)
	defer cancel()
	for _, key := range keys {
		defer func() {
			if failure := s.Key(release, key, false); err == nil {
				err = failure
			}
		}()
		if err := s.Key(ctx, key, true); err != nil {
			return err
		}
	}
	if during == nil {
		return nil
	}
	return during()
}
