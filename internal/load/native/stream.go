package native

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
)

// streamLink is TCP or DoT: messages after their lengths, answered in any order (RFC 7766).
type streamLink struct {
	run    *run
	conn   *conn
	stream net.Conn
	out    []byte
}

func (l *streamLink) send(batch []*query) (int, error) {
	l.out = l.out[:0]
	for _, q := range batch {
		l.out = appendFrame(l.out, q.wire)
	}
	if _, err := l.stream.Write(l.out); err != nil {
		return 0, err
	}
	return len(batch), nil
}

func (l *streamLink) listen() { l.run.serve(l.conn, l.read) }

func (l *streamLink) read() error {
	// Small at first, since thousands of connections may be idle.
	in := make([]byte, 0, 512)
	var foreign error
	for first := true; ; first = false {
		n, err := l.stream.Read(in[len(in):cap(in)])
		in = in[:len(in)+n]
		if first {
			foreign = foreignProtocol(in)
		}
		filled := len(in) == cap(in)

		now := l.run.now()
		l.run.mu.Lock()
		now = l.run.blind.arrival(l.conn.emptyAt, now)
		reply, rest, ok := cutFrame(in)
		for ; ok; reply, rest, ok = cutFrame(rest) {
			l.run.receive(l.conn, reply, now)
		}
		// An answer may happen to begin as another protocol does.
		if err != nil && !l.conn.served {
			err = cmp.Or(foreign, err)
		}
		l.run.mu.Unlock()
		if err != nil {
			return err
		}
		in = append(in[:0], rest...)
		if filled && cap(in) < 2+65535 {
			in = slices.Grow(in, 2*cap(in))
		}
	}
}

func (l *streamLink) close() { l.stream.Close() }

// socket is a TCP connection whose Write never waits, so that a server that stops reading cannot hold
// up the schedule. What the kernel will not take goes into a backlog, which a goroutine works off.
type socket struct {
	net.Conn
	raw syscall.RawConn
	// gather sends all writes through the backlog, so that those of many goroutines share a system call.
	gather bool
	// caughtUp is called when all that came has been read, and reports whether more is awaited.
	caughtUp func() bool
	// unacknowledged is set from a read until the next write, which carries the ACK.
	unacknowledged atomic.Bool

	mu       sync.Mutex
	backlog  []byte
	draining bool
	drained  sync.WaitGroup
}

func dialSocket(ctx context.Context, address netip.AddrPort, caughtUp func() bool) (*socket, error) {
	// Without keep-alive probes, an idle connection is idle. Go sets TCP_NODELAY by itself.
	conn, err := (&net.Dialer{KeepAlive: -1}).DialTCP(ctx, "tcp", netip.AddrPort{}, address)
	if err != nil {
		return nil, err
	}
	raw, err := conn.SyscallConn()
	if err != nil {
		conn.Close()
		return nil, err
	}
	return &socket{Conn: conn, raw: raw, caughtUp: caughtUp}, nil
}

func (s *socket) Read(p []byte) (n int, err error) {
	if closed := s.raw.Read(func(fd uintptr) bool {
		n, err = readNow(fd, p)
		if !errors.Is(err, syscall.EAGAIN) {
			s.unacknowledged.Store(true)
			return true
		}
		// Under Nagle's algorithm a server holds its next reply until the last is acknowledged. Left to
		// the kernel, that would be by the next query or after 40 ms, and latency would be that wait.
		if s.caughtUp() && s.unacknowledged.Swap(false) {
			acknowledge(fd)
		}
		return false
	}); closed != nil {
		return 0, closed
	}
	if n == 0 && err == nil && len(p) > 0 {
		return 0, io.EOF
	}
	return n, err
}

func (s *socket) Write(p []byte) (n int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.draining {
		if closed := s.raw.Control(func(fd uintptr) {
			if !s.gather {
				s.unacknowledged.Store(false)
				n, err = writeNow(fd, p)
			}
		}); closed != nil {
			return 0, closed
		}
		if n == len(p) || err != nil && !errors.Is(err, syscall.EAGAIN) {
			return n, err
		}
		s.draining = true
		s.drained.Go(s.drain)
	}
	s.backlog = append(s.backlog, p[n:]...)
	return len(p), nil
}

// drain ignores errors: the reader meets them too.
func (s *socket) drain() {
	for {
		runtime.Gosched() // whoever else is about to write goes first
		s.mu.Lock()
		chunk := s.backlog
		s.backlog, s.draining = nil, len(chunk) > 0
		s.mu.Unlock()
		if len(chunk) == 0 {
			return
		}
		_, _ = s.Conn.Write(chunk)
	}
}

func (s *socket) Close() error {
	err := s.Conn.Close()
	// After this, no Write can start another drain.
	s.mu.Lock()
	s.backlog = nil
	s.mu.Unlock()
	s.drained.Wait()
	return err
}
