package capture

import (
	"bytes"
	"net/netip"

	"github.com/gopacket/gopacket/ip6defrag"
	"github.com/gopacket/gopacket/layers"
)

type datagramKey struct {
	src, dst netip.Addr
	id       uint32
	protocol layers.IPProtocol
}

// datagram is an IPv4 or IPv6 packet that waits for fragments.
type datagram struct {
	// Each has a defragmenter of its own, which could not say what it holds or discards. IPv4's offsets are the same.
	fragments *ip6defrag.IPv6Defragmenter
	// toServer says that the first fragment, which alone has the ports, was for the DNS port.
	toServer  bool
	seen      int64
	heldBytes int
}

// fragment takes one whose offset counts in 8 bytes.
func (r *Reader) fragment(p packet, id uint32, offset uint16, more bool) {
	r.used = true
	key := datagramKey{p.src, p.dst, id, p.protocol}
	// IPv4 has few identifiers, so an old fragment must not join a new datagram.
	if d := r.datagrams[key]; d != nil && r.now-d.seen > int64(patience) {
		r.forget(key)
	}
	if r.datagrams[key] == nil {
		r.datagrams[key] = &datagram{fragments: ip6defrag.NewIPv6Defragmenter()}
	}
	d, size := r.datagrams[key], len(p.data)+3*entryBytes
	d.seen, d.heldBytes, r.heldBytes = r.now, d.heldBytes+size, r.heldBytes+size
	header := &layers.IPv6Fragment{FragmentOffset: offset, MoreFragments: more}
	header.Payload = bytes.Clone(p.data)
	if offset == 0 {
		p := p
		p.skipExtensions()
		d.toServer = p.protocol == layers.IPProtocolUDP && len(p.data) >= 4 && be.Uint16(p.data[2:]) == r.port
	}
	if p.missing > 0 {
		return
	}
	if whole := d.fragments.DefragIPv6(&layers.IPv6{}, header); whole != nil {
		p.data, d.toServer = whole.Payload, false
		r.forget(key)
		// Fragments do not nest.
		if p.skipExtensions(); p.protocol != layers.IPProtocolIPv6Fragment {
			r.transport(p)
		}
	}
}

// forget counts a loss, unless the datagram was for another port or has been passed on.
func (r *Reader) forget(key datagramKey) {
	if r.datagrams[key].toServer {
		r.Losses.Fragmented++
	}
	r.heldBytes -= r.datagrams[key].heldBytes
	delete(r.datagrams, key)
}
