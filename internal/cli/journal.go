package cli

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/journal/postgres"
	"github.com/toolpost/toolpost/journal/sqlite"
)

// openJournal opens the journal of --journal, until the command ends.
func (a *app) openJournal(ctx context.Context) (toolpost.Journal, error) {
	path := a.journalURL
	if scheme, _, isURL := strings.Cut(path, "://"); isURL && scheme != "postgres" && scheme != "postgresql" {
		return nil, usage("--journal takes the path of a SQLite file, or a postgres:// URL")
	} else if isURL {
		journal, err := postgres.Open(ctx, path, 0)
		if err != nil {
			return nil, err
		}
		a.onExit(journal.Close)
		return journal, nil
	}
	if path == "" {
		dir, err := home()
		if err != nil {
			return nil, err
		}
		path = filepath.Join(dir, "journal.db")
	}
	journal, err := sqlite.Open(path)
	if err != nil {
		return nil, err
	}
	a.onExit(journal.Close)
	return journal, nil
}
