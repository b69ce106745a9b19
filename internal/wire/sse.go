package wire

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/toolpost/toolpost"
)

// MaxReply is the most bytes that one event, or the content of one reply, may take.
const MaxReply = 64 << 20

func tooLarge() error {
	return &Failure{Kind: toolpost.ErrBadGeneration, Message: fmt.Sprintf("the reply is over the limit of %d MB", MaxReply>>20)}
}

var readers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, 8<<10) }}

// decode feeds a response to a decoder. Servers do not always stream when asked,
// nor label what they send, so the first byte decides which form it has.
func decode(body io.Reader, decoder Decoder, sink *Sink) error {
	r := readers.Get().(*bufio.Reader)
	r.Reset(flushing{body, sink})
	defer func() {
		r.Reset(nil)
		readers.Put(r)
	}()
	for {
		first, err := r.Peek(1)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		switch first[0] {
		case ' ', '\t', '\r', '\n', 0xEF, 0xBB, 0xBF: // keep-alive padding, or a byte order mark
			_, _ = r.Discard(1)
		case '<':
			return &Failure{Kind: toolpost.ErrBadRequest, Message: "the server sent a web page, not a model's reply; check the base URL"}
		case '{':
			whole, err := io.ReadAll(io.LimitReader(r, MaxReply+1))
			if err != nil {
				return err
			} else if len(whole) > MaxReply {
				return tooLarge()
			}
			return decoder.Whole(whole)
		default:
			return readEvents(r, decoder, sink)
		}
	}
}

// readEvents passes on the data of each server-sent event. Every protocol repeats
// an event's name in its data, so the other fields are skipped.
func readEvents(r *bufio.Reader, decoder Decoder, sink *Sink) error {
	var data, long []byte
	for {
		line, err := r.ReadSlice('\n')
		if len(long)+len(data)+len(line) > MaxReply || sink.size > MaxReply {
			return tooLarge()
		}
		if len(long) > 0 || err == bufio.ErrBufferFull { //nolint:errorlint // ReadSlice returns it bare, and this is the hot path.
			if long = append(long, line...); err == bufio.ErrBufferFull { //nolint:errorlint // As above.
				continue
			}
			line, long = long, long[:0]
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		for len(line) > 0 && (line[len(line)-1] == '\n' || line[len(line)-1] == '\r') {
			line = line[:len(line)-1]
		}
		if value, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			if len(data) > 0 {
				data = append(data, '\n')
			}
			data = append(data, bytes.TrimPrefix(value, []byte(" "))...)
		} else if value, ok := bytes.CutPrefix(line, []byte("error:")); ok {
			return ParseFailure(0, value)
		}
		if len(data) > 0 && (len(line) == 0 || err != nil) {
			if last, err := decoder.Event(data); last || err != nil {
				return err
			}
			data = data[:0]
		}
		if err != nil {
			return nil //nolint:nilerr // The end of input; the decoder knows if it came too soon.
		}
	}
}
