package toolpost

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// Why a run ended without an answer, beside [PauseError], [BudgetError] and [ModelError].
var (
	ErrRefused   = errors.New("the model refused to answer")
	ErrTruncated = errors.New("the model's reply was cut off at its output limit")
	// ErrNoAnswer means that the model, though corrected, kept failing to give
	// the output or the call that was required.
	ErrNoAnswer = errors.New("the model did not answer as required")
	// ErrConfig means that the agent cannot run as it is set up.
	ErrConfig = errors.New("invalid configuration")
)

// Why a run could not be opened or resumed.
var (
	ErrNoRun      = errors.New("no such run")
	ErrRunBusy    = errors.New("the run is in use by another process or goroutine")
	ErrNotPending = errors.New("the call is not waiting for a decision")
)

// A handler wraps these to say what became of a write that failed.
var (
	// ErrUncertain means that the write may have taken effect. Timeouts and lost
	// connections count as this without being marked.
	ErrUncertain = errors.New("the outcome is unknown")
	// ErrStopped means that the handler ended the work and knows the outcome,
	// even though it timed out.
	ErrStopped = errors.New("stopped")
)

// Fatal marks a handler's error as one that ends the run, which returns it.
func Fatal(err error) error { return fatalError{err} }

type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

// Hint adds the next step to an error, for the model to read.
func Hint(err error, nextStep string) error { return fmt.Errorf("%w\nNext step: %s", err, nextStep) }

// PauseError means that the run waits for decisions. See [Agent.Resume].
type PauseError struct{ Pending []Pending }

func (e *PauseError) Error() string {
	waits := make([]string, len(e.Pending))
	for i, p := range e.Pending {
		waits[i] = p.Name + " " + strings.ReplaceAll(string(p.Reason), "_", " ")
	}
	return "paused: " + strings.Join(waits, ", ")
}

// BudgetError means that the run reached a limit.
type BudgetError struct {
	// Limit is steps, calls, tokens, cost, time or circles.
	Limit  string
	Detail string
}

func (e *BudgetError) Error() string { return "stopped: " + e.Detail }

// The kinds of [ModelError].
var (
	ErrAuth            = errors.New("authentication failed")
	ErrUnknownModel    = errors.New("unknown model")
	ErrRateLimit       = errors.New("rate limited")
	ErrQuota           = errors.New("out of quota")
	ErrContextOverflow = errors.New("the prompt is too long")
	ErrBadRequest      = errors.New("request refused")
	ErrBadGeneration   = errors.New("the model wrote an unusable reply")
	ErrUnavailable     = errors.New("unavailable")
)

// ModelError is a failed request to a provider. Test its kind with [errors.Is].
type ModelError struct {
	Kind       error
	Model      string
	Status     int    // the HTTP status, if there was one
	Code       string // the provider's own
	Message    string // the provider's own
	Advice     string // what to do about it
	RetryAfter time.Duration
}

func (e *ModelError) Error() string {
	text := fmt.Sprintf("%s: %v", e.Model, e.Kind)
	if e.Status != 0 {
		text += fmt.Sprintf(" (HTTP %d)", e.Status)
	}
	return strings.TrimSpace(text + ": " + e.Message + "\n" + e.Advice)
}

func (e *ModelError) Unwrap() error { return e.Kind }
