// Package sqlite keeps runs in a SQLite file, which any number of processes on
// one machine may share.
package sqlite

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"
	"github.com/ncruces/go-sqlite3"

	"github.com/toolpost/toolpost"
)

const (
	applicationID = 0x746f6f6c // "tool"
	schemaVersion = 1
	schema        = `
CREATE TABLE runs (
	id INTEGER PRIMARY KEY, run TEXT NOT NULL UNIQUE, status TEXT NOT NULL,
	principal TEXT NOT NULL, updated INTEGER NOT NULL, info TEXT NOT NULL);
CREATE TABLE records (run INTEGER NOT NULL, seq INTEGER NOT NULL, record TEXT NOT NULL, UNIQUE (run, seq));`
)

// Journal is a [toolpost.Journal] in a file. A run's owner holds a lock that the
// system frees when its process ends, so a dead owner's run is free at once.
type Journal struct {
	path, locks string

	mu         sync.Mutex
	conn       *sqlite3.Conn
	statements map[string]*sqlite3.Stmt
}

// Open opens the journal at path. If need be it creates it, readable by the user alone.
func Open(path string) (*Journal, error) {
	j := &Journal{statements: map[string]*sqlite3.Stmt{}}
	if err := j.open(path); err != nil {
		_ = j.Close()
		return nil, fmt.Errorf("journal %s: %w", path, err)
	}
	return j, nil
}

func (j *Journal) open(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// An existing file is not opened here, since closing it would drop the locks of
	// other connections in the process.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		file.Close()
	} else if !errors.Is(err, os.ErrExist) {
		return err
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	if j.path, err = filepath.Abs(resolved); err != nil {
		return err
	}
	j.locks = j.path + "-locks"
	if err := os.MkdirAll(j.locks, 0o700); err != nil {
		return err
	}
	// Turning on write-ahead logging does not wait for others, so take turns.
	setup := flock.New(filepath.Join(j.locks, "setup"))
	if err := setup.Lock(); err != nil {
		return err
	}
	defer setup.Close()
	// modeof gives the write-ahead log the file's own mode.
	uri := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(j.path), RawQuery: "modeof=" + strings.ReplaceAll(url.QueryEscape(j.path), "+", "%20")}
	if j.conn, err = sqlite3.OpenFlags(uri.String(), sqlite3.OPEN_READWRITE|sqlite3.OPEN_URI); err != nil {
		return err
	}
	if err := j.conn.BusyTimeout(time.Minute); err != nil {
		return err
	}
	var application, version, tables int
	if err := j.query(`SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version`, func(row *sqlite3.Stmt) error {
		application, version, tables = row.ColumnInt(0), row.ColumnInt(1), row.ColumnInt(2)
		return nil
	}); err != nil {
		return err
	}
	switch {
	case tables == 0:
		err = j.conn.Exec(fmt.Sprintf(`PRAGMA synchronous=NORMAL; PRAGMA journal_mode=WAL; BEGIN IMMEDIATE; %s PRAGMA application_id=%d; PRAGMA user_version=%d; COMMIT`, schema, applicationID, schemaVersion))
	case application != applicationID:
		err = errors.New("this database is not a toolpost journal")
	case version > schemaVersion:
		err = fmt.Errorf("it has format %d, and this toolpost reads up to %d: upgrade toolpost", version, schemaVersion)
	}
	if err != nil {
		return err
	}
	_ = os.Chmod(j.path+"-shm", 0o600) // It holds only an index, and modeof misses it.
	return j.conn.Exec(`PRAGMA synchronous=NORMAL; PRAGMA fullfsync=ON; PRAGMA secure_delete=FAST`)
}

// Close closes the file. Close the runs first.
func (j *Journal) Close() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, statement := range j.statements {
		_ = statement.Close() // It only repeats the statement's last error.
	}
	conn := j.conn
	j.conn, j.statements = nil, nil
	return conn.Close()
}

// query runs a statement and passes each row to scan. The caller holds j.mu.
func (j *Journal) query(sql string, scan func(row *sqlite3.Stmt) error, args ...any) (err error) {
	if j.conn == nil {
		return errors.New("the journal is closed")
	}
	statement := j.statements[sql]
	if statement == nil {
		if statement, _, err = j.conn.Prepare(sql); err != nil {
			return err
		}
		j.statements[sql] = statement
	}
	defer func() { err = errors.Join(err, statement.Reset(), statement.ClearBindings()) }()
	for i, arg := range args {
		switch arg := arg.(type) {
		case string:
			err = statement.BindText(i+1, arg)
		case []byte:
			err = statement.BindRawText(i+1, arg)
		case int64:
			err = statement.BindInt64(i+1, arg)
		}
		if err != nil {
			return err
		}
	}
	for err == nil && statement.Step() {
		err = scan(statement)
	}
	return err // Reset reports a failed step.
}

func (j *Journal) transact(work func() error) error {
	if err := j.query(`BEGIN IMMEDIATE`, nil); err != nil {
		return err
	}
	err := work()
	if err == nil {
		err = j.query(`COMMIT`, nil)
	}
	if err != nil && !j.conn.GetAutocommit() {
		err = errors.Join(err, j.query(`ROLLBACK`, nil))
	}
	return err
}

// own takes a run's lock.
func (j *Journal) own(run string) (*flock.Flock, error) {
	name := sha256.Sum256([]byte(run))
	for {
		lock := flock.New(filepath.Join(j.locks, hex.EncodeToString(name[:16])))
		if taken, err := lock.TryLock(); err != nil {
			return nil, err
		} else if !taken {
			return nil, fmt.Errorf("%s: %w", run, toolpost.ErrRunBusy)
		}
		// The last owner may have removed the file between our opening and locking it.
		held, err := lock.Stat()
		if named, _ := os.Stat(lock.Path()); err == nil && named != nil && os.SameFile(held, named) {
			return lock, nil
		} else if err := errors.Join(err, lock.Close()); err != nil {
			return nil, err
		}
	}
}

func release(lock *flock.Flock) error {
	if lock.Locked() {
		_ = os.Remove(lock.Path()) // Windows refuses, and the file is used again.
	}
	return lock.Close()
}

// Open implements [toolpost.Journal].
func (j *Journal) Open(ctx context.Context, run string) (toolpost.Log, []toolpost.Record, error) {
	lock, err := j.own(run)
	if err != nil {
		return nil, nil, err
	}
	records, err := j.Read(ctx, run, 0)
	if err != nil && !errors.Is(err, toolpost.ErrNoRun) {
		return nil, nil, errors.Join(err, release(lock))
	}
	l := &log{journal: j, lock: lock, info: toolpost.RunInfo{Run: run}}
	for _, r := range records {
		l.info.Apply(r)
	}
	return l, records, nil
}

// Read implements [toolpost.Journal].
func (j *Journal) Read(_ context.Context, run string, after int) (records []toolpost.Record, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	found := false
	err = j.query(`SELECT record FROM runs LEFT JOIN records ON records.run = id AND seq > ? WHERE runs.run = ? ORDER BY seq`, func(row *sqlite3.Stmt) error {
		if found = true; row.ColumnType(0) == sqlite3.NULL {
			return nil
		}
		r, err := toolpost.DecodeRecord(row.ColumnRawText(0))
		records = append(records, r)
		return err
	}, int64(after), run)
	if err == nil && !found {
		err = toolpost.ErrNoRun
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", run, err)
	}
	return records, nil
}

// Runs implements [toolpost.Journal].
func (j *Journal) Runs(_ context.Context, f toolpost.RunFilter) (runs []toolpost.RunInfo, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	var before int64
	if !f.Before.IsZero() {
		before = f.Before.UnixNano()
	}
	err = j.query(`SELECT info FROM runs WHERE ? IN ('', status) AND ? IN ('', principal) AND (?3 = 0 OR updated < ?3)
		ORDER BY updated DESC, id DESC LIMIT coalesce(nullif(?4, 0), -1)`, func(row *sqlite3.Stmt) error {
		runs = append(runs, toolpost.RunInfo{})
		return json.Unmarshal(row.ColumnRawText(0), &runs[len(runs)-1])
	}, string(f.Status), f.Principal, before, int64(f.Limit))
	return runs, err
}

// Delete implements [toolpost.Journal].
func (j *Journal) Delete(_ context.Context, run string) error {
	lock, err := j.own(run)
	if err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	return errors.Join(j.transact(func() error {
		if err := j.query(`DELETE FROM records WHERE run = (SELECT id FROM runs WHERE run = ?)`, nil, run); err != nil {
			return err
		}
		if err := j.query(`DELETE FROM runs WHERE run = ?`, nil, run); err != nil || j.conn.Changes() > 0 {
			return err
		}
		return fmt.Errorf("%s: %w", run, toolpost.ErrNoRun)
	}), release(lock))
}
