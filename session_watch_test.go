package toolpost_test

import (
	"context"
	"slices"
	"testing"

	"github.com/toolpost/toolpost"
)

func TestSessionIsWatchedAndCallsPassASlowListing(t *testing.T) {
	work := toolpost.Func("work", "Works.", func(ctx context.Context, _ struct{}) (string, error) {
		toolpost.ScopeOf(ctx).Progress("halfway")
		return "done", nil
	}, toolpost.ReadOnly)
	listings, listing, release := 0, make(chan struct{}), make(chan struct{})
	slow := toolpost.ToolsetFunc(func(context.Context) ([]*toolpost.Tool, error) {
		if listings++; listings == 2 {
			close(listing)
			<-release
		}
		return []*toolpost.Tool{work}, nil
	})
	var seen []string
	gate := toolpost.Gate{Tools: []toolpost.Toolset{slow}}
	session, err := gate.Open(t.Context(), toolpost.Watch(func(r toolpost.Record) { seen = append(seen, r.Text) }))
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	defer close(release)
	go session.Tools(t.Context()) //nolint:errcheck // It is only there to be in the way.
	<-listing
	if _, err := session.Call(t.Context(), toolpost.Call{Name: "work"}); err != nil || !slices.Contains(seen, "halfway") {
		t.Fatal(err, seen)
	}
}
