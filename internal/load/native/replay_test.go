package native

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"dnslab/internal/load"
	"dnslab/internal/load/loadtest"
	"dnslab/internal/workload"
)

// captureOf writes a cleaned capture of n queries, in which client c asks for qc.test.
func captureOf(t *testing.T, n, clients int, at func(i int) time.Duration) string {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	write := func(fill func(*bufio.Writer)) string {
		file, err := os.Create(filepath.Join(t.TempDir(), "queries.pcap"))
		must(err)
		out := bufio.NewWriter(file)
		fill(out)
		must(out.Flush())
		must(file.Close())
		return file.Name()
	}
	packets := make([][]byte, clients)
	for c := range packets {
		buffer := gopacket.NewSerializeBuffer()
		must(gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{FixLengths: true},
			&layers.IPv4{Version: 4, Protocol: layers.IPProtocolUDP, SrcIP: net.IP{10, byte(c >> 16), byte(c >> 8), byte(c)}, DstIP: net.IP{192, 0, 2, 53}},
			&layers.UDP{SrcPort: 4000, DstPort: 53}, gopacket.Payload(message(t, fmt.Sprintf("q%d.test.", c), 1))))
		packets[c] = buffer.Bytes()
	}
	raw := write(func(out *bufio.Writer) {
		w := pcapgo.NewWriterNanos(out)
		must(w.WriteFileHeader(65535, layers.LinkTypeRaw))
		for i := range n {
			p := packets[i%clients]
			must(w.WritePacket(gopacket.CaptureInfo{Timestamp: time.Unix(1e9, 0).Add(at(i)), CaptureLength: len(p), Length: len(p)}, p))
		}
	})
	defer os.Remove(raw)
	return write(func(out *bufio.Writer) {
		_, err := workload.Options{}.Clean(t.Context(), out, raw, workload.Capture)
		must(err)
	})
}

func every(gap time.Duration) func(int) time.Duration {
	return func(i int) time.Duration { return time.Duration(i) * gap }
}

func TestReplayTiming(t *testing.T) {
	t.Parallel()
	server := loadtest.Start(t, loadtest.Options{})
	// 21 queries over 2 s, an hour's silence, and one more.
	path := captureOf(t, 22, 5, func(i int) time.Duration {
		return time.Duration(min(i, 20))*100*time.Millisecond + time.Duration(i/21)*time.Hour
	})
	together(t, []string{"duration ends first", "capture ends first"}, func(t *testing.T, name string) {
		spec := server.Spec(load.Shape{Transport: load.UDP, Replay: &load.Replay{}, Duration: 550 * ms})
		want, seconds := int64(6), 0.55
		if name == "capture ends first" {
			spec.Duration, spec.Replay, want, seconds = 0, &load.Replay{Speed: 4, MaxGap: 200 * ms}, 22, 0.7
		}
		spec.Queries = path
		o := send(t, spec)
		equal(t, "total", countsOf(o.Total), allAnswered(want))
		within(t, "seconds", o.Total.Seconds, seconds, seconds+1)
	})
}

func TestReplayGivesEachClientItsOwnConnection(t *testing.T) {
	t.Parallel()
	transports := map[int]load.Transport{}
	server := loadtest.Start(t, loadtest.Options{Fault: func(q loadtest.Query) loadtest.Fault {
		if before, ok := transports[number(q)]; ok && before != q.Transport {
			t.Errorf("client %d used %s and %s", number(q), before, q.Transport)
		}
		transports[number(q)] = q.Transport
		return loadtest.Fault{}
	}})
	mix := map[load.Transport]float64{load.UDP: 3, load.TCP: 1, load.DoT: 1, load.DoH: 1, load.DoQ: 1, load.DoH3: 0}
	spec := server.Spec(load.Shape{Transport: load.UDP, Replay: &load.Replay{Mix: mix}})
	spec.Queries = captureOf(t, 120, 40, every(3*time.Millisecond))
	o, seen := send(t, spec), server.Seen()
	equal(t, "total", countsOf(o.Total), allAnswered(120))
	equal(t, "source ports", seen.SourcePorts, 40)
	equal(t, "transports", len(seen.ByTransport), 5)
	equal(t, "connections", int(o.Connections.Opened), 40-seen.ByTransport[load.UDP]/3)
}

func TestReplayWarnsWhenClientsShare(t *testing.T) {
	t.Parallel()
	server := loadtest.Start(t, loadtest.Options{})
	spec := server.Spec(load.Shape{Transport: load.UDP, Connections: 7, Replay: &load.Replay{}})
	spec.Queries = captureOf(t, 60, 30, every(time.Millisecond))
	o := send(t, spec)
	equal(t, "total", countsOf(o.Total), allAnswered(60))
	equal(t, "source ports", server.Seen().SourcePorts, 7)
	warned(t, o, "more than 7 clients")
}
