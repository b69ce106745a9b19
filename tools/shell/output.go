package shell

import (
	"errors"
	"fmt"
)

const (
	// keptOutput is how much is shown of each end of what a command prints.
	keptOutput = 10_000
	// mostOutput is where a command is taken to be running away.
	mostOutput = 100 << 20
)

// output keeps the start and the end of what a command prints.
type output struct {
	head, tail []byte
	total      int
	overflow   func(error)
}

func (o *output) Write(p []byte) (int, error) {
	n := min(keptOutput-len(o.head), len(p))
	o.head, o.tail = append(o.head, p[:n]...), append(o.tail, p[n:]...)
	o.tail = o.tail[:copy(o.tail, o.tail[max(len(o.tail)-keptOutput, 0):])]
	if o.total += len(p); o.total > mostOutput {
		o.overflow(errors.New("it printed over 100 MiB"))
	}
	return len(p), nil
}

func (o *output) String() string {
	if left := o.total - len(o.head) - len(o.tail); left > 0 {
		return fmt.Sprintf("%s\n[… Truncated: %d bytes are left out. Send the output to a file to see them.]\n%s", o.head, left, o.tail)
	}
	return string(o.head) + string(o.tail)
}
