package workload

import (
	"net/netip"
	"slices"
)

// route is a source of queries with one of the servers that it asks.
type route struct{ from, to netip.Addr }

// server is what a capture shows of an address that is asked.
type server struct {
	// askers holds its first two sources other than itself, which is enough to tell whether it has any but one.
	askers    []netip.Addr
	recursive bool
}

// routes tells a capture's clients from the resolvers that pass their queries on. A replay of both would ask twice.
type routes struct {
	numbers map[route]uint32
	all     []route
	servers map[netip.Addr]*server
	// stubs holds the routes on which recursion is asked for.
	stubs map[route]bool
}

func newRoutes() *routes {
	return &routes{numbers: map[route]uint32{}, servers: map[netip.Addr]*server{}, stubs: map[route]bool{}}
}

// add notes a query, and returns the number of its route.
func (r *routes) add(way route, recursive bool) uint32 {
	number, known := r.numbers[way]
	if !known {
		number = uint32(len(r.all))
		r.numbers[way], r.all = number, append(r.all, way)
		if r.servers[way.to] == nil {
			r.servers[way.to] = &server{}
		}
		if s := r.servers[way.to]; way.from != way.to && len(s.askers) < 2 {
			s.askers = append(s.askers, way.from)
		}
	}
	if recursive {
		r.stubs[way], r.servers[way.to].recursive = true, true
	}
	return number
}

// passesOn reports whether a route starts at a server that a third party asks.
func (r *routes) passesOn(way route) bool {
	s := r.servers[way.from]
	return s != nil && way.from != way.to && slices.ContainsFunc(s.askers, func(a netip.Addr) bool { return a != way.to })
}

// upstream says for each route whether it carries a resolver's own queries. It needs the whole capture.
func (r *routes) upstream() []bool {
	stubs := map[netip.Addr]bool{}
	for way := range r.stubs {
		if way.from == way.to {
			stubs[netip.Addr{}] = true
		} else if !r.passesOn(way) {
			stubs[way.from] = true
		}
	}
	own := make([]bool, len(r.all))
	for i, way := range r.all {
		// A resolver may ask from an address on which it does not listen, as over IPv6. It then shows by asking,
		// beside its clients and without recursion, servers that nobody else asks.
		s := r.servers[way.to]
		hasClients := len(stubs) > 1 || len(stubs) == 1 && !stubs[way.from]
		own[i] = r.passesOn(way) || hasClients && !s.recursive && len(s.askers) == 1 && way.from != way.to
	}
	// Servers that ask each other in a ring have no clients to be told from.
	if !slices.Contains(own, false) {
		clear(own)
	}
	return own
}
