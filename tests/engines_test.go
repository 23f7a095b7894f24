//go:build e2e

package tests

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"dnslab/internal/record"
	"dnslab/internal/record/counter"
)

func TestEnginesAgreeWithBIND(t *testing.T) {
	o := bench(t, 0, "engines", "--profile", "smoke")
	if len(o.Scenarios) < 18 {
		t.Errorf("%d scenarios ran", len(o.Scenarios))
	}
	for _, s := range o.Scenarios {
		planned, _ := o.run.Plans[0].Scenario(s.ID)
		target, trial := planned.Load.Target, o.trial(t, s.ID)
		agrees(t, s, target)
		counters := trial.Servers[target].Counters
		if overUDP := counters[counter.QueriesUDP] == counters[counter.Queries]; overUDP != strings.Contains(s.ID, "udp") || trial.Outcome.Burst.Max == 0 {
			t.Errorf("%s: %s counted %v; burst %+v", s.ID, target, counters, trial.Outcome.Burst)
		}
		// Less time may be too little to divide.
		if cpu := s.Servers[target].CPU; cpu.UsedCores > 0.3 && (cpu.Split == nil || cpu.Split.KernelCores == 0) {
			t.Errorf("%s: %v cores are split as %+v", s.ID, cpu.UsedCores, cpu.Split)
		}
	}
}

func TestFlamethrower(t *testing.T) {
	o := smoke(t)
	if _, state := theLab(t); state.Missing["flame"] != "" {
		if !slices.ContainsFunc(o.Skipped, func(s record.Skip) bool { return s.ID == "flame-dot" && strings.Contains(s.Reason, "--flame-binary") }) {
			t.Fatalf("its scenarios are not skipped with the way to supply one: %v", o.Skipped)
		}
		t.Skip(state.Missing["flame"])
	}
	doh := bench(t, 0, "--engine", "flame", studyFile(t, `
	- {id: doh, load: {transport: doh, connections: 2, queries_per_connection: 20}}
	- {id: replaced, load: {transport: tcp, arrivals: poisson, rate: 100}}`))
	if len(doh.Skipped) != 1 || doh.Skipped[0].ID != "replaced" {
		t.Errorf("skipped: %v", doh.Skipped)
	}
	for _, s := range append(doh.Scenarios, o.scenario(t, "flame-udp"), o.scenario(t, "flame-tcp"), o.scenario(t, "flame-dot")) {
		if agrees(t, s, "bind"); s.LatencyMS.P50 != nil {
			t.Errorf("%s has a percentile that Flamethrower cannot know", s.ID)
		}
	}
}

func TestUsersListAndCapture(t *testing.T) {
	folder := t.TempDir()
	list := write(t, filepath.Join(folder, "top.csv"), "\ufeffrank;domain\r\n1;Test-Record-1.dnslab.test\r\n2;missing.dnslab.test\r\n3;not a name\r\n")
	capture := filepath.Join(folder, "office.pcap")
	dnslab(t, 0, "workload", "synth", "--rate", "500", "--duration", "2s", "--clients", "20", "--out", capture)
	o := bench(t, 0, studyFile(t, fmt.Sprintf(`
	- {id: list, load: {queries: %q, rate: 200}}
	- {id: replay, load: {queries: %q, duration: 10s, replay: {mix: {udp: 1, dot: 1}}}}`, list, capture)))

	s := o.scenario(t, "list")
	if found, missing := s.Rcodes["NOERROR"], s.Rcodes["NXDOMAIN"]; found == 0 || max(found-missing, missing-found) > 2 || !strings.Contains(fmt.Sprint(s.Warnings), "not a name") {
		t.Errorf("list: %v, warnings %q", s.Rcodes, s.Warnings)
	}
	s, counters := o.scenario(t, "replay"), o.trial(t, "replay").Servers["bind"].Counters
	if agrees(t, s, "bind"); s.Sent != 1000 || counters[counter.QueriesUDP] == 0 || counters[counter.QueriesTCP] == 0 {
		t.Errorf("replay: sent %d; BIND counted %v", s.Sent, counters)
	}
}
