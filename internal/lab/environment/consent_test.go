package environment

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"dnslab/internal/lab/pki"
)

func TestOwnIsAllowedOnlyWhenSoundAndConfirmed(t *testing.T) {
	at := func(address string) func(*Own) {
		return func(o *Own) { o.Address, o.Confirm = netip.MustParseAddr(address), address }
	}
	exporter := func(url string) func(*Own) { return func(o *Own) { o.Exporter = url } }
	for i, c := range []struct {
		edit    func(*Own)
		refusal string
	}{
		{func(*Own) {}, ""},
		{func(o *Own) { o.Confirm = "" }, `write "confirm: 192.0.2.53"`},
		{func(o *Own) { o.Confirm = "yes" }, `own.confirm is "yes"`},
		{func(o *Own) { o.Confirm = "192.0.2.5" }, "nothing is sent to either"},
		{func(o *Own) { o.Address, o.Confirm = netip.Addr{}, netip.Addr{}.String() }, "own.address is missing"},
		{at("127.0.0.1"), "is loopback"},
		{at("::1"), "is loopback"},
		{at("0.0.0.0"), "cannot be a server"},
		{at("0.1.2.3"), "cannot be a server"},
		{at("224.0.0.251"), "cannot be a server"},
		{at("240.0.0.1"), "cannot be a server"},
		{at("255.255.255.255"), "cannot be a server"},
		{at("169.254.1.1"), "cannot be a server"},
		{at("::ffff:169.254.1.1"), "cannot be a server"},
		{at("2001:db8::53"), "is IPv6"},
		{func(o *Own) { o.MaxRate = 0 }, "own.max_rate"},
		{func(o *Own) { o.MaxRate = 1.5 }, "own.max_rate"},
		{func(o *Own) { o.Ports.TCP = 65536 }, "own.ports.tcp"},
		{func(o *Own) { o.Ports.DoH = 443 }, "own.ports.doh needs ca_file"},
		{func(o *Own) { o.TLSName = "dns.corp.example" }, "own.tls_name needs ca_file"},
		{func(o *Own) { o.Zone = "Corp-1.example." }, ""},
		{func(o *Own) { o.Zone = "corp.example AXFR" }, "own.zone"},
		{exporter("http://192.0.2.53"), ""},
		{exporter("http://192.0.2.54:9119/metrics"), "own.exporter"},
		{exporter("http://192.0.2.53@192.0.2.54/"), "own.exporter"},
		{exporter("http://user:secret@192.0.2.53/"), "own.exporter"},
		{exporter("http://192.0.2.53:99999/"), "own.exporter"},
		{exporter("file://192.0.2.53/metrics"), "own.exporter"},
	} {
		o := &Own{Address: netip.MustParseAddr("192.0.2.53"), Confirm: "192.0.2.53", MaxRate: 500}
		c.edit(o)
		err := o.Permit()
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("case %d: got %v, want %q", i, err, c.refusal)
		}
		if allowed := (Environment{Own: o}).Allowed(); (len(allowed) == 1) != (c.refusal == "") {
			t.Errorf("case %d: the seal allows %v", i, allowed)
		}
	}
	if (*Own)(nil).Permit() == nil {
		t.Error("a server that was never named is permitted")
	}
}

func TestOwnInAFile(t *testing.T) {
	if e, err := Read("../../../examples/environments/own-server.yaml", ""); err != nil || e.Own == nil || len(e.Allowed()) > 0 {
		t.Errorf("the example must be sound, and unconfirmed: %v, %v", e.Allowed(), err)
	}
	dir := t.TempDir()
	certs, err := pki.Ensure(dir, time.Now())
	if err != nil {
		t.Fatal(err)
	}
	saved, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(string(certs.CA)+string(certs.ECDSA.Key), "\n", "\r\n"))
	read := func(keys string) (Environment, error) {
		path := filepath.Join(dir, "own.yaml")
		if err := errors.Join(os.WriteFile(path, []byte("own: {"+keys+"}"), 0o600), os.WriteFile(filepath.Join(dir, "both.pem"), []byte(saved), 0o600)); err != nil {
			t.Fatal(err)
		}
		return Read(path, "")
	}
	const sound = "address: 192.0.2.53, max_rate: 2k, "
	e, err := read(sound + "confirm: 192.0.2.53, ca_file: both.pem")
	if err != nil || len(e.Allowed()) != 1 {
		t.Fatalf("allowed %v: %v", e.Allowed(), err)
	}
	if got, err := e.Own.Authority(); string(got) != string(certs.CA) {
		t.Errorf("the authority is %s (%v), want the certificate alone", got, err)
	}
	for keys, want := range map[string]string{
		"address: 192.0.2.53":              "own.max_rate",
		"address: 127.0.0.1, max_rate: 5":  "1:16: own.address 127.0.0.1 is loopback",
		"address: dns.corp, max_rate: 5":   "dns.corp",
		sound + "ca_file: none.pem":        "cannot be read",
		sound + "ca_file: server.key":      "holds no certificate",
		sound + "ports: {dot: 853}":        "needs ca_file",
		sound + "exporter: 192.0.2.53:911": "http://192.0.2.53:9119/metrics",
	} {
		if _, err := read(keys); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %v, want one problem with %q", keys, err, want)
		}
	}
}

func TestOwnDefaults(t *testing.T) {
	for want, o := range map[string]Own{
		"map[tcp:53 udp:53]":                 {},
		"map[tcp:5353 udp:5353]":             {Ports: Ports{UDP: 5353}},
		"map[doh:443 dot:853 tcp:53 udp:53]": {CAFile: "ca.pem", Ports: Ports{DoH: 443}},
	} {
		if got := fmt.Sprint(o.Listening()); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	o := Own{Address: netip.MustParseAddr("192.0.2.53"), Exporter: "http://192.0.2.53/"}
	if u, ok := o.ExporterURL(); !ok || u.String() != "http://192.0.2.53:9119/metrics" {
		t.Errorf("the exporter is at %v", u)
	}
}
