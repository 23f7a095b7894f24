package metric

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"

	"dnslab/internal/record/acted"
)

// Actors works out the metrics of each kind of actor from its record, or says why the trial is invalid.
var Actors = map[string]func(acted.Record) (map[string]float64, error){
	acted.ClientKind: ofClients, acted.LookupKind: ofLookups, acted.VerifyKind: ofBenchmark,
}

func ofBenchmark(stored acted.Record) (map[string]float64, error) {
	r, err := acted.ReadBenchmark(stored.Own)
	return map[string]float64{"core_verifications_per_second": r.PerSecond()}, err
}

// ofLookups counts queries by the servers' own counters.
func ofLookups(stored acted.Record) (map[string]float64, error) {
	var r acted.Lookups
	if err := json.Unmarshal(stored.Own, &r); err != nil {
		return nil, fmt.Errorf("reading the look-ups' record: %w", err)
	}
	found := r.Latency.Count()
	made := found + r.Failed
	switch {
	// A look-up that fails has gone through the whole search path, or timed out.
	case r.Failed*100 > made:
		return nil, fmt.Errorf("%d of %d look-ups found no address (%s): check the name. Made-up names need the record *.w A 127.0.0.1 in a zone of your own", r.Failed, made, r.Failure)
	case found == 0 || made*10 < r.Intended*9:
		return nil, fmt.Errorf("only %d of %d look-ups were made, since every process was waiting for an answer: add processes, or lower the rate", made, r.Intended)
	}
	// The C library passes over an error in silence, and takes another way through the search path.
	counters := stored.Counters[stored.Target]
	for _, rcode := range []string{"FORMERR", "SERVFAIL", "REFUSED"} {
		if n := counters["rcode_"+rcode]; n*100 > counters["queries"] {
			return nil, fmt.Errorf("%s answered %.0f of %.0f queries with %s: see its log, and check that the lab serves each domain in search", stored.Target, n, counters["queries"], rcode)
		}
	}
	values := map[string]float64{"lookups_per_second": float64(found) / r.Seconds}
	for metric, quantile := range map[string]float64{"lookup_p50_ms": 0.5, "lookup_p99_ms": 0.99} {
		if ms, ok := r.Latency.QuantileMS(quantile, r.Failed); ok {
			values[metric] = ms
		}
	}
	for metric, server := range map[string]string{"queries_per_lookup": stored.Target, "coredns_queries_per_lookup": "coredns", "upstream_queries_per_lookup": "bind"} {
		if queries, counted := stored.Counters[server]["queries"]; counted {
			values[metric] = queries / float64(made)
		}
	}
	return values, nil
}

const (
	// startSeconds is how long after its first look-up a program still counts as starting.
	startSeconds = 3
	// idleSeconds is how long nothing must have been asked for a close to count as an idle one.
	idleSeconds = 2
)

func ofProgram(program, metric string) string {
	return strings.ReplaceAll(program, "-", "_") + "_" + metric
}

func ofClients(stored acted.Record) (map[string]float64, error) {
	sessions, err := stored.Sessions()
	if err != nil {
		return nil, err
	}
	values := map[string]float64{}
	for _, s := range sessions {
		switch {
		case len(s.Connections) == 0 || s.Seen != nil && s.Seen.Arrived == 0:
			return nil, fmt.Errorf("none of the %d look-ups of %s reached the server over DoH: see the server's log", s.Asked, s.Program)
		case s.Answered == 0:
			// A client that only meets errors treats its connections differently.
			return nil, fmt.Errorf("none of the %d look-ups of %s was answered with a loopback address: a zone of your own needs the record *.w A 127.0.0.1", s.Asked, s.Program)
		}
		for metric, value := range OfSession(s) {
			values[ofProgram(s.Program, metric)] = value
		}
	}
	return values, nil
}

// OfSession works out a session's metrics.
func OfSession(s acted.Session) map[string]float64 {
	count := func(holds func(acted.Connection) bool) (n float64) {
		for _, c := range s.Connections {
			if holds(c) {
				n++
			}
		}
		return n
	}
	idle := func(c acted.Connection) bool { return c.ClosedBy == acted.Client && idleAt(s, c.ToSeconds) }
	settled := s.AskFromSeconds + startSeconds
	values := map[string]float64{
		"lookups_asked":    float64(s.Asked),
		"lookups_answered": float64(s.Answered),
		"opened":           float64(len(s.Connections)),
		"opened_at_start":  count(func(c acted.Connection) bool { return c.FromSeconds <= settled }),
		"closed_by_client": count(func(c acted.Connection) bool { return c.ClosedBy == acted.Client }),
		"closed_when_idle": count(idle),
		"closed_by_server": count(func(c acted.Connection) bool { return c.ClosedBy == acted.Server }),
	}
	for _, newest := range s.Connections {
		at := newest.FromSeconds
		values["most_open"] = max(values["most_open"],
			count(func(c acted.Connection) bool { return c.FromSeconds <= at && at <= c.ToSeconds }))
	}
	if s.Seen != nil {
		values["lookups_arrived"] = float64(s.Seen.Arrived)
		values["arrived_percent"] = 100 * float64(s.Seen.Arrived) / float64(max(1, s.Asked))
	}
	if s.AskToSeconds > settled {
		churned := count(func(c acted.Connection) bool {
			return c.FromSeconds > settled && c.ClosedBy == acted.Client && c.ToSeconds <= s.AskToSeconds
		})
		values["churn_per_minute"] = churned * 60 / (s.AskToSeconds - settled)
	}
	return values
}

// idleAt reports whether the last look-up that was due before a moment was long before it.
func idleAt(s acted.Session, seconds float64) bool {
	last := math.Floor((min(seconds, s.AskToSeconds) - s.AskFromSeconds) / s.EverySeconds)
	return last >= 0 && seconds-(s.AskFromSeconds+last*s.EverySeconds) >= idleSeconds
}
