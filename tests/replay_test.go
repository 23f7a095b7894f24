//go:build e2e

package tests

import (
	"path/filepath"
	"testing"
)

// The capture outlasts the time that a load is given beyond its duration.
func TestAWholeCaptureIsReplayedAndSampled(t *testing.T) {
	capture := filepath.Join(t.TempDir(), "long.pcap")
	dnslab(t, 0, "workload", "synth", "--rate", "50", "--duration", "33s", "--out", capture)
	o := bench(t, 0, studyFile(t, `
	- id: whole
	  pods: 2
	  load: {engine: native, queries: "`+capture+`", duration: 0s, timeout: 500ms, replay: {}}`))
	trial, s := o.trial(t, "whole"), o.scenario(t, "whole")
	samples := trial.Servers["bind"].Samples
	if s.Sent != 50*33 || len(samples) < 33 || samples[len(samples)-1].AtSeconds < 32 {
		t.Errorf("sent %d, with %d samples", s.Sent, len(samples))
	}
	if _, measured := s.Metrics["cpu_us_per_answer"]; !measured {
		t.Errorf("there is no figure for CPU among %v", s.Metrics)
	}
	if generator := trial.Generator; len(generator.Pods) != 2 || len(generator.Samples[0].Pods) != 2 {
		t.Errorf("the generator's two pods are not told apart: %+v", generator.Pods)
	}
}
