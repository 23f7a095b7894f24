package catalog

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"dnslab/internal/server/servertest"
)

func renderLines(t *testing.T, name, key, text string) error {
	t.Helper()
	settings, err := json.Marshal(map[string]string{key: text})
	if err != nil {
		t.Fatal(err)
	}
	_, err = Servers[name].Render(settings, servertest.Env())
	return err
}

func TestAWholeConfigurationIsRefusedByName(t *testing.T) {
	for _, c := range []struct{ name, key, file string }{
		{"bind", "config", "named.conf"}, {"bind", "options", "named.conf"}, {"bind-resolver", "config", "named.conf"},
		{"unbound", "config", "unbound.conf"}, {"unbound", "options", "unbound.conf"},
		{"coredns", "plugins", "Corefile"}, {"coredns", "forward", "Corefile"}, {"node-local", "plugins", "Corefile"},
	} {
		path := "testdata/whole/" + c.file
		whole, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range []string{string(whole), "# Ours.\n\n" + string(whole), path} {
			err := renderLines(t, c.name, c.key, text)
			if err == nil || !strings.Contains(err.Error(), "a whole "+c.file) || !strings.Contains(err.Error(), "servers.") {
				t.Errorf("%s.%s, given %.20q: %v", c.name, c.key, text, err)
			}
		}
	}
}

func TestFragmentsAreNotTakenForWholeConfigurations(t *testing.T) {
	for _, c := range []struct{ name, key, text string }{
		{"bind", "config", `zone "a.example" { type primary; file "test.zone"; };`},
		{"bind", "options", "//see a.example {\nrate-limit { responses-per-second 20; };"},
		{"unbound", "config", "server:\n  prefetch: yes\nstub-zone:\n  name: a.example\n  stub-addr: 10.0.0.1"},
		{"coredns", "plugins", "template IN A a.example {\n rcode NXDOMAIN\n}"},
		{"coredns", "plugins", "}\na.example:53 {\n whoami"},
	} {
		if err := renderLines(t, c.name, c.key, c.text); err != nil {
			t.Errorf("%s.%s, given %q: %v", c.name, c.key, c.text, err)
		}
	}
}
