package native

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"math"
	"net/netip"
	"time"

	"dnslab/internal/load"
	"dnslab/internal/workload/capture"
)

// poolSize is enough source ports for a server to spread them over its threads. A socket for each
// synthetic client would cost two system calls a query, which is worth it only where each has an address.
const poolSize = 64

// slot is one client: it has one connection at a time, and remembers its own TLS session.
type slot struct {
	transport load.Transport
	// source is the zero value where the system chooses.
	source   netip.Addr
	cookie   []byte
	conn     *conn
	sessions tls.ClientSessionCache
	// stagger shifts the ends of this slot's lifetimes against the other slots'.
	stagger     time.Duration
	idleTimeout time.Duration
	// redialAt keeps a dead server from being dialled in a tight loop.
	redialAt    time.Duration
	outstanding int
	// fallback carries this slot's truncated queries.
	fallback *slot
	queued   bool
	// used is set by an answer within the warm-up.
	used   bool
	behind *slot
}

// slots chooses the slot for each query: in turn, or in a replay by the client.
type slots struct {
	// first and last are the ends of the queue of slots that have room.
	first, last *slot
	// share is the most queries in a row that a slot takes, and left how many the first has yet to.
	share, left int
	// onDemand adds a slot when none has room, as a client of HTTP/1.1 opens another connection.
	onDemand bool

	// all leaves out those for retries.
	all []*slot

	// clients holds the first slot of each. One that was recorded over several transports has more in others.
	clients     map[uint32]*slot
	others      map[capture.Sender]*slot
	addresses   *addresses
	byTransport map[load.Transport][]*slot
	maxClients  int
	sharing     bool
	// pool holds the sockets that synthetic UDP clients share, and poolTurn counts the bursts on them.
	pool     []*slot
	poolTurn int
}

// byClient reports whether a query goes on the slot of its client, and not on the next that has room.
func (r *run) byClient() bool { return r.spec.Replay != nil || r.spec.FromClients }

func (r *run) makeSlots() {
	if r.byClient() {
		// Linux has 28,232 ephemeral ports by default. A tenth of the descriptors is left for TCP retries.
		r.maxClients = min(r.descriptors*9/10, 25_000)
		if r.addresses = newAddresses(r.spec.Sources); r.addresses != nil || r.spec.FromClients {
			r.maxClients = min(r.descriptors*9/10, 100_000)
		}
		if r.spec.Replay != nil && r.spec.Connections != 0 {
			r.maxClients = r.spec.Connections
		}
		r.clients, r.byTransport = map[uint32]*slot{}, map[load.Transport][]*slot{}
		r.others = map[capture.Sender]*slot{}
		if r.spec.Replay != nil && r.spec.Replay.Synthetic != nil && r.addresses == nil {
			size := min(poolSize, r.maxClients)
			if len(r.spec.Replay.Mix) == 0 {
				size = cmp.Or(r.spec.Connections, size)
			}
			for range size {
				r.pool = append(r.pool, r.newSlot(load.UDP))
			}
		}
		return
	}
	if r.closedLoop() && !r.spec.HoldIdle && r.spec.Pipeline == 0 && r.spec.QueriesPerConnection == 0 {
		r.share = r.spec.InFlight / r.spec.Connections
	}
	for i := range r.spec.Connections {
		s := r.newSlot(r.spec.Transport)
		s.stagger = r.spec.Lifetime.Std() / time.Duration(r.spec.Connections) * time.Duration(i)
		r.requeue(s)
	}
}

func (r *run) newSlot(t load.Transport) *slot {
	s := &slot{transport: t, idleTimeout: r.spec.IdleTimeout.Std()}
	if r.spec.Resume && t.Encrypted() {
		s.sessions = tls.NewLRUClientSessionCache(1)
	}
	r.all = append(r.all, s)
	return s
}

// overTCP returns the slot on which s asks again after a truncated answer (RFC 7766, section 5).
func (s *slot) overTCP() *slot {
	if s.fallback == nil {
		s.fallback = &slot{transport: load.TCP, source: s.source, idleTimeout: brieflyIdle}
	}
	return s.fallback
}

// brieflyIdle is how long a client that otherwise asks over UDP keeps a TCP connection.
const brieflyIdle = time.Second

// requeue puts a slot at the back of the queue, if it has room.
func (r *run) requeue(s *slot) {
	full := r.spec.Pipeline != 0 && s.outstanding >= r.spec.Pipeline
	// A closed loop waits for a spent connection to end, which keeps their number exact.
	// An open loop must not wait, so there the next one may overlap it.
	spent := r.closedLoop() && s.conn != nil && r.spent(s.conn)
	if s.queued || full || spent || r.byClient() {
		return
	}
	s.queued, s.behind = true, nil
	if r.first == nil {
		r.first = s
	} else {
		r.last.behind = s
	}
	r.last = s
}

// pick returns the slot for the source's current query, or nil if it has to wait.
func (r *run) pick() *slot {
	if r.spec.InFlight != 0 && r.outstanding >= r.spec.InFlight {
		return nil
	}
	if r.byClient() {
		return r.slotOf(r.next.sender)
	}
	if r.first == nil && r.onDemand && len(r.all) < min(ownStreamLimit, r.descriptors) {
		r.requeue(r.newSlot(r.spec.Transport))
	}
	s := r.first
	if s == nil {
		return nil
	}
	switch room := r.spec.InFlight - r.outstanding; {
	case r.left > 0:
	case r.spec.Batch > 0 && room < r.spec.Batch:
		return nil
	case r.spec.Batch > 0:
		r.left = r.spec.Batch
	case r.share > 1:
		// A refill is cut into as few equal parts as the share allows, since each takes a write.
		r.left = room / ((room + r.share - 1) / r.share)
	}
	r.left = max(0, r.left-1)
	if r.left == 0 {
		r.first, s.queued = s.behind, false
	}
	return s
}

func (r *run) slotOf(by sender) *slot {
	from, client := by.Sender, by.Client
	from.Transport = r.transportOf(from)
	first := r.clients[client]
	if first != nil && first.transport == from.Transport {
		return first
	} else if s := r.others[from]; s != nil {
		return s
	}
	t := from.Transport
	if t == load.UDP && r.pool != nil {
		return r.pool[r.poolTurn%len(r.pool)]
	}
	if peers := r.byTransport[t]; len(r.all)-len(r.pool) >= r.maxClients && len(peers) > 0 {
		if !r.sharing {
			r.sharing = true
			r.warn(fmt.Sprintf("The replay has more than %d clients, so some share a source address and port, or a connection. "+
				"The limit comes from the connections setting, or else from open files and ports.", r.maxClients))
		}
		return peers[int(uniform(0, uint64(client))*float64(len(peers)))]
	}
	s := r.newSlot(t)
	s.source = by.address
	s.stagger = time.Duration(spread(r.spec.Seed, client, math.Sqrt2) * float64(r.spec.Lifetime))
	if t == load.TCP && r.spec.AsRecorded() {
		s.idleTimeout = cmp.Or(s.idleTimeout, brieflyIdle)
	}
	if first != nil {
		r.others[from], s.source = s, first.source
	} else if r.clients[client] = s; r.addresses != nil {
		s.source = r.addresses.next(from.Neighbour)
	}
	r.byTransport[t] = append(r.byTransport[t], s)
	return s
}

func (r *run) transportOf(from capture.Sender) load.Transport {
	t := from.Transport
	switch {
	case r.spec.Replay == nil:
		return r.spec.Transport
	case !r.spec.Replay.RecordedTransports || t == "":
		return transportOf(&r.spec.Shape, r.spec.Seed, from.Client)
	case t.Encrypted() && r.spec.Ports[t] == 0:
		r.warn("Queries that were recorded over " + string(t) + " went over tcp, since the server's port for that is unknown.")
		return load.TCP
	}
	return t
}
