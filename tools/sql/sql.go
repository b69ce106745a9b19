// Package sql lets a model query a database that it cannot change.
package sql

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolpost/toolpost"
)

// Options set up the tools. The zero value shows every table.
type Options struct {
	// Tables, if set, are the only tables that can be read, on SQLite and
	// PostgreSQL. A view needs its tables listed too. Write those outside
	// PostgreSQL's search path as SCHEMA.TABLE.
	Tables []string
	// MaxRows and MaxBytes bound one result. The defaults are 10,000 and 8 MiB.
	MaxRows, MaxBytes int
	// ReadOnlyLogin tells [New] that the connection itself has no right to write.
	// It is required for a database that we cannot put in read-only mode.
	ReadOnlyLogin bool
}

// Toolset offers run_sql and describe_tables.
type Toolset struct {
	engine engine
	opts   Options
	owned  *sql.DB
	tools  toolpost.Tools
}

// engine is what differs between databases.
type engine interface {
	// query fills the page from a statement that must not be trusted.
	query(ctx context.Context, statement string, p *page) error
	// tables returns the tables and views that may be read, in name order.
	tables(ctx context.Context) ([]table, error)
}

type table struct{ name, definition string }

// Open returns the tools for a SQLite file or a postgres:// URL.
func Open(ctx context.Context, source string, opts Options) (*Toolset, error) {
	open := openSQLite
	if scheme, _, isURL := strings.Cut(source, "://"); isURL && (scheme == "postgres" || scheme == "postgresql") {
		open = openPostgres
	} else if isURL && scheme != "sqlite" {
		return nil, fmt.Errorf("sql: cannot open a %s URL: give a SQLite file or a postgres:// URL", scheme)
	}
	db, err := open(source)
	if err != nil {
		return nil, fmt.Errorf("sql: %w", err)
	}
	t, err := New(ctx, db, opts)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	t.owned = db
	return t, nil
}

// New returns the tools for a database that the caller keeps open. PostgreSQL,
// through any driver, and ncruces/go-sqlite3 are made to refuse writes. Anything
// else needs [Options.ReadOnlyLogin].
func New(ctx context.Context, db *sql.DB, opts Options) (*Toolset, error) {
	opts.MaxRows, opts.MaxBytes = cmp.Or(opts.MaxRows, 10_000), cmp.Or(opts.MaxBytes, 8<<20)
	if opts.MaxRows < 0 || opts.MaxBytes < 0 {
		return nil, errors.New("sql: limits cannot be negative")
	}
	engine, dialect, err := detect(ctx, db, opts)
	if err != nil {
		return nil, fmt.Errorf("sql: %w", err)
	}
	tables, err := engine.tables(ctx)
	if err != nil {
		return nil, fmt.Errorf("sql: %w", err)
	}
	for _, name := range opts.Tables {
		if !slices.ContainsFunc(tables, func(t table) bool { return allowList{name, strings.TrimPrefix(name, "public.")}.has(t.name) }) {
			return nil, fmt.Errorf("sql: the allowed table %q does not exist", name)
		}
	}
	t := &Toolset{engine: engine, opts: opts}
	t.tools = toolpost.Tools{
		toolpost.Func("run_sql", "Runs one read-only "+dialect+" query. Use it to look up, count or total data; call describe_tables first if you do not know the columns. "+
			"Do not use it to change data: it cannot. Returns JSON with columns and rows, and says if there are more.", t.run, toolpost.ReadOnly),
		toolpost.Func("describe_tables", "Shows the database's tables. Use it before you write a query. "+
			"Do not use it to see rows; use run_sql. Returns each table's columns, types and keys.", t.describe, toolpost.ReadOnly),
	}
	// Scripts are shown this as the result's type.
	t.tools[0].OutputSchema = toolpost.JSON(`{"type":"object","properties":{"columns":{"type":"array","items":{"type":"string"}},` +
		`"rows":{"type":"array","items":{"type":"array"}},"truncated":{"type":"boolean"}},"required":["columns","rows"]}`)
	for _, tool := range t.tools {
		tool.Group, tool.Flow = "SQL database", toolpost.Private|toolpost.Untrusted
	}
	return t, nil
}

func detect(ctx context.Context, db *sql.DB, opts Options) (e engine, dialect string, err error) {
	if err := db.PingContext(ctx); err != nil {
		return nil, "", err
	}
	var version string
	switch {
	case isSQLite(db):
		return sqlite{db, opts.Tables}, "SQLite", nil
	case db.QueryRowContext(ctx, "SELECT version()").Scan(&version) == nil && strings.HasPrefix(version, "PostgreSQL"):
		return postgres{db, opts.Tables}, "PostgreSQL", nil
	case !opts.ReadOnlyLogin || len(opts.Tables) > 0:
		return nil, "", fmt.Errorf("with the driver %T, only the database's own grants can limit a query: "+
			"connect as a user who can only read the tables to show, set Options.ReadOnlyLogin, and leave Options.Tables empty", db.Driver())
	}
	return other{db}, "SQL", nil
}

// Tools implements [toolpost.Toolset].
func (t *Toolset) Tools(ctx context.Context) ([]*toolpost.Tool, error) { return t.tools.Tools(ctx) }

// Close closes a database that [Open] opened.
func (t *Toolset) Close() error {
	if t.owned == nil {
		return nil
	}
	return t.owned.Close()
}

type queryInput struct {
	Query  string `json:"query" minLength:"1" maxLength:"100000" desc:"One SELECT statement"`
	Limit  int    `json:"limit,omitzero" min:"1" desc:"The most rows to return; without it, 100"`
	Offset int    `json:"offset,omitzero" min:"0" desc:"How many rows to skip, for the next page"`
}

func (t *Toolset) run(ctx context.Context, in queryInput) (string, error) {
	p := &page{offset: in.Offset, limit: min(cmp.Or(in.Limit, 100), t.opts.MaxRows), room: t.opts.MaxBytes}
	if in.Limit == 0 {
		p.room = min(p.room, defaultPage)
	}
	if err := t.engine.query(ctx, in.Query, p); err != nil {
		return "", toolpost.Hint(err, "send one SELECT statement, since the database is read-only; describe_tables shows what can be read")
	}
	return p.String(), nil
}

type describeInput struct {
	Name   string `json:"name,omitempty" desc:"Show only tables whose name contains this"`
	Limit  int    `json:"limit" min:"1" max:"1000" default:"50" desc:"The most tables to return"`
	Offset int    `json:"offset,omitzero" min:"0" desc:"How many tables to skip, for the next page"`
}

func (t *Toolset) describe(ctx context.Context, in describeInput) (string, error) {
	tables, err := t.engine.tables(ctx)
	var found []string
	for _, table := range tables {
		if strings.Contains(strings.ToLower(table.name), strings.ToLower(in.Name)) {
			found = append(found, table.definition)
		}
	}
	if found = found[min(in.Offset, len(found)):]; len(found) > in.Limit {
		found = append(found[:in.Limit], fmt.Sprintf("[There are %d more. Call again with offset %d, or with a name.]", len(found)-in.Limit, in.Offset+in.Limit))
	}
	return cmp.Or(strings.Join(found, "\n"), fmt.Sprintf("No matches for %q among the %d tables.", in.Name, len(tables))), err
}

// allowList is the tables that may be read. An empty one allows all.
type allowList []string

func (list allowList) has(name string) bool {
	return len(list) == 0 || slices.ContainsFunc(list, func(allowed string) bool {
		return allowed == name || strings.ToLower(allowed) == name
	})
}

func (list allowList) refusal(name string) error {
	return fmt.Errorf("the table %s is not allowed; only these are: %s", name, strings.Join(list, ", "))
}
