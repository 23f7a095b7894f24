// Package servertest checks a kind of server without running it.
package servertest

import (
	"context"
	"maps"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"

	"dnslab/internal/load"
	"dnslab/internal/record/counter"
	"dnslab/internal/server"
	"dnslab/internal/workload/zone"
)

// Digest is in the root's trust anchor.
const Digest = "0123456789ABCDEF0123456789ABCDEF0123456789ABCDEF0123456789ABCDEF"

// Env has an instance at 10.0.0.64 on one core, with its upstream at 10.0.0.1.
func Env() server.Env {
	z := zone.Generate()
	z.Anchor = ".\t3600\tIN\tDS\t4242 8 2 " + Digest
	upstream := server.Endpoint{Host: netip.MustParseAddr("10.0.0.1"), Ports: map[load.Transport]int{load.UDP: 53, load.DoT: 853}}
	return server.Env{Cores: 1, Zone: z, Address: netip.MustParseAddr("10.0.0.64"), Upstream: upstream}
}

// Render also returns the text of all the files.
func Render(t *testing.T, kind *server.Kind, settings string) (server.Config, string) {
	t.Helper()
	config, err := kind.Render([]byte(settings), Env())
	if err != nil {
		t.Fatalf("%s %s: %v", kind.Name, settings, err)
	}
	return config, strings.Join(slices.Collect(maps.Values(config.Files)), "\n")
}

// Writes checks that some settings put a text into the files.
func Writes(t *testing.T, kind *server.Kind, settings, want string) {
	t.Helper()
	if _, text := Render(t, kind, settings); !strings.Contains(text, want) {
		t.Errorf("%s lacks %q", settings, want)
	}
}

// Replies gives a server's statistics, and the count of verifications that its settings leave behind.
func Replies(statistics, verifications []byte) server.Get {
	return func(_ context.Context, url string) ([]byte, error) {
		if strings.HasPrefix(url, "file://") {
			return verifications, nil
		}
		return statistics, nil
	}
}

// Counts checks what a kind reads in testdata/stats, and that it refuses nonsense. That file is what the
// server said after one query for its ready zone, and then one name asked 4 times over UDP, 3 over TCP,
// 2 over DoT and once over DoH or DoQ. A key that is wanted as -1 must be absent.
func Counts(t *testing.T, kind *server.Kind, want counter.Values) {
	t.Helper()
	config, _ := Render(t, kind, "")
	recorded, err := os.ReadFile("testdata/stats")
	if err != nil {
		t.Fatal(err)
	}
	counters, err := kind.Counters(t.Context(), Replies(recorded, config.Data["verifications"]))
	for key, count := range want {
		if got, has := counters[key]; err != nil || has && got != count || !has && count != -1 {
			t.Errorf("%s is %v (present: %v), want %v: %v", key, got, has, count, err)
		}
	}
	for _, bad := range []string{"", "error: no such command\n", "\x01\x14\x00\x09cut"} {
		if counters, err := kind.Counters(t.Context(), Replies([]byte(bad), config.Data["verifications"])); err == nil {
			t.Errorf("%q was read as %v", bad, counters)
		}
	}
}
