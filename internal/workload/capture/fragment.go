package capture

import (
	"bytes"
	"net/netip"
	"slices"

	"github.com/gopacket/gopacket/layers"
)

// maxFragments is enough for the largest datagram at an MTU of 576, seen twice.
const maxFragments = 256

type datagramKey struct {
	src, dst netip.Addr
	id       uint32
	protocol layers.IPProtocol
}

type piece struct {
	offset int
	data   []byte
}

// datagram is an IPv4 or IPv6 packet that waits for fragments.
type datagram struct {
	pieces []piece // by offset
	// size is 0 until the last fragment has come.
	size      int
	seen      int64
	heldBytes int
}

func (r *Reader) fragment(p packet, id uint32, offset int, more bool) {
	r.used = true
	key := datagramKey{p.src, p.dst, id, p.protocol}
	d := r.datagrams[key]
	// IPv4 has few identifiers, so an old fragment must not join a new datagram.
	if d != nil && (r.now-d.seen > int64(patience) || len(d.pieces) == maxFragments) {
		r.abandon(key, d)
		d = nil
	}
	if d == nil {
		d = &datagram{}
		r.datagrams[key] = d
	}
	at, _ := slices.BinarySearchFunc(d.pieces, offset, func(p piece, offset int) int { return p.offset - offset })
	d.pieces = slices.Insert(d.pieces, at, piece{offset, bytes.Clone(p.data)})
	d.seen = r.now
	d.heldBytes += len(p.data) + entryBytes
	r.heldBytes += len(p.data) + entryBytes
	if !more {
		d.size = offset + len(p.data) + p.missing
	}

	covered := 0
	for _, piece := range d.pieces {
		if piece.offset <= covered {
			covered = max(covered, piece.offset+len(piece.data))
		}
	}
	if d.size == 0 || covered < d.size {
		return
	}
	p.data, p.missing = make([]byte, d.size), 0
	for _, piece := range d.pieces {
		copy(after(p.data, piece.offset), piece.data)
	}
	r.forget(key, d)
	// Fragments do not nest.
	if p.skipExtensions(); p.protocol != layers.IPProtocolIPv6Fragment {
		r.transport(p)
	}
}

func (r *Reader) forget(key datagramKey, d *datagram) {
	delete(r.datagrams, key)
	r.heldBytes -= d.heldBytes
}

// abandon counts a loss if the first fragment, which alone has the ports, was for the DNS port.
func (r *Reader) abandon(key datagramKey, d *datagram) {
	r.forget(key, d)
	p := packet{protocol: key.protocol, data: d.pieces[0].data}
	p.skipExtensions()
	if d.pieces[0].offset == 0 && p.protocol == layers.IPProtocolUDP && len(p.data) >= 4 && be.Uint16(p.data[2:]) == r.port {
		r.Losses.Fragmented++
	}
}
