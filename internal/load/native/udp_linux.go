package native

import (
	"context"
	"encoding/binary"
	"net"
	"os"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// maxDatagrams is the most that one call carries, and that the kernel cuts from one buffer.
const maxDatagrams = 64

// mmsghdr is the kernel's struct of that name, which x/sys lacks.
type mmsghdr struct {
	unix.Msghdr
	length uint32
}

// segmentOption is a control message that asks for a buffer to be cut into datagrams of one size.
type segmentOption struct {
	unix.Cmsghdr
	size [8]byte
}

// datagramBuffers serves all of a run's sockets, under its lock.
type datagramBuffers struct {
	in        [maxDatagrams]mmsghdr
	inVectors [maxDatagrams]unix.Iovec
	replies   [maxDatagrams][datagramSize]byte
	stamps    [maxDatagrams]arrivalStamp

	out        [maxDatagrams]mmsghdr
	outVectors [maxDatagrams]unix.Iovec
	options    [maxDatagrams]segmentOption
	// unsegmented is set once the kernel or the device has refused UDP_SEGMENT.
	unsegmented, probed bool

	// One goroutine reads all sockets through epoll. With one each, the clients of a replay would
	// take more memory than all else.
	epoll  int
	links  map[int32]*udpLink
	events [maxDatagrams]unix.EpollEvent
}

// udpLink is a UDP socket outside the runtime's poller. Its descriptor is used under the run's lock only.
type udpLink struct {
	run  *run
	conn *conn
	fd   int
}

// newUDPLink takes the socket over. It takes mu itself.
func (r *run) newUDPLink(c *conn, socket *net.UDPConn) (link, error) {
	defer socket.Close()
	raw, err := socket.SyscallConn()
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.startPolling(); err != nil {
		return nil, err
	}
	l := &udpLink{run: r, conn: c}
	_ = raw.Control(func(fd uintptr) { l.fd, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) }) // fails only once closed
	if err != nil {
		return nil, err
	}
	stampArrivals(uintptr(l.fd))
	event := &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(l.fd)}
	if err := unix.EpollCtl(r.datagrams.epoll, unix.EPOLL_CTL_ADD, l.fd, event); err != nil {
		unix.Close(l.fd)
		return nil, err
	}
	return l, nil
}

func (l *udpLink) listen() { l.run.datagrams.links[int32(l.fd)] = l }

// startPolling starts the reader, unless it is running.
func (r *run) startPolling() error {
	b := &r.datagrams
	if err := r.ctx.Err(); err != nil || b.links != nil {
		return err
	}
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return err
	}
	_ = unix.SetNonblock(epoll, true) // which makes os.NewFile hand it to the runtime's poller
	file := os.NewFile(uintptr(epoll), "epoll")
	raw, err := file.SyscallConn()
	if err != nil {
		file.Close()
		return err
	}
	b.epoll, b.links = epoll, map[int32]*udpLink{}
	for i := range b.in {
		b.inVectors[i] = unix.Iovec{Base: &b.replies[i][0], Len: datagramSize}
		b.in[i].Msghdr = unix.Msghdr{Iov: &b.inVectors[i], Iovlen: 1, Control: (*byte)(unsafe.Pointer(&b.stamps[i]))}
		b.in[i].SetControllen(int(unsafe.Sizeof(b.stamps[i])))
	}
	r.goroutines.Add(1)
	context.AfterFunc(r.ctx, func() {
		defer r.goroutines.Done()
		file.Close()
	})
	r.goroutines.Go(func() {
		// Returning false waits for the next datagram, until the file is closed.
		_ = raw.Read(func(uintptr) bool {
			for r.poll() {
			}
			return false
		})
	})
	return nil
}

// poll empties the sockets that are ready, and reports whether there may be more. It takes mu itself.
func (r *run) poll() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	b := &r.datagrams
	n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(b.epoll), uintptr(unsafe.Pointer(&b.events)), maxDatagrams, 0, 0, 0)
	if errno != 0 {
		return errno == unix.EINTR
	}
	more := n == maxDatagrams
	for _, event := range b.events[:n] {
		if l := b.links[event.Fd]; l != nil && l.receive() {
			more = true
		}
	}
	return more && r.ctx.Err() == nil
}

func (l *udpLink) send(batch []*query) (sent int, err error) {
	// Queries of one length travel down the network stack as one buffer.
	slices.SortStableFunc(batch, func(a, b *query) int { return len(a.wire) - len(b.wire) })
	b := &l.run.datagrams
	if !b.probed {
		// Kernels before 4.18 would ignore the option and send the queries as one datagram.
		_, err := unix.GetsockoptInt(l.fd, unix.SOL_UDP, unix.UDP_SEGMENT)
		b.probed, b.unsegmented = true, err != nil
	}
	for failures := 0; sent < len(batch); {
		messages := b.arrange(batch[sent:min(len(batch), sent+maxDatagrams)])
		n, _, errno := unix.RawSyscall6(unix.SYS_SENDMMSG, uintptr(l.fd), uintptr(unsafe.Pointer(&b.out)), uintptr(messages), 0, 0, 0)
		switch {
		case errno == 0:
			for _, m := range b.out[:n] {
				sent += int(m.Iovlen)
			}
			failures = 0
		case b.out[0].Iovlen > 1 && (errno == unix.EIO || errno == unix.EINVAL || errno == unix.EMSGSIZE):
			b.unsegmented = true
		case errno == unix.EAGAIN || failures == 3:
			return sent, errno
		default:
			l.bounced(errno)
			failures++
		}
	}
	return sent, nil
}

// arrange fills out with a message for each run of equally long queries, and returns their number.
func (b *datagramBuffers) arrange(batch []*query) (messages int) {
	for i, q := range batch {
		b.outVectors[i].Base = &q.wire[0]
		b.outVectors[i].SetLen(len(q.wire))
		if i == 0 || b.unsegmented || len(q.wire) != len(batch[i-1].wire) || len(q.wire) > 512 {
			b.out[messages].Msghdr = unix.Msghdr{Iov: &b.outVectors[i], Iovlen: 1}
			messages++
			continue
		}
		m, option := &b.out[messages-1], &b.options[messages-1]
		m.Iovlen++
		option.Level, option.Type = unix.SOL_UDP, unix.UDP_SEGMENT
		option.SetLen(unix.CmsgLen(2))
		binary.NativeEndian.PutUint16(option.size[:], uint16(len(q.wire)))
		m.Control = (*byte)(unsafe.Pointer(option))
		m.SetControllen(unix.CmsgSpace(2))
	}
	return messages
}

// receive takes in one call's worth of replies, and reports whether there may be more.
func (l *udpLink) receive() bool {
	r, b := l.run, &l.run.datagrams
	n, _, errno := unix.RawSyscall6(unix.SYS_RECVMMSG, uintptr(l.fd), uintptr(unsafe.Pointer(&b.in)), maxDatagrams, 0, 0, 0)
	switch errno {
	case 0:
	case unix.EAGAIN:
		return false
	default:
		l.bounced(errno)
		r.undelivered(l.conn)
		return true
	}
	clock := time.Now()
	for i, m := range b.in[:n] {
		arrived := r.timeOf(b.stamps[i].of(&m.Msghdr), clock)
		b.in[i].SetControllen(int(unsafe.Sizeof(b.stamps[i])))
		r.receive(l.conn, b.replies[i][:m.length], arrived)
	}
	return n == maxDatagrams
}

// close notes how many replies found the socket's buffer full.
func (l *udpLink) close() {
	l.run.mu.Lock()
	defer l.run.mu.Unlock()
	var info [unix.SK_MEMINFO_VARS]uint32
	size := uint32(unsafe.Sizeof(info))
	_, _, _ = unix.RawSyscall6(unix.SYS_GETSOCKOPT, uintptr(l.fd), unix.SOL_SOCKET, unix.SO_MEMINFO,
		uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&size)), 0)
	l.run.droppedHere += int64(info[unix.SK_MEMINFO_DROPS])
	delete(l.run.datagrams.links, int32(l.fd))
	unix.Close(l.fd)
}
