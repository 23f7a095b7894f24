package metric

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"dnslab/internal/record/acted"
	"dnslab/internal/server/dnsdist"
)

// browser starts at 2 s, has settled at 5 s, and is asked until 35 s.
func browser() acted.Session {
	return acted.Session{
		Program: "firefox", Suffix: "-firefox.w.test", AskFromSeconds: 2, AskToSeconds: 35, EverySeconds: 0.05, EndSeconds: 45, Asked: 660, Answered: 600,
		Connections: []acted.Connection{
			{Port: 1, FromSeconds: 1, ToSeconds: 1.5, ClosedBy: acted.Client, How: "RST"},
			{Port: 2, FromSeconds: 1, ToSeconds: 10, ClosedBy: acted.Client, How: "FIN"},
			{Port: 3, FromSeconds: 1.2, ToSeconds: 4, ClosedBy: acted.Server, How: "FIN"},
			{Port: 4, FromSeconds: 10.1, ToSeconds: 20, ClosedBy: acted.Client, How: "FIN"},
			{Port: 5, FromSeconds: 20.1, ToSeconds: 30, ClosedBy: acted.Server, How: "FIN"},
			{Port: 2, FromSeconds: 30.1, ToSeconds: 40, ClosedBy: acted.Client, How: "FIN"},
			{Port: 6, FromSeconds: 41, ToSeconds: 45, ClosedBy: "", How: ""},
		},
	}
}

func stored(s acted.Session, trace *dnsdist.Trace) acted.Record {
	record := acted.Record{Own: must(json.Marshal(acted.Clients{Started: time.Unix(1000, 0), Sessions: []acted.Session{s}}))}
	if trace != nil {
		record.Traces = map[string]json.RawMessage{"dnsdist": must(json.Marshal(trace))}
	}
	return record
}

func doh(at float64, port int, name string) dnsdist.Query {
	return dnsdist.Query{At: 1000 + at, Port: port, Transport: "doh", Name: name}
}

var traced = dnsdist.Trace{Queries: []dnsdist.Query{
	doh(1.3, 3, "vendor.example"),
	doh(2, 2, "0-firefox.w.test"),
	doh(2, 2, "_8080._https.0-firefox.w.test"),
	doh(30, 2, "1-FIREFOX.w.test"),
	doh(31, 99, "0-chromium.w.test"),
	{At: 1003, Port: 2, Transport: "udp", Name: "2-firefox.w.test"},
}}

func TestValuesOfClients(t *testing.T) {
	got := must(ofClients(stored(browser(), &traced)))
	want := map[string]float64{
		"firefox_lookups_asked": 660, "firefox_lookups_arrived": 2, "firefox_lookups_answered": 600,
		"firefox_arrived_percent": 200.0 / 660,
		"firefox_opened":          7, "firefox_most_open": 3, "firefox_opened_at_start": 3, "firefox_churn_per_minute": 2,
		"firefox_closed_by_client": 4, "firefox_closed_when_idle": 1, "firefox_closed_by_server": 2,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	for name := range got {
		if Named(name).Source != acted.ClientKind {
			t.Errorf("the table lacks %s", name)
		}
	}
}

func TestIdleBetweenSlowLookups(t *testing.T) {
	s := acted.Session{AskFromSeconds: 1, AskToSeconds: 150, EverySeconds: 60}
	for at, want := range map[float64]bool{0.5: false, 1.1: false, 6: true, 62: false, 66: true, 182: true} {
		if idleAt(s, at) != want {
			t.Errorf("idle at %v s: want %v", at, want)
		}
	}
}

func TestQueriesAreCountedOnlyWhereTheyCanBe(t *testing.T) {
	for name, c := range map[string]struct {
		trace *dnsdist.Trace
		want  *acted.Seen
	}{
		"by port, then by time": {&traced, &acted.Seen{Arrived: 2, Queries: []int{0, 2, 1, 0, 0, 1, 0}}},
		"changed ports":         {&dnsdist.Trace{Queries: append([]dnsdist.Query{doh(3, 77, "5-firefox.w.test")}, traced.Queries...)}, &acted.Seen{Arrived: 3}},
		"a cut trace":           {&dnsdist.Trace{Queries: traced.Queries, Dropped: 1}, nil},
		"no trace":              {},
	} {
		if diff := cmp.Diff(c.want, must(stored(browser(), c.trace).Sessions())[0].Seen); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestInvalidTrials(t *testing.T) {
	unanswered, unconnected := browser(), browser()
	unanswered.Answered, unconnected.Connections = 0, nil
	for _, c := range []struct {
		record acted.Record
		want   string
	}{
		{stored(browser(), &dnsdist.Trace{Queries: traced.Queries[4:]}), "reached the server over DoH"},
		{stored(unconnected, nil), "reached the server over DoH"},
		{stored(unanswered, &traced), "*.w A 127.0.0.1"},
		{acted.Record{Own: []byte("[")}, "reading the clients' record"},
	} {
		if _, err := ofClients(c.record); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
