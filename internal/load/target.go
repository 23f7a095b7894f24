package load

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/yosida95/uritemplate/v3"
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

// DoHPath is where DoH requests go: a URI template with the variable dns (RFC 8484, section 4.1).
type DoHPath struct{ template *uritemplate.Template }

// ParsePath takes a template, or a plain path, which gets the usual parameter. Empty is DefaultPath.
func ParsePath(text string) (DoHPath, error) {
	full := cmp.Or(text, DefaultPath)
	switch {
	case strings.Contains(full, "{"):
	case strings.Contains(full, "?"):
		full += "{&dns}"
	default:
		full += "{?dns}"
	}
	template, err := uritemplate.New(full)
	if err != nil || full[0] != '/' || !slices.Contains(template.Varnames(), "dns") {
		return DoHPath{}, fmt.Errorf("the DoH path %q is not valid: write it as in %s or %[2]s{?dns}", text, DefaultPath)
	}
	return DoHPath{template}, nil
}

// Expand gives the path and parameters of a GET of the query. With no query they are those of a POST.
func (p DoHPath) Expand(query []byte) *url.URL {
	values := uritemplate.Values{}
	if query != nil {
		values.Set("dns", uritemplate.String(base64.RawURLEncoding.EncodeToString(query)))
	}
	// A template that has been parsed expands to a valid path.
	text, _ := p.template.Expand(values)
	expanded, _ := url.ParseRequestURI(text)
	return expanded
}
