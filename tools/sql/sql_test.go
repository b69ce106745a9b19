package sql_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	sqlitedriver "github.com/ncruces/go-sqlite3/driver"
	"github.com/ncruces/go-sqlite3/ext/fts5"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/testenv"
	tt "github.com/toolpost/toolpost/internal/tooltest"
	sqltools "github.com/toolpost/toolpost/tools/sql"
)

const fixture = `CREATE TABLE u (id INTEGER PRIMARY KEY, name TEXT); INSERT INTO u VALUES (1, 'ann'), (2, NULL);
	CREATE TABLE secrets (id INTEGER REFERENCES u (id), pin TEXT); CREATE INDEX pins ON secrets (pin); INSERT INTO secrets VALUES (1, '4711');
	CREATE VIEW peek AS SELECT * FROM secrets;`

const (
	million = `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000000) SELECT i, 'some text' FROM n`
	endless = `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT count(*) FROM n`
)

// database is a filled database, with a connection that can write.
type database struct {
	*sql.DB
	source string
}

func fill(t testing.TB, db *sql.DB, source, statements string) database {
	t.Cleanup(func() { db.Close() })
	_, err := db.ExecContext(t.Context(), fixture+statements)
	tt.Must(t, err)
	return database{db, source}
}

func newSQLite(t testing.TB) database {
	dir := t.TempDir()
	db, err := sqlitedriver.Open(filepath.Join(dir, "my shop?#1.db"), fts5.Register)
	tt.Must(t, err)
	return fill(t, db, filepath.Join(dir, "my shop?#1.db"), `CREATE VIRTUAL TABLE posts USING fts5(body); INSERT INTO posts VALUES ('pin 4711');`)
}

func newPostgres(t testing.TB) database {
	url := testenv.Postgres(t).URL
	db, err := sql.Open("pgx", url)
	tt.Must(t, err)
	return fill(t, db, url, `CREATE SEQUENCE counter; ANALYZE;
		CREATE FUNCTION wipe() RETURNS void LANGUAGE sql SECURITY DEFINER AS 'DELETE FROM secrets';
		CREATE FUNCTION pin() RETURNS text LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT pin FROM secrets); END';`)
}

func (d database) tools(t testing.TB, opts sqltools.Options) *sqltools.Toolset {
	set, err := sqltools.Open(t.Context(), d.source, opts)
	tt.Must(t, err)
	t.Cleanup(func() { set.Close() })
	return set
}

func (d database) open(t testing.TB, allowed ...string) tt.Caller {
	return tt.Open(t, d.tools(t, sqltools.Options{Tables: allowed}))
}

func rows(t *testing.T, c tt.Caller, query, want string) {
	t.Helper()
	tt.Contains(t, c.OK("run_sql", "query", query), `"rows":`+want)
}

func refused(t *testing.T, c tt.Caller, queries ...string) {
	t.Helper()
	for _, query := range queries {
		tt.Lacks(t, c.Fails("run_sql", "query", query), "4711", "panic")
	}
}

// behaves checks what holds on every database.
func behaves(t *testing.T, d database) {
	own, err := sqltools.New(t.Context(), d.DB, sqltools.Options{})
	tt.Must(t, err)
	for _, c := range []tt.Caller{d.open(t), tt.Open(t, own)} {
		rows(t, c, `WITH t(n) AS (SELECT 1) SELECT n FROM t`, `[[1]]`)
		rows(t, c, `SELECT replace(name,'a','b') FROM u ORDER BY id`, `[["bnn"],[null]]`)
		rows(t, c, "-- delete\n/* update */ SELECT 'drop; x'; -- done", `[["drop; x"]]`)
		rows(t, c, `SELECT id FROM u WHERE id = 9`, `[],"note":"No rows matched."`)
		tt.Equal(t, c.OK("run_sql", "query", `SELECT 9007199254740993 AS a, 1.5 AS a`), `{"columns":["a","a"],"rows":[[9007199254740993,1.5]]}`)
		refused(t, c, `WITH x AS (SELECT 1) DELETE FROM secrets`, `EXPLAIN ANALYZE DELETE FROM secrets`, `SELECT 1; DELETE FROM secrets`,
			`SELECT 1; COMMIT; DELETE FROM secrets`, `DELETE FROM secrets RETURNING 1`, `DROP VIEW peek`, `CREATE TEMP TABLE t (n int)`, `BEGIN`, `-- nothing`)
		rows(t, c, `SELECT count(*) FROM peek`, `[[1]]`)
	}
	_, err = d.ExecContext(t.Context(), `UPDATE u SET name = name`) // The caller's pool can still write.
	tt.Must(t, err)

	c := d.open(t)
	tt.Contains(t, c.OK("run_sql", "query", million), `[100,"some text"]],"truncated":true`, "offset 100")
	tt.Contains(t, c.OK("run_sql", "query", million, "offset", 100, "limit", 1), `"rows":[[101,"some text"]]`, "offset 101")
	tt.Contains(t, c.OK("run_sql", "query", million, "limit", 1_000_000), "offset 10000")
	small := tt.Open(t, d.tools(t, sqltools.Options{MaxBytes: 40}))
	tt.Contains(t, small.OK("run_sql", "query", million), "offset 2")
	tt.Contains(t, small.OK("run_sql", "query", "SELECT '"+strings.Repeat("é", 100)+"'"), "é… [truncated: 200 bytes in all]")

	hasty := toolpost.Edit(d.tools(t, sqltools.Options{}), func(tool *toolpost.Tool) { tool.Timeout = 300 * time.Millisecond })
	tt.Contains(t, tt.Open(t, hasty).Fails("run_sql", "query", endless), "timed out")

	tt.Contains(t, strings.ToLower(c.OK("describe_tables")), "u (id integer", "primary key", "references u", "peek")
	tt.Contains(t, c.OK("describe_tables", "limit", 1), "offset 1")
	tt.Contains(t, c.OK("describe_tables", "name", "zebra"), "No matches")
	tt.Contains(t, c.Fails("run_sql", "query", "SELECT nope FROM u"), "nope", "describe_tables")

	limited := d.open(t, "U")
	rows(t, limited, `WITH t AS (SELECT * FROM u WHERE id > 0) SELECT count(*) FROM t`, `[[2]]`)
	refused(t, limited, `SELECT * FROM secrets`, `SELECT count(*) FROM Secrets`, `SELECT * FROM peek`, `WITH u AS (SELECT * FROM secrets) SELECT * FROM u`,
		`SELECT (SELECT pin FROM secrets) FROM u`, `SELECT 1 FROM (SELECT '47' || '11' AS pin) guess JOIN secrets USING (pin)`)
	tt.Lacks(t, limited.OK("describe_tables"), "secrets")
	_, err = sqltools.Open(t.Context(), d.source, sqltools.Options{Tables: []string{"typo"}})
	tt.Contains(t, fmt.Sprint(err), `"typo" does not exist`)
}

func TestSQLite(t *testing.T) {
	d := newSQLite(t)
	behaves(t, d)
	c, other := d.open(t), filepath.Join(t.TempDir(), "other.db")
	rows(t, c, `SELECT x'00ff', x'', '', 1e999`, `[["\\x00ff","\\x","","+Inf"]]`)
	rows(t, c, `SELECT name FROM pragma_table_info('u')`, `[["id"],["name"]]`)
	refused(t, c, `VACUUM INTO '`+other+`'`, `ATTACH '`+other+`' AS o`, `PRAGMA user_version = 5`, `PRAGMA query_only = 0`, `SELECT zeroblob(1e9) || 'x'`)
	if _, err := os.Stat(other); err == nil {
		t.Error("a query created a file")
	}
	refused(t, d.open(t, "u"), `SELECT * FROM posts`, `SELECT * FROM posts_content`, `SELECT * FROM sqlite_schema`, `PRAGMA table_info(secrets)`)
	rows(t, d.open(t, "posts"), `SELECT body, value FROM posts, json_each('[7]') WHERE posts MATCH 'pin'`, `[["pin 4711",7]]`)

	for source, want := range map[string]string{other: "no such file", "sql_test.go": "not a database", "mysql://db": "cannot open a mysql URL"} {
		_, err := sqltools.Open(t.Context(), source, sqltools.Options{})
		tt.Contains(t, fmt.Sprint(err), want)
	}
}

func TestPostgreSQL(t *testing.T) {
	d := newPostgres(t)
	behaves(t, d)
	c := d.open(t)
	rows(t, c, `SELECT '\x00ff'::bytea, 12345678901234567890.10, 'NaN'::numeric, 0.1::real, '{"a":1}'::jsonb, date '2024-02-29', timestamp '2024-02-29 10:00', true, array[1,2]`,
		`[["\\x00ff",12345678901234567890.10,"NaN",0.1,{"a": 1},"2024-02-29","2024-02-29 10:00:00",true,"{1,2}"]]`)
	refused(t, c, `WITH x AS (DELETE FROM secrets RETURNING 1) SELECT * FROM x`, `SELECT wipe()`, `SELECT nextval('counter')`, `SELECT 1 INTO copy`,
		`SELECT * FROM u FOR UPDATE`, `COPY u TO STDOUT`, `SELECT pg_read_file('PG_VERSION')`, `SELECT "set_config"('role', 'none', true)`,
		`SELECT U&"set\005fconfig"('role', 'none', true)`, `SELECT repeat('x', 40000000)`)
	rows(t, c, `SELECT count(*) FROM secrets`, `[[1]]`)
	refused(t, d.open(t, "public.u"), `SELECT pin()`, `SELECT * FROM pg_stats`, `SELECT query_to_xml('SELECT * FROM sec' || 'rets', true, true, '')`)

	for running, deadline := 1, time.Now().Add(20*time.Second); running > 0; time.Sleep(20 * time.Millisecond) {
		tt.Must(t, d.QueryRowContext(t.Context(), `SELECT count(*) FROM pg_stat_activity WHERE state = 'active' AND query LIKE 'FETCH%'`).Scan(&running))
		if time.Now().After(deadline) {
			t.Fatal("the endless query is still running on the server")
		}
	}
}

func TestQueriesGoOnAfterTheServerRestarts(t *testing.T) {
	server := testenv.Postgres(t)
	c := database{source: server.URL}.open(t)
	server.Restart()
	rows(t, c, `SELECT 1`, `[[1]]`)
}

// foreign hides which driver it is.
type foreign struct{ source string }

func (f foreign) Driver() driver.Driver                        { return f }
func (f foreign) Connect(context.Context) (driver.Conn, error) { return f.Open(f.source) }
func (foreign) Open(source string) (driver.Conn, error)        { return new(sqlitedriver.SQLite).Open(source) }

func TestAnUnknownDatabaseNeedsALoginThatCannotWrite(t *testing.T) {
	source := filepath.Join(t.TempDir(), "shop.db")
	writable, err := sqlitedriver.Open(source)
	tt.Must(t, err)
	fill(t, writable, source, "")
	db := sql.OpenDB(foreign{"file:" + source + "?mode=ro"})
	defer db.Close()
	_, err = sqltools.New(t.Context(), db, sqltools.Options{})
	tt.Contains(t, fmt.Sprint(err), "ReadOnlyLogin")

	set, err := sqltools.New(t.Context(), db, sqltools.Options{ReadOnlyLogin: true})
	tt.Must(t, err)
	c := tt.Open(t, set)
	tt.Contains(t, c.OK("run_sql", "query", million, "offset", 5, "limit", 1), `"rows":[[6,"some text"]]`)
	tt.Contains(t, c.OK("describe_tables"), "CREATE TABLE u")
}

// BenchmarkLastPageOfAMillionRows shows in B/op that memory does not follow the result's size.
func BenchmarkLastPageOfAMillionRows(b *testing.B) {
	for name, d := range map[string]database{"sqlite": newSQLite(b), "postgres": newPostgres(b)} {
		_, err := d.ExecContext(b.Context(), "CREATE TABLE big AS "+million)
		tt.Must(b, err)
		b.Run(name, func(b *testing.B) {
			c := d.open(b)
			b.ReportAllocs()
			for b.Loop() {
				tt.Contains(b, c.OK("run_sql", "query", "SELECT * FROM big", "offset", 999_900), `[1000000,"some text"]]}`)
			}
		})
	}
}

func TestSQLiteAllowListWithAccentedCapitals(t *testing.T) {
	d := newSQLite(t)
	_, err := d.ExecContext(t.Context(), `CREATE VIRTUAL TABLE ÉTÉ USING fts5(body); INSERT INTO ÉTÉ VALUES ('pin 4711')`)
	tt.Must(t, err)
	refused(t, d.open(t, "u"), `SELECT * FROM ÉTÉ`)
	rows(t, d.open(t, "ÉTÉ"), `SELECT * FROM ÉTÉ`, `[["pin 4711"]]`)
}
