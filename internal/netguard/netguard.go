// Package netguard keeps connections that a model asks for away from this
// machine and its networks.
//
// It checks the addresses that a name resolves to and dials those very
// addresses, so neither a redirect nor a changing DNS answer gets around it.
package netguard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Resolver looks up names. *net.Resolver is one.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// Dialer connects to public addresses, and to the local ones that it was told of.
type Dialer struct {
	// Resolver and Dial replace the system's. Dial is only ever given an IP address.
	Resolver Resolver
	Dial     func(ctx context.Context, network, address string) (net.Conn, error)

	hosts  []endpoint
	ranges []netip.Prefix
}

// endpoint is a host and a port, or any port if that is empty.
type endpoint struct{ host, port string }

// New returns a dialer that also reaches each of allow: a HOST, a HOST:PORT, or a
// range such as 10.1.0.0/16.
func New(allow ...string) (*Dialer, error) {
	d := &Dialer{Resolver: net.DefaultResolver, Dial: new(net.Dialer).DialContext}
	for _, entry := range allow {
		entry = strings.TrimSpace(entry)
		if prefix, err := netip.ParsePrefix(entry); err == nil {
			d.ranges = append(d.ranges, prefix)
			continue
		}
		host, port, err := net.SplitHostPort(entry)
		if err != nil {
			host, port = strings.Trim(entry, "[]"), ""
		}
		_, badPort := strconv.ParseUint(cmp.Or(port, "0"), 10, 16)
		_, notAddress := netip.ParseAddr(host)
		if host == "" || badPort != nil || notAddress != nil && strings.ContainsAny(host, ":/*@ ") {
			return nil, fmt.Errorf("%q is not a host to allow: write HOST, HOST:PORT or a range such as 10.1.0.0/16, with no scheme, path or wildcard", entry)
		}
		d.hosts = append(d.hosts, endpoint{canonical(host), port})
	}
	return d, nil
}

func canonical(host string) string {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.Unmap().String()
	}
	return strings.ToLower(strings.TrimSuffix(host, "."))
}

// RefusedError means that a host has no address that may be reached.
type RefusedError struct {
	Address  string // as it was asked for
	Resolved netip.Addr
	// Allow is the entry for [New] that would open it.
	Allow string
}

func (e *RefusedError) Error() string {
	return fmt.Sprintf("refused to connect to %s: %s is a local, private or reserved address", e.Address, e.Resolved)
}

// attempt is how long one address gets when there is another to try.
const attempt = 3 * time.Second

// DialContext fits [net/http.Transport].
func (d *Dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	addresses, err := d.permitted(ctx, host, port)
	for i, ip := range addresses {
		limit := attempt
		if i == len(addresses)-1 {
			limit *= 10
		}
		ctx, cancel := context.WithTimeout(ctx, limit)
		conn, failure := d.Dial(ctx, network, net.JoinHostPort(ip.String(), port))
		if cancel(); failure == nil {
			return conn, nil
		}
		err = errors.Join(err, failure)
	}
	return nil, err
}

func (d *Dialer) permitted(ctx context.Context, host, port string) (permitted []netip.Addr, err error) {
	literal, err := netip.ParseAddr(host)
	found := []netip.Addr{literal}
	if err != nil {
		if found, err = d.Resolver.LookupNetIP(ctx, "ip", host); err != nil {
			return nil, err
		} else if len(found) == 0 {
			return nil, &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
		}
	}
	named := slices.Contains(d.hosts, endpoint{canonical(host), port}) || slices.Contains(d.hosts, endpoint{canonical(host), ""})
	for _, ip := range found {
		if ip = ip.Unmap(); named || public(ip) || slices.ContainsFunc(d.ranges, func(p netip.Prefix) bool { return p.Contains(ip) }) {
			permitted = append(permitted, ip)
		}
	}
	if len(permitted) > 0 {
		return permitted, nil
	}
	address := net.JoinHostPort(host, port)
	refusal := &RefusedError{Address: address, Resolved: found[0].Unmap(), Allow: address}
	if !literal.IsValid() && within(refusal.Resolved, proxyRange) {
		refusal.Allow = proxyRange
	}
	return nil, refusal
}
