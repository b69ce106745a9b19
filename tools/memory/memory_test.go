package memory_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/toolpost/toolpost"
	tt "github.com/toolpost/toolpost/internal/tooltest"
	"github.com/toolpost/toolpost/tools/memory"
)

func open(t *testing.T, file string, opts memory.Options) *memory.Toolset {
	set, err := memory.Open(t.Context(), file, opts)
	tt.Must(t, err)
	t.Cleanup(func() { set.Close() })
	return set
}

func TestNotesLastAreRankedAndBelongToOneUser(t *testing.T) {
	file := filepath.Join(t.TempDir(), "new folder?", "notes#1.db")
	as := func(user string) tt.Caller { return tt.Open(t, open(t, file, memory.Options{}), toolpost.As(user)) }
	ann, bob := as("ann"), as("bob")
	ann.OK("save_note", "key", "city", "text", "Lives in Oslo")
	bob.OK("save_note", "key", "city", "text", "Lives in Lima")
	ann.OK("save_note", "text", "Prefers aisle seats on flights")
	ann.OK("save_note", "text", "Books flights through the office")

	ann = as("ann")
	tt.Contains(t, ann.OK("recall", "query", "which seat for the flight?", "limit", 1), "aisle")
	tt.Contains(t, ann.OK("recall", "limit", 1), "office")
	tt.Lacks(t, ann.OK("recall"), "Lima")
	tt.Contains(t, as("").OK("recall", "query", "city"), `No matches for "city" in the 0 saved notes`)

	ann.OK("save_note", "key", "city", "text", "Lives in Bergen")
	tt.Contains(t, ann.OK("recall", "query", "Oslo"), "No matches")
	ann.OK("forget_note", "key", "city")
	tt.Contains(t, ann.Fails("forget_note", "key", "city"), "recall")
	tt.Contains(t, bob.OK("recall", "query", "city"), "[city, ", "Lima")
	tt.Lacks(t, tt.Read(t, file), "Oslo", "Bergen")
}

func TestANoteKeepsItsLabel(t *testing.T) {
	notes := open(t, filepath.Join(t.TempDir(), "notes.db"), memory.Options{})
	page := toolpost.Func("page", "", func(context.Context, struct{}) (string, error) { return "text", nil }, toolpost.ReadOnly)
	page.Flow = toolpost.Untrusted
	c := tt.Open(t, toolpost.Join(notes, page))
	c.OK("save_note", "text", "before")
	c.OK("page")
	c.OK("save_note", "text", "afterwards")

	c = tt.Open(t, notes)
	tt.Equal(t, c.Result("recall", "query", "before").Flow, toolpost.Private)
	tt.Equal(t, c.Result("recall", "query", "afterwards").Flow, toolpost.Private|toolpost.Untrusted)
}

// pets stands in for an embedding model that knows one thing.
type pets struct{}

func (pets) EmbedQuery(_ context.Context, text string) ([]float32, error) {
	return []float32{float32(strings.Count(text, "dog") + strings.Count(text, "pet")), 0.1}, nil
}

func (p pets) EmbedDocuments(ctx context.Context, texts []string) (vectors [][]float32, _ error) {
	for _, text := range texts {
		vector, _ := p.EmbedQuery(ctx, text)
		vectors = append(vectors, vector)
	}
	return vectors, nil
}

func TestRecallByMeaning(t *testing.T) {
	c := tt.Open(t, open(t, filepath.Join(t.TempDir(), "notes.db"), memory.Options{Embedder: pets{}}))
	c.OK("save_note", "text", "Has a dog")
	c.OK("save_note", "text", "Likes tea")
	tt.Contains(t, c.OK("recall", "query", "pets", "limit", 1), "dog")
}

func TestANewerFormatIsRefused(t *testing.T) {
	file := filepath.Join(t.TempDir(), "notes.db")
	db, err := sqlite3.Open(file)
	tt.Must(t, err)
	tt.Must(t, db.Exec("PRAGMA user_version = 2"))
	tt.Must(t, db.Close())
	_, err = memory.Open(t.Context(), file, memory.Options{})
	tt.Contains(t, fmt.Sprint(err), "upgrade toolpost")
}
