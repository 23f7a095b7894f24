package hierarchy

import (
	"os"
	"strings"
	"testing"
)

func TestEachZoneIsInOneServersConfiguration(t *testing.T) {
	layout := Generate(Options{Zones: 20, MinTTL: 60, MaxTTL: 600})
	var all string
	for _, a := range authorities(layout.tree(), t.TempDir(), t.TempDir()) {
		if err := a.configure(); err != nil {
			t.Fatal(err)
		}
		text, err := os.ReadFile(a.configFile())
		if err != nil {
			t.Fatal(err)
		}
		all += string(text)
	}
	for _, z := range layout.Zones {
		// PowerDNS has its one zone in a file of its own.
		if n := strings.Count(all, `- domain: "`+z.Name+`"`); n != 1 && z.Kind != Narrow {
			t.Errorf("%s is named %d times", z.Name, n)
		}
	}
}
