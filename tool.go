package toolpost

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// JSON is one encoded JSON value.
type JSON = jsontext.Value

// Effect says what a tool does to the world. It decides how calls are
// scheduled, and what happens to one that a crash cut off.
type Effect int

const (
	// Mutating calls run alone, in call order. One that was cut off pauses the
	// run as "may have run".
	Mutating Effect = iota
	// Idempotent calls run like Mutating ones, but one that was cut off runs
	// again with the same [Scope.Key].
	Idempotent
	// ReadOnly calls run in parallel, though never ahead of an earlier write, and
	// may start while the reply is still streaming.
	ReadOnly
	// Delegating is for a tool that acts only through [Scope.Call], such as a
	// script runner. It runs alone. After a pause or a crash its handler runs
	// again, and inner calls that had finished return their recorded results.
	Delegating
)

var effectNames = []string{"mutating", "idempotent", "read_only", "delegating"}

func (e Effect) String() string { return effectNames[e] }

// Writes reports whether a call changes something by itself.
func (e Effect) Writes() bool { return e == Mutating || e == Idempotent }

// MarshalText returns the effect's name.
func (e Effect) MarshalText() ([]byte, error) { return []byte(e.String()), nil }

// UnmarshalText reads an effect's name.
func (e *Effect) UnmarshalText(name []byte) error {
	i := slices.Index(effectNames, string(name))
	if i < 0 {
		return fmt.Errorf("unknown effect %q: use mutating, idempotent or read_only", name)
	}
	*e = Effect(i)
	return nil
}

// Handler carries out a call whose arguments have been checked and allowed. Its
// error goes to the model, and the run goes on; see [Fatal] and [ErrUncertain].
type Handler func(ctx context.Context, call Call) (Output, error)

// Output is what a tool returns.
type Output struct {
	// Text is what the model reads. It may be JSON.
	Text string `json:"text,omitempty"`
	// Data is the result for programs, where that is not simply Text.
	Data  JSON    `json:"data,omitzero"`
	Media []Media `json:"media,omitempty"`
	// Flow adds to the tool's own labels, for this result alone.
	Flow Flow `json:"flow,omitzero"`
	// Reveals names deferred tools that the provider should now load.
	Reveals []string `json:"reveals,omitempty"`
}

// Tool is a function that a model may call. Set its fields before its first
// use; to change it later, offer a copy.
type Tool struct {
	Name        string
	Description string
	// InputSchema is a JSON Schema for the arguments. Empty means no arguments.
	InputSchema JSON
	// OutputSchema describes a JSON result. It is informative.
	OutputSchema JSON
	// Examples are sample arguments, shown to the model.
	Examples []JSON
	// Handler runs the call. Without one, the run pauses for the call's output.
	Handler Handler

	Effect Effect
	// Concurrent lets a tool that is not ReadOnly run beside other calls.
	Concurrent bool
	// Looks picks out the calls to a writing tool that change nothing. They keep
	// their place among the writes, and are otherwise ReadOnly calls that
	// NeedsApproval does not cover.
	Looks func(call Call) bool
	// Chained is for a tool whose calls build on each other: once one has failed
	// or been denied, the later ones of that reply are not run.
	Chained bool
	// Forwards is for a Delegating tool that passes each call on to one other
	// tool. It names that tool, and the call is scheduled as a call to it would be.
	Forwards func(call Call) string
	// NeedsApproval asks before each call, unless a [Rule] allows it.
	NeedsApproval bool
	// Check rejects arguments that the schema cannot. It runs before any
	// approval, perhaps more than once, and must change nothing.
	Check func(ctx context.Context, call Call) error
	// Preview describes what a call would do, for approvals and dry runs.
	Preview func(ctx context.Context, call Call) (string, error)
	// Key derives [Scope.Key] from a call's arguments.
	Key func(call Call) string
	// Timeout replaces [Policy.ToolTimeout].
	Timeout time.Duration
	// Background makes a call answer at once with a job id; see job_status.
	Background bool
	// Waits marks a tool that polls, so repeating it is not going in circles.
	Waits bool

	// Flow labels the tool for the injection guard.
	Flow Flow
	// Group names where the tool comes from, such as an MCP server. The guard
	// takes a group as one source and one destination; search lists tools by it.
	Group string
	// Destination says where a call sends data, as a URL or a name, where that
	// is not simply the Group. An empty answer means this call sends nothing.
	Destination func(call Call) string

	// Strict asks the provider to hold the model to the schema.
	Strict bool
	// Hidden tools can be called, but the model is not shown their definitions.
	Hidden bool
	// Deferred tools are sent for the provider to load once a result reveals them.
	Deferred bool
	// Programmatic lets the provider's code execution call the tool.
	Programmatic bool
	// Screen marks the computer tool, so that a provider can offer its own form of it.
	Screen *Screen

	typed bool  // the schema came from a Go type
	err   error // why Func could not make the tool
}

// Screen is the size in pixels of the screenshots that a computer tool returns.
type Screen struct {
	Width  int `json:"width"`
	Height int `json:"height"`
	// Browser means that the screen is a web page, and the tool can navigate.
	Browser bool `json:"browser,omitzero"`
}

// Tools makes a tool a [Toolset] of one.
func (t *Tool) Tools(context.Context) ([]*Tool, error) { return []*Tool{t}, t.err }

// Definition is the part of a [Tool] that is sent to a model.
type Definition struct {
	Name         string  `json:"name"`
	Description  string  `json:"description,omitempty"`
	InputSchema  JSON    `json:"inputSchema"`
	Examples     []JSON  `json:"examples,omitempty"`
	Strict       bool    `json:"strict,omitzero"`
	Deferred     bool    `json:"deferred,omitzero"`
	Programmatic bool    `json:"programmatic,omitzero"`
	Screen       *Screen `json:"screen,omitzero"`
}

// Definition returns what a model is told of the tool.
func (t *Tool) Definition() Definition {
	d := Definition{t.Name, t.Description, t.InputSchema, t.Examples, t.Strict, t.Deferred, t.Programmatic, t.Screen}
	if len(d.InputSchema) == 0 {
		d.InputSchema = JSON(`{"type":"object","properties":{}}`)
	}
	return d
}

// Fingerprint changes when the tool's name, description or schema does.
// Approvals are bound to it.
func (t *Tool) Fingerprint() string {
	return digest(t.Name, t.Description, string(canonical(t.Definition().InputSchema)))
}

func (t *Tool) source() string { return cmp.Or(t.Group, t.Name) }

// forCall returns the tool as it is for one call, whose arguments are final.
func (t *Tool) forCall(call Call) *Tool {
	if t.Looks == nil || !t.Effect.Writes() || !t.Looks(call) {
		return t
	}
	looking := *t
	looking.Effect, looking.NeedsApproval = ReadOnly, false
	return &looking
}

func (t *Tool) runsAlone() bool { return t.Effect != ReadOnly && !t.Concurrent }
