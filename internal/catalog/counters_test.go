package catalog

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"dnslab/internal/record/counter"
	"dnslab/internal/server"
)

// replies gives a server's statistics, and the count of verifications that its settings leave behind.
func replies(statistics, verifications []byte) server.Get {
	return func(_ context.Context, url string) ([]byte, error) {
		if strings.HasPrefix(url, "file://") {
			return verifications, nil
		}
		return statistics, nil
	}
}

// recorded is what a server said after one query for its ready zone, and then one name asked 4 times
// over UDP, 3 over TCP, 2 over DoT and once over DoH or DoQ. HAProxy had only that last one.
func recorded(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name + ".stats")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestCounters(t *testing.T) {
	const absent = -1
	keys := []string{
		counter.Queries, counter.QueriesUDP, counter.QueriesTCP, counter.QueriesDoT, counter.QueriesDoH, counter.QueriesDoQ, counter.QueriesDoH3,
		counter.CacheHits, counter.Forwarded, counter.Handshakes, counter.Verifications,
	}
	for name, want := range map[string][]float64{
		"bind-resolver": {11, 5, 6, absent, absent, absent, absent, 10, 1, absent, absent},
		"knot-resolver": {11, 5, 6, 2, 1, absent, absent, 9, 1, absent, absent},
		"unbound":       {11, 5, 6, 2, 1, absent, absent, 10, 1, absent, absent},
		"dnsdist":       {11, 5, 6, 2, 1, absent, absent, 7, 3, 3, absent},
		"haproxy":       {1, absent, 1, absent, 1, absent, 0, absent, 1, 1, absent},
		"knot":          {11, 5, 5, 2, absent, 1, absent, absent, absent, absent, absent},
	} {
		config, _ := render(t, name, "")
		counters, err := Servers[name].Counters(t.Context(), replies(recorded(t, name), config.Data["verifications"]))
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
		for i, key := range keys {
			if got, has := counters[key]; has && got != want[i] || !has && want[i] != absent {
				t.Errorf("%s: %s is %v (present: %v), want %v", name, key, got, has, want[i])
			}
		}
		for _, bad := range []string{"", "error: no such command\n", "\x01\x14\x00\x09cut"} {
			if counters, err := Servers[name].Counters(t.Context(), replies([]byte(bad), config.Data["verifications"])); err == nil {
				t.Errorf("%s read %q as %v", name, bad, counters)
			}
		}
	}
}

func TestVerificationsAreCountedOnRequest(t *testing.T) {
	for _, name := range resolvers {
		if config, _ := render(t, name, ""); len(config.Env) > 0 {
			t.Errorf("%s runs with %v unasked", name, config.Env)
		}
		config, _ := render(t, name, `{"count_verifications":true}`)
		count := config.Data["verifications"]
		count[0], count[1] = 1, 2
		counters, err := Servers[name].Counters(t.Context(), replies(recorded(t, name), count))
		if err != nil || counters[counter.Verifications] != 513 || !strings.HasPrefix(config.Env[0], "LD_PRELOAD=") {
			t.Errorf("%s: %v, %v, %v", name, config.Env, counters, err)
		}
		if _, err := Servers[name].Counters(t.Context(), replies(recorded(t, name), count[:3])); err == nil {
			t.Errorf("%s read a count that was cut short", name)
		}
	}
}

func TestDnsdistTrace(t *testing.T) {
	for reply, want := range map[string]string{
		"dropped 0\n": `{"queries":[]}`,
		"dropped 7\n1700000000.000250 4444 doh a\\032\"b.lab.\n1700000001.5 5 udp .\n": `{"queries":[` +
			`{"at":1700000000.00025,"port":4444,"transport":"doh","name":"a\\032\"b.lab"},` +
			`{"at":1700000001.5,"port":5,"transport":"udp","name":"."}],"dropped":7}`,
		"Unauthorized":     "",
		"dropped 0\n17 44": "",
	} {
		got, err := Servers["dnsdist"].(server.Tracer).Trace(t.Context(), replies([]byte(reply), nil))
		if string(got) != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %s, %v", reply, got, err)
		}
	}
}

func FuzzCounters(f *testing.F) {
	names := slices.Sorted(maps.Keys(Servers))
	for i, name := range names {
		data, _ := os.ReadFile("testdata/" + name + ".stats") // Not every server has a recording.
		f.Add(uint8(i), data)
		f.Add(uint8(i), regexp.MustCompile(`(?m)([ =])\d+$`).ReplaceAll(data, []byte("${1}NaN")))
		f.Add(uint8(i), []byte("dropped 0\nNaN 5 udp .\n"))
	}
	f.Fuzz(func(t *testing.T, which uint8, reply []byte) {
		name := names[int(which)%len(names)]
		if counters, err := Servers[name].Counters(t.Context(), replies(reply, make([]byte, 8))); err == nil {
			if _, err := json.Marshal(counters); err != nil {
				t.Fatalf("%s gave counters that no record can hold: %v", name, err)
			}
		}
		if tracer, ok := Servers[name].(server.Tracer); ok {
			_, _ = tracer.Trace(t.Context(), replies(reply, reply)) // It only must not panic.
		}
	})
}
