package native

import (
	"net"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"dnslab/internal/load"
	"dnslab/internal/load/loadtest"
	"dnslab/internal/unit"
)

// The server always has one query unanswered, so no new query can carry the ACK for its last reply. It
// looks for that ACK sooner than the kernel's delay of 40 ms would bring it.
func TestRepliesAreAcknowledgedWhileMoreAreAwaited(t *testing.T) {
	t.Parallel()
	const rounds = 20
	prompt := make(chan int, 1)
	address := serveTCP(t, func(_ int, conn *net.TCPConn) {
		raw, _ := conn.SyscallConn()
		acknowledged := 0
		defer func() { prompt <- acknowledged }()
		var held []byte
		for n := 0; ; n++ {
			query, err := readFrame(conn)
			if err != nil {
				return
			}
			if held != nil {
				_, _ = conn.Write(appendFrame(nil, asResponse(held)))
				time.Sleep(25 * time.Millisecond)
				_ = raw.Control(func(fd uintptr) {
					// A new connection's first segments are acknowledged at once anyway.
					if info, _ := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO); n > rounds && info.Unacked == 0 {
						acknowledged++
					}
				})
			}
			held = query
		}
	})
	shape := load.Shape{Transport: load.TCP, Rate: 30, Duration: 2 * rounds * second / 30, Timeout: 500 * ms}
	send(t, load.Spec{Server: address, Shape: shape})
	within(t, "replies acknowledged before the next query", <-prompt, rounds/2, rounds)
}

// The generator stands still while the replies come, as it does in a pause.
func TestRepliesAreTimedByTheirArrival(t *testing.T) {
	t.Parallel()
	const stall = 2 * time.Second
	together(t, []load.Transport{load.UDP, load.TCP, load.DoT, load.DoH}, func(t *testing.T, transport load.Transport) {
		together(t, []unit.Rate{0, 1}, func(t *testing.T, rate unit.Rate) {
			server := loadtest.Start(t, loadtest.Options{Fault: func(loadtest.Query) loadtest.Fault {
				return loadtest.Fault{Delay: 500 * time.Millisecond}
			}})
			shape := load.Shape{Transport: transport, Rate: rate, InFlight: 1, Warmup: 400 * ms, Duration: 50 * ms}
			o := sendWatched(t, server.Spec(shape), &watcher{each: func(i load.Interval) {
				if i.Warmup && i.Sent > 0 { // a stall would hold up a handshake, which does count
					time.Sleep(stall)
				}
			}})
			equal(t, "total", countsOf(o.Total), allAnswered(1))
			handshakeMS, _ := o.Connections.Handshake.QuantileMS(0.5, 0)
			within(t, "latency", o.Total.MeanLatencyMS, 500, handshakeMS+float64(stall.Milliseconds()))
		})
	})
}

func TestOnlyAServerWithoutNagleIsTakenForOne(t *testing.T) {
	t.Parallel()
	together(t, []bool{false, true}, func(t *testing.T, noDelay bool) {
		accepted := make(chan *net.TCPConn)
		conn, err := net.Dial("tcp", serveTCP(t, func(_ int, conn *net.TCPConn) {
			accepted <- conn
			<-t.Context().Done()
		}))
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		server, reply, seen := <-accepted, make([]byte, 100), false
		_ = server.SetNoDelay(noDelay)
		raw, _ := conn.(*net.TCPConn).SyscallConn()
		_ = raw.Control(func(fd uintptr) {
			for i := 0; i < 5000 && !seen; i++ {
				_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_QUICKACK, 0) // as when it sends queries
				_, _ = server.Write(reply)
				_, _, _ = readStamped(fd, make([]byte, 4096))
				if i%5 == 0 {
					acknowledge(fd)
				}
				_, seen = countSegments(fd)
			}
		})
		equal(t, "taken to wait for no ACKs", seen, noDelay)
	})
}
