// Package postgres keeps runs in PostgreSQL, for workers on many machines.
//
// A run's owner holds a lease that it renews in the background. Each append is
// fenced by the owner's token and the record's number, so an owner that has been
// replaced can record nothing, and therefore start no tool.
package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/toolpost/toolpost"
)

// DefaultLease is how long a silent owner keeps its runs.
const DefaultLease = 8 * time.Second

// migrations[n] leads from version n to n+1. Released ones never change.
var migrations = []string{`
CREATE TABLE toolpost_runs (
	run text PRIMARY KEY, seq integer NOT NULL DEFAULT 0, owner text, lease_until timestamptz,
	status text, principal text, updated timestamptz, info text);
CREATE TABLE toolpost_records (
	run text NOT NULL, seq integer NOT NULL, record text NOT NULL, PRIMARY KEY (run, seq));`,
}

// Journal is a [toolpost.Journal] in a database.
type Journal struct {
	pool  *pgxpool.Pool
	lease time.Duration
	stop  func()

	mu    sync.Mutex
	owned map[string]string // runs, by our token for each
}

// Open connects to the database at url, and creates or migrates the tables, whose
// names begin with toolpost_. A lease of zero means [DefaultLease].
func Open(ctx context.Context, url string, lease time.Duration) (*Journal, error) {
	pool, err := pgxpool.New(ctx, url)
	if err != nil {
		return nil, fmt.Errorf("journal: %w", err)
	}
	if err := pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error { return migrate(ctx, tx) }); err != nil {
		pool.Close()
		return nil, fmt.Errorf("journal: %w", err)
	}
	if lease <= 0 {
		lease = DefaultLease
	}
	j := &Journal{pool: pool, lease: lease, owned: map[string]string{}}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var renewing sync.WaitGroup
	renewing.Go(func() { j.renew(ctx) })
	j.stop = func() { cancel(); renewing.Wait() }
	return j, nil
}

func migrate(ctx context.Context, tx pgx.Tx) error {
	var exists bool
	var version int
	if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtext('toolpost'))`); err != nil {
		return err
	} else if err := tx.QueryRow(ctx, `SELECT to_regclass('toolpost_version') IS NOT NULL`).Scan(&exists); err != nil {
		return err
	}
	// A role that may not create tables can still use those that are up to date.
	if !exists {
		if _, err := tx.Exec(ctx, `CREATE TABLE toolpost_version AS SELECT 0 AS version`); err != nil {
			return err
		}
	}
	if err := tx.QueryRow(ctx, `SELECT version FROM toolpost_version`).Scan(&version); err != nil {
		return err
	} else if version > len(migrations) {
		return fmt.Errorf("the tables have format %d, and this toolpost reads up to %d: upgrade toolpost", version, len(migrations))
	}
	for _, migration := range migrations[version:] {
		if _, err := tx.Exec(ctx, migration+`UPDATE toolpost_version SET version = version + 1`); err != nil {
			return err
		}
	}
	return nil
}

// Close disconnects. Runs that are still open are freed when their leases end.
func (j *Journal) Close() error {
	j.stop()
	j.pool.Close()
	return nil
}

// renew extends all our leases in one statement. The database's clock is the only one that counts.
func (j *Journal) renew(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(j.lease / 4):
		}
		j.mu.Lock()
		tokens, runs := slices.Collect(maps.Keys(j.owned)), slices.Collect(maps.Values(j.owned))
		j.mu.Unlock()
		if len(runs) > 0 { // A failure costs at most the lease, which fencing makes safe.
			limited, cancel := context.WithTimeout(ctx, j.lease)
			_, _ = j.pool.Exec(limited, `UPDATE toolpost_runs SET lease_until = now() + $3 WHERE run = ANY($1) AND owner = ANY($2)`, runs, tokens, j.lease)
			cancel()
		}
	}
}

// own takes a run's lease.
func (j *Journal) own(ctx context.Context, run string) (*log, error) {
	l := &log{journal: j, token: rand.Text(), info: toolpost.RunInfo{Run: run}, writes: map[string]bool{}}
	taken, err := j.pool.Exec(ctx, `INSERT INTO toolpost_runs AS r (run, owner, lease_until) VALUES ($1, $2, now() + $3)
		ON CONFLICT (run) DO UPDATE SET owner = $2, lease_until = now() + $3 WHERE r.owner IS NULL OR r.lease_until < now()`, run, l.token, j.lease)
	if err != nil {
		return nil, err
	} else if taken.RowsAffected() == 0 {
		return nil, fmt.Errorf("%s: %w", run, toolpost.ErrRunBusy)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.owned[l.token] = run
	return l, nil
}

// Open implements [toolpost.Journal].
func (j *Journal) Open(ctx context.Context, run string) (toolpost.Log, []toolpost.Record, error) {
	l, err := j.own(ctx, run)
	if err != nil {
		return nil, nil, err
	}
	records, err := j.Read(ctx, run, 0)
	if err != nil && !errors.Is(err, toolpost.ErrNoRun) {
		return nil, nil, errors.Join(err, l.Close())
	}
	for _, r := range records {
		l.info.Apply(r)
	}
	return l, records, nil
}

// Read implements [toolpost.Journal].
func (j *Journal) Read(ctx context.Context, run string, after int) (records []toolpost.Record, err error) {
	rows, _ := j.pool.Query(ctx, `SELECT record FROM toolpost_runs r LEFT JOIN toolpost_records c ON c.run = r.run AND c.seq > $2
		WHERE r.run = $1 AND r.seq > 0 ORDER BY c.seq`, run, after)
	var text []byte
	found, err := pgx.ForEachRow(rows, []any{&text}, func() error {
		if text == nil {
			return nil
		}
		r, err := toolpost.DecodeRecord(text)
		records = append(records, r)
		return err
	})
	if err == nil && found.RowsAffected() == 0 {
		err = toolpost.ErrNoRun
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", run, err)
	}
	return records, nil
}

// Runs implements [toolpost.Journal].
func (j *Journal) Runs(ctx context.Context, f toolpost.RunFilter) ([]toolpost.RunInfo, error) {
	rows, _ := j.pool.Query(ctx, `SELECT info FROM toolpost_runs WHERE seq > 0 AND $1 IN ('', status) AND $2 IN ('', principal) AND ($3 OR updated < $4)
		ORDER BY updated DESC LIMIT nullif($5, 0)`, string(f.Status), f.Principal, f.Before.IsZero(), f.Before, f.Limit)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (info toolpost.RunInfo, err error) {
		err = json.Unmarshal(row.RawValues()[0], &info)
		return info, err
	})
}

// Delete implements [toolpost.Journal].
func (j *Journal) Delete(ctx context.Context, run string) error {
	l, err := j.own(ctx, run)
	if err != nil {
		return err
	}
	deleted, err := j.pool.Exec(ctx, `WITH gone AS (DELETE FROM toolpost_runs WHERE run = $1 AND owner = $2 RETURNING run)
		DELETE FROM toolpost_records WHERE run = (SELECT run FROM gone)`, run, l.token)
	if err == nil && deleted.RowsAffected() == 0 {
		err = fmt.Errorf("%s: %w", run, toolpost.ErrNoRun)
	}
	return errors.Join(err, l.Close())
}
