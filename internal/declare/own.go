package declare

import (
	"slices"

	"github.com/toolpost/toolpost"
)

// OwnGroup is the group of the runtime's own tools. Search and code mode leave
// them in sight, which lets either wrap the other.
const OwnGroup = "toolpost"

// FreeName returns a name for one of our own tools that none of the user's has.
func FreeName(name string, tools []*toolpost.Tool) string {
	for slices.ContainsFunc(tools, func(t *toolpost.Tool) bool { return t.Name == name }) {
		name = OwnGroup + "_" + name
	}
	return name
}

// NeedsDirectCalls reports whether the provider has to see the tool for it to work.
func NeedsDirectCalls(t *toolpost.Tool) bool { return t.Screen != nil || t.Programmatic }
