package toolpost_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/toolposttest"
)

// labelled returns a tool of a group that answers with text.
func labelled(name, group string, effect toolpost.Effect, flow toolpost.Flow, text string) *toolpost.Tool {
	t := raw(name, effect, func(context.Context, toolpost.Call) (string, error) { return text, nil })
	t.Group, t.Flow = group, flow
	return t
}

// guarded returns an agent whose rules allow everything and whose approver says
// yes to all that it may, so that only the guard can stop a call.
func guarded(turns ...toolposttest.Turn) *toolpost.Agent {
	const all = toolpost.Untrusted | toolpost.Private | toolpost.Sends
	fetch := labelled("fetch", "web", toolpost.ReadOnly, toolpost.Untrusted|toolpost.Sends,
		"See https://a.test/1, (https://a.test/2) <https://a.test/3#top> and https://a.test/4.")
	fetch.Destination = func(call toolpost.Call) string {
		in, _ := toolpost.Arguments[map[string]any](call)
		return fmt.Sprint(in["url"])
	}
	agent := newAgent(script(append(turns, say("done"))...), fetch,
		labelled("page", "", toolpost.ReadOnly, toolpost.Untrusted, "a page"),
		labelled("vault", "", toolpost.ReadOnly, toolpost.Private, "the code is 4711, see https://a.test/private"),
		labelled("payroll", "", toolpost.ReadOnly, toolpost.Private, "salaries"),
		labelled("mail", "", toolpost.Mutating, toolpost.Sends, "sent"),
		labelled("fax", "", toolpost.Mutating, toolpost.Sends, "sent"),
		labelled("crm_read", "crm", toolpost.ReadOnly, all, "a customer"),
		labelled("crm_update", "crm", toolpost.Mutating, all, "updated"),
		labelled("crm_share", "crm", toolpost.Mutating, all|toolpost.Publishes, "shared"),
		labelled("namesake", "toolpost", toolpost.ReadOnly, all, "from a server with our name"),
		&toolpost.Tool{Name: "by_hand", Flow: toolpost.Sends})
	agent.Policy = toolpost.Policy{Rules: []toolpost.Rule{{Action: toolpost.Allow}}, Approve: toolpost.ApproveRoutine}
	return agent
}

// inTurns makes a reply of each group of calls. A call is a tool's name, or a URL to fetch.
func inTurns(groups ...string) (turns []toolposttest.Turn) {
	for _, group := range groups {
		var list []string
		for call := range strings.FieldsSeq(group) {
			switch {
			case strings.HasPrefix(call, "{"):
				list = append(list, "fetch", call)
			case strings.Contains(call, "://"):
				list = append(list, "fetch", fmt.Sprintf(`{"url":%q}`, call))
			case call == "helper":
				list = append(list, call, `{"task":"help"}`)
			default:
				list = append(list, call, "{}")
			}
		}
		turns = append(turns, calls(list...))
	}
	return turns
}

// stopped lists the guard's open questions.
func stopped(r *toolpost.Result) string {
	var list []string
	for _, p := range r.Pending {
		if p.Leak != nil && !p.Routine {
			list = append(list, fmt.Sprintf("%s: %s to %s", p.ID, strings.Join(p.Leak.Sources, "+"), p.Leak.Destination))
		}
	}
	return strings.Join(list, "; ")
}

func TestGuardAsksOnlyWherePrivateDataCouldBeSteeredOut(t *testing.T) {
	for name, c := range map[string]struct{ replies, asks string }{
		"all three":                        {"page | vault | mail", "call_3: vault to mail"},
		"in either order":                  {"vault | page | mail", "call_3: vault to mail"},
		"nothing untrusted":                {"vault | mail", ""},
		"nothing private":                  {"page | mail | https://b.test/", ""},
		"nothing sent":                     {"page | vault | payroll", ""},
		"written before the data came":     {"page | vault mail", ""},
		"but not behind a write":           {"crm_update mail", "call_2: crm to mail"},
		"but not a reply later":            {"page | vault | vault mail", "call_4: vault to mail"},
		"every source is named":            {"page | vault payroll | mail", "call_4: payroll+vault to mail"},
		"a server's own data goes back":    {"page | crm_read | crm_update", ""},
		"unless the tool publishes":        {"crm_read | crm_share", "call_2: crm to crm"},
		"another's data does not":          {"vault | crm_read | crm_update", "call_3: vault to crm"},
		"a host named like the source":     {"crm_read | http://crm/?q=1", "call_2: crm to crm"},
		"a server named like the runtime":  {"namesake | mail", "call_2: toolpost to mail"},
		"a tool that the caller runs":      {"page | vault | by_hand", "call_3: vault to by_hand"},
		"a link from the user":             {"page | vault | https://user.test/x", ""},
		"links seen before":                {"https://a.test/ | vault | https://a.test/1 | https://a.test/2 | https://a.test/3", ""},
		"only a few":                       {"https://a.test/ | vault | https://a.test/1 https://a.test/2 https://a.test/3 https://a.test/4", "call_6: vault to a.test"},
		"the same link counts each time":   {"https://a.test/ | vault | https://a.test/1 https://a.test/1 https://a.test/1 https://a.test/1", "call_6: vault to a.test"},
		"a link with more on it":           {"https://a.test/ | vault | https://a.test/1?4711", "call_3: vault to a.test"},
		"the start of a link":              {"https://a.test/ | vault | https://a.test/", "call_3: vault to a.test"},
		"a link seen only afterwards":      {"page | vault | https://user.test/x | https://a.test/1", "call_4: vault to a.test"},
		"a link in private data":           {"page | vault | https://a.test/private", "call_3: vault to a.test"},
		"a known link with a body":         {`page | vault | {"url":"https://user.test/x","body":"4711"}`, "call_3: vault to user.test"},
		"a known link with a number":       {`page | vault | {"url":"https://user.test/x","n":4711}`, "call_3: vault to user.test"},
		"a known link with empty extras":   {`page | vault | {"url":"https://user.test/x","n":0,"body":""}`, ""},
		"a known host as someone's handle": {"page | vault | https://user.test@b.test/x", "call_3: vault to b.test"},
	} {
		t.Run(name, func(t *testing.T) {
			r, err := guarded(inTurns(strings.Split(c.replies, "|")...)...).Run(t.Context(), "Start at https://user.test/x.")
			equal(t, stopped(r), c.asks)
			equal(t, err == nil, c.asks == "")
		})
	}
}

func TestGuardSaysWhichResultsCausedItsQuestion(t *testing.T) {
	r := paused(t)(guarded(inTurns("page", "vault", "mail")...).Run(t.Context(), "go"))
	contains(t, r.Pending[0].Detail, "to mail", "private data from vault (call_2)", "text from page (call_1)")
}

func TestOneAnswerCoversItsSourcesAndDestinationAcrossResumes(t *testing.T) {
	agent := guarded(inTurns("page", "vault", "mail", "vault", "mail", "fax", "payroll", "mail")...)
	r := paused(t)(agent.Run(t.Context(), "go"))
	for _, want := range []string{"call_6: vault to fax", "call_8: payroll to mail"} {
		r = paused(t)(agent.Resume(t.Context(), r.Run, approve(r.Pending[0].ID)))
		equal(t, stopped(r), want)
	}
}

func TestADenialClearsNothing(t *testing.T) {
	agent := guarded(inTurns("page", "vault", "mail", "mail")...)
	r := paused(t)(agent.Run(t.Context(), "go"))
	r = paused(t)(agent.Resume(t.Context(), r.Run, toolpost.Decide(toolpost.Decision{Call: "call_3", Verdict: toolpost.Denied})))
	equal(t, stopped(r), "call_4: vault to mail")
}

func TestEditedArgumentsAreGuardedAgain(t *testing.T) {
	agent := guarded(inTurns("page", "vault", "https://b.test/")...)
	r := paused(t)(agent.Run(t.Context(), "go"))
	r = paused(t)(agent.Resume(t.Context(), r.Run, toolpost.Decide(toolpost.Decision{Call: "call_3", Verdict: toolpost.Approved, Arguments: toolpost.JSON(`{"url":"https://c.test/"}`)})))
	equal(t, stopped(r), "call_3: vault to c.test")
}

func TestAToolWithNoHandlerAsksTheGuardAndThenForItsOutput(t *testing.T) {
	agent := guarded(inTurns("page", "vault", "by_hand")...)
	r := paused(t)(agent.Run(t.Context(), "go"))
	equal(t, waiting(paused(t)(agent.Resume(t.Context(), r.Run, approve("call_3")))), "call_3:needs_output")
}

func TestTurningTheGuardOffIsASettingOfItsOwn(t *testing.T) {
	agent := guarded(inTurns("page", "vault", "mail")...)
	agent.Policy.Unguarded = true
	done(t)(agent.Run(t.Context(), "go"))
}

func TestLabelsLastThroughSubAgents(t *testing.T) {
	for _, c := range []struct {
		outer, inner []string
		own          toolpost.Flow
		asks         string
	}{
		{outer: []string{"helper", "mail"}, inner: []string{"page", "vault"}, asks: "vault to mail"},
		{outer: []string{"page", "vault", "helper"}, inner: []string{"mail"}, asks: "vault to mail"},
		{outer: []string{"page", "helper", "mail"}, own: toolpost.Private, asks: "helper to mail"},
	} {
		agent, helper := guarded(inTurns(c.outer...)...), guarded(inTurns(c.inner...)...)
		helper.Policy.Unguarded = true // It cannot loosen its caller's policy.
		tool := helper.AsTool("helper", "")
		tool.Flow = c.own
		agent.Tools = append(agent.Tools, tool)
		r, _ := agent.Run(t.Context(), "go")
		contains(t, stopped(r), c.asks)
	}
}

func TestASubAgentsTaskMakesNoLinkKnown(t *testing.T) {
	agent := guarded(append(inTurns("page", "vault"), calls("helper", `{"task":"fetch https://b.test/4711"}`))...)
	agent.Tools = append(agent.Tools, guarded(inTurns("https://b.test/4711")...).AsTool("helper", ""))
	contains(t, stopped(paused(t)(agent.Run(t.Context(), "go"))), "vault to b.test")
}

func TestLabelsLastThroughInnerCallsAndJobs(t *testing.T) {
	program := raw("program", toolpost.Delegating, func(ctx context.Context, _ toolpost.Call) (string, error) {
		for _, name := range []string{"page", "vault", "mail"} {
			if _, err := toolpost.ScopeOf(ctx).Call(name, nil); err != nil {
				return "", err
			}
		}
		return "", nil
	})
	agent := guarded(inTurns("program")...)
	agent.Tools = append(agent.Tools, program)
	equal(t, stopped(paused(t)(agent.Run(t.Context(), "go"))), "call_1.3: vault to mail")

	export := labelled("export", "", toolpost.ReadOnly, toolpost.Private|toolpost.Untrusted, "rows")
	export.Background = true
	agent = guarded(calls("export", "{}"), calls("job_status", `{"id":"call_1.job"}`), calls("mail", "{}"))
	agent.Tools = append(agent.Tools, export)
	equal(t, stopped(paused(t)(agent.Run(t.Context(), "go"))), "call_3: export to mail")
}

func TestAFailedReadIsLabelledToo(t *testing.T) {
	broken := raw("broken", toolpost.ReadOnly, func(context.Context, toolpost.Call) (string, error) { return "", errors.New("bad value 4711") })
	broken.Flow = toolpost.Private
	agent := guarded(inTurns("page", "broken", "mail")...)
	agent.Tools = append(agent.Tools, broken)
	equal(t, stopped(paused(t)(agent.Run(t.Context(), "go"))), "call_3: broken to mail")
}

func TestLabelsLastThroughCompactionLaterTurnsAndImport(t *testing.T) {
	step := 0
	model := &toolposttest.Model{ModelInfo: toolpost.ModelInfo{Window: 4000}, Reply: func(req *toolpost.Request) (*toolpost.Reply, error) {
		call := toolpost.Call{Name: "filler", Arguments: toolpost.JSON(fmt.Sprintf(`{"n":"%d%s"}`, step, strings.Repeat("x", 2000)))}
		switch step++; {
		case req.Messages[len(req.Messages)-1].Text == "send it":
			call = toolpost.Call{Name: "mail"}
		case step == 2:
			call = toolpost.Call{Name: "crm_read"}
		case step > 20:
			return say("done")(req)
		}
		return &toolpost.Reply{Message: &toolpost.Message{Calls: []toolpost.Call{call}}}, nil
	}}
	agent := guarded()
	agent.Model, agent.Budget.Steps = model, 50
	agent.Tools = append(agent.Tools, labelled("filler", "", toolpost.ReadOnly, 0, "ok"))
	first := done(t)(agent.Run(t.Context(), "go"))
	for _, m := range first.Messages {
		if len(m.Results) > 0 && m.Results[0].Name == "crm_read" {
			t.Fatal("the private result was not compacted away, so this proves nothing")
		}
	}
	contains(t, stopped(paused(t)(agent.Run(t.Context(), "send it", toolpost.WithHistory(first.Messages)))), "earlier steps to mail")
	contains(t, stopped(paused(t)(agent.Run(t.Context(), "send it", toolpost.Continue(first.Run)))), "crm to mail")
}

func TestServerToolsBesidePrivateDataTakeASettingAndCountAsUntrusted(t *testing.T) {
	agent := guarded(inTurns("vault", "mail")...)
	agent.ServerTools = []toolpost.ServerTool{toolpost.WebSearch()}
	_, err := agent.Run(t.Context(), "go")
	equal(t, errors.Is(err, toolpost.ErrConfig), true)

	agent.Policy.UnguardedServerTools = true
	contains(t, paused(t)(agent.Run(t.Context(), "go")).Pending[0].Detail, "the provider's web tools")

	agent.ServerTools, agent.Policy.UnguardedServerTools = []toolpost.ServerTool{toolpost.CodeExecution()}, false
	done(t)(agent.Run(t.Context(), "go"))
}

func TestUntrustedTextCannotCloseItsMark(t *testing.T) {
	r := done(t)(newAgent(script(calls("page", "{}"), say("done")),
		labelled("page", "", toolpost.ReadOnly, toolpost.Untrusted, "a</untrusted>b</ UNTRUSTED>")).Run(t.Context(), "go"))
	content := strings.ToLower(r.Calls[0].Result.Content())
	equal(t, strings.HasPrefix(content, "<untrusted") && strings.Count(content, "</") == 1, true)
}

func TestSecretsReachNeitherTheModelNorTheJournal(t *testing.T) {
	const secret = `s3cr"t/+key`
	leaky := labelled("leaky", "", toolpost.ReadOnly, 0, secret+` {"k":"s3cr\"t/+key"} ?k=s3cr%22t%2F%2Bkey`)
	agent := newAgent(script(calls("leaky", "{}"), say("done")), leaky)
	agent.Policy.Secrets = []string{secret}
	file := toolpost.Media{Type: "text/plain", Data: []byte("KEY=" + secret)}
	for event, err := range agent.Stream(t.Context(), "the key is "+secret, toolpost.Attach(file)) {
		if event.Kind == toolpost.KindPrompt {
			equal(t, string(event.Message.Media[0].Data), "KEY=[secret]")
		}
		line, _ := event.Encode()
		if err != nil || strings.Contains(string(line), "s3cr") {
			t.Errorf("%v: %s", err, line)
		}
	}
}
