//go:build e2e

package tests

import (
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
