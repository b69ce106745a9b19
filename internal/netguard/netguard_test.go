package netguard_test

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/netguard"
	tt "github.com/toolpost/toolpost/internal/tooltest"
)

type names map[string]string

func (n names) LookupNetIP(_ context.Context, _, host string) (found []netip.Addr, _ error) {
	for address := range strings.FieldsSeq(n[strings.ToLower(host)]) {
		found = append(found, netip.MustParseAddr(address))
	}
	return found, nil
}

// attempts returns what would be dialled. Nothing is: the resolver and the dialer are fakes.
func attempts(t *testing.T, address string, allow ...string) (dialled string, refusal *netguard.RefusedError) {
	d, err := netguard.New(allow...)
	tt.Must(t, err)
	d.Resolver = names{"localhost": "127.0.0.1", "public.test": "93.184.215.14 93.184.215.15", "mixed.test": "10.0.0.1 93.184.215.14",
		"wiki.test": "10.0.0.1", "proxied.test": "198.18.0.7", "mapped.test": "::ffff:127.0.0.1"}
	d.Dial = func(_ context.Context, _, address string) (net.Conn, error) {
		dialled += " " + address
		return nil, errors.New("a fake")
	}
	_, err = d.DialContext(t.Context(), "tcp", address)
	errors.As(err, &refusal)
	return strings.TrimSpace(dialled), refusal
}

func TestLocalAddressesAreNeverDialled(t *testing.T) {
	for host := range strings.FieldsSeq(`localhost wiki.test proxied.test mapped.test 127.0.0.2 0.0.0.0 0.1.2.3 10.1.2.3 172.16.0.1 192.168.1.1
		169.254.1.1 100.64.0.1 192.0.0.8 224.0.0.1 255.255.255.255 :: ::1 ::ffff:10.0.0.1 ::10.0.0.1 fe80::1%eth0 fc00::1 fec0::1 ff02::1
		64:ff9b::10.0.0.1 64:ff9b:1::1 2002:a00:1:: 2001::1`) {
		if dialled, refusal := attempts(t, net.JoinHostPort(host, "80")); dialled != "" || refusal == nil {
			t.Errorf("%s: dialled %q, refusal %v", host, dialled, refusal)
		}
	}
}

func TestWhatIsDialledIsWhatWasChecked(t *testing.T) {
	for _, c := range []struct{ address, allow, want string }{
		{"public.test:80", "", "93.184.215.14:80 93.184.215.15:80"},
		{"mixed.test:80", "", "93.184.215.14:80"},
		{"[2606:2800::1]:80", "", "[2606:2800::1]:80"},
		{"[64:ff9b::5db8:d70e]:80", "", "[64:ff9b::5db8:d70e]:80"},
		{"unknown.test:80", "", ""},
		{"LocalHost:3000", "localhost:3000", "127.0.0.1:3000"},
		{"localhost:3001", "localhost:3000", ""},
		{"mapped.test:3000", "localhost:3000", ""},
		{"wiki.test:8443", "wiki.test", "10.0.0.1:8443"},
		{"[::1]:80", "[::1]:80", "[::1]:80"},
		{"[::1]:80", "::1", "[::1]:80"},
		{"proxied.test:80", "198.18.0.0/15", "198.18.0.7:80"},
		{"wiki.test:80", "198.18.0.0/15", ""},
	} {
		if dialled, _ := attempts(t, c.address, strings.Fields(c.allow)...); dialled != c.want {
			t.Errorf("%s, allowing %q: dialled %q, want %q", c.address, c.allow, dialled, c.want)
		}
	}
}

func TestARefusalSaysWhatWouldOpenIt(t *testing.T) {
	for address, want := range map[string]string{"localhost:3000": "localhost:3000", "proxied.test:443": "198.18.0.0/15"} {
		_, refusal := attempts(t, address)
		tt.Equal(t, refusal.Allow, want)
	}
}

func TestBadEntries(t *testing.T) {
	for _, entry := range []string{"", "http://a.test", "http://a.test:80", "a.test/x", "*.test", "a.test:http", ":80"} {
		if _, err := netguard.New(entry); err == nil {
			t.Errorf("%q was accepted", entry)
		}
	}
}
