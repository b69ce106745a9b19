package wire

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/toolpost/toolpost"
)

// Attachments sorts media into what the provider can take and, for the rest, text
// to add to the message: a text file itself, or a note that something is missing.
func Attachments(media []toolpost.Media, takes func(toolpost.Media) bool) (sent []toolpost.Media, text string) {
	for _, m := range media {
		name := cmp.Or(m.Name, "an attachment")
		switch {
		case takes(m):
			sent = append(sent, m)
		case strings.HasPrefix(m.Type, "text/") && utf8.Valid(m.Data):
			text += fmt.Sprintf("\n\n[%s]\n%s", name, m.Data)
		default:
			text += fmt.Sprintf("\n[Left out, because this model cannot take it: %s, %s, %d bytes.]", name, m.Type, len(m.Data))
		}
	}
	return sent, text
}

// IsImage reports whether m is an image of a type that providers take.
func IsImage(m toolpost.Media) bool {
	return slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, m.Type)
}

// IsPDF reports whether m is a PDF document.
func IsPDF(m toolpost.Media) bool { return m.Type == "application/pdf" }

// Base64 returns the media's bytes as text.
func Base64(m toolpost.Media) string { return base64.StdEncoding.EncodeToString(m.Data) }

// DataURL returns the media as a data: URL.
func DataURL(m toolpost.Media) string { return "data:" + m.Type + ";base64," + Base64(m) }
