package sql

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"
	sqlitedriver "github.com/ncruces/go-sqlite3/driver"
	"github.com/ncruces/go-sqlite3/ext/fts5"
)

// sqlite runs a statement only if SQLite itself finds that it cannot write.
type sqlite struct {
	db      *sql.DB
	allowed allowList
}

func openSQLite(source string) (*sql.DB, error) {
	path, err := filepath.Abs(strings.TrimPrefix(source, "sqlite://"))
	if err != nil {
		return nil, err
	} else if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a SQLite file", path)
	}
	uri := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(path), RawQuery: "mode=ro&_pragma=busy_timeout(10000)"}
	return sqlitedriver.Open(uri.String(), fts5.Register)
}

func isSQLite(db *sql.DB) bool {
	_, ok := db.Driver().(*sqlitedriver.SQLite)
	return ok
}

// allows ignores case, as SQLite does.
func (s sqlite) allows(name string) bool { return s.allowed.has(strings.ToLower(name)) }

func (s sqlite) tables(ctx context.Context) ([]table, error) {
	tables, err := scanTables(s.db.QueryContext(ctx, `SELECT name, sql FROM sqlite_schema
		WHERE name IN (SELECT name FROM pragma_table_list WHERE type != 'shadow') AND type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY lower(name)`))
	for i := range tables {
		tables[i].name = strings.ToLower(tables[i].name) // SQLite lowers only ASCII.
	}
	return slices.DeleteFunc(tables, func(t table) bool { return !s.allows(t.name) }), err
}

func (s sqlite) query(ctx context.Context, statement string, p *page) error {
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	rawErr := conn.Raw(func(driverConn any) (broken error) {
		defer func() { // The engine panics when its memory is full.
			if cause := recover(); cause != nil {
				err, broken = fmt.Errorf("the query was stopped: %v", cause), driver.ErrBadConn
			}
		}()
		err = s.queryOn(ctx, driverConn.(sqlitedriver.Conn).Raw(), statement, p)
		return nil
	})
	return cmp.Or(err, rawErr)
}

func (s sqlite) queryOn(ctx context.Context, conn *sqlite3.Conn, statement string, p *page) error {
	defer conn.SetInterrupt(conn.SetInterrupt(ctx))
	defer conn.Limit(sqlite3.LIMIT_LENGTH, conn.Limit(sqlite3.LIMIT_LENGTH, largestRow))
	hidden, err := s.hidden(conn)
	if err != nil {
		return err
	}
	var refusal error
	if err := conn.SetAuthorizer(func(action sqlite3.AuthorizerActionCode, name, argument, _, _ string) sqlite3.AuthorizerReturnCode {
		verdict, err := s.authorize(hidden, action, strings.ToLower(name), argument)
		refusal = cmp.Or(refusal, err)
		return verdict
	}); err != nil {
		return err
	}
	defer conn.SetAuthorizer(nil) //nolint:errcheck // Removing one cannot fail.

	stmt, err := prepareOne(conn, statement)
	if err != nil {
		return cmp.Or(refusal, err)
	}
	defer stmt.Close()
	if !stmt.ReadOnly() {
		return errReadOnly
	} else if err := s.checkProgram(conn, statement, hidden); err != nil {
		return err
	}
	values := make([]any, stmt.ColumnCount())
	for i := range values {
		p.columns = append(p.columns, stmt.ColumnName(i))
	}
	for skip := p.offset; stmt.Step(); skip-- {
		if skip > 0 {
			continue
		} else if err := stmt.Columns(values...); err != nil || !p.add(values) {
			return err
		}
	}
	return cmp.Or(refusal, stmt.Err())
}

var errReadOnly = errors.New("refused: the statement does more than read")

func prepareOne(conn *sqlite3.Conn, statement string) (*sqlite3.Stmt, error) {
	stmt, tail, err := conn.Prepare(statement)
	if err != nil || stmt == nil {
		return nil, cmp.Or(err, errors.New("the query is empty"))
	}
	if second, _, err := conn.Prepare(tail); second != nil || err != nil {
		return nil, errors.Join(errors.New("refused: there is more than one statement"), second.Close(), stmt.Close())
	}
	return stmt, nil
}

// hiddenTables is what the allow-list leaves out: by name, and by the root page
// of each table and index.
type hiddenTables struct {
	names map[string]bool
	roots map[int]string
}

func (s sqlite) hidden(conn *sqlite3.Conn) (h hiddenTables, err error) {
	if len(s.allowed) == 0 {
		return h, nil
	}
	stmt, _, err := conn.Prepare(`SELECT s.tbl_name, s.rootpage, l.type = 'shadow'
		FROM sqlite_schema s JOIN pragma_table_list l ON l.name = s.tbl_name`)
	if err != nil {
		return h, err
	}
	defer stmt.Close()
	h = hiddenTables{map[string]bool{"dbstat": true, "sqlite_dbpage": true}, map[int]string{1: "sqlite_schema"}}
	for stmt.Step() {
		name := strings.ToLower(stmt.ColumnText(0))
		owner := name
		if stmt.ColumnBool(2) { // A full-text table keeps its data in NAME_data and the like.
			owner = name[:max(strings.LastIndexByte(name, '_'), 0)]
		}
		if !s.allows(owner) {
			h.names[name], h.roots[stmt.ColumnInt(1)] = true, name
		}
	}
	return h, stmt.Err()
}

// authorize refuses what SQLite counts as read-only although it changes the
// connection or reaches other files, and reads of hidden tables.
func (s sqlite) authorize(hidden hiddenTables, action sqlite3.AuthorizerActionCode, name, argument string) (sqlite3.AuthorizerReturnCode, error) {
	switch action {
	case sqlite3.AUTH_ATTACH, sqlite3.AUTH_DETACH, sqlite3.AUTH_TRANSACTION, sqlite3.AUTH_SAVEPOINT:
		return sqlite3.AUTH_DENY, errReadOnly
	case sqlite3.AUTH_PRAGMA:
		describes := slices.Contains([]string{"table_info", "table_xinfo", "table_list", "index_list", "index_info", "foreign_key_list"}, name)
		if describes && !s.allows(argument) {
			return sqlite3.AUTH_DENY, s.allowed.refusal(argument)
		} else if !describes && (name != "data_version" || argument != "") { // Full-text search asks for that one.
			return sqlite3.AUTH_DENY, errReadOnly
		}
	case sqlite3.AUTH_READ:
		if hidden.names[name] {
			return sqlite3.AUTH_DENY, s.allowed.refusal(name)
		}
	}
	return sqlite3.AUTH_OK, nil
}

// checkProgram looks at which tables the compiled statement opens, since the
// authorizer is not told of a column that only a USING or NATURAL join reads.
func (s sqlite) checkProgram(conn *sqlite3.Conn, statement string, hidden hiddenTables) error {
	if len(s.allowed) == 0 {
		return nil
	}
	program, err := prepareOne(conn, "EXPLAIN "+statement)
	if err != nil {
		return err
	}
	defer program.Close()
	for program.Step() {
		opcode, root, database := program.ColumnText(1), program.ColumnInt(3), program.ColumnInt(4)
		if name := hidden.roots[root]; (opcode == "OpenRead" || opcode == "ReopenIdx") && (name != "" || database != 0) {
			return s.allowed.refusal(cmp.Or(name, "in another database"))
		}
	}
	return program.Err()
}
