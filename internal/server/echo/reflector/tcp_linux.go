package reflector

import (
	"encoding/binary"
	"errors"
	"net"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// readSize is the least room that a read has. It holds about a hundred queries.
const readSize = 4096

func serveStreams(listener net.Listener, idle time.Duration, queries *atomic.Int64) error {
	for {
		conn, err := listener.Accept()
		switch {
		case err == nil:
			go serveStream(conn.(*net.TCPConn), idle, queries)
		case errors.Is(err, net.ErrClosed):
			return err
		default:
			// Descriptors have run out, until some connection ends.
			time.Sleep(10 * time.Millisecond)
		}
	}
}

// serveStream answers all the queries of a read with one write. Anything but a query ends the connection.
func serveStream(conn *net.TCPConn, idle time.Duration, queries *atomic.Int64) {
	defer conn.Close()
	raw, err := conn.SyscallConn()
	if err != nil {
		return
	}
	var stream []byte
	// Returning false waits for more, until the deadline. However that ends, the connection does.
	_ = raw.Read(func(fd uintptr) bool {
		for {
			_ = conn.SetDeadline(time.Now().Add(idle))
			stream = slices.Grow(stream, readSize)
			n, errno := carry(unix.SYS_READ, fd, stream[len(stream):cap(stream)])
			if n == 0 {
				return errno != unix.EAGAIN
			}
			stream = stream[:len(stream)+n]
			end, count, valid := answerAll(stream)
			queries.Add(count)
			if send(conn, fd, stream[:end]) != nil || !valid {
				return true
			}
			stream = slices.Delete(stream, 0, end)
		}
	})
}

// answerAll answers the whole messages that a stream starts with, each of which follows its length
// (RFC 1035, section 4.2.2). It says where they end, and stops at one that is no query.
func answerAll(stream []byte) (end int, count int64, valid bool) {
	for end+2 <= len(stream) {
		next := end + 2 + int(binary.BigEndian.Uint16(stream[end:]))
		if next > len(stream) {
			break
		}
		if !answer(stream[end+2 : next]) {
			return end, count, false
		}
		end, count = next, count+1
	}
	return end, count, true
}

func send(conn net.Conn, fd uintptr, answers []byte) error {
	if len(answers) == 0 {
		return nil
	}
	n, _ := carry(unix.SYS_WRITE, fd, answers)
	if n == len(answers) {
		return nil
	}
	// This waits for a client that is slow to read, or meets the error again.
	_, err := conn.Write(answers[n:])
	return err
}

// carry is read or write. It returns how many bytes were carried.
func carry(call, fd uintptr, data []byte) (int, unix.Errno) {
	n, _, errno := unix.RawSyscall(call, fd, uintptr(unsafe.Pointer(&data[0])), uintptr(len(data)))
	if errno != 0 {
		return 0, errno
	}
	return int(n), 0
}
