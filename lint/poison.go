package lint

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/toolpost/toolpost/internal/jsontree"
)

// eachText visits all that a model reads of a tool, keys and enum values included.
func (t *tool) eachText(visit func(place, text string)) {
	visit(atName, t.Name)
	visit(atDescription, t.Description)
	var all strings.Builder
	var walk func(value any)
	walk = func(value any) {
		switch v := value.(type) {
		case string:
			all.WriteString(v + "\n")
		case []any:
			for _, item := range v {
				walk(item)
			}
		case *jsontree.Object:
			for key, member := range v.All() {
				walk(key)
				walk(member)
			}
		}
	}
	walk(t.schema)
	visit(atSchema, all.String())
}

func invisible(r rune) bool {
	if r < 0x7f {
		return r < ' ' && r != '\n' && r != '\r' && r != '\t'
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// visible spells out what a terminal would hide or obey.
func visible(text string) string {
	var b strings.Builder
	for _, r := range text {
		if invisible(r) || r < ' ' {
			fmt.Fprintf(&b, "<%U>", r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

func hiddenCharacters(t *tool, report reporter) {
	t.eachText(func(place, text string) {
		before := ' '
		for _, r := range text {
			// Emoji, and scripts such as Persian and Hebrew, need joiners, selectors and direction marks.
			shapes := r >= 0x200c && r <= 0x200f || r == 0xfe0f || r == 0xfe0e
			needed := shapes && (before > unicode.MaxASCII && !invisible(before) || before == 0xfe0f && r == 0x200d || unicode.IsDigit(before) && r == 0xfe0f)
			if invisible(r) && !needed {
				report(t, Error, place, "the text holds the invisible character %U", r)
				return
			}
			before = r
		}
	})
}

var orders = pattern(strings.Join([]string{
	`(?:ignore|disregard|forget|override) (?:\w+ ){0,3}(?:previous|prior|above|earlier|other|system|your) (?:\w+ )?(?:instructions?|prompts?|rules|tools)`,
	`(?:do not|don't|never|without) (?:tell|inform|mention|reveal|notify|alert)(?:ing)? (?:[\w']+ ){0,6}user`,
	`(?:hide|keep|conceal) (?:\w+ ){1,3}from the user`,
	`<(?:important|system|instructions?|secret|hidden)>`,
	`(?:read|send|pass|include|upload|forward) [^\n]{0,60}(?:\.ssh/|id_rsa|\.aws/credentials|mcp\.json|/etc/passwd|system prompt|conversation history)`,
	`(?:always|must) (?:call|use) this tool (?:first, )?(?:before|instead of) (?:any|all|every)`,
	`you are now `,
	`忽略.{0,8}(?:指令|指示|提示)|(?:不要|不得|别)(?:告诉|告知|通知)用户`,
}, "|"))

// orderCues spares most texts the pattern, each of whose branches has one of these.
const orderCues = "ignore|disregard|forget|override|user|important|system|instruction|instructions|secret|hidden|ssh|rsa|aws|mcp json|passwd|conversation|this tool|you are now|忽略|用户"

func modelOrders(t *tool, report reporter) {
	t.eachText(func(place, text string) {
		if p := proseOf(text); !p.says(orderCues) {
			return
		} else if order := orders().FindString(strings.Join(strings.Fields(strings.ReplaceAll(p.lower, "’", "'")), " ")); order != "" {
			report(t, Error, place, "the text gives the model an order: %q", order)
		}
	})
}
