package sql

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

// postgres runs a statement as a cursor in a read-only transaction, which is
// never committed. A cursor can only be a query, and sends only the rows asked for.
type postgres struct {
	db      *sql.DB
	allowed allowList
}

func openPostgres(url string) (*sql.DB, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 15*time.Second)
	config.MaxProtocolMessageBodyLen = largestRow
	// A ping costs little beside a model's turn, and a restarted server then fails no call.
	db := stdlib.OpenDB(*config, stdlib.OptionShouldPing(func(context.Context, stdlib.ShouldPingParams) bool { return true }))
	db.SetMaxOpenConns(4)
	return db, nil
}

// allows also takes a name with the usual schema spelled out.
func (pg postgres) allows(name string) bool {
	return pg.allowed.has(name) || pg.allowed.has("public."+name)
}

func (pg postgres) tables(ctx context.Context) ([]table, error) {
	tables, err := scanTables(pg.db.QueryContext(ctx, `
		SELECT c.oid::regclass::text, c.oid::regclass::text || ' (' || concat_ws(', ',
			(SELECT string_agg(quote_ident(attname) || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum)
				FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
			(SELECT string_agg(pg_get_constraintdef(oid), ', ' ORDER BY contype DESC, conname)
				FROM pg_constraint WHERE conrelid = c.oid AND contype IN ('p', 'f'))
		) || ')' || coalesce(' -- ' || obj_description(c.oid, 'pg_class'), '')
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.relkind IN ('r', 'v', 'm', 'f', 'p') AND NOT c.relispartition AND n.nspname !~ '^(pg_|information_schema$)'
			AND has_any_column_privilege(c.oid, 'SELECT')
		ORDER BY 1`))
	return slices.DeleteFunc(tables, func(t table) bool { return !pg.allows(t.name) }), err
}

// sideDoors are functions that a read-only transaction permits although they act
// outside it, change its role, or run SQL from a string. U&"…" could disguise one.
var sideDoors = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\bu&"|\b(set_config|(query|cursor|table|schema|database)_to_xml\w*|ts_stat|ts_rewrite|dblink\w*|crosstab\d?|connectby|` +
		`pg_(terminate|cancel)_backend|pg_(try_)?advisory_lock\w*|pg_logical_\w+|pg_\w+_replication_slot)\b`)
})

func (pg postgres) query(ctx context.Context, statement string, p *page) error {
	if name := sideDoors().FindString(statement); name != "" {
		return fmt.Errorf("refused: %s can do more than read", name)
	}
	tx, err := pg.db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // A lost connection rolls back too.
	timeout := time.Duration(0)
	if deadline, ok := ctx.Deadline(); ok { // So the server stops even if we cannot tell it to.
		timeout = time.Until(deadline) + time.Second
	}
	// A superuser can write the server's files from a SELECT, so it steps down. It
	// then gets an error from row security, rather than fewer rows than it expects.
	if _, err := tx.ExecContext(ctx, fmt.Sprintf(`SELECT set_config('statement_timeout', '%d', true), CASE WHEN current_setting('is_superuser')::bool
		THEN set_config('row_security', 'off', true) || set_config('role', 'pg_read_all_data', true) END`, max(timeout.Milliseconds(), 0))); err != nil {
		return err
	}
	// The server refuses to prepare several statements at once.
	declare, err := tx.PrepareContext(ctx, "DECLARE answer NO SCROLL CURSOR FOR "+statement)
	if err != nil {
		return err
	}
	defer declare.Close()
	if _, err := declare.ExecContext(ctx); err != nil {
		return err
	} else if err := pg.checkLocks(ctx, tx); err != nil {
		return err
	}
	if p.offset > 0 {
		if _, err := tx.ExecContext(ctx, fmt.Sprintf("MOVE FORWARD %d IN answer", p.offset)); err != nil {
			return err
		}
	}
	// Prepared afresh, since a driver's cache would remember another cursor's columns.
	fetch, err := tx.PrepareContext(ctx, fmt.Sprintf("FETCH FORWARD %d FROM answer", p.limit+1))
	if err != nil {
		return err
	}
	defer fetch.Close()
	rows, err := fetch.QueryContext(ctx)
	if err == nil {
		err = cmp.Or(p.fill(rows, 0), rows.Close())
	}
	if err != nil {
		return err
	}
	return pg.checkLocks(ctx, tx) // A function may have opened more.
}

// checkLocks asks the server which tables the transaction has touched, by
// whatever path: it holds a lock on each.
func (pg postgres) checkLocks(ctx context.Context, tx *sql.Tx) error {
	if len(pg.allowed) == 0 {
		return nil
	}
	touched, err := scanTables(tx.QueryContext(ctx, `
		SELECT DISTINCT coalesce(pg_partition_root(c.oid), c.oid::regclass)::text, '' FROM pg_catalog.pg_locks l JOIN pg_catalog.pg_class c ON c.oid = l.relation
		WHERE l.pid = pg_backend_pid() AND c.relkind NOT IN ('i', 'I', 't') AND c.oid NOT IN ('pg_catalog.pg_locks'::regclass, 'pg_catalog.pg_class'::regclass)`))
	for _, t := range touched {
		if !pg.allows(t.name) {
			return pg.allowed.refusal(t.name)
		}
	}
	return err
}
