// Package load is the contract between load engines and everything that uses them.
package load

import (
	"net/netip"
	"slices"

	"dnslab/internal/unit"
)

// Transport is how queries travel.
type Transport string

// The transports.
const (
	UDP  Transport = "udp"
	TCP  Transport = "tcp"
	DoT  Transport = "dot"
	DoH  Transport = "doh"
	DoQ  Transport = "doq"
	DoH3 Transport = "doh3"
)

// PlainDoH stands, among a server's ports, for the one that takes DoH without TLS.
const PlainDoH Transport = "doh-plain"

// Encrypted reports whether the transport uses TLS.
func (t Transport) Encrypted() bool { return t != UDP && t != TCP && t != PlainDoH }

// Shape is the part of a load that a study chooses. A zero value means the engine's default.
type Shape struct {
	Transport Transport `json:"transport"`
	// Rate is the offered rate. Zero is a closed loop: as fast as answers come back.
	Rate unit.Rate `json:"rate,omitempty"`
	// Arrivals is "constant" or "poisson".
	Arrivals string `json:"arrivals,omitempty"`
	// Connections is the number of connections, or of sockets over UDP.
	Connections int `json:"connections,omitempty"`
	// InFlight caps outstanding queries. Zero is 100 in a closed loop, and no cap under a rate.
	InFlight int `json:"in_flight,omitempty"`
	Threads  int `json:"threads,omitempty"`
	// Warmup precedes Duration on the same connections, and is left out of Outcome.Measured.
	Warmup   unit.Duration `json:"warmup,omitempty"`
	Duration unit.Duration `json:"duration"`
	// Timeout is how long a query waits before it is lost.
	Timeout unit.Duration `json:"timeout,omitempty"`

	// Batch is how many queries a closed loop sends on a connection together, before it takes the next.
	Batch int `json:"batch,omitempty"`
	// Pipeline caps outstanding queries on one connection.
	Pipeline             int           `json:"pipeline,omitempty"`
	Lifetime             unit.Duration `json:"lifetime,omitempty"`
	QueriesPerConnection int           `json:"queries_per_connection,omitempty"`
	IdleTimeout          unit.Duration `json:"idle_timeout,omitempty"`
	// HoldIdle opens every connection, sends one query on it and keeps it open until the end.
	HoldIdle bool `json:"hold_idle,omitempty"`
	// Resume turns TLS session resumption on.
	Resume bool `json:"resume,omitempty"`
	// Method is "POST" (the default) or "GET", for DoH.
	Method string `json:"method,omitempty"`
	// HTTP1 has DoH use HTTP/1.1, and PlainHTTP leaves out its TLS.
	HTTP1     bool `json:"http1,omitempty"`
	PlainHTTP bool `json:"plain_http,omitempty"`
	// EDNSSize is the advertised UDP size. It and the next five set a part of each query, which is otherwise
	// as it was recorded. A list's queries have RD and nothing else.
	EDNSSize int `json:"edns_size,omitempty"`
	// DNSSEC is the DO bit.
	DNSSEC  *bool `json:"dnssec,omitempty"`
	RD      *bool `json:"rd,omitempty"`
	CD      *bool `json:"cd,omitempty"`
	Cookies *bool `json:"cookies,omitempty"`
	// Subnet is a client subnet, or NoSubnet.
	Subnet string `json:"subnet,omitempty"`
	// RandomLabel puts a new random label in front of each query's name, so that no cache has it.
	RandomLabel bool `json:"random_label,omitempty"`
	// Stub asks as glibc does. Timeout then covers both attempts.
	Stub bool `json:"stub,omitempty"`
	// ReconnectAt closes every connection at this time after the start, and opens them again at once.
	ReconnectAt unit.Duration `json:"reconnect_at,omitempty"`
	// FromClients sends each query from the address that it was recorded from. The sender must be where the server
	// is, and have every address.
	FromClients bool `json:"from_clients,omitempty"`
	// Replay takes timing and clients from a capture.
	Replay *Replay `json:"replay,omitempty"`
}

// NoSubnet takes the client subnet out of each query.
const NoSubnet = "none"

// DO reports whether the load sets the DO bit.
func (s Shape) DO() bool { return s.DNSSEC != nil && *s.DNSSEC }

// Encrypts reports whether the load uses TLS over a transport.
func (s Shape) Encrypts(t Transport) bool { return s.PortFor(t).Encrypted() }

// PortFor says which of a server's ports the load uses for a transport.
func (s Shape) PortFor(t Transport) Transport {
	if t == DoH && s.PlainHTTP {
		return PlainDoH
	}
	return t
}

// AsRecorded reports whether each query takes the transport that it was recorded on.
func (s Shape) AsRecorded() bool { return s.Replay != nil && s.Replay.RecordedTransports }

// Over names the load's transport for people.
func (s Shape) Over() string {
	switch {
	case s.AsRecorded():
		return "the recorded transports"
	case s.Transport != DoH:
	case s.HTTP1 && s.PlainHTTP:
		return "doh (HTTP/1.1, without TLS)"
	case s.HTTP1:
		return "doh (HTTP/1.1)"
	case s.PlainHTTP:
		return "doh (without TLS)"
	}
	return string(s.Transport)
}

// Transports lists those that the load may use.
func (s Spec) Transports() []Transport {
	return slices.DeleteFunc(slices.Clone(Transports), func(t Transport) bool {
		switch {
		case s.AsRecorded():
			return t.Encrypted() && s.Ports[t] == 0
		case s.Replay != nil && len(s.Replay.Mix) > 0:
			return s.Replay.Mix[t] == 0
		}
		return t != s.Transport
	})
}

// Replay says how a capture or a log is played.
type Replay struct {
	// Speed scales time: 2 plays twice as fast. Zero is 1. For synthetic traffic it multiplies the rate
	// and nothing else.
	Speed float64 `json:"speed,omitempty"`
	// MaxGap shortens longer silences to this.
	MaxGap unit.Duration `json:"max_gap,omitempty"`
	// Mix gives each client a transport, by weight. Empty is Shape.Transport for all.
	Mix map[Transport]float64 `json:"mix,omitempty"`
	// RecordedTransports sends each query over the one that it came on. Without a port for that, it takes TCP.
	RecordedTransports bool `json:"recorded_transports,omitempty"`
	// OwnAddresses asks the lab for Spec.Sources.
	OwnAddresses bool `json:"own_addresses,omitempty"`
	// OneIn keeps one client in this many, with all of its queries. Zero keeps all.
	OneIn int `json:"one_in,omitempty"`
	// Synthetic makes the traffic up from the seed, in place of reading a capture. Spec.Queries is
	// then a list, with the most popular question first.
	Synthetic *Synthetic `json:"synthetic,omitempty"`
}

// Synthetic is made-up traffic: many clients with Poisson arrivals and Zipf popularity.
type Synthetic struct {
	// Rate is the mean rate of all clients together, before Replay.OneIn.
	Rate unit.Rate `json:"rate"`
	// Clients is how many ask, all equally often. Zero is DefaultClients.
	Clients int `json:"clients,omitempty"`
	// Zipf is the exponent of popularity. Zero is 1.
	Zipf float64 `json:"zipf,omitempty"`
	// Swing moves the rate up and down by this share of the mean, once in each Period.
	Swing  unit.Share    `json:"swing,omitempty"`
	Period unit.Duration `json:"period,omitempty"`
}

// Phase is a named part of a load. Its times count from the start, warm-up included.
type Phase struct {
	Name string        `json:"name"`
	From unit.Duration `json:"from"`
	To   unit.Duration `json:"to"`
}

// Spec is a load that is ready to run. Its paths are those of the machine that sends it.
type Spec struct {
	Shape
	Engine string `json:"engine"`
	// Server is an address and port, never a name.
	Server string `json:"server"`
	// Ports gives the port of each transport in a replay's mix. One that is missing uses Server's.
	Ports map[Transport]int `json:"ports,omitempty"`
	// Sources is a range of the sender's own IPv4 addresses, from which each client of a replay gets one.
	Sources netip.Prefix `json:"sources,omitzero"`
	// Queries is a cleaned file: a list, sent in a loop, or for a replay a capture.
	Queries string `json:"queries"`
	// Clients goes with FromClients. It is a file of 16 bytes for each of Queries: the address of its client.
	Clients string `json:"clients,omitempty"`
	// ServerName is what the certificate must name. Empty is Server's address.
	ServerName string `json:"server_name,omitempty"`
	// CAFile holds the authorities to trust. Empty is the system's.
	CAFile   string `json:"ca_file,omitempty"`
	Insecure bool   `json:"insecure,omitempty"`
	// KeyExchange is one of KeyExchanges, and is all that the native engine offers. Empty puts x25519 first.
	KeyExchange string `json:"key_exchange,omitempty"`
	// Path is the DoH path or URI template. Empty is /dns-query.
	Path string `json:"path,omitempty"`
	Seed uint64 `json:"seed,omitempty"`
	// Phases are tallied apart, in Outcome.Phases. They may overlap. Only the native engine takes them.
	Phases []Phase `json:"phases,omitempty"`
	// Course asks for Outcome.Course, which only the native engine gives.
	Course bool `json:"course,omitempty"`
	// MaxRate is the most queries that may leave in any one second, or zero. Those that would pass it
	// are intended, but not sent. Only the native engine takes it.
	MaxRate int `json:"max_rate,omitempty"`
	// InTurns has the load sent in the turns that its observer gives.
	InTurns bool `json:"in_turns,omitempty"`
	// Part, from zero, says which of Parts generators this is. Split sets them.
	Part  int `json:"part,omitempty"`
	Parts int `json:"parts,omitempty"`
}

// Columns are the user's choice of a table's columns: each a heading, a number from 1, or "none".
// The header chooses those that are empty.
type Columns struct {
	// Format names that of the file, in place of what its content shows.
	Format      string `json:"format,omitempty"`
	NameColumn  string `json:"name_column,omitempty"`
	TypeColumn  string `json:"type_column,omitempty"`
	CountColumn string `json:"count_column,omitempty"`
}

// Route says how a recorded client reaches a server on loopback: by its own family of addresses.
func Route(client netip.Addr, server netip.AddrPort) (netip.Addr, netip.AddrPort) {
	if !client.Is6() {
		return client, server
	}
	if client.IsLinkLocalUnicast() {
		client = client.WithZone("lo")
	}
	return client, netip.AddrPortFrom(netip.IPv6Loopback(), server.Port())
}
