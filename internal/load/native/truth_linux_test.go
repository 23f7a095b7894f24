//go:build benchmark

package native

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"dnslab/internal/load"
	"dnslab/internal/unit"
)

// latencies holds a mean, a median and a 99th percentile in microseconds.
type latencies [3]int

// TestBenchEnginesLatency sets the engine's latencies against those that a server writes into its replies.
func TestBenchEnginesLatency(t *testing.T) {
	out := json.NewEncoder(os.Stdout)
	var spec load.Spec
	if role := os.Getenv("DNSLAB_TEST_ROLE"); json.Unmarshal([]byte(role), &spec) == nil {
		_ = out.Encode(timeBothWays(t, spec))
		return
	} else if role != "" {
		_ = out.Encode(serveTimed(t, role))
		<-t.Context().Done()
	}
	cores := twoCores(t)
	for _, c := range []struct {
		manner string
		rate   int
	}{
		{"udp", 1000}, {"udp", 30_000}, {"udp", 0},
		{"tcp", 1000}, {"tcp", 0}, {"tcp-batched", 0}, {"tcp-nagle", 0},
	} {
		t.Run(fmt.Sprint(c.manner, c.rate), func(t *testing.T) {
			spec := load.Spec{Shape: load.Shape{Rate: unit.Rate(c.rate), Connections: 4, Duration: second}}
			spec.Transport, spec.Queries = load.Transport(c.manner[:3]), listOf(t)
			_, next := child(t, "TestBenchEnginesLatency", c.manner, "taskset", "-c", cores[0])
			next(&spec.Server)
			role, _ := json.Marshal(spec)
			_, next = child(t, "TestBenchEnginesLatency", string(role), "taskset", "-c", cores[1])
			var got [2]latencies
			next(&got)
			t.Logf("RESULT %s at rate %d, mean, p50 and p99 in µs: %v by the engine, %v in truth",
				c.manner, c.rate, got[0], got[1])
			// Nagle's algorithm holds replies back from any client, so that case has no target.
			if off := got[0][1] - got[1][1]; max(off, -off) > 25+got[1][1]/10 && c.manner != "tcp-nagle" {
				t.Error("the target is a median within 25 µs and a tenth of the true one")
			}
		})
	}
}

// timeBothWays returns the engine's latencies and the true ones.
func timeBothWays(t *testing.T, spec load.Spec) [2]latencies {
	r, err := newRun(spec, unobserved{})
	if err != nil {
		t.Fatal(err)
	}
	defer r.alarm.close()
	if r.source, err = openSource(t.Context(), r.spec); err != nil {
		t.Fatal(err)
	}
	truth := newCounter()
	r.heard = func(query, reply []byte) {
		times := reply[len(query):]
		came, ready := int64(binary.BigEndian.Uint64(times)), int64(binary.BigEndian.Uint64(times[8:]))
		// The server's kernel merges the segments of a busy stream too, so there the time of sending has to do.
		for q := r.oldest; q != nil && r.closedLoop() && spec.Transport == load.TCP; q = q.newer {
			if &q.wire[0] == &query[0] {
				came = r.start.Add(q.origin).UnixNano()
			}
		}
		truth.answer(time.Duration(ready-came), 0)
	}
	if err := r.execute(t.Context()); err != nil {
		t.Fatal(err)
	}
	of := func(tally load.Tally) latencies {
		p50, p99 := quantile(tally, 0.5), quantile(tally, 0.99)
		return latencies{int(1e3 * tally.MeanLatencyMS), int(1e3 * p50), int(1e3 * p99)}
	}
	return [2]latencies{of(r.outcome.Total), of(truth.tally(0))}
}

// serveTimed works 8 µs on each query, and appends to its reply when it came and when it was answered.
// Over TCP it writes each reply at once, or all of a read's together, or leaves that to Nagle's algorithm.
// It returns its address.
func serveTimed(t *testing.T, manner string) string {
	work := func() {
		for began := time.Now(); time.Since(began) < 8*time.Microsecond; {
			continue
		}
	}
	timed := func(query []byte, came int64) []byte {
		reply := binary.BigEndian.AppendUint64(asResponse(query), uint64(came))
		return binary.BigEndian.AppendUint64(reply, uint64(time.Now().UnixNano()))
	}
	if manner == "udp" {
		socket, read := listenStamped(t)
		go func() {
			for query, came, from := read(); query != nil; query, came, from = read() {
				work()
				_, _ = socket.WriteToUDPAddrPort(timed(query, came), from)
			}
		}()
		return socket.LocalAddr().String()
	}
	return serveTCP(t, func(_ int, conn *net.TCPConn) {
		_ = conn.SetNoDelay(manner != "tcp-nagle")
		raw, _ := conn.SyscallConn()
		_ = raw.Control(stampArrivals)
		in := make([]byte, 1<<16) // which takes whole writes
		_ = raw.Read(func(fd uintptr) bool {
			n, came, err := readStamped(fd, in)
			var batch [][]byte
			for query, rest, ok := cutFrame(in[:n]); ok; query, rest, ok = cutFrame(rest) {
				work()
				if manner == "tcp-batched" {
					batch = append(batch, query)
				} else {
					_, _ = writeNow(fd, appendFrame(nil, timed(query, came)))
				}
			}
			var out []byte
			for _, query := range batch {
				out = appendFrame(out, timed(query, came))
			}
			if out != nil {
				_, _ = writeNow(fd, out)
			}
			return n == 0 && !errors.Is(err, unix.EAGAIN)
		})
	})
}
