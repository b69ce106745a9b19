// Package memory lets a model keep notes from one run to the next. Each
// principal (see [toolpost.As]) has notes of their own.
package memory

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/preview"
	"github.com/toolpost/toolpost/internal/rank"
	"github.com/toolpost/toolpost/search"
)

// Options set up the tools.
type Options struct {
	// Embedder ranks notes by meaning as well as by words. It is sent every note
	// at each recall, so give it a cache, as package provider/embedding does.
	Embedder search.Embedder
}

// Toolset offers save_note, recall and forget_note. The two that write need approval.
type Toolset struct {
	db    *sql.DB
	opts  Options
	tools toolpost.Tools
}

// Open returns the tools for the notes in a file, which it creates if need be.
// Processes may share the file.
func Open(ctx context.Context, file string, opts Options) (*Toolset, error) {
	db, err := openStore(ctx, file)
	if err != nil {
		return nil, fmt.Errorf("memory: %s: %w", file, err)
	}
	t := &Toolset{db: db, opts: opts}
	save := toolpost.Func("save_note", "Saves a fact for later conversations. Use it for a lasting preference or decision, or when the user asks you to remember. "+
		"Do not use it for passwords, or for what only this task needs. Returns the note's key.", t.save, toolpost.Idempotent)
	recall := toolpost.Func("recall", "Searches the notes saved in earlier conversations. Use it when the answer may depend on what the user told you before. "+
		"Do not use it for documents or general knowledge. Returns the best notes, each with its key and date.", t.recall, toolpost.ReadOnly)
	forget := toolpost.Func("forget_note", "Deletes one saved note for good. Use it when a note is wrong or the user asks you to forget; recall gives its key. "+
		"Do not use it to update a note; save it under the same key. Returns a confirmation.", t.forget, toolpost.Idempotent)
	recall.Flow, save.Preview, forget.Preview = toolpost.Private, t.previewLoss, t.previewLoss
	t.tools = toolpost.Tools{save, recall, forget}
	for _, tool := range t.tools {
		tool.Group, tool.NeedsApproval = "saved notes", tool.Effect.Writes()
	}
	return t, nil
}

// Tools implements [toolpost.Toolset].
func (t *Toolset) Tools(ctx context.Context) ([]*toolpost.Tool, error) { return t.tools.Tools(ctx) }

// Close closes the file.
func (t *Toolset) Close() error { return t.db.Close() }

type saveInput struct {
	Text string `json:"text" minLength:"1" maxLength:"10000" desc:"One fact, written so that it makes sense by itself"`
	Key  string `json:"key,omitempty" maxLength:"100" desc:"A short name, such as home_city; a note with the same key is replaced"`
}

// save keeps with the note whether outside text could have shaped it, so that
// the guard knows when it is recalled.
func (t *Toolset) save(ctx context.Context, in saveInput) (string, error) {
	scope := toolpost.ScopeOf(ctx)
	if in.Key == "" { // The same for every attempt at this call.
		in.Key = preview.Head(scope.Key(), 10)
	}
	_, err := t.db.ExecContext(ctx, `REPLACE INTO notes (principal, key, text, untrusted, saved) VALUES (?, ?, ?, ?, ?)`,
		scope.Principal(), in.Key, in.Text, scope.Holds()&toolpost.Untrusted != 0, time.Now().Unix())
	return "Saved with the key " + in.Key + ".", err
}

type forgetInput struct {
	Key string `json:"key" minLength:"1" desc:"The note's key, from recall"`
}

func (t *Toolset) forget(ctx context.Context, in forgetInput) (string, error) {
	err := t.db.QueryRowContext(ctx, `DELETE FROM notes WHERE principal = ? AND key = ? RETURNING key`, toolpost.ScopeOf(ctx).Principal(), in.Key).Scan(&in.Key)
	if errors.Is(err, sql.ErrNoRows) {
		err = toolpost.Hint(fmt.Errorf("there is no note with the key %q", in.Key), "call recall to find its key")
	}
	return "Forgot " + in.Key + ".", err
}

// previewLoss names the note that a call would replace or delete, and any new text.
func (t *Toolset) previewLoss(ctx context.Context, call toolpost.Call) (string, error) {
	in, err := toolpost.Arguments[saveInput](call)
	if err != nil {
		return "", err
	}
	var lines []string
	if in.Text != "" {
		lines = append(lines, "Saves: "+in.Text)
	}
	var old string
	// Not its text: a dry run shows the preview to the model, without the note's labels.
	err = t.db.QueryRowContext(ctx, `SELECT date(saved, 'unixepoch') FROM notes WHERE principal = ? AND key = ?`, toolpost.ScopeOf(ctx).Principal(), in.Key).Scan(&old)
	if err == nil {
		lines = append(lines, fmt.Sprintf("Removes the note %s of %s.", in.Key, old))
	} else if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return strings.Join(lines, "\n"), err
}

type recallInput struct {
	Query string `json:"query,omitempty" maxLength:"2000" desc:"A few keywords; leave it out for the newest notes"`
	Limit int    `json:"limit" min:"1" max:"100" default:"5" desc:"The most notes to return"`
}

func (t *Toolset) recall(ctx context.Context, in recallInput) (out toolpost.Output, err error) {
	notes, err := loadNotes(ctx, t.db, toolpost.ScopeOf(ctx).Principal())
	if err != nil {
		return out, err
	}
	found := notes[:min(len(notes), in.Limit)]
	if len(rank.Terms(in.Query)) > 0 {
		if found, err = t.best(ctx, notes, in); err != nil {
			return out, err
		}
	}
	var lines []string
	for _, n := range found {
		lines = append(lines, fmt.Sprintf("[%s, %s] %s", n.key, time.Unix(n.saved, 0).UTC().Format(time.DateOnly), n.text))
		if n.untrusted {
			out.Flow = toolpost.Untrusted
		}
	}
	if out.Text = strings.Join(lines, "\n"); len(found) == 0 {
		out.Text = fmt.Sprintf("No matches for %q in the %d saved notes. Try other words, or no query for the newest.", in.Query, len(notes))
	}
	return out, nil
}

// best ranks the notes afresh, since another process may have changed them.
// Ties go to the newer note.
func (t *Toolset) best(ctx context.Context, notes []note, in recallInput) (found []note, err error) {
	builder, texts := rank.NewBuilder(1, 1), make([]string, len(notes))
	for i, n := range notes {
		builder.Add(n.key, n.text)
		texts[i] = n.text
	}
	var vectors *rank.Vectors
	if t.opts.Embedder != nil && len(notes) > 0 {
		if vectors, err = rank.Embed(ctx, t.opts.Embedder, texts); err != nil {
			return nil, err
		}
	}
	hits, err := builder.Index().Hybrid(ctx, vectors, in.Query, in.Limit, nil)
	for _, hit := range hits {
		found = append(found, notes[hit.Doc])
	}
	return found, err
}
