package toolpost_test

import (
	"errors"
	"testing"

	"github.com/toolpost/toolpost"
)

func TestAHeldRunCountsAsSubmittedOnlyOnceItIsQueued(t *testing.T) {
	gate := toolpost.Gate{Journal: &toolpost.MemoryJournal{}}
	submit := func() error {
		_, err := gate.Submit(t.Context(), "clerk", "Pay.", toolpost.WithID("r"))
		return err
	}
	dead, _, err := gate.Journal.Open(t.Context(), "r")
	equal(t, err, nil)
	equal(t, errors.Is(submit(), toolpost.ErrRunBusy), true)
	equal(t, dead.Close(), nil)
	equal(t, submit(), nil)

	worker, _, err := gate.Journal.Open(t.Context(), "r")
	equal(t, err, nil)
	defer worker.Close()
	equal(t, submit(), nil)
}
