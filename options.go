package toolpost

import "fmt"

// Option says which run to start or go on with, and for whom.
type Option func(*input)

type input struct {
	prompt    string
	run       string
	mustExist bool
	principal *string
	media     []Media
	history   []*Message
	decisions []Decision
	meta      JSON
	watch     func(Record)
	feed      *feed
}

func newInput(prompt string, opts []Option) *input {
	in := &input{prompt: prompt}
	for _, opt := range opts {
		opt(in)
	}
	return in
}

func (in *input) validate() error {
	if in.prompt == "" && len(in.media) == 0 && !in.mustExist {
		return fmt.Errorf("%w: the prompt is empty", ErrConfig)
	}
	return nil
}

// WithID chooses the run's id. With a journal, starting twice starts once: the
// second start goes on with the first, or returns its result.
func WithID(run string) Option { return func(in *input) { in.run = run } }

// Continue goes on with a run in the journal. A prompt begins a new turn, and
// closes any call that was still waiting. An empty prompt resumes.
func Continue(run string) Option { return func(in *input) { in.run, in.mustExist = run, true } }

// As sets who the run acts for. The model never sees it; rules and handlers do.
// A run that belongs to someone else is [ErrNoRun].
func As(principal string) Option { return func(in *input) { in.principal = &principal } }

// Attach adds images or documents to the prompt.
func Attach(media ...Media) Option {
	return func(in *input) { in.media = append(in.media, media...) }
}

// WithHistory begins a new run after earlier messages, such as
// [Result.Messages]. They go through [RepairHistory].
func WithHistory(messages []*Message) Option { return func(in *input) { in.history = messages } }

// Decide answers the pending calls of a paused run.
func Decide(decisions ...Decision) Option {
	return func(in *input) { in.decisions = append(in.decisions, decisions...) }
}

// WithMeta stores the caller's own JSON in the run, as a [KindMeta] record.
func WithMeta(meta JSON) Option { return func(in *input) { in.meta = meta } }

// Watch shows a [Session]'s records as they happen, handlers' progress among
// them. The run waits for watch, which must not call back into it.
func Watch(watch func(Record)) Option { return func(in *input) { in.watch = watch } }
