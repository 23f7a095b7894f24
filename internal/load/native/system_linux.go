package native

import (
	"os"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The calls here are raw: they never block for long, and telling the scheduler about a call wakes its
// monitor thread, which on one core costs more than the call.

// alarm wakes the driver. Go's own timers sleep in whole milliseconds on Linux, which would be most of
// a query's latency; a timerfd wakes the runtime's poller on time.
type alarm struct {
	rings chan struct{}
	fd    uintptr
	file  *os.File
	done  chan struct{}
}

func newAlarm() (*alarm, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	a := &alarm{rings: make(chan struct{}, 1), fd: uintptr(fd), file: os.NewFile(uintptr(fd), "timerfd"), done: make(chan struct{})}
	raw, err := a.file.SyscallConn()
	if err != nil {
		a.file.Close()
		return nil, err
	}
	go func() {
		defer close(a.done)
		// Setting the timer clears it, so it need not be read.
		_ = raw.Read(func(uintptr) bool { a.ring(); return false })
	}()
	return a, nil
}

// set replaces the time of the next ring.
func (a *alarm) set(after time.Duration) {
	spec := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(max(after, 1)))} // zero would disarm it
	_, _, _ = unix.RawSyscall6(unix.SYS_TIMERFD_SETTIME, a.fd, 0, uintptr(unsafe.Pointer(&spec)), 0, 0, 0)
}

func (a *alarm) close() {
	a.file.Close()
	<-a.done
}

// holdProcessor sleeps without handing over to the runtime, whose poller would wake for every packet.
// It reports whether that kept replies from being read, as it does if there is no other processor.
func holdProcessor(d time.Duration) bool {
	spec := unix.NsecToTimespec(int64(d))
	_, _, _ = unix.RawSyscall(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&spec)), 0, 0)
	return runtime.GOMAXPROCS(0) == 1
}

// acknowledge sends a delayed ACK now. With an even value the kernel goes on delaying later ones.
func acknowledge(fd uintptr) {
	once := int32(2)
	_, _, _ = unix.RawSyscall6(unix.SYS_SETSOCKOPT, fd, unix.IPPROTO_TCP, unix.TCP_QUICKACK,
		uintptr(unsafe.Pointer(&once)), unsafe.Sizeof(once), 0)
}

// arrivalStamp is the control message in which the kernel says when a packet came.
type arrivalStamp struct {
	unix.Cmsghdr
	unix.Timespec
}

// of returns the stamp of the message that was read, in nanoseconds of the wall clock, or zero if it has none.
func (s *arrivalStamp) of(message *unix.Msghdr) int64 {
	if message.Controllen == 0 {
		return 0
	}
	return s.Nano()
}

// stampArrivals asks for a socket's arrivalStamps.
func stampArrivals(fd uintptr) {
	_ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1)
}

// readStamped reads a stream, and gives the stamp of the last segment that it read from.
func readStamped(fd uintptr, p []byte) (int, int64, error) {
	var stamp arrivalStamp
	vector := unix.Iovec{Base: &p[0]}
	vector.SetLen(len(p))
	message := unix.Msghdr{Iov: &vector, Iovlen: 1, Control: (*byte)(unsafe.Pointer(&stamp))}
	message.SetControllen(int(unsafe.Sizeof(stamp)))
	n, _, errno := unix.RawSyscall(unix.SYS_RECVMSG, fd, uintptr(unsafe.Pointer(&message)), 0)
	if errno != 0 {
		return 0, 0, errno
	}
	return int(n), stamp.of(&message), nil
}

// countSegments says how many segments with data a connection has received, and whether they rule out Nagle's
// algorithm, under which each short one but the first needs a segment from this side.
func countSegments(fd uintptr) (received uint32, noDelay bool) {
	const leastFull, inHandshake = 536, 16
	var info unix.TCPInfo
	size := uint32(unsafe.Sizeof(info))
	_, _, _ = unix.RawSyscall6(unix.SYS_GETSOCKOPT, fd, unix.IPPROTO_TCP, unix.TCP_INFO,
		uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&size)), 0)
	mostUnderNagle := info.Bytes_received/leastFull + uint64(info.Segs_out) + inHandshake
	return info.Data_segs_in, uint64(info.Data_segs_in) > mostUnderNagle
}

func writeNow(fd uintptr, p []byte) (int, error) {
	n, _, errno := unix.RawSyscall(unix.SYS_WRITE, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)))
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
