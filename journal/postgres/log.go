package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/toolpost/toolpost"
)

// ErrFenced means that the run's log has moved on without this owner.
var ErrFenced = errors.New("this process no longer owns the run")

// outage is how long an append waits for the database, so that a restart does not
// cost the result of a write.
const outage = 45 * time.Second

type log struct {
	journal *Journal
	token   string
	info    toolpost.RunInfo
	writes  map[string]bool // the calls that are being carried out
}

// appendRecord changes nothing unless the owner and the number are right. Sent again
// after a lost reply, it finds its own record and succeeds.
const appendRecord = `
WITH fenced AS (
	UPDATE toolpost_runs SET seq = $3, status = $4, principal = $5, updated = $6, info = $7
	WHERE run = $1 AND owner = $2 AND (seq = $3 - 1 OR seq = $3 AND $10)
	RETURNING set_config('synchronous_commit', CASE WHEN $9 THEN current_setting('synchronous_commit') ELSE 'off' END, true)
), stored AS (
	INSERT INTO toolpost_records SELECT $1, $3, $8 FROM fenced ON CONFLICT DO NOTHING
)
SELECT FROM fenced`

// mustFlush is false for what can be had again. If the server crashes and loses such
// a record, the next append is fenced, and the run goes on from what was kept.
func (l *log) mustFlush(r *toolpost.Record) bool {
	switch r.Kind {
	case toolpost.KindStarted:
		if r.MustSync() {
			l.writes[r.Call.ID] = true
		}
		return r.MustSync()
	case toolpost.KindResult:
		defer delete(l.writes, r.Result.CallID)
		return l.writes[r.Result.CallID]
	}
	return r.Kind == toolpost.KindQueued || r.Kind == toolpost.KindDecision || r.Kind == toolpost.KindEnd
}

func (l *log) Append(ctx context.Context, r toolpost.Record) error {
	record, err := r.Encode()
	if err != nil {
		return err
	}
	l.info.Apply(r)
	info, err := json.Marshal(&l.info, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, outage)
	defer cancel()
	for flush, again := l.mustFlush(&r), false; ; again = true {
		done, err := l.journal.pool.Exec(ctx, appendRecord, l.info.Run, l.token, r.Seq, string(l.info.Status), l.info.Principal, r.Time, info, record, flush, again)
		if err == nil && done.RowsAffected() == 0 {
			return fmt.Errorf("%s: %w", l.info.Run, ErrFenced)
		} else if err == nil || !passes(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(200 * time.Millisecond):
		}
	}
}

// passes reports whether an error is about the connection or a restart, and not about the statement.
func passes(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return !strings.Contains(err.Error(), "closed pool")
	}
	return strings.HasPrefix(refusal.Code, "57P") || strings.HasPrefix(refusal.Code, "08") || refusal.Code == "53300"
}

// Close never fails: a lease that cannot be given back runs out.
func (l *log) Close() error {
	j := l.journal
	j.mu.Lock()
	delete(j.owned, l.token)
	j.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), j.lease)
	defer cancel()
	_, _ = j.pool.Exec(ctx, `WITH unused AS (DELETE FROM toolpost_runs WHERE run = $1 AND owner = $2 AND seq = 0)
		UPDATE toolpost_runs SET owner = NULL WHERE run = $1 AND owner = $2 AND seq > 0`, l.info.Run, l.token)
	return nil
}
