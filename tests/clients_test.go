//go:build e2e && slow

package tests

import (
	"encoding/json"
	"slices"
	"testing"

	"dnslab/internal/record/acted"
	"dnslab/internal/record/counter"
)

// sessions returns each real client's part of a trial, once the server's own counter has shown that
// their queries came over DoH.
func sessions(t *testing.T, o outcome, id, target string) []acted.Session {
	t.Helper()
	trial := o.trial(t, id)
	all, err := acted.Record{Own: trial.Actors[acted.ClientKind], Traces: map[string]json.RawMessage{"dnsdist": trial.Servers["dnsdist"].Trace}}.Sessions()
	if err != nil || len(all) != len(acted.Programs) {
		t.Fatalf("%s: %d sessions, %v", id, len(all), err)
	}
	queries := 0
	for _, s := range all {
		if s.Version == "" || s.Seen == nil || s.Seen.Queries == nil || s.Answered == 0 || s.Seen.Arrived < s.Answered || s.Seen.Arrived > s.Asked {
			t.Fatalf("%s: %+v, of which the server saw %+v", id, s, s.Seen)
		}
		for _, n := range s.Seen.Queries {
			queries += n
		}
	}
	if counters := trial.Servers[target].Counters; counters[counter.QueriesDoH] < float64(queries) || counters[counter.QueriesDoH] != counters[counter.Queries] {
		t.Errorf("%s: the connections carried %d queries, and %s counted %v", id, queries, target, counters)
	}
	return all
}

func TestRealClients(t *testing.T) {
	o := bench(t, 0, studyFile(t, `
	  - id: idle
	    servers: {dnsdist: {trace: true, idle_timeout: 2s}}
	    load: {engine: none, target: dnsdist, transport: doh, duration: 10s}
	    actors: {client: {every: 200ms, quiet: 7s}}
	  - id: limit
	    servers: {haproxy: {requests_per_connection: 40}, dnsdist: {trace: true}}
	    load: {engine: none, target: haproxy, transport: doh, duration: 8s}
	    actors: {client: {every: 50ms}}
	`))
	for _, s := range sessions(t, o, "idle", "dnsdist") {
		if !slices.ContainsFunc(s.Connections, func(c acted.Connection) bool {
			return c.ClosedBy == acted.Server && c.How == "FIN" && c.FromSeconds < s.AskToSeconds && c.ToSeconds > s.AskToSeconds+1
		}) {
			t.Errorf("the server closed no connection of %s in the quiet time: %+v", s.Program, s.Connections)
		}
	}
	// HAProxy sends GOAWAY at its limit, and it is the client that then closes the connection.
	// Requests that were on their way are still served, so a connection may carry a few more.
	for _, s := range sessions(t, o, "limit", "haproxy") {
		full := 0
		for i, c := range s.Connections {
			if n := s.Seen.Queries[i]; n >= 40 && n < 60 && c.ClosedBy == acted.Client && c.ToSeconds < s.AskToSeconds {
				full++
			}
		}
		if full == 0 {
			t.Errorf("%s: want connections that it closed after about 40 queries: %v on %+v", s.Program, s.Seen.Queries, s.Connections)
		}
	}
}
