package study

import (
	"strings"
	"testing"

	"dnslab/internal/trial/own"

	"dnslab/internal/unit"
)

func TestOwnServerTakesOnlyWhatCanBeCapped(t *testing.T) {
	const paced = "load: {target: own, rate: 10}, "
	for keys, want := range map[string]string{
		"load: {target: own}": "rate is missing",
		"load: {target: own, transport: tcp, hold_idle: true}":  "rate is missing",
		"load: {target: own, rate: 10, engine: dnsperf}":        "only native keeps to max_rate",
		"load: {target: own, rate: 10, random_label: true}":     "other people's",
		"load: {target: own, rate: 10, list: signed}":           "give a file in queries",
		paced + "loads: {x: {}}":                                "rate is missing",
		paced + "restart: true":                                 "never restarts",
		paced + "cold_start: true":                              "never restarts",
		paced + "rtt: 10ms":                                     "a real one",
		paced + "actors: {client: {}}":                          "cannot be held",
		paced + "server_cores: 2":                               "never configures",
		paced + "servers: {bind: {}}":                           "never configures",
		paced + "servers: {target: {query_log: file}}":          "never configures",
		"load: {target: own, rate: 10}}\nscale: {scenario: a":   "scale loads",
		"load: {target: own, transport: doq}, sweep: {to: 100}": "",
		"load: {target: own}, search: {}":                       "",
		"load: {target: own, replay: {synthetic: {rate: 10}}}":  "",
	} {
		got := problemsOf("study: s\nscenarios:\n- {id: a, " + keys + "}\n")
		if want == "" && len(got) > 0 || want != "" && (len(got) != 1 || !strings.Contains(got.Error(), want)) {
			t.Errorf("%s: got %v, want %q", keys, got, want)
		}
	}
}

func TestOwnServerStudySweepsUpToTheCap(t *testing.T) {
	s, err := Open("own-server")
	if err != nil {
		t.Fatal(err)
	}
	plan, err := s.Plan(Options{OwnMaxRate: 600, Only: []string{"*-dot"}})
	if err != nil {
		t.Fatal(err)
	}
	var rates []unit.Rate
	for _, s := range plan.Scenarios {
		if rates = append(rates, s.Load.Rate); !s.Own() || own.Check(s) != nil || len(s.Servers) > 0 {
			t.Errorf("%+v: %v", s, own.Check(s))
		}
	}
	equal(t, "rates", rates, []unit.Rate{100, 150, 300, 450, 600})
}
