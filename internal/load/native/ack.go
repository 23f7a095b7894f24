package native

// Under Nagle's algorithm a server holds its next reply until the last is acknowledged. Left to the
// kernel, that would be by the next query or after 40 ms, and latency would be that wait.

// acknowledgeAll sends the ACK for a socket that has been read to its end, if more is awaited, and reports
// whether to read again at once. It takes mu itself.
func (s *socket) acknowledgeAll(fd uintptr) (again bool) {
	if !s.unacknowledged.Load() || s.inbox.noDelay {
		return false
	}
	in, r := s.inbox, s.inbox.run
	r.mu.Lock()
	defer r.mu.Unlock()
	// One segment in a whole pause may have the others behind it, which should join this batch.
	lone := r.blind.justEnded(in.readAt) && in.pieces == 1 && in.to < r.blind.to
	switch {
	case in.conn.link == nil:
	case in.conn.outstanding == 0:
		return false
	case r.closedLoop() && !lone:
		// An ACK costs as much as a write, and the driver's next write may carry it.
		r.owed = append(r.owed, s)
		r.alarm.ring()
		return false
	}
	s.unacknowledged.Store(false)
	acknowledge(fd)
	return lone
}

// acknowledgeOwed sends the ACKs that no write has carried.
func (r *run) acknowledgeOwed() {
	for _, s := range r.owed {
		if s.unacknowledged.Swap(false) {
			_ = s.raw.Control(acknowledge) // fails only once closed
		}
	}
	clear(r.owed)
	r.owed = r.owed[:0]
}
