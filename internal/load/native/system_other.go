//go:build !linux

package native

import (
	"errors"
	"net"
	"syscall"
	"time"
)

// alarm wakes the driver. With kqueue, Go's own timers are fine enough.
type alarm struct {
	rings chan struct{}
	timer *time.Timer
}

func newAlarm() (*alarm, error) {
	a := &alarm{rings: make(chan struct{}, 1)}
	a.timer = time.AfterFunc(never, a.ring)
	return a, nil
}

func (a *alarm) set(after time.Duration) { a.timer.Reset(after) }

func (a *alarm) close() { a.timer.Stop() }

// holdProcessor never keeps replies from being read.
func holdProcessor(d time.Duration) bool {
	time.Sleep(d)
	return false
}

// acknowledge does nothing: only Linux lets a program send a delayed ACK early.
func acknowledge(uintptr) {}

// stampArrivals does nothing, so replies are timed when they are read.
func stampArrivals(uintptr) {}

func readStamped(fd uintptr, p []byte) (int, int64, error) {
	n, err := syscall.Read(int(fd), p)
	return max(n, 0), 0, err
}

func countSegments(uintptr) (received uint32, noDelay bool) { return 0, false }

func writeNow(fd uintptr, p []byte) (int, error) {
	n, err := syscall.Write(int(fd), p)
	return max(n, 0), err
}

// datagramBuffers is empty, since datagrams go one to a call here.
type datagramBuffers struct{}

// udpLink is a UDP socket.
type udpLink struct {
	run    *run
	conn   *conn
	socket *net.UDPConn
}

func (r *run) newUDPLink(c *conn, socket *net.UDPConn) (link, error) {
	return &udpLink{run: r, conn: c, socket: socket}, nil
}

func (l *udpLink) send(batch []*query) (int, error) {
	for i, q := range batch {
		if _, err := l.socket.Write(q.wire); err != nil {
			l.bounced(err)
			if _, err := l.socket.Write(q.wire); err != nil {
				return i, err
			}
		}
	}
	return len(batch), nil
}

func (l *udpLink) listen() { l.run.serve(l.conn, l.read) }

func (l *udpLink) read() error {
	reply := make([]byte, datagramSize)
	for {
		n, err := l.socket.Read(reply)
		if errors.Is(err, net.ErrClosed) {
			return err
		}
		now := l.run.now()
		l.run.mu.Lock()
		if err != nil {
			l.bounced(err)
			l.run.undelivered(l.conn)
		} else {
			l.run.receive(l.conn, reply[:n], now)
		}
		l.run.mu.Unlock()
	}
}

func (l *udpLink) close() { l.socket.Close() }
