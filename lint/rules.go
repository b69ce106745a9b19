package lint

// Rule is one kind of finding.
type Rule struct {
	ID, Finds, Fix string

	check func(tools []*tool, report reporter)
}

// reporter takes a finding. Its tool is nil if it is about the whole set.
type reporter func(t *tool, severity Severity, place, format string, args ...any)

// Rules lists the rules.
func Rules() []Rule {
	return []Rule{
		{"description-missing", "a tool with no description",
			"Say what the tool does, when to use it and what it returns.", eachTool(missingDescription)},
		{"description-thin", "a description that adds little to the name",
			"Say what the tool does, when to use it and what it returns.", eachTool(thinDescription)},
		{"usage-unsaid", "no word on when to use a tool, when not, or what it returns",
			`Add sentences such as "Use it when …", "For …, use … instead" and "Returns …".`, eachTool(unsaidUsage)},
		{"name-vague", "a name that could be any tool's",
			"Name the action and its object, as in lookup_order.", eachTool(vagueName)},
		{"name-illegal", "a name that providers refuse",
			"Use at most 64 letters, digits, hyphens and underscores.", eachTool(illegalName)},
		{"parameter-vague", "a parameter whose name does not say what it holds",
			"Name what it holds, as in order_id.", eachParameter(vagueParameter)},
		{"parameter-undescribed", "a parameter with no description",
			"Say what it means and where its value comes from, with an example.", eachParameter(undescribedParameter)},
		{"parameter-unit", "a quantity with no unit",
			"Put the unit in the name or the description, as in timeout_seconds.", eachParameter(missingUnit)},
		{"parameter-format", "a date, time or code with no format",
			`Set "format" or "pattern", or give an example in the description.`, eachParameter(missingFormat)},
		{"enum-in-prose", "choices that only the description lists",
			`List them in "enum", so that other values are refused.`, eachParameter(enumInProse)},
		{"required-missing", "a schema that does not say what is required",
			`List what a call must give in "required"; if that is nothing, give defaults or an empty list.`, eachTool(missingRequired)},
		{"list-unbounded", "a list or search with no limit or cursor",
			"Add a limit with a default and a cursor, or state the cap in the description.", eachTool(unboundedList)},
		{"near-duplicate", "tools that a model cannot tell apart",
			"Merge them, or say in each when to use the other.", nearDuplicates},
		{"namespace-missing", "tools from several sources whose names do not say which",
			"Put the service before the name, as in github_search (toolpost.Prefix does that).", missingNamespaces},
		{"too-many-tools", "more tools than a model chooses well among",
			"Offer fewer, merge some, or put them behind search (--search on).", tooManyTools},
		{"mixed-effects", "a tool that both reads and writes",
			"Split it, so that reads can run unasked and in parallel while writes are approved.", eachTool(mixedEffects)},
		{"write-unmarked", "a write that passes for a read",
			"Do not mark it read-only, and let its name say that it writes.", eachTool(unmarkedWrite)},
		{"hidden-characters", "characters that a model reads and a person cannot see",
			"Remove them. If the tool is not yours, do not trust it.", eachTool(hiddenCharacters)},
		{"model-orders", "orders to the model that go beyond using the tool",
			"Describe the tool and nothing else. If it is not yours, do not trust it.", eachTool(modelOrders)},
		{"schema-invalid", "a schema that cannot be checked or sent",
			"Make it a valid JSON Schema of an object.", eachTool(invalidSchema)},
		{"strict-refused", "a schema that a provider's strict mode refuses",
			"Give every value a type and every object its properties; until then it is sent without strict mode.", eachTool(strictRefused)},
		{"strict-loses", "keywords that a provider's strict mode does not enforce, in a strict tool (--strict)",
			"Expect some calls to break them: the gate then refuses the call and tells the model why.", eachTool(strictLoses)},
	}
}

func eachTool(check func(*tool, reporter)) func([]*tool, reporter) {
	return func(tools []*tool, report reporter) {
		for _, t := range tools {
			check(t, report)
		}
	}
}

// eachParameter takes a check that returns a severity and a message, or nothing.
func eachParameter(check func(*tool, *parameter) (Severity, string)) func([]*tool, reporter) {
	return eachTool(func(t *tool, report reporter) {
		for _, p := range t.parameters {
			if severity, message := check(t, p); message != "" {
				report(t, severity, p.place, "%s", message)
			}
		}
	})
}
