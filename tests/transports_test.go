//go:build e2e

package tests

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dnslab/internal/load"
	"dnslab/internal/record/counter"
	"dnslab/internal/sizing"
	"dnslab/internal/study"
)

func median(t *testing.T, o outcome, id, metric string) float64 {
	t.Helper()
	v := o.scenario(t, id).Value(metric)
	if v == nil {
		t.Fatalf("%s has no %s", id, metric)
	}
	return *v
}

// The browsers have a test of their own, since their image is large.
func TestTransportsSmoke(t *testing.T) {
	plans, _, err := study.PlanAll(t.Context(), []string{"transports"}, study.Options{Profile: "smoke"})
	if err != nil {
		t.Fatal(err)
	}
	var ids []string
	for _, s := range plans[0].Scenarios {
		if len(s.Actors) == 0 {
			ids = append(ids, s.ID)
		}
	}
	o := bench(t, 0, "transports", "--profile", "smoke", "--only", strings.Join(ids, ","))

	for _, name := range []string{"knot-resolver", "dnsdist"} {
		for _, transport := range []load.Transport{load.UDP, load.TCP, load.DoT, load.DoH} {
			s := o.scenario(t, "few-"+name+"-"+string(transport))
			agrees(t, s, name)
			c := s.Servers[name].Counters
			for over, n := range map[load.Transport]float64{
				load.UDP: c[counter.QueriesUDP], load.DoT: c[counter.QueriesDoT], load.DoH: c[counter.QueriesDoH],
				load.TCP: c[counter.QueriesTCP] - c[counter.QueriesDoT] - c[counter.QueriesDoH],
			} {
				if over == transport && n < float64(s.Answered) || over != transport && n != 0 {
					t.Errorf("%s: of %d answers, the server counted %.0f over %s", s.ID, s.Answered, n, over)
				}
			}
			if 100*s.Received["bind"] > s.Answered {
				t.Errorf("%s: the cache was not warm: %d of %d queries reached BIND", s.ID, s.Received["bind"], s.Answered)
			}
		}
		for _, figure := range []string{"figure-3-", "figure-4-", "figure-5-"} {
			if _, err := os.Stat(filepath.Join(o.dir, "figures", "transports-"+figure+name+".svg")); err != nil {
				t.Error(err)
			}
		}
	}
	for _, s := range o.run.Plans[0].Scenarios {
		if !s.Load.HoldIdle {
			continue
		}
		if held := median(t, o, s.ID, "server_connections"); held != float64(s.Load.Connections) {
			t.Errorf("%s: the server held %.0f connections", s.ID, held)
		}
	}
	report, err := os.ReadFile(filepath.Join(o.dir, "report.html"))
	for _, want := range []string{"Table I", "kWh", "kB/connection"} {
		if err != nil || !strings.Contains(string(report), want) {
			t.Errorf("the report lacks %q: %v", want, err)
		}
	}
	if len(o.Claims) != 17 {
		t.Errorf("%d claims were judged, want 17", len(o.Claims))
	}
}

func TestConnectionsAndHandshakes(t *testing.T) {
	o := bench(t, 0, studyFile(t, `
	- {id: two-pods, pods: 2, load: {target: dnsdist, transport: dot, connections: 201, hold_idle: true, duration: 3s}}
	- {id: lifetime, load: {target: dnsdist, transport: dot, connections: 40, rate: 400, lifetime: 1s, duration: 3s}}
	- {id: single, load: {target: dnsdist, transport: doh, connections: 5, rate: 50, queries_per_connection: 1}}
	- {id: resumed, load: {target: dnsdist, transport: dot, connections: 5, rate: 50, queries_per_connection: 1, resume: true}}
	- {id: reconnect, load: {target: dnsdist, transport: dot, connections: 40, rate: 400, reconnect_at: 1s}}`))

	if held := median(t, o, "two-pods", "server_connections"); held != 201 {
		t.Errorf("two pods held %.0f connections, want 201", held)
	}
	// Staggered lifetimes make a handshake for each connection at the start, then one in each lifetime.
	// The last few end with no query left to open their successors.
	for id, want := range map[string][2]float64{"two-pods": {201, 201}, "lifetime": {130, 160}, "single": {100, 100}, "resumed": {100, 100}, "reconnect": {80, 80}} {
		counted := o.scenario(t, id).Servers["dnsdist"].Counters
		opened := float64(o.trial(t, id).Outcome.Connections.Opened)
		if got := counted[counter.Handshakes]; got < want[0] || got > want[1] || math.Abs(got-opened) > 2 {
			t.Errorf("%s: dnsdist counted %.0f handshakes and the generator %.0f, want %.0f to %.0f", id, got, opened, want[0], want[1])
		}
		if got := counted[counter.Resumptions]; (id == "resumed") != (got >= 50) {
			t.Errorf("%s: dnsdist counted %.0f resumptions", id, got)
		}
	}
}

// confirm does not mind the exit status, which says how close the prediction was.
func confirm(t *testing.T, dir string, args ...string) sizing.Answer {
	t.Helper()
	p := start(t, append([]string{"size", dir, "--json", "--confirm"}, args...)...)
	_ = p.Wait()
	var a sizing.Answer
	if err := json.Unmarshal(p.stdout.Bytes(), &a); err != nil || a.Confirmation == nil {
		t.Fatalf("%v: %v\n%s%s", p.Args, err, &p.stderr, &p.stdout)
	}
	return a
}

func TestSizingRunsItsMixedTrial(t *testing.T) {
	o := bench(t, 0, "sizing", "--profile", "smoke", "--only", "query-udp,query-dot,*-dot,idle-dot-*",
		"--set", "server=bind-resolver", "--set", "rates=[200]", "--set", "handshake_rate=20")
	a := confirm(t, o.dir, "--qps", "300", "--mix", "udp=50%,dot=50%", "--clients", "60", "--lifetime", "2s", "--p99", "2s", "--repeats", "1", "--duration", "2s")
	if kb := a.Costs.Transports[load.DoT].Connection.ProcessKB; kb < 2 || kb > 500 {
		t.Errorf("a DoT connection takes %.1f kB", kb)
	}
	mixed := open(t, a.Confirmation.Folder).trial(t, "mixed")
	counted := mixed.Servers["bind-resolver"].Counters
	if udp, dot := float64(mixed.Outcome.Total.Answered), float64(mixed.Loads["dot"].Outcome.Total.Answered); min(udp, dot) == 0 ||
		counted[counter.QueriesUDP] < udp || counted[counter.QueriesTCP] < dot {
		t.Errorf("%.0f answers over UDP and %.0f over DoT, but BIND counted %v", udp, dot, counted)
	}
	if c := a.Confirmation; c.MeasuredCores <= 0 || c.MeasuredHandshakesPerSecond == 0 {
		t.Errorf("%+v", c)
	}
}
