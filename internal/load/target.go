package load

import (
	"fmt"
	"net/netip"
)

// OneServer reports whether an address other than loopback can be a server of the user's. A link-local
// one is the network's or the cloud's, and 0/8 and 240/4 are nobody's (RFC 6890).
func OneServer(address netip.Addr) bool {
	address = address.Unmap()
	return address.IsGlobalUnicast() && (address.Is6() || address.As4()[0] > 0 && address.As4()[0] < 240)
}

// Confirms reports whether allowed repeats the server's address, with or without the port.
func Confirms(allowed, server string) bool {
	target, err := netip.ParseAddrPort(server)
	address, _ := netip.ParseAddr(allowed)
	withPort, _ := netip.ParseAddrPort(allowed)
	return err == nil && (address.Unmap() == target.Addr().Unmap() || withPort == target)
}

// Permit decides whether a load may be sent outside the lab. Loopback needs nothing. Any other server
// needs its address repeated in allowed, with or without the port, and a rate: a slip of the finger
// must not flood somebody else's server.
func Permit(spec Spec, allowed string) error {
	server, err := netip.ParseAddrPort(spec.Server)
	if err != nil || server.Port() == 0 {
		return fmt.Errorf("the server %q is not an address and port: write it as in 127.0.0.1:53 or [::1]:53; names are not looked up", spec.Server)
	}
	address := server.Addr().Unmap()
	switch {
	case address.IsLoopback():
		return nil
	case !OneServer(address):
		return fmt.Errorf("%s is not the address of one server of yours: for this machine write 127.0.0.1 or [::1]", address)
	case !Confirms(allowed, spec.Server):
		return fmt.Errorf("%s is not a loopback address: if the server is yours to load, add --allow %s and a --rate", address, address)
	case spec.Replay != nil:
		return fmt.Errorf("%s is not a loopback address, and a replay has no rate to bound it: run it on the server's machine, or in a study", address)
	case spec.RandomLabel:
		return fmt.Errorf("%s is not a loopback address, and a resolver passes every random label on to other people's servers: use them in a study", address)
	case spec.Rate == 0:
		return fmt.Errorf("%s is not a loopback address, so the load needs a bound: add --rate", address)
	}
	return nil
}
