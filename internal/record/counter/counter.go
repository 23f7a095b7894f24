// Package counter names the counts that servers keep of their own work.
package counter

import (
	"fmt"
	"math"
)

// Values are a server's own totals, by name. Beside these keys a server adds its own.
type Values map[string]float64

// Keys that mean the same for every server. Only a user's own configuration may lack Queries.
const (
	Queries = "queries"
	// QueriesUDP and QueriesTCP split Queries. TCP includes the transports that run over it.
	QueriesUDP = "queries_udp"
	QueriesTCP = "queries_tcp"
	CacheHits  = "cache_hits"
	// CacheBytes is the memory of a resolver's cache, so its growth may be below zero.
	CacheBytes = "cache_bytes"
	// Forwarded counts queries sent to the upstream.
	Forwarded = "forwarded"
	// QueriesDoT and the next three are left out by a server that cannot tell them from TCP or UDP.
	QueriesDoT  = "queries_dot"
	QueriesDoH  = "queries_doh"
	QueriesDoQ  = "queries_doq"
	QueriesDoH3 = "queries_doh3"
	// Handshakes counts TLS handshakes, and Resumptions those among them that resumed a session.
	Handshakes  = "handshakes"
	Resumptions = "resumptions"
	// UpstreamConnections, followed by udp, tcp or tcp-tls, counts those that a forwarder dialled.
	UpstreamConnections = "upstream_connections_"
	// ConnectionsOpen is a level, not a total.
	ConnectionsOpen = "connections_open"
	// RateLimited counts the queries that a rate limit dropped, truncated or failed. OverQuota counts
	// those that were refused or dropped because too many were in progress. Truncated counts responses
	// sent with TC set, a rate limit's among them. A server that keeps no such count leaves the key out.
	RateLimited = "rate_limited"
	OverQuota   = "over_quota"
	Truncated   = "truncated"
	// LimitsReached counts the times that a rate limit would have begun to act, had it not been lifted.
	LimitsReached = "limits_reached"
	// Verifications counts a resolver's calls into its crypto library to verify a DNSSEC signature.
	Verifications = "verifications"
	// Responses, SignedResponses, Signatures and ResponseBytes are of what an authority has sent:
	// messages, those with an RRSIG, RRSIG records, and the messages' size.
	Responses       = "responses"
	SignedResponses = "signed_responses"
	Signatures      = "signatures"
	ResponseBytes   = "response_bytes"
	// SignerCPUSeconds is the CPU time of the process that signs answers as it sends them.
	SignerCPUSeconds = "signer_cpu_seconds"
)

// Since returns how much each total has grown, and each level as it is.
func (c Values) Since(before Values) Values {
	grown := make(Values, len(c))
	for name, value := range c {
		if grown[name] = value; name != ConnectionsOpen {
			grown[name] -= before[name]
		}
	}
	return grown
}

// Rename adds a server's own figures to c under the keys that names gives them. A figure that is
// missing is an error, so that one which a later version renames does not read as zero.
func (c Values) Rename(own map[string]float64, names map[string]string) error {
	for name, key := range names {
		value, found := own[name]
		if !found || !IsCount(value) {
			return fmt.Errorf("the server's statistics have no %s: check that the study's own lines leave them on", name)
		}
		c[key] += value
	}
	return nil
}

// IsCount keeps out NaN, and what could add up to infinity: JSON holds neither, so the trial would be lost.
func IsCount(value float64) bool { return math.Abs(value) < 1e30 }
