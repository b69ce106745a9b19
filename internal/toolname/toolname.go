// Package toolname makes names from outside fit for every provider.
package toolname

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

const maxLength = 64

// Legal returns name if it is at most 64 letters, digits, hyphens and
// underscores, and otherwise its [Distinct] form.
func Legal(name string) string {
	if len(name) <= maxLength && Sanitize(name) == name {
		return name
	}
	return Distinct(name, name)
}

// Distinct returns a legal name that ends in a digest of identity, so that it
// depends on no other tool's name.
func Distinct(name, identity string) string {
	sum := sha256.Sum256([]byte(identity))
	name = Sanitize(name)
	return fmt.Sprintf("%s_%x", name[:min(len(name), maxLength-9)], sum[:4])
}

// Sanitize replaces each character that a provider could refuse with an underscore.
func Sanitize(name string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, name)
}
