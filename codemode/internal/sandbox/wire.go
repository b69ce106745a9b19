// Package sandbox runs one script in a child process, which is this program
// started again. Only killing a process stops every script on time, and only a
// process can run out of memory without taking its host along.
//
// The child is deterministic: what it sends depends only on what it was sent.
package sandbox

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
)

// Op says what a [Message] is, and so which of its fields are set.
type Op byte

// What the child sends. Line is the script's.
const (
	Call   Op = iota + 1 // ID, Name, Text (the arguments), Line
	Timer                // ID, Time (when it is due; 0 cancels it), Line
	Log                  // Text
	Store                // Name, Text (the value); the host answers
	Load                 // Name; the host answers
	Result               // Name (a call's id); the host answers
	Wait                 // nothing can run until the host answers a Call or a Timer
	Return               // Text, and Name is empty if the script returned nothing
	Fail                 // Text, Line
	Ignore               // ID: that Call failed, and the script has not awaited it
	Notice               // ID: it has now
)

// What the host sends. An answer to a Call or a Timer has its ID, and the Time.
const (
	Run    Op = iota + 64 // Text (the script), ID (the seed), Time, Line (the memory limit in bytes)
	JSON                  // Text, which may be empty for undefined
	String                // Text
	Error                 // Text
)

// Message passes between the host and the child.
type Message struct {
	Op         Op
	ID, Line   int64
	Time       int64 // Unix milliseconds
	Name, Text string
}

// maxMessage bounds what one side makes the other allocate.
const maxMessage = 256 << 20

// wire carries messages: the op, five varints, and the two strings whose lengths are the last.
type wire struct {
	in  *bufio.Reader
	out *bufio.Writer
}

func newWire(in io.Reader, out io.Writer) wire {
	return wire{bufio.NewReaderSize(in, 32<<10), bufio.NewWriterSize(out, 32<<10)}
}

// write buffers a message. A failure shows when the writer is flushed.
func (w wire) write(m Message) {
	head := append(w.out.AvailableBuffer(), byte(m.Op))
	for _, n := range [...]int64{m.ID, m.Line, m.Time, int64(len(m.Name)), int64(len(m.Text))} {
		head = binary.AppendVarint(head, n)
	}
	_, _ = w.out.Write(head)
	_, _ = w.out.WriteString(m.Name)
	_, _ = w.out.WriteString(m.Text)
}

func (w wire) read() (m Message, err error) {
	op, err := w.in.ReadByte()
	var name, text int64
	for _, n := range [...]*int64{&m.ID, &m.Line, &m.Time, &name, &text} {
		if err == nil {
			*n, err = binary.ReadVarint(w.in)
		}
	}
	if err != nil {
		return m, err
	} else if min(name, text) < 0 || max(name, text) > maxMessage {
		return m, fmt.Errorf("a value is larger than %d MB", maxMessage>>20)
	}
	body := make([]byte, name+text)
	_, err = io.ReadFull(w.in, body)
	m.Op, m.Name, m.Text = Op(op), string(body[:name]), string(body[name:])
	return m, err
}
