package memory

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/ncruces/go-sqlite3/driver"
)

// storeVersion is the file's user_version.
const storeVersion = 1

type note struct {
	key, text string
	untrusted bool
	saved     int64
}

func openStore(ctx context.Context, file string) (*sql.DB, error) {
	file, err := filepath.Abs(file)
	if err == nil {
		err = createPrivate(file)
	}
	if err != nil {
		return nil, err
	}
	// secure_delete overwrites a forgotten note, and a rollback journal keeps no copy of it.
	uri := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(file),
		RawQuery: "_txlock=immediate&_pragma=busy_timeout(30000)&_pragma=secure_delete(on)&modeof=" + strings.ReplaceAll(url.QueryEscape(file), "+", "%20")}
	db, err := driver.Open(uri.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	if err := migrate(ctx, db); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func createPrivate(file string) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(file, os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, os.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return f.Close()
}

func migrate(ctx context.Context, db *sql.DB) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // It fails once committed.
	var version int
	switch err := tx.QueryRowContext(ctx, `PRAGMA user_version`).Scan(&version); {
	case err != nil || version == storeVersion:
		return err
	case version > storeVersion:
		return fmt.Errorf("the notes are in format %d, and this toolpost reads up to %d: upgrade toolpost", version, storeVersion)
	}
	if _, err := tx.ExecContext(ctx, fmt.Sprintf(`CREATE TABLE notes (
		principal TEXT NOT NULL, key TEXT NOT NULL, text TEXT NOT NULL, untrusted INTEGER NOT NULL, saved INTEGER NOT NULL,
		UNIQUE (principal, key)); PRAGMA user_version = %d`, storeVersion)); err != nil {
		return err
	}
	return tx.Commit()
}

// loadNotes returns a principal's notes, newest first.
func loadNotes(ctx context.Context, db *sql.DB, principal string) (notes []note, err error) {
	rows, err := db.QueryContext(ctx, `SELECT key, text, untrusted, saved FROM notes WHERE principal = ? ORDER BY rowid DESC`, principal)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var n note
		if err := rows.Scan(&n.key, &n.text, &n.untrusted, &n.saved); err != nil {
			return nil, err
		}
		notes = append(notes, n)
	}
	return notes, rows.Err()
}
