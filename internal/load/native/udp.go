package native

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"time"

	"dnslab/internal/load"
)

// datagramSize is as much of a reply as is read: more than servers send in one datagram.
const datagramSize = 4096

// localUDP is nil where the system chooses.
func localUDP(source netip.Addr) *net.UDPAddr {
	if !source.IsValid() {
		return nil
	}
	return net.UDPAddrFromAddrPort(netip.AddrPortFrom(source, 0))
}

// dialUDP makes a connected socket, so the kernel lets through only the server's replies.
func (r *run) dialUDP(c *conn) (link, error) {
	source, server := load.Route(c.slot.source, r.target.address(load.UDP))
	socket, err := net.DialUDP("udp", localUDP(source), net.UDPAddrFromAddrPort(server))
	if err != nil {
		return nil, err
	}
	// Room for the burst after a stall. The system may grant less, which is no reason to stop.
	_ = socket.SetReadBuffer(4 << 20)
	_ = socket.SetWriteBuffer(4 << 20)
	return r.newUDPLink(c, socket)
}

// bounced reports an ICMP error, which a connected socket hands to whichever call comes next.
// The query that caused it goes on to time out.
func (l *udpLink) bounced(err error) {
	server := l.run.target.address(load.UDP)
	l.run.blame("Queries to " + server.String() + " over udp came back undelivered: " + explain(err) + ".")
}

// openFirstSockets opens the sockets of the clients in a replay's first second, before the load starts. Nearly
// every query is then a new client's, and a socket takes as long as ten queries. It takes mu itself.
func (r *run) openFirstSockets(ctx context.Context) {
	const mostQueries = loopQueries
	s := r.spec
	// The timers of a socket run from when it is opened.
	if !r.byClient() || r.pool != nil || s.Lifetime != 0 || s.IdleTimeout != 0 ||
		!slices.Contains(s.Transports(), load.UDP) {
		return
	}
	ahead, err := openSource(ctx, s)
	if err != nil {
		return // the load reads the same file, and reports what is wrong with it
	}
	defer ahead.close()
	for range mostQueries {
		p, err := ahead.next()
		if err != nil || p.at >= min(time.Second, r.end) {
			return
		}
		if slot := r.slotOf(p.sender); slot.transport == load.UDP && slot.conn == nil {
			r.connect(r.newConn(slot, 0, 0), 0)
		}
	}
}
