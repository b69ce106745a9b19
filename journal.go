package toolpost

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/toolpost/toolpost/internal/preview"
)

// Journal keeps runs, so that they can be resumed and read back. The packages
// under journal/ implement it; toolposttest has the conformance suite.
type Journal interface {
	// Open takes sole ownership of a run and returns its records so far: none for
	// a new run. While another owner lives, it fails with [ErrRunBusy].
	Open(ctx context.Context, run string) (Log, []Record, error)
	// Read returns a run's records from Seq after+1 on, without owning the run.
	// A run with no records is [ErrNoRun].
	Read(ctx context.Context, run string, after int) ([]Record, error)
	// Runs lists the runs that match, the most recently changed first.
	Runs(ctx context.Context, filter RunFilter) ([]RunInfo, error)
	// Delete removes a run. It fails with [ErrNoRun] or [ErrRunBusy].
	Delete(ctx context.Context, run string) error
}

// Log is the owner's handle on a run. It is used by one goroutine at a time.
type Log interface {
	// Append stores a record before it returns; see [Record.MustSync].
	Append(ctx context.Context, record Record) error
	// Close gives up ownership.
	Close() error
}

// Status is where a run stands.
type Status string

// The statuses. A run whose process was killed stays StatusRunning.
const (
	StatusRunning     Status = "running"
	StatusDone        Status = "done"
	StatusPaused      Status = "paused"
	StatusBudget      Status = "budget"
	StatusInterrupted Status = "interrupted"
	StatusFailed      Status = "failed"
)

// RunInfo is a run as a list shows it.
type RunInfo struct {
	Run       string    `json:"run"`
	Status    Status    `json:"status"`
	Principal string    `json:"principal,omitempty"`
	Prompt    string    `json:"prompt"` // how the first prompt begins
	Created   time.Time `json:"created"`
	Updated   time.Time `json:"updated"`
	Pending   []Pending `json:"pending,omitempty"`
}

// Apply brings the summary up to date with the run's next record.
func (info *RunInfo) Apply(r Record) {
	info.Status, info.Updated, info.Pending = StatusRunning, r.Time, nil
	switch r.Kind {
	case KindRun:
		info.Principal, info.Created = r.Principal, r.Time
	case KindPrompt:
		info.Prompt = cmp.Or(info.Prompt, preview.Clip(r.Message.Text, 200))
	case KindEnd:
		info.Status, info.Pending = r.Status, r.Waiting
	}
}

// RunFilter selects runs. A zero field selects all.
type RunFilter struct {
	Status    Status
	Principal string
	Before    time.Time // last changed before
	Limit     int
}

// MemoryJournal keeps runs for the life of the process. The zero value is ready.
type MemoryJournal struct {
	mu   sync.Mutex
	runs map[string]*memoryLog
}

type memoryLog struct {
	journal *MemoryJournal
	info    RunInfo
	records []Record
	owned   bool
}

// Open implements [Journal].
func (j *MemoryJournal) Open(_ context.Context, run string) (Log, []Record, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.runs == nil {
		j.runs = map[string]*memoryLog{}
	}
	log := cmp.Or(j.runs[run], &memoryLog{journal: j, info: RunInfo{Run: run}})
	if log.owned {
		return nil, nil, fmt.Errorf("%s: %w", run, ErrRunBusy)
	}
	j.runs[run], log.owned = log, true
	return log, slices.Clone(log.records), nil
}

// Read implements [Journal].
func (j *MemoryJournal) Read(_ context.Context, run string, after int) ([]Record, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	log := j.runs[run]
	if log == nil || len(log.records) == 0 {
		return nil, fmt.Errorf("%s: %w", run, ErrNoRun)
	}
	return slices.Clone(log.records[min(after, len(log.records)):]), nil
}

// Runs implements [Journal].
func (j *MemoryJournal) Runs(_ context.Context, f RunFilter) ([]RunInfo, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	var runs []RunInfo
	for _, log := range j.runs {
		info := log.info
		if len(log.records) > 0 && cmp.Or(f.Status, info.Status) == info.Status &&
			cmp.Or(f.Principal, info.Principal) == info.Principal && (f.Before.IsZero() || info.Updated.Before(f.Before)) {
			runs = append(runs, info)
		}
	}
	slices.SortFunc(runs, func(a, b RunInfo) int { return b.Updated.Compare(a.Updated) })
	if f.Limit > 0 {
		runs = runs[:min(f.Limit, len(runs))]
	}
	return runs, nil
}

// Delete implements [Journal].
func (j *MemoryJournal) Delete(_ context.Context, run string) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch log := j.runs[run]; {
	case log == nil:
		return fmt.Errorf("%s: %w", run, ErrNoRun)
	case log.owned:
		return fmt.Errorf("%s: %w", run, ErrRunBusy)
	}
	delete(j.runs, run)
	return nil
}

func (l *memoryLog) Append(_ context.Context, r Record) error {
	l.journal.mu.Lock()
	defer l.journal.mu.Unlock()
	l.records = append(l.records, r)
	l.info.Apply(r)
	return nil
}

func (l *memoryLog) Close() error {
	l.journal.mu.Lock()
	defer l.journal.mu.Unlock()
	if l.owned = false; len(l.records) == 0 {
		delete(l.journal.runs, l.info.Run)
	}
	return nil
}
