package postgres_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/testenv"
	"github.com/toolpost/toolpost/journal/postgres"
	"github.com/toolpost/toolpost/toolposttest"
)

func open(t *testing.T, url string, lease time.Duration) *postgres.Journal {
	t.Helper()
	j, err := postgres.Open(t.Context(), url, lease)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { j.Close() })
	return j
}

func execute(t *testing.T, url, sql string) {
	conn, err := pgx.Connect(t.Context(), url)
	if err == nil {
		defer conn.Close(t.Context())
		_, err = conn.Exec(t.Context(), sql)
	}
	if err != nil {
		t.Error(err)
	}
}

// payer pays twice, and calls during in the middle of the first payment.
func payer(j toolpost.Journal, paid *int, during func()) *toolpost.Agent {
	pay := toolpost.Func("pay", "", func(context.Context, struct{}) (string, error) {
		if *paid++; *paid == 1 {
			during()
		}
		return "paid", nil
	}, toolpost.Mutating)
	return &toolpost.Agent{Journal: j, Tools: []toolpost.Toolset{pay}, Model: toolposttest.Script(toolposttest.Calls("pay", "", "pay", ""), toolposttest.Say("ok"))}
}

func TestJournal(t *testing.T) {
	server := testenv.Postgres(t)
	url := server.URL

	t.Run("conformance", func(t *testing.T) {
		toolposttest.TestJournal(t, func(t *testing.T) func() toolpost.Journal {
			execute(t, url, `DROP TABLE IF EXISTS toolpost_version, toolpost_runs, toolpost_records`)
			return func() toolpost.Journal { return open(t, url, 0) }
		})
	})

	t.Run("an owner that lost its lease starts nothing more", func(t *testing.T) {
		paid := 0
		_, err := payer(open(t, url, time.Hour), &paid, func() {
			execute(t, url, `UPDATE toolpost_runs SET lease_until = now()`)
			if r, _ := payer(open(t, url, 0), &paid, nil).Resume(t.Context(), "fenced"); len(r.Pending) != 1 || r.Pending[0].Reason != toolpost.MayHaveRun {
				t.Errorf("the new owner got %+v", r)
			}
		}).Run(t.Context(), "go", toolpost.WithID("fenced"))
		if !errors.Is(err, postgres.ErrFenced) || paid != 1 {
			t.Errorf("%d payments, %v", paid, err)
		}
	})

	t.Run("a live owner keeps its lease, and a dead one does not", func(t *testing.T) {
		const lease = 2 * time.Second
		owner, other := open(t, url, lease), open(t, url, 0)
		if _, _, err := owner.Open(t.Context(), "leased"); err != nil {
			t.Fatal(err)
		}
		for _, want := range []error{toolpost.ErrRunBusy, nil} {
			time.Sleep(lease * 5 / 4)
			if _, _, err := other.Open(t.Context(), "leased"); !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
			owner.Close()
		}
	})

	t.Run("a write's result outlasts a crash of the server", func(t *testing.T) {
		paid, up := 0, make(chan struct{})
		_, err := payer(open(t, url, 0), &paid, func() {
			server.Crash()
			time.AfterFunc(300*time.Millisecond, func() { server.Start(); close(up) })
		}).Run(t.Context(), "go")
		if <-up; err != nil || paid != 2 {
			t.Errorf("%d payments, %v", paid, err)
		}
	})

	t.Run("a newer format is refused", func(t *testing.T) {
		execute(t, url, `UPDATE toolpost_version SET version = 99`)
		if _, err := postgres.Open(t.Context(), url, 0); !strings.Contains(fmt.Sprint(err), "upgrade toolpost") {
			t.Error(err)
		}
	})
}
