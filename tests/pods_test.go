//go:build e2e

package tests

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"testing"
)

func TestPodsAreOneGenerator(t *testing.T) {
	o := bench(t, 0, studyFile(t, `
	  - {id: native, pods: 3, load: {engine: native, transport: dot, rate: 900, connections: 6}}
	  - {id: dnsperf, pods: 3, load: {engine: dnsperf, transport: tcp, rate: 900, connections: 6}}`))
	for _, id := range []string{"native", "dnsperf"} {
		agrees(t, o.scenario(t, id), "bind")
		outcome := o.trial(t, id).Outcome
		together := outcome.Together
		if together == nil || len(together.Sent) != 3 || slices.Min(together.Sent) == 0 || together.SkewMS <= 0 || together.WithinMS <= 0 {
			t.Fatalf("%s: %+v", id, together)
		}
		t.Logf("%s: %+v", id, together)
		if sent := together.Sent[0] + together.Sent[1] + together.Sent[2]; sent != outcome.Total.Sent || outcome.Connections.Opened != 6 {
			t.Errorf("%s: the pods sent %d of %d, on %d connections", id, sent, outcome.Total.Sent, outcome.Connections.Opened)
		}
		if timed := outcome.Measured.Latency.Count(); timed != outcome.Measured.Answered {
			t.Errorf("%s: the merged histogram has %d of %d answers", id, timed, outcome.Measured.Answered)
		}
	}
}

func TestPodsSplitACapturesClients(t *testing.T) {
	capture := filepath.Join(t.TempDir(), "clients.pcap")
	dnslab(t, 0, "workload", "synth", "--rate", "300", "--duration", "1s", "--out", capture)
	var held struct{ Queries int64 }
	if err := json.Unmarshal([]byte(sh(t, program, "workload", "inspect", capture, "--json")), &held); err != nil {
		t.Fatal(err)
	}
	o := bench(t, 0, studyFile(t, `
	  - {id: replay, pods: 3, load: {engine: native, queries: "`+capture+`", replay: {}}, expect: {rcodes: [NOERROR, NXDOMAIN, REFUSED]}}`))
	outcome := o.trial(t, "replay").Outcome
	if outcome.Together == nil || slices.Min(outcome.Together.Sent) == 0 || outcome.Total.Sent != held.Queries {
		t.Errorf("of the capture's %d queries the pods sent %d: %+v", held.Queries, outcome.Total.Sent, outcome.Together)
	}
	agrees(t, o.scenario(t, "replay"), "bind")
}
