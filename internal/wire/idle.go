package wire

import (
	"context"
	"fmt"
	"io"
	"math"
	"sync/atomic"
	"time"
)

// watched cancels an attempt whose server is silent. Only time spent waiting for
// the server counts, so a slow consumer is not taken for a silent stream.
type watched struct {
	body  io.Reader
	ended bool
	timer *time.Timer
	began time.Time
	since atomic.Int64 // when the wait began, after began; negative while there is none
}

func watch(limit time.Duration, cancel context.CancelCauseFunc) *watched {
	w := &watched{began: time.Now()}
	w.timer = time.AfterFunc(math.MaxInt64, func() {
		waited := time.Duration(0)
		if since := w.since.Load(); since >= 0 {
			waited = time.Since(w.began) - time.Duration(since)
		}
		if waited >= limit {
			cancel(fmt.Errorf("the server was silent for %v", limit))
		} else if w.since.Load() != finished {
			w.timer.Reset(limit - waited)
		}
	})
	w.timer.Reset(limit)
	return w
}

const reading, finished = -1, -2

func (w *watched) Read(p []byte) (int, error) {
	w.since.Store(int64(time.Since(w.began)))
	n, err := w.body.Read(p)
	w.since.Store(reading)
	w.ended = err != nil
	return n, err
}

func (w *watched) stop() {
	w.since.Store(finished)
	w.timer.Stop()
}
