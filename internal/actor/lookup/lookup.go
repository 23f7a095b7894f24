// Package lookup is the actor that looks names up as an application in a pod does: with the C
// library's getaddrinfo, which follows the pod's search path and asks for A and AAAA.
package lookup

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	"dnslab/internal/actor"
	"dnslab/internal/load"
	"dnslab/internal/unit"
)

// Kind is the actor's name in studies and results.
const Kind = "lookup"

// Actor implements actor.Actor.
type Actor struct{}

// Settings are the keys under actors.lookup in a study.
type Settings struct {
	Rate        unit.Rate `json:"rate" jsonschema_description:"Look-ups a second."`
	Processes   int       `json:"processes" jsonschema:"minimum=1,maximum=256" jsonschema_description:"Processes that share the look-ups. Each makes one at a time."`
	Name        string    `json:"name,omitempty" jsonschema_description:"The name to look up, as an application writes it. Default: made-up names outside the cluster, with three dots."`
	Names       int       `json:"names,omitempty" jsonschema:"minimum=1" jsonschema_description:"How many made-up names to go round. Default: each is new."`
	TrailingDot bool      `json:"trailing_dot,omitempty" jsonschema_description:"End each name with a dot, which skips the search path."`
	Ndots       *int      `json:"ndots,omitempty" jsonschema:"minimum=0,maximum=15" jsonschema_description:"A name with fewer dots goes through the search path first. Default: the pod's own, which is 5."`
	Search      []string  `json:"search,omitempty" jsonschema_description:"Domains after the cluster's three in the search path, as a node hands its own down."`
}

// Settings implements actor.Actor.
func (Actor) Settings() any { return &Settings{Rate: 200, Processes: 8} }

// Pod implements actor.Actor.
func (Actor) Pod() string { return actor.ApplicationPod }

// maxRate keeps the node's connection tracking table from filling: each name that is tried has a socket of its own.
const maxRate = 5000

var hostName = regexp.MustCompile(`^([\w-]{1,63}\.)*[\w-]{1,63}$`)

// Validate refuses settings that cannot be run.
func (s *Settings) Validate() error {
	if s.Rate < 1 || s.Rate > maxRate {
		return fmt.Errorf("rate is %s: give from 1 to %d look-ups a second, or use a load", s.Rate, maxRate)
	}
	if s.Name != "" && s.Names > 0 {
		return errors.New("name and names each choose what is looked up: remove one")
	}
	if s.Name != "" && (!hostName.MatchString(s.Name) || len(s.Name) > 253) {
		return fmt.Errorf("name is %q: give a host name, as in kubernetes.default, and for a final dot set trailing_dot", s.Name)
	}
	for _, domain := range s.Search {
		if !hostName.MatchString(domain) || len(domain) > 253 {
			return fmt.Errorf("search has %q: give a domain with no final dot, as in corp.dnslab.test", domain)
		}
	}
	return nil
}

// Record is what a trial stores.
type Record struct {
	// Search and Options are those of resolv.conf, with the settings' own added.
	Search  []string `json:"search"`
	Options []string `json:"options"`
	// Intended is how many look-ups the rate called for, in Seconds.
	Intended int64   `json:"intended"`
	Seconds  float64 `json:"seconds"`
	// Latency holds those that found an address. Failure is the first error of those that did not.
	Latency load.Histogram `json:"latency"`
	Failed  int64          `json:"failed"`
	Failure string         `json:"failure,omitempty"`
}

// Metrics implements actor.Actor.
func (Actor) Metrics() []unit.Metric {
	return []unit.Metric{
		{Name: "lookups_per_second", Label: "Look-ups", Unit: "look-ups/s", HigherIsBetter: true},
		{Name: "lookup_p50_ms", Label: "Median look-up", Unit: "ms"},
		{Name: "lookup_p99_ms", Label: "99th percentile look-up", Unit: "ms"},
		{Name: "queries_per_lookup", Label: "Queries from the pod", Unit: "per look-up"},
		{Name: "coredns_queries_per_lookup", Label: "Queries at CoreDNS", Unit: "per look-up"},
		{Name: "upstream_queries_per_lookup", Label: "Queries at the upstream", Unit: "per look-up"},
	}
}

// Values implements actor.Actor. Queries are by the servers' own counters.
func (Actor) Values(stored actor.Record) (map[string]float64, error) {
	var r Record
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
