package capture

import (
	"net/netip"
	"testing"
)

// FuzzReassembly cuts its input into segments and fragments. Each has a byte for its kind, place and length before it.
func FuzzReassembly(f *testing.F) {
	const query = "\x00\x11\x12\x34\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x00\x01\x00\x01"
	f.Add([]byte("\x01\x00\x00" + "\x00\x01\x13" + query + "\x00\x20\x13" + query))
	f.Add([]byte("\x02\x01\x11" + query[2:] + "\x03\x00\x08\x0f\xa0\x00\x35\x00\x19\x00\x00"))
	f.Fuzz(func(t *testing.T, b []byte) {
		r := &Reader{port: 53, datagrams: map[datagramKey]*datagram{}, streams: map[flow]*stream{}}
		toServer := flow{dst: netip.AddrPortFrom(netip.IPv6Loopback(), 53)}
		given := len(b)
		for len(b) >= 3 {
			kind, place, data := b[0], b[1], b[3:min(3+int(b[2]), len(b))]
			if kind&2 == 0 {
				r.segment(toServer, kind&1 != 0, segment{seq: uint32(int8(place)), data: data, missing: int(kind >> 6)})
			} else {
				r.fragment(packet{protocol: 17, data: data}, 1, uint16(place), kind&1 != 0)
			}
			b = b[3+len(data):]
		}
		r.sweep(true)
		for _, m := range r.ready {
			given -= len(m.Wire)
		}
		if given < 0 || r.heldBytes != 0 {
			t.Fatalf("%d more bytes came out than went in, and %d are still held", -given, r.heldBytes)
		}
	})
}
