package sizing

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"dnslab/internal/catalog"
	"dnslab/internal/load"
	"dnslab/internal/unit"
	"dnslab/internal/x/check"
)

// The limits of a demand lie beyond any one site, and are there to catch slips.
const (
	maxQPS      = 1e9
	maxClients  = 1e9
	maxHeadroom = 0.95
)

// negligibleShare of the queries may need a handshake without the run having to know its cost.
const negligibleShare = 1e-9

// Demand is what a server must carry at its peak.
type Demand struct {
	QPS unit.Rate `json:"qps"`
	// Mix holds each transport's share, of the queries and of the clients alike.
	Mix map[load.Transport]unit.Share `json:"mix"`
	// Clients each hold at most one connection, unless they use UDP.
	Clients int `json:"clients"`
	// Lifetime is how long a connection lasts. Zero is for ever.
	Lifetime unit.Duration `json:"lifetime"`
	// IdleTimeout is when the server closes a quiet connection. Nil is its stock timeout, and zero is never.
	IdleTimeout *unit.Duration `json:"idle_timeout"`
	// Misses is the share of the queries that a cache does not have.
	Misses unit.Share    `json:"misses"`
	P99    unit.Duration `json:"p99"`
	// Headroom is the share of the CPU, the memory and the connection limit that is to stay free.
	Headroom unit.Share `json:"headroom"`
}

// ParseMix reads shares, as in "udp=70%,dot=30%". A transport alone has them all.
func ParseMix(text string) (map[load.Transport]unit.Share, error) {
	mix := map[load.Transport]unit.Share{}
	for part := range strings.SplitSeq(text, ",") {
		name, value, given := strings.Cut(part, "=")
		if !given {
			value = "100%"
		}
		t := load.Transport(strings.ToLower(strings.TrimSpace(name)))
		if !slices.Contains(load.Transports, t) {
			return nil, fmt.Errorf("%q is not a transport: choose from %v, as in udp=70%%,dot=30%%", name, load.Transports)
		}
		if _, ok := mix[t]; ok {
			return nil, fmt.Errorf("%s has two shares: give it one", t)
		}
		share, err := unit.ParseShare(value)
		if err != nil {
			return nil, err
		}
		mix[t] = share
	}
	return mix, nil
}

// Validate reports all that is wrong with the demand.
func (d Demand) Validate() error {
	var problems check.Problems
	require := problems.Require
	require(d.QPS >= 1 && d.QPS <= maxQPS, "--qps is %s: it must be from 1 to %.0f", d.QPS, maxQPS)
	// Three shares of 33.3% are meant as a whole.
	require(math.Abs(d.whole()-1) < 0.005, "the shares of --mix add up to %.4g%%: make them 100%%", 100*d.whole())
	require(d.Clients >= 0 && d.Clients <= maxClients, "--clients is %d: it must be from 0 to %.0f", d.Clients, maxClients)
	require(d.Clients != 0 || !d.Connected(), "connections take memory and handshakes: say how many clients there are, with --clients")
	require(d.P99 > 0, "--p99 must be above zero, as in 20ms")
	require(d.Headroom <= maxHeadroom, "--headroom is %s: it must be at most %s", d.Headroom, unit.Share(maxHeadroom))
	return problems.Err()
}

// Connected reports whether any of the demand comes over connections.
func (d Demand) Connected() bool { return d.whole() > float64(d.Mix[load.UDP]) }

func (d Demand) whole() (sum float64) {
	for _, t := range slices.Sorted(maps.Keys(d.Mix)) {
		sum += float64(d.Mix[t])
	}
	return sum
}

// Flow is the part of a demand that comes over one transport.
type Flow struct {
	Transport           load.Transport `json:"transport"`
	QPS                 float64        `json:"qps"`
	Connections         float64        `json:"connections"`
	HandshakesPerSecond float64        `json:"handshakes_per_second"`
	// OpenConnections is how many of Connections, one for each client, are open at a time.
	OpenConnections float64 `json:"open_connections"`
	MissesPerSecond float64 `json:"misses_per_second"`
	// Idle is nil over UDP.
	Idle *Idle `json:"idle,omitempty"`

	cost *Cost
}

// flows splits the demand, and names the costs that it needs and the run lacks.
func (c Costs) flows(d Demand) (flows, error) {
	var all flows
	var missing []string
	for _, t := range load.Transports {
		share := float64(d.Mix[t]) / d.whole()
		if share == 0 {
			continue
		}
		if _, ok := catalog.Servers[c.Server].Ports[t]; !ok {
			return nil, fmt.Errorf("%s does not listen on %s: take it out of --mix, or size another server", c.Server, t)
		}
		f := Flow{Transport: t, QPS: share * float64(d.QPS), cost: c.Transports[t]}
		if t != load.UDP {
			f.Connections = max(1, math.Round(share*float64(d.Clients)))
			var err error
			f.Idle, err = d.idle(c.Server, t)
			if err != nil {
				return nil, err
			}
			closed := closedShare(f.QPS/f.Connections, f.Idle.Timeout, d.Lifetime)
			f.OpenConnections = f.Connections * (1 - closed)
			if closed > negligibleShare {
				f.HandshakesPerSecond = f.QPS * closed
			}
		}
		f.MissesPerSecond = f.QPS * float64(d.Misses)
		switch {
		case f.cost == nil:
			missing = append(missing, "a query over "+string(t))
		case f.HandshakesPerSecond > 0 && f.cost.Handshake == nil:
			missing = append(missing, "a handshake over "+string(t))
		case f.Connections > 0 && f.cost.Connection == nil:
			missing = append(missing, "a connection over "+string(t))
		}
		all = append(all, f)
	}
	if len(missing) > 0 {
		return nil, fmt.Errorf("the run lacks what %s pays for %s: measure that with %s", c.Server, strings.Join(missing, " and "), command(c.Server))
	}
	return all, nil
}
