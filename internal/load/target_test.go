package load

import (
	"strings"
	"testing"
)

func TestPermit(t *testing.T) {
	paced := Shape{Rate: 100}
	for _, c := range []struct {
		server, allowed string
		shape           Shape
		refusal         string
	}{
		{"127.0.0.1:53", "", Shape{}, ""},
		{"127.8.0.1:53", "", Shape{}, ""},
		{"[::1]:53", "", Shape{}, ""},
		{"[::ffff:127.0.0.1]:53", "", Shape{}, ""},
		{"192.0.2.1:53", "192.0.2.1", paced, ""},
		{"192.0.2.1:53", "192.0.2.1:53", paced, ""},
		{"[2001:db8::1]:53", "2001:DB8:0::1", paced, ""},
		{"192.0.2.1:53", "", paced, "add --allow 192.0.2.1"},
		{"192.0.2.1:53", "192.0.2.11", paced, "add --allow"},
		{"192.0.2.1:53", "192.0.2.1:853", paced, "add --allow"},
		{"192.0.2.1:53", "yes", paced, "add --allow"},
		{"[::ffff:192.0.2.1]:53", "", paced, "add --allow"},
		{"192.0.2.1:53", "192.0.2.1", Shape{}, "add --rate"},
		{"192.0.2.1:53", "192.0.2.1", Shape{Replay: &Replay{}}, "a replay has no rate"},
		{"0.0.0.0:53", "0.0.0.0", paced, "not the address of one server"},
		{"224.0.0.251:53", "224.0.0.251", paced, "not the address of one server"},
		{"255.255.255.255:53", "255.255.255.255", paced, "not the address of one server"},
		{"169.254.1.1:53", "169.254.1.1", paced, "not the address of one server"},
		{"[fe80::1]:53", "fe80::1", paced, "not the address of one server"},
		{"dns.test:53", "dns.test", paced, "names are not looked up"},
		{"127.0.0.1", "", paced, "not an address and port"},
		{"127.0.0.1:0", "", paced, "not an address and port"},
	} {
		err := Permit(Spec{Shape: c.shape, Server: c.server}, c.allowed)
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s allowed by %q: got %v, want %q", c.server, c.allowed, err, c.refusal)
		}
	}
}
