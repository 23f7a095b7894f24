package native

import (
	"fmt"
	"net"
	"testing"

	"github.com/miekg/dns"

	"dnslab/internal/load"
	"dnslab/internal/load/loadtest"
)

// The counts of queries and ports are those that glibc 2.36 gives.
func TestAStubAsksTwiceAtMost(t *testing.T) {
	t.Parallel()
	type attempts struct {
		name          string
		first, second loadtest.Fault
		// want has the queries and ports at the server, and the good and failed look-ups.
		want [4]int
	}
	silence, failure := loadtest.Fault{Drop: true}, loadtest.Fault{Rcode: dns.RcodeServerFailure}
	together(t, []attempts{
		{name: "an answer", want: [4]int{1, 1, 1, 0}},
		{name: "no such name", first: loadtest.Fault{Rcode: dns.RcodeNameError}, want: [4]int{1, 1, 1, 0}},
		{name: "one silence", first: silence, want: [4]int{2, 1, 1, 0}},
		{"two silences", silence, silence, [4]int{2, 1, 0, 1}},
		{"a late answer", loadtest.Fault{Delay: (1500 * ms).Std()}, silence, [4]int{2, 1, 1, 0}},
		{name: "one failure", first: failure, want: [4]int{2, 2, 1, 0}},
		{"two failures", failure, failure, [4]int{2, 2, 0, 1}},
	}, func(t *testing.T, c attempts) {
		server := loadtest.Start(t, loadtest.Options{Fault: func(q loadtest.Query) loadtest.Fault {
			return []loadtest.Fault{c.first, c.second, {}}[min(2, q.N)]
		}})
		spec := server.Spec(load.Shape{Transport: load.UDP, Stub: true, Rate: 1, Duration: 200 * ms, Timeout: 2400 * ms})
		spec.Course = true
		o, seen := send(t, spec), server.Seen()
		step := o.Course.Steps[0]
		equal(t, c.name, [4]int{seen.Queries, seen.SourcePorts, int(step.Good), int(step.Failed)}, c.want)
		equal(t, c.name+": sent and retried", fmt.Sprint(o.Total.Sent, o.Total.Replies[load.Retried]), fmt.Sprint(1, c.want[0]-1))
		equal(t, c.name+": stalled", o.Total.Stalled == 1, step.Good == 1 && c.want[0] > c.want[1])
	})
}

func TestAStubDoesNotWaitForAClosedPort(t *testing.T) {
	t.Parallel()
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	socket.Close()
	shape := load.Shape{Transport: load.UDP, Stub: true, Rate: 20, Duration: 200 * ms}
	o := send(t, load.Spec{Shape: shape, Server: socket.LocalAddr().String(), Course: true})
	equal(t, "total", countsOf(o.Total), counts{Intended: 4, Sent: 4, Aborted: 4})
	equal(t, "course", fmt.Sprint(o.Course.Steps, o.Total.Replies), "[{0 2 0 0} {0 2 0 0}] map[retried:4]")
}
