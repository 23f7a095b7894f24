package reflector

import (
	"cmp"
	"context"
	"math"
	"net"
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// batchSize is the most datagrams that one call carries.
const batchSize = 64

// header is the kernel's struct mmsghdr. The batches of x/net/ipv4 would allocate an address for each query.
type header struct {
	unix.Msghdr
	length uint32
}

// batch has each answer leave from the buffer, and for the address, that its query came with.
type batch struct {
	in, out               [batchSize]header
	inVectors, outVectors [batchSize]unix.Iovec
	clients               [batchSize]unix.RawSockaddrInet4
	messages              [batchSize][math.MaxUint16]byte
}

func newBatch() *batch {
	b := new(batch)
	for i := range b.in {
		b.inVectors[i].Base = &b.messages[i][0]
		b.inVectors[i].SetLen(len(b.messages[i]))
		b.in[i].Name, b.in[i].Namelen = (*byte)(unsafe.Pointer(&b.clients[i])), unix.SizeofSockaddrInet4
		b.in[i].Iov, b.in[i].Iovlen = &b.inVectors[i], 1
		b.out[i].Iov, b.out[i].Iovlen, b.out[i].Namelen = &b.outVectors[i], 1, unix.SizeofSockaddrInet4
	}
	return b
}

// serveDatagrams has one of the sockets among which the kernel shares out the clients of an address.
func serveDatagrams(ctx context.Context, address string, queries *atomic.Int64) error {
	config := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) (err error) {
		share := func(fd uintptr) { err = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_REUSEPORT, 1) }
		controlErr := raw.Control(share)
		return cmp.Or(controlErr, err)
	}}
	socket, err := config.ListenPacket(ctx, "udp4", address)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { socket.Close() })
	raw, err := socket.(*net.UDPConn).SyscallConn()
	if err != nil {
		return err
	}
	b := newBatch()
	// Returning false waits for the next datagram, until the socket is closed.
	return raw.Read(func(fd uintptr) bool {
		for full := true; full; {
			full = b.exchange(fd, queries) == batchSize
		}
		return false
	})
}

// exchange answers what is waiting, and returns how many datagrams it took in.
func (b *batch) exchange(fd uintptr, queries *atomic.Int64) int {
	received, answers := transfer(unix.SYS_RECVMMSG, fd, b.in[:]), 0
	for i := range received {
		if message := b.messages[i][:b.in[i].length]; answer(message) {
			b.out[answers].Name, b.outVectors[answers].Base = b.in[i].Name, &message[0]
			b.outVectors[answers].SetLen(len(message))
			answers++
		}
	}
	queries.Add(int64(answers))
	for sent := 0; sent < answers; {
		// An answer that the kernel refuses is lost, and the rest go on.
		sent += max(1, transfer(unix.SYS_SENDMMSG, fd, b.out[sent:answers]))
	}
	return received
}

// transfer is recvmmsg or sendmmsg. It returns how many datagrams were carried.
func transfer(call, fd uintptr, headers []header) int {
	n, _, errno := unix.RawSyscall6(call, fd, uintptr(unsafe.Pointer(&headers[0])), uintptr(len(headers)), 0, 0, 0)
	if errno != 0 {
		return 0
	}
	return int(n)
}
