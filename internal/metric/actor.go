package metric

import (
	"encoding/json"
	"fmt"

	"dnslab/internal/record/acted"
)

// Actors works out the metrics of each kind of actor from its record, or says why the trial is invalid.
var Actors = map[string]func(acted.Record) (map[string]float64, error){
	acted.ClientKind: ofClients, acted.LookupKind: ofLookups, acted.PauseKind: ofPause, acted.VerifyKind: ofBenchmark,
}

func ofPause(stored acted.Record) (map[string]float64, error) {
	var r acted.Pause
	if err := json.Unmarshal(stored.Own, &r); err != nil {
		return nil, fmt.Errorf("reading the record of the pause: %w", err)
	}
	return map[string]float64{"paused_seconds": r.ToSeconds - r.FromSeconds}, nil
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
