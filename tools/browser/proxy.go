package browser

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"sync"

	"github.com/toolpost/toolpost/internal/netguard"
)

// proxy is the browser's only way to the network: a SOCKS5 server on loopback that
// dials by the address rules. Chromium hands it names, and resolves none itself.
type proxy struct {
	listener net.Listener
	dialer   *netguard.Dialer
	cancel   func()
	serving  sync.WaitGroup

	mu       sync.Mutex
	failures []error // the first few since they were last taken
}

func startProxy(dialer *netguard.Dialer) (*proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	p := &proxy{listener: listener, dialer: dialer, cancel: cancel}
	p.serving.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.serving.Go(func() { p.serve(ctx, client) })
		}
	})
	return p, nil
}

func (p *proxy) close() {
	p.cancel()
	p.listener.Close()
	p.serving.Wait()
}

// SOCKS5, from RFC 1928.
const (
	socksNoAuthentication = "\x05\x00"
	socksConnectToName    = "\x05\x01\x00\x03"
	socksConnected        = "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00"
	socksFailed           = "\x05\x01\x00\x01\x00\x00\x00\x00\x00\x00"
)

func (p *proxy) serve(ctx context.Context, client net.Conn) {
	defer client.Close()
	defer context.AfterFunc(ctx, func() { client.Close() })()
	in := bufio.NewReader(client)
	next := func(n int) []byte { // A short read gives zeros, which fit no request.
		field := make([]byte, n)
		_, _ = io.ReadFull(in, field)
		return field
	}
	next(int(next(2)[1]))
	if _, err := io.WriteString(client, socksNoAuthentication); err != nil || string(next(4)) != socksConnectToName {
		return
	}
	host := string(next(int(next(1)[0])))
	port := binary.BigEndian.Uint16(next(2))
	if port == 0 {
		return
	}
	server, err := p.dialer.DialContext(ctx, "tcp", net.JoinHostPort(host, strconv.Itoa(int(port))))
	if err != nil {
		p.note(err)
		_, _ = io.WriteString(client, socksFailed)
		return
	}
	defer server.Close()
	_, _ = io.WriteString(client, socksConnected)
	p.serving.Go(func() {
		_, _ = io.Copy(server, in)
		server.Close()
	})
	_, _ = io.Copy(client, server)
}

func (p *proxy) note(err error) {
	if refusal, ok := errors.AsType[*netguard.RefusedError](err); ok {
		err = fmt.Errorf("%w; the user can allow it with -T browser=%s (Options.Allow)", err, refusal.Allow)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, earlier := range p.failures {
		if earlier.Error() == err.Error() {
			return
		}
	}
	if len(p.failures) < 3 {
		p.failures = append(p.failures, err)
	}
}

// takeFailures says why connections have failed, which Chromium cannot.
func (p *proxy) takeFailures() []error {
	p.mu.Lock()
	defer p.mu.Unlock()
	failures := p.failures
	p.failures = nil
	return failures
}
