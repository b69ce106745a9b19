package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/jsontree"
)

func vagueParameter(_ *tool, p *parameter) (Severity, string) {
	const (
		empty vocabulary = " id data input arg param obj val info thing stuff str foo tmp p "
		weak  vocabulary = " value item object args params options payload "
	)
	key := undigit(strings.ToLower(p.key))
	structured := key == "data" && (p.is("array") || p.is("object")) // Such as a chart's.
	if !p.nested && (empty.has(key) && !structured || (empty+weak).has(key) && p.text.length < 3 && !p.schema.Object("items").Has("properties")) {
		return Warning, fmt.Sprintf("%q does not say what it holds", p.key)
	}
	return "", ""
}

func undescribedParameter(t *tool, p *parameter) (Severity, string) {
	const message = "the parameter has no description"
	switch {
	case p.text.length > 0 || p.hasAny("const") || t.explainsByAction(p):
		return "", ""
	case p.is("boolean") && p.hasAny("default"), // A switch that can be left alone.
		p.nested || p.hasAny("properties") || p.schema.Object("items").Has("properties"), // Its parts speak for it.
		t.text.length >= 20 && t.text.says(strings.Join(p.name, " ")+" parameter|the "+strings.Join(p.name, " ")+" argument"),
		strings.Contains(t.Description, "'"+p.key+"'"), strings.Contains(t.Description, "`"+p.key+"`"):
		return Hint, message
	}
	return Warning, message
}

// explainsByAction reports whether the tool's description goes through its actions,
// and the parameter either chooses among them or is named there.
func (t *tool) explainsByAction(p *parameter) bool {
	mentioned := func(word string) bool { return strings.Contains(t.text.spaced, proseOf(word).spaced) }
	actions := t.schema.Object("properties").Object("action").List("enum")
	return len(actions) > 1 && (p.key == "action" || mentioned(p.key)) &&
		!slices.ContainsFunc(actions, func(action any) bool { return !mentioned(jsontree.Text(action)) })
}

const (
	quantities vocabulary = " timeout duration delay interval wait ttl age period elapsed time timestamp expiry distance radius altitude weight mass " +
		"speed temperature amount price cost budget fee "
	units = "ms|s|sec|secs|second|seconds|millisecond|milliseconds|millis|microseconds|nanoseconds|min|mins|minute|minutes|hour|hours|day|days|week|weeks|" +
		"month|months|year|years|unix|epoch|m|km|cm|mm|meters|metres|kilometers|kilometres|mile|miles|feet|inches|px|pixels|pt|points|g|kg|grams|" +
		"kilograms|lb|lbs|pounds|mph|celsius|fahrenheit|kelvin|degrees|cents|dollars|euros|usd|eur|gbp|currency|percent|percentage|tokens|bytes|unit|units|" +
		"sampling|multiplier|number of|秒|分|时|天|日|周|月|年|米|公里|克|元|度|像素|单位"
)

func missingUnit(t *tool, p *parameter) (Severity, string) {
	if !p.is("number") && !p.is("integer") || !quantities.has(p.name.last()) || p.text.length > 0 && !p.text.understood && p.text.length > 4 ||
		p.text.says(units) || proseOf(strings.Join(p.name, " ")).says(units) || strings.ContainsAny(p.text.lower, "%$€£°") ||
		slices.ContainsFunc(t.parameters, func(other *parameter) bool { return other.name.any(" unit units currency ") }) {
		return "", ""
	}
	return Warning, "the number has no unit"
}

var showsFormat = pattern(`yyyy|hh:|\d{4}|\d:\d\d|\d[dhms]\b|iso|rfc|e\.g|e\.164|格式|例如|如`)

func missingFormat(t *tool, p *parameter) (Severity, string) {
	const formatted vocabulary = " date time datetime timestamp deadline birthday dob at phone timezone "
	if !p.is("string") || !formatted.has(p.name.last()) && !p.name.any(" date ") && !p.name.all(" since until ") || p.name.any(" format type field ") ||
		p.hasAny("format", "pattern", "enum", "examples") || p.schema.Text("default") != "" || len(t.Examples) > 0 ||
		p.text.says("format|formatted|example|such as|like|iana|unix") || showsFormat().MatchString(p.text.lower) || strings.Contains(t.text.lower, "yyyy") {
		return "", ""
	} else if p.nested && p.name.all(" time ") { // It may only label an axis.
		return Hint, "nothing says how to write the value"
	}
	return Warning, "nothing says how to write the value"
}

const choice = "(?:[\"'`“‘][\\w.+-]{1,24}[\"'`”’](?: ?\\([^)]{0,60}\\))?)"

var (
	quotedChoices    = pattern(choice + `(?:(?:, ?|、| ?[|/] ?)` + choice + `){2}|` + choice + `,? ?(?:or|或者?) ?` + choice)
	closedChoices    = pattern(`(?:one of|must be|options|choices|(?:valid|allowed|possible) values)(?: are|:)+ \S+, \S+|(?:one of|must be) ['"][\w-]+['"], ['"]`)
	announcedChoices = pattern(`(?:one of|either|must be|can be|options?|choices|(?:valid|allowed|possible|accepted|supported) \w+|可选值?|取值)(?: are| is|为|有)?[:：]? ?\(?` +
		`[\w-]+(?:(?:, ?|、|，| ?\| ?)[\w-]+,?(?:, ?|、|，| ?\| ?| or )[\w-]+| or [\w-]+(?:[.)]|$))|(?:: [\w-]+|\([\w-]+, [\w-]+)(?:, [\w-]+)*,? or [\w-]+(?:[.)]|$)`)
)

func enumInProse(_ *tool, p *parameter) (Severity, string) {
	if !p.is("string") || p.hasAny("enum", "const", "pattern", "format", "oneOf", "anyOf") || p.name.last() == "id" ||
		p.text.says("etc|separated|等") || strings.Contains(p.text.lower, "...") {
		return "", ""
	}
	illustrates := p.text.says("e g|eg|example|examples|such as|like|if the|syntax|any|如")
	if closedChoices().MatchString(p.text.lower) || !illustrates && (quotedChoices().MatchString(p.text.lower) || announcedChoices().MatchString(p.text.lower)) {
		return Warning, "the description lists choices, but the schema takes any text"
	}
	return "", ""
}

func missingRequired(t *tool, report reporter) {
	if len(t.parameters) == 0 || t.schema.Has("required") || t.schema.Has("anyOf") || t.schema.Has("oneOf") {
		return
	}
	// Authors put first what a call cannot do without.
	p := t.parameters[0]
	optional := p.nullable || t.schema.Object("properties").Object(p.key).Has("default") || p.is("boolean") || p.name.any(paging+"filter sort ") || p.name.all(" order by direction ") ||
		p.text.says("optional|optionally|default|defaults|omit|omitted|if|when|filter|only|leave|without|可选|默认|筛选|不填")
	if !optional {
		report(t, Warning, atSchema, "no parameter is required, and nothing says that %s may be left out", p.key)
	}
}

const paging vocabulary = " limit max maximum top count num n k size page pages cursor offset after first last next skip start range "

func unboundedList(t *tool, report reporter) {
	const fewByNature vocabulary = " allowed supported available types categories languages formats tabs themes styles voices models templates fields "
	verb := t.name.verb()
	lists := verb == "list" || verb == "search" || readVerbs.has(verb) && (t.name.any(" all ") || t.text.says("list of all|lists all|list all"))
	if !lists || t.name.any(fewByNature) || t.text.says("at most|up to|top|first|limit|limited|page|pages|paged|paginated|truncated|latest|最多|分页|前") ||
		slices.ContainsFunc(t.parameters, func(p *parameter) bool { return p.name.any(paging) }) {
		return
	}
	severity := Warning
	if len(t.parameters) == 0 && !t.text.says("all|every|所有|全部") { // It may well be a short, fixed list.
		severity = Hint
	}
	report(t, severity, atSchema, "nothing limits how much the tool returns")
}
