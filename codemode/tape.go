package codemode

import (
	"errors"

	"github.com/go-json-experiment/json"

	"github.com/toolpost/toolpost"
)

var errDiverged = errors.New("it cannot be resumed, because it does not repeat the steps of its first attempt")

// tape holds what a script was told that could differ another time. Each entry
// is in the journal before the script learns of it, so an attempt after a pause
// or a crash makes the same calls, which the gate answers from its records.
type tape struct {
	scope   *toolpost.Scope
	earlier []toolpost.JSON
}

// entry is the script's start, the task that finished next, or a store or a load.
type entry struct {
	Seed int64 `json:"seed,omitzero"`
	Task int64 `json:"task,omitzero"`
	Time int64 `json:"time,omitzero"` // Unix milliseconds
	Kept *kept `json:"kept,omitzero"`
}

// decide returns the next entry of an earlier attempt, or else records a fresh one.
func (t *tape) decide(fresh func() (entry, error)) (e entry, err error) {
	if len(t.earlier) > 0 {
		err, t.earlier = json.Unmarshal(t.earlier[0], &e), t.earlier[1:]
		return e, err
	}
	if e, err = fresh(); err != nil {
		return e, err
	}
	encoded, err := json.Marshal(e)
	if err != nil {
		return e, err
	}
	return e, t.scope.Checkpoint(encoded)
}
