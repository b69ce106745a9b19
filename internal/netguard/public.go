package netguard

import (
	"net/netip"
	"slices"
)

// proxyRange is where some VPNs and proxies make every name resolve.
const proxyRange = "198.18.0.0/15"

// public reports whether ip is on the open internet, by IANA's registries of
// special-purpose addresses.
func public(ip netip.Addr) bool {
	b := ip.As16()
	switch {
	case within(ip, "64:ff9b::/96"): // NAT64 leads to the IPv4 address in its last bytes.
		return public(netip.AddrFrom4([4]byte(b[12:])))
	case ip.Is6():
		return within(ip, "2000::/3") && !within(ip, "2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20")
	}
	return ip.IsGlobalUnicast() && !ip.IsPrivate() && !within(ip, "0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "192.0.2.0/24",
		"192.88.99.0/24", proxyRange, "198.51.100.0/24", "203.0.113.0/24", "240.0.0.0/4",
		"168.63.129.16/32") // Azure's host agent, which looks public.
}

func within(ip netip.Addr, ranges ...string) bool {
	return slices.ContainsFunc(ranges, func(r string) bool { return netip.MustParsePrefix(r).Contains(ip) })
}
