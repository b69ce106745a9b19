package toolpost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
)

// Submit records what [Agent.Run] would be given, and runs nothing: an
// [Agent.Resume] in any process does the work. It is how a queue, such as package
// cluster's, hands a run over with only its id.
//
// The input is followed by a [KindQueued] record with the name of the agent that
// is to take it. Submitting a [WithID] run again adds nothing, and fails with
// [ErrRunBusy] while an unfinished submission still holds it.
func (g *Gate) Submit(ctx context.Context, agent, prompt string, opts ...Option) (run string, err error) {
	in := newInput(prompt, opts)
	if g.Journal == nil {
		return in.run, fmt.Errorf("%w: submitting a run needs a Journal", ErrConfig)
	} else if err := in.validate(); err != nil {
		return in.run, err
	}
	r, err := openRun(ctx, g.Journal, g.Policy, g.Logger, in)
	if errors.Is(err, ErrRunBusy) && !in.mustExist {
		// Its owner may be a worker, or an earlier submission that died halfway.
		if records, _ := g.Journal.Read(ctx, in.run, 0); newLedger(records).queued {
			return in.run, nil
		}
	}
	if err != nil {
		return in.run, err
	}
	defer func() { err = cmp.Or(err, r.close()) }()
	if r.ledger.queued && !in.mustExist {
		return r.id, nil
	}
	c := &conversation{gate: r.newGate(nil, nil, ModelInfo{}), thread: r.ledger.thread("")}
	if work, err := c.take(in); !work {
		return r.id, err
	}
	return r.id, r.record(Record{Kind: KindQueued, Text: agent})
}
