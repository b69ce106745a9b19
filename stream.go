package toolpost

import (
	"context"
	"iter"
)

// Event is a record as it happens. The last event of a stream is of [KindEnd]
// and has the Outcome.
type Event struct {
	Record
	Outcome *Result
}

// Stream is [Agent.Run], reported as it happens. Run's error comes with the last
// event. Leaving the range cancels the run and waits for it. The run may get a
// little ahead of the range, but never so far as to begin a write.
func (a *Agent) Stream(ctx context.Context, prompt string, opts ...Option) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		f := &feed{make(chan Record, 8), make(chan struct{})}
		var result *Result
		var err error
		in := newInput(prompt, opts)
		in.feed = f
		go func() {
			result, err = a.run(ctx, in)
			f.records <- Record{Kind: feedClosed}
		}()
		closed := false
		defer func() {
			for cancel(); !closed; {
				closed = f.next().Kind == feedClosed
			}
		}()

		end := Record{Version: FormatVersion, Kind: KindEnd}
		for !closed {
			switch r := f.next(); r.Kind {
			case feedClosed:
				closed = true
			case KindEnd:
				end = r
			default:
				if !yield(Event{Record: r}, nil) {
					return
				}
			}
		}
		end.Status, end.Text = result.Status, result.Error
		yield(Event{Record: end, Outcome: result}, err)
	}
}

// feed carries records to a stream's reader. It is buffered, since waking the
// reader for each would cost more than making it.
type feed struct {
	records  chan Record
	caughtUp chan struct{}
}

const (
	feedClosed Kind = "closed"
	feedMark   Kind = "mark"
)

func (f *feed) next() Record {
	for {
		r := <-f.records
		if r.Kind != feedMark {
			return r
		}
		f.caughtUp <- struct{}{}
	}
}

// catchUp returns once the reader has dealt with all that was sent.
func (f *feed) catchUp() {
	if f != nil {
		f.records <- Record{Kind: feedMark}
		<-f.caughtUp
	}
}
