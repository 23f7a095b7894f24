package capture

import (
	"hash/maphash"
	"time"
)

// repeatWithin is far longer than a packet takes through a host, and far shorter than a client waits to ask again.
const repeatWithin = 500 * time.Microsecond

// recent remembers the latest datagrams. A capture on all interfaces has one for each bridge, bond or VLAN it passed.
type recent struct {
	seed maphash.Seed
	next int
	seen [64]struct {
		flow flow
		sum  uint64
		time int64
	}
}

// repeats notes a datagram, and reports whether it has just been seen.
func (r *recent) repeats(f flow, now int64, data []byte) bool {
	sum := maphash.Bytes(r.seed, data)
	for i := range r.seen {
		if s := &r.seen[i]; s.sum == sum && s.flow == f && time.Duration(now-s.time).Abs() < repeatWithin {
			return true
		}
	}
	s := &r.seen[r.next%len(r.seen)]
	s.flow, s.sum, s.time = f, sum, now
	r.next++
	return false
}
