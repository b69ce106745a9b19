package wire

import (
	"bytes"
	"context"
	"io"
	"net"
	"slices"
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

// gatherConn sends a body's pieces in one system call, where net/http would copy
// them through a new buffer. TLS has its own buffers and does not come this way.
type gatherConn struct{ net.Conn }

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: 30 * time.Second}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return gatherConn{conn}, nil
}

func (c gatherConn) ReadFrom(r io.Reader) (int64, error) {
	if limited, ok := r.(*io.LimitedReader); ok {
		if pieces, ok := limited.R.(*net.Buffers); ok && Body(*pieces).size() == limited.N {
			n, err := pieces.WriteTo(c.Conn)
			limited.N -= n
			return n, err
		}
	}
	return io.Copy(c.Conn, r)
}
