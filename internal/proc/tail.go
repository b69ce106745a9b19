package proc

import (
	"strings"
	"sync"

	"github.com/toolpost/toolpost/internal/preview"
)

// tailSize is how many bytes a Tail keeps.
const tailSize = 2000

// Tail keeps the end of what is written to it, such as a child's stderr. The
// zero value is ready, and it is safe for concurrent use.
type Tail struct {
	mu   sync.Mutex
	kept []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, p[max(len(p)-2*tailSize, 0):]...)
	t.kept = t.kept[max(len(t.kept)-2*tailSize, 0):]
	return len(p), nil
}

// String returns the last 2,000 bytes or so, without space around them.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(preview.Tail(string(t.kept), tailSize))
}
