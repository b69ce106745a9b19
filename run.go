package toolpost

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"
)

// run is one process's hold on a run: the ledger, the log that it follows, and
// what the run's loops and gates share.
type run struct {
	id     string
	policy Policy
	budget Budget
	logger *slog.Logger
	mask   masker
	clock  clock
	slots  chan struct{} // one for each running handler
	jobs   jobs

	claiming sync.Mutex // held from choosing a call id until it is recorded
	starting sync.Mutex // held from counting a tool's calls until the next is recorded

	// detached has the caller's values but outlives its cancellation, as the
	// record of a finished write must.
	detached context.Context
	// watch and feed, if set, get every record, in order.
	watch func(Record)
	feed  *feed

	mu     sync.Mutex
	ledger *ledger
	log    Log   // nil without a journal
	broken error // why nothing more can be recorded
}

func openRun(ctx context.Context, journal Journal, policy Policy, logger *slog.Logger, in *input) (*run, error) {
	if err := policy.validate(); err != nil {
		return nil, err
	}
	r := &run{id: in.run, policy: policy, logger: cmp.Or(logger, slog.Default()), mask: newMasker(policy.Secrets),
		slots: make(chan struct{}, cmp.Or(policy.Parallel, 16)), detached: context.WithoutCancel(ctx), watch: in.watch, feed: in.feed}
	if r.id == "" {
		r.id = strings.ToLower(rand.Text()[:16])
	}
	var records []Record
	if journal != nil {
		var err error
		if r.log, records, err = journal.Open(ctx, r.id); err != nil {
			return nil, err
		}
	} else if in.mustExist {
		return nil, fmt.Errorf("%w: going on with a run needs a Journal", ErrConfig)
	}
	r.ledger = newLedger(records)
	r.clock.now()

	var err error
	switch isNew := len(records) == 0; {
	case isNew && in.mustExist, !isNew && in.principal != nil && *in.principal != r.ledger.principal:
		err = fmt.Errorf("%s: %w", r.id, ErrNoRun)
	case isNew:
		err = r.record(Record{Kind: KindRun, Text: r.id, Principal: *cmp.Or(in.principal, new(""))})
	}
	if err != nil {
		return nil, errors.Join(err, r.close())
	}
	return r, nil
}

// record stores records, then applies them, then shows them. After one failure
// it refuses all, so nothing can start that the journal does not know of.
func (r *run) record(records ...Record) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range records {
		if r.broken != nil {
			break
		}
		rec := &records[i]
		rec.Version, rec.Seq, rec.Time = FormatVersion, r.ledger.seq+1, time.Now()
		if r.log != nil {
			if err := r.log.Append(r.detached, *rec); err != nil {
				r.broken = fmt.Errorf("the journal cannot be written, so the run stops: %w", err)
				break
			}
		}
		r.ledger.apply(rec)
		r.trace(rec)
		r.show(rec)
	}
	return r.broken
}

// stream shows a record that is not stored.
func (r *run) stream(rec Record) {
	if r.feed == nil && r.watch == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.broken == nil {
		rec.Version = FormatVersion
		r.show(&rec)
	}
}

func (r *run) show(rec *Record) {
	if r.watch != nil {
		r.watch(*rec)
	}
	if r.feed != nil {
		r.feed.records <- *rec
	}
}

// awaitReader gives whoever reads the stream the chance to stop the run.
func (r *run) awaitReader() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.broken == nil {
		r.feed.catchUp()
	}
}

func (r *run) trace(rec *Record) {
	if rec.Kind == KindWarning {
		r.logger.WarnContext(r.detached, rec.Text, "run", r.id)
	}
	if !r.logger.Enabled(r.detached, slog.LevelDebug) {
		return
	}
	attrs := []any{"run", r.id, "seq", rec.Seq}
	switch rec.Kind {
	case KindReply:
		attrs = append(attrs, "model", rec.Model, "stop", rec.Stop, "input_tokens", rec.Usage.InputTokens, "output_tokens", rec.Usage.OutputTokens, "duration", rec.Duration)
	case KindStarted:
		attrs = append(attrs, "tool", rec.Call.Name, "call", rec.Call.ID)
	case KindResult:
		attrs = append(attrs, "tool", rec.Result.Name, "call", rec.Result.CallID, "is_error", rec.Result.IsError, "duration", rec.Duration)
	case KindEnd:
		attrs = append(attrs, "status", rec.Status)
	}
	r.logger.DebugContext(r.detached, string(rec.Kind), attrs...)
}

func (r *run) read(look func(*ledger)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	look(r.ledger)
}

// state returns a copy of what is known of a call: the zero value if nothing is.
func (r *run) state(id string) (state callState) {
	r.read(func(l *ledger) {
		if c := l.calls[id]; c != nil {
			state = *c
		}
	})
	return state
}

func (r *run) spent() (s spending) {
	r.read(func(l *ledger) { s = l.turn.spent })
	return s
}

func (r *run) holds() (flow Flow) {
	r.read(func(l *ledger) { flow = l.guard.holds })
	return flow
}

// end records how this process leaves the run, and returns the error to report.
func (r *run) end(data JSON, err error) error {
	rec := Record{Kind: KindEnd, Status: StatusDone, Data: data, Duration: r.clock.now()}
	if err != nil {
		rec.Status, rec.Text = StatusFailed, r.mask.text(err.Error())
	}
	if pause, ok := errors.AsType[*PauseError](err); ok {
		rec.Status, rec.Waiting, rec.Text = StatusPaused, pause.Pending, ""
	} else if _, ok := errors.AsType[*BudgetError](err); ok {
		rec.Status = StatusBudget
	} else if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		rec.Status = StatusInterrupted
	}
	if broken := r.record(rec); broken != nil {
		r.read(func(l *ledger) { l.end = &Record{Status: StatusFailed, Text: broken.Error()} })
		return broken
	}
	return err
}

func (r *run) close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	log := r.log
	r.log, r.broken = nil, errors.New("the run has ended")
	if log == nil {
		return nil
	}
	return log.Close()
}
