package catalog

import (
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"dnslab/internal/server/servertest"

	"dnslab/internal/record/counter"
)

func TestVerificationsAreCountedOnRequest(t *testing.T) {
	for _, name := range resolvers {
		if config, _ := servertest.Render(t, Servers[name], ""); len(config.Env) > 0 {
			t.Errorf("%s runs with %v unasked", name, config.Env)
		}
		config, _ := servertest.Render(t, Servers[name], `{"count_verifications":true}`)
		count := config.Data["verifications"]
		count[0], count[1] = 1, 2
		counters, err := Servers[name].Counters(t.Context(), servertest.Replies(recorded(name), count))
		if err != nil || counters[counter.Verifications] != 513 || !strings.HasPrefix(config.Env[0], "LD_PRELOAD=") {
			t.Errorf("%s: %v, %v, %v", name, config.Env, counters, err)
		}
		if _, err := Servers[name].Counters(t.Context(), servertest.Replies(recorded(name), count[:3])); err == nil {
			t.Errorf("%s read a count that was cut short", name)
		}
	}
}

func FuzzCounters(f *testing.F) {
	names := slices.Sorted(maps.Keys(Servers))
	for i, name := range names {
		data := recorded(name)
		f.Add(uint8(i), data)
		f.Add(uint8(i), regexp.MustCompile(`(?m)([ =])\d+$`).ReplaceAll(data, []byte("${1}NaN")))
		f.Add(uint8(i), []byte("dropped 0\nNaN 5 udp .\n"))
	}
	f.Fuzz(func(t *testing.T, which uint8, reply []byte) {
		name := names[int(which)%len(names)]
		if counters, err := Servers[name].Counters(t.Context(), servertest.Replies(reply, make([]byte, 8))); err == nil {
			if _, err := json.Marshal(counters); err != nil {
				t.Fatalf("%s gave counters that no record can hold: %v", name, err)
			}
		}
		if trace := Servers[name].Trace; trace != nil {
			_, _ = trace(t.Context(), servertest.Replies(reply, reply)) // It only must not panic.
		}
	})
}

// recorded is what the kind's own tests read. Not every kind has a recording.
func recorded(name string) []byte {
	data, _ := os.ReadFile("../server/" + strings.ReplaceAll(name, "-", "") + "/testdata/stats")
	return data
}
