package load

import (
	"cmp"
	"maps"
	"math"
	"net/netip"
	"slices"
	"time"

	"dnslab/internal/unit"
	"dnslab/internal/x/check"
)

// The defaults that every engine shares.
const (
	// DefaultTimeout is that of dnsperf, dig and the C library's resolver.
	DefaultTimeout = unit.Duration(5 * time.Second)
	// StubTimeout is both attempts of that resolver.
	StubTimeout = 2 * DefaultTimeout
	// DefaultInFlight is the window of a closed loop. Under a rate there is none.
	DefaultInFlight = 100
	// DefaultPath is where DoH servers listen by convention (RFC 8484).
	DefaultPath = "/dns-query"
	// DefaultClients is the population of synthetic traffic.
	DefaultClients = 1000
)

// The limits of a shape. They lie beyond what one machine can do, and are there to catch slips.
const (
	MaxRate        = 10_000_000
	MaxConnections = 1_000_000
	MaxInFlight    = 10_000_000
	MaxClients     = 10_000_000
	MaxThreads     = 256
	MaxDuration    = 24 * time.Hour
	MaxTimeout     = time.Minute
)

// Transports lists every transport.
var Transports = []Transport{UDP, TCP, DoT, DoH, DoQ, DoH3}

// KeyExchanges lists what Spec.KeyExchange can be. With "any" the server chooses.
var KeyExchanges = []string{"x25519", "x25519mlkem768", "p256", "any"}

// WithDefaults fills in the timeout, the threads, the connections and a closed loop's window.
// A replay takes its connections and its pace from the capture.
func (s Shape) WithDefaults() Shape {
	if s.Stub {
		s.Timeout, s.QueriesPerConnection = cmp.Or(s.Timeout, StubTimeout), 1
	}
	s.Timeout = cmp.Or(s.Timeout, DefaultTimeout)
	s.Threads = cmp.Or(s.Threads, 1)
	if s.Replay == nil {
		if s.Rate == 0 {
			s.InFlight = cmp.Or(s.InFlight, DefaultInFlight)
		}
		// HTTP/1.1 has one request on a connection at a time.
		if s.HTTP1 && s.Transport == DoH {
			s.Pipeline, s.Connections = 1, cmp.Or(s.Connections, s.InFlight)
		}
		s.Connections = cmp.Or(s.Connections, s.Threads)
	}
	return s
}

// Validate adds to the shape's problems those of the phases, the key exchange and the part.
func (s Spec) Validate() error {
	problems := check.Problems{s.Shape.Validate()}
	require := problems.Require
	for i, p := range s.Phases {
		require(p.From >= 0 && p.To > p.From,
			"the phase %q runs from %s to %s: it must end after it starts", p.Name, p.From, p.To)
		taken := slices.ContainsFunc(s.Phases[:i], func(q Phase) bool { return q.Name == p.Name })
		require(!taken, "two phases are named %q: rename one", p.Name)
	}
	require(s.KeyExchange == "" || slices.Contains(KeyExchanges, s.KeyExchange),
		"the key exchange %q is unknown: choose from %v", s.KeyExchange, KeyExchanges)
	server, _ := netip.ParseAddrPort(s.Server)
	from := s.Sources
	require(!from.IsValid() || from.Addr().Is4() && server.Addr().Unmap().Is4() && from.Bits() >= 8 && from.Bits() <= 24,
		"the sources are %s: they must be an IPv4 range from /8 to /24, for a server's IPv4 address", from)
	require(s.MaxRate == 0 || s.paced(), "a closed loop cannot keep to max_rate: give it a rate")
	require(s.Part >= 0 && s.Part < max(1, s.Parts), "there is no part %d of %d", s.Part+1, s.Parts)
	return problems.Err()
}

// Validate reports everything that makes a shape meaningless to any engine.
// Only the replay of a capture may leave out the duration: it ends with the capture.
func (s Shape) Validate() error {
	var problems check.Problems
	require := problems.Require
	count := func(name string, n, limit int) {
		require(n >= 0 && n <= limit, "%s is %d: it must be from 0 to %d", name, n, limit)
	}
	span := func(name string, d unit.Duration, limit time.Duration) {
		require(d == 0 || d.Std() >= time.Millisecond && d.Std() <= limit, "%s is %s: it must be from 1ms to %s", name, d, limit)
	}
	transport := func(t Transport) {
		require(slices.Contains(Transports, t), "transport %q is unknown: choose from %v", t, Transports)
	}

	transport(s.Transport)
	require(s.Rate >= 0 && s.Rate <= MaxRate, "rate is %v: it must be from 0 to %d queries a second", float64(s.Rate), MaxRate)
	require(slices.Contains([]string{"", "constant", "poisson"}, s.Arrivals), "arrivals is %q: choose constant or poisson", s.Arrivals)
	require(s.Arrivals != "poisson" || s.Rate != 0, "poisson arrivals need a rate")
	count("connections", s.Connections, MaxConnections)
	count("in_flight", s.InFlight, MaxInFlight)
	count("threads", s.Threads, MaxThreads)
	count("batch", s.Batch, math.MaxUint16)
	require(s.Batch == 0 || !s.paced() && !s.HoldIdle && s.Pipeline+s.QueriesPerConnection == 0,
		"batch is for a closed loop: leave out rate, replay, hold_idle, pipeline and queries_per_connection")
	require(s.paced() || s.Batch <= s.WithDefaults().InFlight, "a batch of %d does not fit the window: raise in_flight", s.Batch)
	count("pipeline", s.Pipeline, math.MaxUint16)
	count("queries_per_connection", s.QueriesPerConnection, math.MaxInt32)
	require(s.Duration != 0 || s.Replay != nil && s.Replay.Synthetic == nil, "duration is missing or zero: say how long to send, as in 10s")
	span("duration", s.Duration, MaxDuration)
	span("warmup", s.Warmup, MaxDuration)
	span("timeout", s.Timeout, MaxTimeout)
	span("lifetime", s.Lifetime, MaxDuration)
	span("idle_timeout", s.IdleTimeout, MaxDuration)
	span("reconnect_at", s.ReconnectAt, 2*MaxDuration)
	require(s.ReconnectAt == 0 || s.Duration == 0 || s.ReconnectAt < s.Warmup+s.Duration,
		"reconnect_at is %s, but the load ends at %s, warm-up included: choose an earlier time", s.ReconnectAt, s.Warmup+s.Duration)
	require(slices.Contains([]string{"", "GET", "POST"}, s.Method), "method is %q: choose GET or POST", s.Method)
	// RFC 6891, section 6.2.3: smaller sizes mean 512.
	require(s.EDNSSize == 0 || s.EDNSSize >= 512 && s.EDNSSize <= math.MaxUint16, "edns_size is %d: it must be from 512 to 65535", s.EDNSSize)
	_, notSubnet := netip.ParsePrefix(s.Subnet)
	require(s.Subnet == "" || s.Subnet == NoSubnet || notSubnet == nil, "subnet is %q: write it as in 192.0.2.0/24, or none", s.Subnet)
	require(!s.HTTP1 || s.Batch == 0 && s.Pipeline <= 1, "http1 has one request on a connection at a time: leave out batch and pipeline")

	require(!s.Stub || s.Transport == UDP && s.paced() && s.QueriesPerConnection <= 1 && (s.Replay == nil || len(s.Replay.Mix) == 0),
		"stub sends each query over UDP from a port of its own: give it a rate, and leave out transport, mix and queries_per_connection")
	require(!s.FromClients || s.Batch+s.Pipeline == 0 && !s.HoldIdle && s.Threads <= 1 && (s.Replay != nil || s.Connections <= 1),
		"from_clients gives each client a socket of its own: leave out connections, threads, batch, pipeline and hold_idle")
	if r := s.Replay; r != nil {
		require(!s.FromClients || r.Synthetic == nil && !r.OwnAddresses,
			"from_clients takes the addresses from a capture or a log: leave out synthetic and own_addresses")
		require(!r.RecordedTransports || s.Transport == UDP && len(r.Mix) == 0 && r.Synthetic == nil,
			"recorded_transports takes them from a capture or a log: leave out transport, mix and synthetic")
		require(s.Rate == 0, "a replay takes its timing from the capture: leave out the rate, and change its speed")
		require(r.Speed >= 0 && r.Speed <= 1e6, "replay speed is %v: it must be from 0 to 1000000", r.Speed)
		span("replay max_gap", r.MaxGap, MaxDuration)
		var sum float64
		for _, t := range slices.Sorted(maps.Keys(r.Mix)) {
			transport(t)
			require(r.Mix[t] >= 0 && r.Mix[t] <= 1e9, "the mix gives %s the weight %v: it must be from 0 to 1e9", t, r.Mix[t])
			sum += math.Abs(r.Mix[t])
		}
		require(len(r.Mix) == 0 || sum != 0, "every weight in the mix is 0: give one transport more")
		count("replay one_in", r.OneIn, MaxClients)
		if y := r.Synthetic; y != nil {
			rate, clients := float64(y.Rate)*cmp.Or(r.Speed, 1), cmp.Or(y.Clients, DefaultClients)
			require(rate > 0 && rate <= MaxRate, "the synthetic rate is %v: it must be above 0 and at most %d queries a second", rate, MaxRate)
			count("synthetic clients", y.Clients, MaxClients)
			require(r.OneIn <= clients, "one in %d of %d clients is none: lower one_in, or add clients", r.OneIn, clients)
			require(y.Zipf >= 0 && y.Zipf <= 10, "synthetic zipf is %v: it must be from 0 to 10", y.Zipf)
			require(y.Swing >= 0 && y.Swing <= 1, "synthetic swing is %s: it must be from 0 to 100%%", y.Swing)
			span("synthetic period", y.Period, MaxDuration)
			require(y.Swing == 0 || y.Period != 0, "a synthetic swing needs a period, as in 20s")
			require(r.MaxGap == 0, "max_gap shortens a capture's silences: leave it out for synthetic traffic")
		}
	}
	return problems.Err()
}
