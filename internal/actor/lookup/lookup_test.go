package lookup

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"dnslab/internal/actor"
	"dnslab/internal/load"
	"dnslab/internal/metric"
	"dnslab/internal/record/acted"
)

const podConf = "search default.svc.cluster.local svc.cluster.local cluster.local\nnameserver 10.96.0.10\noptions ndots:5\n"

// act runs a stand-in for the application, which asks no server. It returns the lines that it logged.
func act(t *testing.T, settings, address, answer string) (acted.Lookups, []string, error) {
	t.Helper()
	log := filepath.Join(t.TempDir(), "log")
	program := []string{"sh", "-c", `echo; while read -r name; do echo "$name|$RES_OPTIONS|$LOCALDOMAIN" >>"$0"; ` + answer + `; done`, log}
	spec := actor.Spec{Settings: []byte(settings), Duration: 200 * time.Millisecond, Address: address, Origin: "lab.test", Seed: 0xab}
	r, err := run(t.Context(), spec, podConf, program)
	logged, _ := os.ReadFile(log)
	lines := strings.Split(strings.TrimSpace(string(logged)), "\n")
	slices.Sort(lines)
	return r, slices.Compact(lines), err
}

func TestSettingsReachTheResolver(t *testing.T) {
	t.Parallel()
	const cluster = "default.svc.cluster.local svc.cluster.local cluster.local"
	for settings, want := range map[string][]string{
		`"names":2`:                     {"nab-0.w.lab.test|ndots:5|" + cluster, "nab-1.w.lab.test|ndots:5|" + cluster},
		`"names":1,"trailing_dot":true`: {"nab-0.w.lab.test.|ndots:5|" + cluster},
		`"name":"db.shop","ndots":0,"search":["corp.test"]`: {"db.shop|ndots:0|" + cluster + " corp.test"},
	} {
		r, got, err := act(t, `{"rate":20,"processes":4,`+settings+`}`, "10.96.0.10", "echo")
		if err != nil || !slices.Equal(got, want) || r.Intended != 4 || r.Latency.Count() != 4 {
			t.Errorf("%s: %v, %q, %+v", settings, err, got, r)
		}
	}
}

func TestOnlyTheServerUnderTestIsAsked(t *testing.T) {
	t.Parallel()
	if _, asked, err := act(t, `{"rate":20,"processes":1}`, "10.53.53.53", "echo"); err == nil || !strings.Contains(err.Error(), "load.target") || asked[0] != "" {
		t.Errorf("got %v, after asking %q", err, asked)
	}
}

func TestFailuresAndAHeldLoopAreInvalid(t *testing.T) {
	t.Parallel()
	for answer, want := range map[string]string{"echo Name not known": "(Name not known)", "sleep 0.3; echo": "add processes"} {
		r, _, err := act(t, `{"rate":50,"processes":1}`, "10.96.0.10", answer)
		if err != nil {
			t.Fatal(err)
		}
		own, _ := json.Marshal(r)
		if _, err := metric.Actors[acted.LookupKind](acted.Record{Own: own}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", answer, err, want)
		}
	}
}

func TestQueriesAreCountedForEachLookup(t *testing.T) {
	own, _ := json.Marshal(acted.Lookups{Intended: 100, Seconds: 2, Latency: load.Histogram{{LowUS: 500, HighUS: 500, Count: 98}, {LowUS: 9000, HighUS: 9000, Count: 2}}})
	got, err := metric.Actors[acted.LookupKind](acted.Record{Own: own, Target: "node-local", Counters: map[string]map[string]float64{
		"node-local": {"queries": 800}, "coredns": {"queries": 50}, "bind": {"queries": 0},
	}})
	for metric, want := range map[string]float64{
		"lookups_per_second": 50, "lookup_p50_ms": 0.5, "lookup_p99_ms": 9, "queries_per_lookup": 8, "coredns_queries_per_lookup": 0.5, "upstream_queries_per_lookup": 0,
	} {
		if v, ok := got[metric]; err != nil || !ok || v != want {
			t.Errorf("%s is %v, want %v (%v)", metric, v, want, err)
		}
	}
}

func TestErrorsThatTheLibraryHidesAreInvalid(t *testing.T) {
	own, _ := json.Marshal(acted.Lookups{Intended: 100, Seconds: 1, Latency: load.Histogram{{Count: 100}}})
	_, err := metric.Actors[acted.LookupKind](acted.Record{Own: own, Target: "coredns", Counters: map[string]map[string]float64{"coredns": {"queries": 400, "rcode_FORMERR": 200}}})
	if err == nil || !strings.Contains(err.Error(), "200 of 400 queries with FORMERR") {
		t.Errorf("got %v", err)
	}
}

func TestWrongSettingsAreRefused(t *testing.T) {
	for settings, want := range map[string]string{
		`{"rate":0}`: "rate is 0", `{"name":"a","names":2}`: "remove one", `{"name":"a\nb"}`: "host name", `{"name":"a."}`: "trailing_dot", `{"search":["a b"]}`: "search has",
	} {
		s := Actor{}.Settings().(*Settings)
		if err := json.Unmarshal([]byte(settings), s); err != nil {
			t.Fatal(err)
		}
		if err := s.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}
