package wire

import (
	"bytes"
	"context"
	"io"
	"net"
	"slices"
	"sync"
	"time"
)

// Body is a request body in pieces.
type Body [][]byte

func (b Body) size() (n int64) {
	for _, piece := range b {
		n += int64(len(piece))
	}
	return n
}

func (b Body) open() io.ReadCloser {
	if b.size() < 3500 { // net/http then sends it in one write with the headers.
		return io.NopCloser(bytes.NewReader(slices.Concat(b...)))
	}
	return io.NopCloser(new(net.Buffers(slices.Clone(b))))
}

// bulkConn sends request bodies through a large pooled buffer, where net/http would
// make a new small one for each. TLS has its own buffers and does not come this way.
type bulkConn struct{ net.Conn }

var bulkBuffers = sync.Pool{New: func() any { return new([128 << 10]byte) }}

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: 30 * time.Second}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return bulkConn{conn}, nil
}

func (c bulkConn) ReadFrom(r io.Reader) (int64, error) {
	buffer := bulkBuffers.Get().(*[128 << 10]byte)
	defer bulkBuffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{c.Conn}, r, buffer[:])
}
