package cli

import (
	"context"
	"path/filepath"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/journal/sqlite"
)

// openJournal opens the journal of --journal, until the command ends.
func (a *app) openJournal(context.Context) (toolpost.Journal, error) {
	path := a.journalURL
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
