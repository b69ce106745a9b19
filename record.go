package toolpost

import (
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// FormatVersion is the version of the records that this package writes.
const FormatVersion = 1

// Kind says what a [Record] tells, and so which of its fields are set.
type Kind string

// The kinds that are stored.
const (
	KindRun        Kind = "run"        // the run begins: Principal
	KindMeta       Kind = "meta"       // the caller's own settings: Data
	KindHistory    Kind = "history"    // the history is replaced, on import or compaction: Messages, and Text says why
	KindPrompt     Kind = "prompt"     // a user's turn begins: Message
	KindNudge      Kind = "nudge"      // we correct the model: Message
	KindPreamble   Kind = "preamble"   // the system prompt and definitions from here on: Preamble
	KindReply      Kind = "reply"      // Message, Model, Stop, Text (the provider's word), Usage, Duration, Choice, OneCall
	KindCall       Kind = "call"       // a call that no reply holds, such as a script's: Call
	KindPending    Kind = "pending"    // a call waits for a decision: Pending
	KindDecision   Kind = "decision"   // Decision
	KindStarted    Kind = "started"    // a handler is about to run: Call with its final arguments, Start
	KindResult     Kind = "result"     // Result, whole; Duration
	KindDiscard    Kind = "discard"    // a reply failed: forget its deltas, and the reads that it started early
	KindAnswered   Kind = "answered"   // a reply's results go to the model: Shown
	KindValue      Kind = "value"      // a handler kept a value: Text (its key), Data
	KindCheckpoint Kind = "checkpoint" // the handler of Parent noted a step, to repeat it on resume: Data
	KindQueued     Kind = "queued"     // the run waits for a worker: Text (the agent's name)
	KindWarning    Kind = "warning"    // Text
	KindEnd        Kind = "end"        // the run stops: Status, Text (the error), Data, Waiting, Duration
)

// The kinds that are only streamed. Their Seq is zero.
const (
	KindText      Kind = "text"      // a piece of the reply: Text
	KindReasoning Kind = "reasoning" // a piece of its reasoning: Text
	KindProgress  Kind = "progress"  // a handler reports: Call, Text
)

// Record is one entry in a run's log. The state of a run is what its records
// add up to. What a record points to must not be changed.
type Record struct {
	Version int       `json:"v"`
	Seq     int       `json:"seq,omitzero"` // from 1, with no gaps
	Time    time.Time `json:"time,omitzero"`
	Kind    Kind      `json:"kind"`
	// Parent is the id of the call, a script's or a sub-agent's, that this happened in.
	Parent string `json:"parent,omitempty"`

	Principal string        `json:"principal,omitempty"`
	Text      string        `json:"text,omitempty"`
	Data      JSON          `json:"data,omitzero"`
	Duration  time.Duration `json:"duration_ns,omitzero"`

	Preamble *Preamble  `json:"preamble,omitzero"`
	Message  *Message   `json:"message,omitzero"`
	Messages []*Message `json:"messages,omitempty"`
	Model    string     `json:"model,omitempty"`
	Stop     Stop       `json:"stop,omitempty"`
	Usage    *Usage     `json:"usage,omitzero"`
	Choice   Choice     `json:"choice,omitempty"`
	OneCall  bool       `json:"one_call,omitzero"`

	Call     *Call       `json:"call,omitzero"`
	Start    *Start      `json:"start,omitzero"`
	Pending  *Pending    `json:"pending,omitzero"`
	Decision *Decision   `json:"decision,omitzero"`
	Result   *ToolResult `json:"result,omitzero"`
	// Shown is what the model reads in place of a result's text, by call id.
	Shown map[string]string `json:"shown,omitempty"`

	Status  Status    `json:"status,omitempty"`
	Waiting []Pending `json:"waiting,omitempty"`
}

// Start is what was known of a call as its handler began.
type Start struct {
	Effect  Effect   `json:"effect"`
	Source  string   `json:"source"` // the tool's group, or its name
	Flow    Flow     `json:"flow,omitzero"`
	Repairs []string `json:"repairs,omitempty"`
	Early   bool     `json:"early,omitzero"` // the reply was still streaming
	Waits   bool     `json:"waits,omitzero"`
	// Concurrent is [Tool.Concurrent].
	Concurrent bool `json:"concurrent,omitzero"`
	// KnownLink means the guard let the call pass as one of its few free fetches.
	KnownLink bool `json:"known_link,omitzero"`
}

// MustSync reports whether the record, and all before it, has to survive a power
// cut before the run goes on. Every record has to survive the process.
func (r *Record) MustSync() bool { return r.Kind == KindStarted && r.Start.Effect.Writes() }

// storedJSON keeps providers' bytes as they came, so a resumed run sends the same requests.
var storedJSON = json.JoinOptions(json.Deterministic(true), jsonv1.FormatDurationAsNano(true),
	jsontext.PreserveRawStrings(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Encode returns the record's stored form: one line of JSON.
func (r *Record) Encode() ([]byte, error) { return json.Marshal(r, storedJSON) }

// DecodeRecord reads what [Record.Encode] wrote, in this or an earlier version.
func DecodeRecord(data []byte) (Record, error) {
	var r Record
	err := json.Unmarshal(data, &r, storedJSON)
	switch {
	case r.Version > FormatVersion:
		return r, fmt.Errorf("the run was written in format %d, and this toolpost reads up to %d: upgrade toolpost", r.Version, FormatVersion)
	case err != nil:
		return r, fmt.Errorf("damaged record: %w", err)
	case !r.whole():
		return r, fmt.Errorf("damaged record %d: a %q record lacks its content", r.Seq, r.Kind)
	}
	return r, nil
}

func (r *Record) whole() bool {
	switch r.Kind {
	case KindPrompt, KindNudge:
		return r.Message != nil
	case KindReply:
		return r.Message != nil && r.Usage != nil
	case KindHistory:
		return !slices.Contains(r.Messages, nil)
	case KindPreamble:
		return r.Preamble != nil
	case KindCall:
		return r.Call != nil
	case KindStarted:
		return r.Call != nil && r.Start != nil
	case KindPending:
		return r.Pending != nil
	case KindDecision:
		return r.Decision != nil
	case KindResult:
		return r.Result != nil
	default:
		return r.Kind != ""
	}
}
