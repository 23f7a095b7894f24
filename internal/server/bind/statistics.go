package bind

import (
	"context"
	"encoding/json"
	"fmt"

	"dnslab/internal/record/counter"
	"dnslab/internal/server"
)

const channel = "http://127.0.0.1:8053/json/v1/"

// Statistics is part of what named's statistics channel gives. It leaves out counters that are zero.
type Statistics struct {
	Opcodes, Rcodes, NSStats map[string]float64
	Views                    map[string]struct {
		Resolver struct{ Stats, CacheStats map[string]float64 }
	}
}

// ReadStatistics asks the named that runs beside get.
func ReadStatistics(ctx context.Context, get server.Get) (Statistics, error) {
	var stats Statistics
	body, err := get(ctx, channel+"server")
	if err != nil {
		return stats, err
	}
	if err := json.Unmarshal(body, &stats); err != nil {
		return stats, fmt.Errorf("reading BIND's statistics: %w", err)
	}
	return stats, nil
}

// Resolver adds up one of the resolver's counters over the views.
func (s Statistics) Resolver(name string) (total float64) {
	for _, view := range s.Views {
		total += view.Resolver.Stats[name]
	}
	return total
}

// Counters returns those that named has in any role.
func (s Statistics) Counters() counter.Values {
	// BIND counts DoT and DoH as TCP.
	queries, stream := s.Opcodes["QUERY"], s.NSStats["ReqTCP"]
	counters := counter.Values{
		counter.Queries:     queries,
		counter.QueriesUDP:  queries - stream,
		counter.QueriesTCP:  stream,
		counter.Responses:   s.NSStats["Response"],
		counter.RateLimited: s.NSStats["RateDropped"] + s.NSStats["RateSlipped"],
		counter.Truncated:   s.NSStats["TruncatedResp"],
	}
	// The limits recursive-clients, fetches-per-zone, fetches-per-server and clients-per-query.
	counters[counter.OverQuota] = s.NSStats["RecLimitDropped"] + s.Resolver("ZoneQuota") + s.Resolver("ServerQuota") +
		s.Resolver("ClientQuota")
	for rcode, count := range s.Rcodes {
		if count > 0 {
			counters["rcode_"+rcode] = count
		}
	}
	return counters
}
