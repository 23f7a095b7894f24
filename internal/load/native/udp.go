package native

import (
	"net"

	"dnslab/internal/load"
)

// datagramSize is as much of a reply as is read: the header and question, or all of a bare error.
const datagramSize = 1024

// dialUDP makes a connected socket, so the kernel lets through only the server's replies.
func (r *run) dialUDP(c *conn) (link, error) {
	socket, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(r.target.address(load.UDP)))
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
