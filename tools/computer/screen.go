// Package computer is the tool by which a model sees a screen and works its mouse
// and keyboard. The desktop and browser packages supply screens.
package computer

import (
	"context"
	"image"
)

// Device owns a screen.
type Device interface {
	// Size is that of the screen in its own pixels.
	Size() image.Point
	// Use starts the screen if need be, and lends it to one caller at a time.
	Use(ctx context.Context, use func(Screen) error) error
}

// Screen is a picture with a mouse and a keyboard.
type Screen interface {
	Capture(ctx context.Context) (*image.RGBA, error)
	// Pointer returns where the mouse is.
	Pointer(ctx context.Context) (image.Point, error)
	Move(ctx context.Context, to image.Point) error
	Button(ctx context.Context, button Button, down bool) error
	// Wheel scrolls by notches, right and down.
	Wheel(ctx context.Context, by image.Point) error
	Key(ctx context.Context, key Key, down bool) error
	// Type enters any text, whatever the keyboard's layout.
	Type(ctx context.Context, text string) error
}

// Page is a [Screen] that shows a web page; see [Options.Browser].
type Page interface {
	Screen
	Navigate(ctx context.Context, url string) error
	// Travel goes back or forward in the history.
	Travel(ctx context.Context, by int) error
	// Settle waits for the page to come to rest. It returns the page's address,
	// and in words whatever happened that a screenshot cannot show.
	Settle(ctx context.Context) (address, notes string, err error)
}

// Button is a mouse button.
type Button string

// The buttons.
const (
	Left    Button = "left"
	Middle  Button = "middle"
	Right   Button = "right"
	Back    Button = "back"
	Forward Button = "forward"
)
