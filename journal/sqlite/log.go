package sqlite

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"
	"github.com/ncruces/go-sqlite3"

	"github.com/toolpost/toolpost"
)

type log struct {
	journal *Journal
	lock    *flock.Flock
	info    toolpost.RunInfo
}

func (l *log) Append(_ context.Context, r toolpost.Record) (err error) {
	if !l.lock.Locked() {
		return errors.New("the run is closed")
	}
	record, err := r.Encode()
	if err != nil {
		return err
	}
	l.info.Apply(r)
	info, err := json.Marshal(&l.info, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}

	j := l.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	if r.MustSync() && j.conn != nil { // Syncing the write-ahead log also saves every earlier record.
		if err := j.conn.Exec(`PRAGMA synchronous=FULL`); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, j.conn.Exec(`PRAGMA synchronous=NORMAL`)) }()
	}
	err = j.transact(func() error {
		var id int64
		if err := j.query(`INSERT INTO runs (run, status, principal, updated, info) VALUES (?, ?, ?, ?, ?)
			ON CONFLICT (run) DO UPDATE SET status = ?2, updated = ?4, info = ?5 RETURNING id`,
			func(row *sqlite3.Stmt) error { id = row.ColumnInt64(0); return nil },
			l.info.Run, string(l.info.Status), l.info.Principal, r.Time.UnixNano(), info); err != nil {
			return err
		}
		return j.query(`INSERT INTO records VALUES (?, ?, ?)`, nil, id, int64(r.Seq), record)
	})
	if err != nil {
		return fmt.Errorf("%s: %w", j.path, err)
	}
	return nil
}

func (l *log) Close() error { return release(l.lock) }
