package hierarchy

import (
	"cmp"
	"slices"
	"sync"

	"github.com/miekg/dns"

	"dnslab/internal/record"
)

// Counters are the link's totals. Their keys are those of package server.
type Counters struct {
	// Queries counts what resolvers sent, with what was then lost. Responses counts what reached them.
	Queries         int64 `json:"queries"`
	QueriesUDP      int64 `json:"queries_udp"`
	QueriesTCP      int64 `json:"queries_tcp"`
	Responses       int64 `json:"responses"`
	SignedResponses int64 `json:"signed_responses"`
	Signatures      int64 `json:"signatures"`
	ResponseBytes   int64 `json:"response_bytes"`
	Truncated       int64 `json:"truncated"`
	// SignerCPUSeconds is of the two servers that sign as they answer.
	SignerCPUSeconds float64 `json:"signer_cpu_seconds"`
}

type tally struct {
	byName map[string]*record.TracedZone

	mu     sync.Mutex
	totals Counters
	ranked []record.TracedZone
}

func newTally(zones []Zone) *tally {
	t := &tally{byName: map[string]*record.TracedZone{}}
	for _, z := range zones {
		if z.Rank > 0 {
			t.ranked = append(t.ranked, record.TracedZone{Rank: z.Rank, Signed: z.Signed, Name: z.Name})
		}
	}
	slices.SortFunc(t.ranked, func(a, b record.TracedZone) int { return cmp.Compare(a.Rank, b.Rank) })
	for i, z := range t.ranked {
		t.byName[z.Name] = &t.ranked[i]
	}
	return t
}

func (t *tally) countQuery(query *dns.Msg, overTCP bool) {
	z, ranked := closest(t.byName, dns.CanonicalName(query.Question[0].Name))
	t.mu.Lock()
	defer t.mu.Unlock()
	t.totals.Queries++
	if overTCP {
		t.totals.QueriesTCP++
	} else {
		t.totals.QueriesUDP++
	}
	if ranked {
		z.Queries++
	}
}

func (t *tally) countResponse(response *dns.Msg, size int) {
	var signatures int64
	for _, section := range [][]dns.RR{response.Answer, response.Ns, response.Extra} {
		for _, rr := range section {
			if rr.Header().Rrtype == dns.TypeRRSIG {
				signatures++
			}
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.totals.Responses++
	t.totals.SignedResponses += min(signatures, 1)
	t.totals.Signatures += signatures
	t.totals.ResponseBytes += int64(size)
	if response.Truncated {
		t.totals.Truncated++
	}
}

func (t *tally) counters() Counters {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.totals
}

// trace returns the queries since it was last called.
func (t *tally) trace() record.ZoneTrace {
	t.mu.Lock()
	defer t.mu.Unlock()
	trace := record.ZoneTrace{Zones: slices.Clone(t.ranked)}
	for i := range t.ranked {
		t.ranked[i].Queries = 0
	}
	return trace
}
