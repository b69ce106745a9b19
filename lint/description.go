package lint

import (
	"strings"

	"github.com/toolpost/toolpost/internal/toolname"
)

func missingDescription(t *tool, report reporter) {
	if t.text.length == 0 {
		report(t, Error, atDescription, "there is no description")
	}
}

func (t *tool) thin() bool { return t.text.length < 6 }

func thinDescription(t *tool, report reporter) {
	if t.text.length > 0 && t.thin() {
		report(t, Warning, atDescription, "%q is too little to choose the tool by", strings.TrimSpace(t.Description))
	}
}

const (
	whenPhrases = "use|useful|used|when|whenever|if|such as|before|after|ideal|best for|good for|great for|perfect for|suitable|helps|allows|call this|call it|" +
		"for questions|用于|用来|适用|适合|使用|调用|当|如果|场景|以便|帮助"
	whenNotPhrases = "not|don t|never|instead|only|cannot|can t|rather than|unless|avoid|prefer|不|仅|只|请勿|而非"
	resultPhrases  = "return|returns|returned|returning|result|results|output|outputs|response|gives|yields|provides|shows|including|includes|convert|converts|extract|extracts|list all|list of|sorted|" +
		"返回|输出|结果|包括|包含|得到"
)

func unsaidUsage(t *tool, report reporter) {
	if t.thin() || !t.text.understood {
		return
	}
	when, whenNot := t.text.says(whenPhrases), t.text.says(whenNotPhrases)
	result := t.text.says(resultPhrases) || len(t.OutputSchema) > 0
	var unsaid []string
	for i, said := range []bool{when, whenNot, result} {
		if !said {
			unsaid = append(unsaid, []string{"when to use the tool", "when not to use it", "what it returns"}[i])
		}
	}
	switch {
	case len(unsaid) == 3 && t.text.length < 30: // A long text may say it in words that we do not know.
		report(t, Warning, atDescription, "the description says neither when to use the tool nor what it returns")
	case len(unsaid) > 1:
		report(t, Hint, atDescription, "the description does not say %s", strings.Join(unsaid, ", or "))
	}
}

const genericWords = readVerbs + "look up create add update set delete remove send run execute exec do process handle manage call invoke perform " +
	"action operation tool func function helper util utils api request data info item items thing things stuff object record entry main misc my the it new all v "

func vagueName(t *tool, report reporter) {
	if t.name.all(genericWords) && !strings.HasPrefix(t.Name, t.Group+"__") {
		report(t, Warning, atName, "the name does not say what the tool acts on")
	} else if t.name.all(genericWords) {
		report(t, Hint, atName, "without its server's prefix, the name does not say what the tool acts on")
	}
}

func illegalName(t *tool, report reporter) {
	if toolname.Legal(t.Name) != t.Name {
		report(t, Warning, atName, "providers refuse this name, so the model sees another")
	}
}
