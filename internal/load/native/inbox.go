package native

import (
	"time"
)

// inbox holds what one read took from a TCP socket, and knows when it came.
//
// The kernel merges a stream's segments and keeps only the last one's time. So what has gathered in a
// pause is handed out in as many pieces as it came in, with their times spread evenly up to that one.
type inbox struct {
	run  *run
	conn *conn

	data  []byte
	taken int
	// The pieces came after from, and the last of them at to.
	pieces, pieceSize int
	from, to          time.Duration
	readAt            time.Duration
	// segments counts all that the socket has had, and noDelay says that the server waits for no ACKs.
	segments uint32
	noDelay  bool
	// arrived is when the piece came that was last handed out.
	arrived time.Duration
}

// fill reads the socket once, and returns how much came. It takes mu itself.
func (in *inbox) fill(fd uintptr) (int, error) {
	// Small at first, since thousands of connections may be idle.
	if size := cap(in.data); len(in.data) == size && size < 1<<16 {
		in.data = make([]byte, 0, max(512, 4*size))
	}
	n, stamp, err := readStamped(fd, in.data[:cap(in.data)])
	in.data, in.taken = in.data[:n], 0
	if n == 0 {
		return 0, err
	}
	r, segments := in.run, 1
	if r.closedLoop() { // no other pauses while it has streams
		before := in.segments
		in.segments, in.noDelay = countSegments(fd)
		segments = int(in.segments - before)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	clock := time.Now()
	in.divide(segments, r.timeOf(stamp, clock), r.clock(clock), r.blind)
	return n, nil
}

// divide times the data that was read now, of whose segments the last came at the given time.
func (in *inbox) divide(segments int, last, now time.Duration, blind blindSpell) {
	// Under Nagle's algorithm the server sent one reply in the pause, and held the others for the ACK.
	// They come in one segment, hard on the read that sent it.
	const ackTakes = 100 * time.Microsecond
	if !in.noDelay && blind.from < in.to && in.to < blind.to && blind.to <= last && last < in.readAt+ackTakes {
		segments = max(segments, len(in.data)/in.pieceSize)
	}
	in.pieces = min(max(1, segments), len(in.data))
	in.pieceSize, in.readAt = len(in.data)/in.pieces, now
	in.from, in.to = blind.earliest(in.to, last), last
}

// take hands out the next piece, or as much of it as fits.
func (in *inbox) take(p []byte) int {
	piece := in.taken*in.pieces/len(in.data) + 1
	end := (piece*len(in.data) + in.pieces - 1) / in.pieces
	n := copy(p, in.data[in.taken:end])
	in.taken += n
	in.arrived = in.from + (in.to-in.from)*time.Duration(piece)/time.Duration(in.pieces)
	return n
}

// timeOf puts the kernel's stamp of an arrival on the run's clock. With no stamp, it came when it was read.
func (r *run) timeOf(stamp int64, read time.Time) time.Duration {
	now := r.clock(read)
	if stamp == 0 {
		return now
	}
	// The stamp is of the wall clock, so only its age is of use.
	return now - max(0, time.Duration(read.UnixNano()-stamp))
}
