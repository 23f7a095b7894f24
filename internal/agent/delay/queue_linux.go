package delay

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	queueNumber = 53
	// maxHeld is a second's worth of packets at more than one core can forward.
	maxHeld = 250_000
	// batchSize keeps arrivals and releases from holding each other up.
	batchSize = 64
)

// From linux/netfilter/nfnetlink_queue.h, which x/sys lacks.
const (
	messagePacket  = unix.NFNL_SUBSYS_QUEUE << 8
	messageVerdict = unix.NFNL_SUBSYS_QUEUE<<8 | 1
	messageConfig  = unix.NFNL_SUBSYS_QUEUE<<8 | 2

	configCommand, configParameters, configMaxLength, configMask, configFlags = 1, 2, 3, 4, 5

	commandBind, copyMetadata, flagGSO        = 1, 1, 4
	verdictHeader, verdictDrop, verdictAccept = 2, 0, 1
)

var be, host = binary.BigEndian, binary.NativeEndian

// queue is a netfilter queue, of whose packets only the ids are read. It makes the system calls
// itself, since Go's timers and poller would add up to a millisecond to each packet.
type queue struct {
	fd      int
	in, out []byte
}

type attribute struct {
	kind  uint16
	value []byte
}

func openQueue() (*queue, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_NETFILTER)
	if err != nil {
		return nil, err
	}
	q := &queue{fd: fd, in: make([]byte, 4096)}
	// Room for a stall. Whatever is lost for want of it counts as dropped.
	_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, 32<<20)
	_ = unix.SetsockoptInt(fd, unix.SOL_NETLINK, unix.NETLINK_NO_ENOBUFS, 1)
	// Without flagGSO the kernel would cut batches into single packets first.
	_, err = unix.Write(fd, appendMessage(nil, messageConfig,
		attribute{configCommand, []byte{commandBind, 0, 0, 0}}, attribute{configParameters, []byte{0, 0, 0, 0, copyMetadata}},
		attribute{configMaxLength, be.AppendUint32(nil, maxHeld)},
		attribute{configMask, be.AppendUint32(nil, flagGSO)}, attribute{configFlags, be.AppendUint32(nil, flagGSO)}))
	if err == nil {
		// A refusal is there by now. Success has no reply, and a packet read here must not be forgotten.
		if n, _, _ := unix.Recvfrom(fd, q.in, unix.MSG_PEEK); n > 0 && host.Uint16(q.in[4:]) == unix.NLMSG_ERROR {
			err = q.refusal()
		}
	}
	if err != nil {
		q.close()
		return nil, err
	}
	return q, nil
}

func appendMessage(b []byte, kind uint16, attributes ...attribute) []byte {
	start := len(b)
	b = host.AppendUint16(host.AppendUint16(host.AppendUint32(b, 0), kind), unix.NLM_F_REQUEST)
	b = be.AppendUint16(append(host.AppendUint64(b, 0), unix.AF_UNSPEC, unix.NFNETLINK_V0), queueNumber)
	for _, a := range attributes {
		b = append(host.AppendUint16(host.AppendUint16(b, uint16(4+len(a.value))), a.kind), a.value...)
		b = append(b, make([]byte, -len(a.value)&3)...)
	}
	host.PutUint32(b[start:], uint32(len(b)-start))
	return b
}

// refusal reads the error message that q.in holds.
func (q *queue) refusal() error { return syscall.Errno(-int32(host.Uint32(q.in[unix.NLMSG_HDRLEN:]))) }

// arrivals appends the ids of the packets that have come, without waiting for any.
func (q *queue) arrivals(ids []uint32) ([]uint32, error) {
	// The id opens the first attribute, behind netlink's, netfilter's and the attribute's headers.
	const idAt = unix.NLMSG_HDRLEN + 4 + 4
	for range batchSize {
		_, err := unix.Read(q.fd, q.in)
		switch {
		case errors.Is(err, unix.EAGAIN):
			return ids, nil
		case err != nil:
			return ids, err
		case host.Uint16(q.in[4:]) == messagePacket:
			ids = append(ids, be.Uint32(q.in[idAt:]))
		case !errors.Is(q.refusal(), unix.ENOENT): // a packet goes when its link does
			return ids, q.refusal()
		}
	}
	return ids, nil
}

// release sends packets on their way, or drops them. The kernel forwards them within the call.
func (q *queue) release(ids []uint32, fate uint64) error {
	if len(ids) == 0 {
		return nil
	}
	q.out = q.out[:0]
	for _, id := range ids {
		var verdict [8]byte
		be.PutUint64(verdict[:], fate<<32|uint64(id))
		q.out = appendMessage(q.out, messageVerdict, attribute{verdictHeader, verdict[:]})
	}
	_, err := unix.Write(q.fd, q.out)
	return err
}

// await returns when a packet comes, or after a time. An interruption only makes that early.
func (q *queue) await(d time.Duration) {
	limit := unix.NsecToTimespec(int64(d))
	_, _ = unix.Ppoll([]unix.PollFd{{Fd: int32(q.fd), Events: unix.POLLIN}}, &limit, nil)
}

// dropped counts the packets that found the queue or the socket full.
func (q *queue) dropped() (int64, error) {
	text, err := os.ReadFile("/proc/thread-self/net/netfilter/nfnetlink_queue")
	for line := range strings.Lines(string(text)) {
		var number, other, inQueue, inSocket int64
		if _, err := fmt.Sscan(line, &number, &other, &other, &other, &other, &inQueue, &inSocket); err == nil && number == queueNumber {
			return inQueue + inSocket, nil
		}
	}
	return 0, errors.Join(errors.New("the kernel does not say how many packets the queue dropped"), err)
}

func (q *queue) close() { unix.Close(q.fd) }
