package native

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// streamLink is TCP or DoT: messages after their lengths, answered in any order (RFC 7766).
type streamLink struct {
	run    *run
	conn   *conn
	stream net.Conn
	inbox  *inbox
	out    []byte
	// foreign names the protocol of the server's first bytes, if they do not look like DNS.
	foreign error
	begun   bool
}

func (l *streamLink) send(batch []*query) (int, error) {
	if len(batch) == 0 {
		return 0, nil
	}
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
	err := l.run.readStream(l.stream, l.inbox, l.take)
	l.run.mu.Lock()
	defer l.run.mu.Unlock()
	// An answer may happen to begin as another protocol does.
	if !l.conn.served {
		return cmp.Or(l.foreign, err)
	}
	return err
}

func (l *streamLink) take(in []byte, now time.Duration) ([]byte, error) {
	if !l.begun {
		l.begun, l.foreign = true, foreignProtocol(in)
	}
	reply, rest, ok := cutFrame(in)
	for ; ok; reply, rest, ok = cutFrame(rest) {
		l.run.receive(l.conn, reply, now)
	}
	return rest, nil
}

func (l *streamLink) close() { l.stream.Close() }

// taker acts on the whole messages at the front of a stream, which came at the given time, and returns the rest.
type taker func(in []byte, now time.Duration) (rest []byte, err error)

// readStream gives all that comes to take, until either fails. It takes mu itself.
func (r *run) readStream(stream io.Reader, box *inbox, take taker) error {
	// Small at first, since thousands of connections may be idle.
	in := make([]byte, 0, 512)
	for {
		n, ended := stream.Read(in[len(in):cap(in)])
		in = in[:len(in)+n]
		filled := len(in) == cap(in)

		r.mu.Lock()
		rest, broken := take(in, box.arrived)
		r.mu.Unlock()
		if err := cmp.Or(broken, ended); err != nil {
			return err
		}
		in = append(in[:0], rest...)
		if filled && cap(in) < 2+65535 {
			in = slices.Grow(in, 2*cap(in))
		}
	}
}

// socket is a TCP connection whose Write never waits, so that a server that stops reading cannot hold
// up the schedule. What the kernel will not take goes into a backlog, which a goroutine works off.
type socket struct {
	net.Conn
	raw   syscall.RawConn
	inbox *inbox
	// unacknowledged is set from a read until the next write, which carries the ACK.
	unacknowledged atomic.Bool

	mu       sync.Mutex
	backlog  []byte
	draining bool
	drained  sync.WaitGroup
}

func dialSocket(ctx context.Context, source netip.Addr, address netip.AddrPort, in *inbox) (*socket, error) {
	// Without keep-alive probes, an idle connection is idle. Go sets TCP_NODELAY by itself.
	dialer := net.Dialer{KeepAlive: -1}
	// A socket that is bound first cannot take a port in TIME_WAIT, so only one with an address of its own is.
	if source.IsValid() {
		dialer.LocalAddr = net.TCPAddrFromAddrPort(netip.AddrPortFrom(source, 0))
	}
	conn, err := dialer.DialContext(ctx, "tcp", address.String())
	if err != nil {
		return nil, err
	}
	raw, err := conn.(*net.TCPConn).SyscallConn()
	if err != nil {
		conn.Close()
		return nil, err
	}
	_ = raw.Control(stampArrivals) // fails only once closed
	return &socket{Conn: conn, raw: raw, inbox: in}, nil
}

func (s *socket) Read(p []byte) (int, error) {
	if s.inbox.taken == len(s.inbox.data) {
		if err := s.await(); err != nil {
			return 0, err
		}
	}
	return s.inbox.take(p), nil
}

// await fills the inbox.
func (s *socket) await() (err error) {
	var n int
	if closed := s.raw.Read(func(fd uintptr) bool {
		n, err = s.inbox.fill(fd)
		for errors.Is(err, syscall.EAGAIN) {
			if !s.acknowledgeAll(fd) {
				return false
			}
			n, err = s.inbox.fill(fd)
		}
		s.unacknowledged.Store(true)
		return true
	}); closed != nil {
		return closed
	}
	if n == 0 && err == nil {
		return io.EOF
	}
	return err
}

func (s *socket) Write(p []byte) (n int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.draining {
		if closed := s.raw.Control(func(fd uintptr) {
			s.unacknowledged.Store(false)
			n, err = writeNow(fd, p)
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
