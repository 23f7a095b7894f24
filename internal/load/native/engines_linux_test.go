//go:build benchmark

package native

import (
	"encoding/json"
	"fmt"
	"math"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"
	"unsafe"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"dnslab/internal/load"
	"dnslab/internal/load/loadtest"
	"dnslab/internal/unit"
)

// release is the commit whose engine is the yardstick.
const release = "356cc16"

// TestBenchEnginesAgainstTheRelease sets the cost of an answer in a closed loop against the release's, in pairs.
func TestBenchEnginesAgainstTheRelease(t *testing.T) {
	if os.Getenv("DNSLAB_TEST_ROLE") == "server" {
		server := loadtest.Start(t, loadtest.Options{})
		_ = json.NewEncoder(os.Stdout).Encode(server.Spec(load.Shape{Transport: load.UDP}))
		<-t.Context().Done()
	}
	const pairs = 8
	cores, binaries := twoCores(t), [2]string{os.Args[0], buildRelease(t)}
	var spec load.Spec
	_, next := child(t, t.Name(), "server", "taskset", "-c", cores[0])
	next(&spec)
	spec.Queries, spec.Connections, spec.InFlight = listOf(t), 4, 100
	for _, transport := range []load.Transport{load.UDP, load.TCP, load.DoT} {
		spec.Transport, spec.Server = transport, fmt.Sprint("127.0.0.1:", spec.Ports[transport])
		var logs []float64
		for pair := range pairs {
			var perCPUSecond [2]float64
			for _, side := range []int{pair % 2, 1 - pair%2} {
				// A load of a moment shows what the process's start and the handshakes cost.
				spec.Duration = ms
				start := generateOn(t, binaries[side], cores[1], spec)
				spec.Duration = 2 * second
				m := generateOn(t, binaries[side], cores[1], spec)
				answers := m.Outcome.Total.Answered - start.Outcome.Total.Answered
				perCPUSecond[side] = float64(answers) / (m.CPUSeconds - start.CPUSeconds)
			}
			logs = append(logs, math.Log(perCPUSecond[0]/perCPUSecond[1]))
		}
		mean, deviation := stat.MeanStdDev(logs, nil)
		margin := distuv.StudentsT{Sigma: stat.StdErr(deviation, pairs), Nu: pairs - 1}.Quantile(0.975)
		t.Logf("RESULT %s answers per generator CPU-second, over those of %s: %.2f (%.2f to %.2f)",
			transport, release, math.Exp(mean), math.Exp(mean-margin), math.Exp(mean+margin))
		if !(mean+margin >= 0) {
			t.Errorf("%s: the target is no worse than the release", transport)
		}
	}
}

// buildRelease returns this package's test binary as of the release.
func buildRelease(t *testing.T) string {
	dir := t.TempDir()
	archive, binary := filepath.Join(dir, "release.tar"), filepath.Join(dir, "release.test")
	for _, step := range [][]string{
		{"git", "-C", "../../..", "archive", "-o", archive, release},
		{"tar", "-C", dir, "-xf", archive},
		{"go", "-C", dir, "test", "-c", "-tags", "benchmark", "-o", binary, "./internal/load/native"},
	} {
		if out, err := exec.CommandContext(t.Context(), step[0], step[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("building the release, which needs the whole git history: %v: %v\n%s", step, err, out)
		}
	}
	return binary
}

// TestBenchEnginesPacing sends into a sink that never answers, and sets each arrival against the schedule.
func TestBenchEnginesPacing(t *testing.T) {
	const seconds, names = 4, 1000
	if role := os.Getenv("DNSLAB_TEST_ROLE"); role != "" {
		rate, _ := strconv.Atoi(role)
		sink(t, rate, rate*seconds, names)
		return
	}
	cores := twoCores(t)
	for _, c := range []struct {
		kind        string
		rate, ports int
		target      float64
	}{
		{"paced", 5000, 1, 0.99}, {"paced", 50_000, 1, 0.99}, {"paced", 200_000, 1, 0.99},
		{"replayed", 50_000, names, 0.99}, {"replayed", 200_000, 4, 0.99},
		// Each of these datagrams takes the whole network stack by itself, so the kernel is what is measured.
		{"replayed", 200_000, names, 0},
	} {
		t.Run(fmt.Sprint(c.kind, c.rate, "from", c.ports), func(t *testing.T) {
			n := c.rate * seconds
			spec := load.Spec{Shape: load.Shape{Transport: load.UDP, Connections: c.ports}}
			if c.kind == "paced" {
				spec.Rate, spec.Duration, spec.Queries = unit.Rate(c.rate), seconds*second, listOf(t)
			} else {
				spec.Replay = &load.Replay{}
				spec.Queries = captureOf(t, n, names, every(time.Second/time.Duration(c.rate)))
			}
			_, next := child(t, "TestBenchEnginesPacing", strconv.Itoa(c.rate), "taskset", "-c", cores[0])
			next(&spec.Server)
			m := generateOn(t, os.Args[0], cores[1], spec)
			var got punctuality
			next(&got)
			share := float64(got.OnTime) / float64(n)
			t.Logf("RESULT %s UDP at %d a second from %d ports: %d of %d arrived, %.2f%% within 1 ms of their time, "+
				"a median of %v late; mean burst %.2f, %.0f%% of a core, %.0f MB",
				c.kind, c.rate, c.ports, got.Arrived, n, 100*share, got.Median,
				m.Outcome.Burst.Mean, 100*m.CPUSeconds/seconds, float64(m.PeakRSSBytes)/1e6)
			if share < c.target {
				t.Errorf("the target is %v%%", 100*c.target)
			}
		})
	}
}

// punctuality is what a sink reports.
type punctuality struct {
	Arrived, OnTime int
	Median          time.Duration
}

// sink takes in n queries that go round the names q0.test and on, and times them by the kernel's stamps.
// The schedule is taken to begin as late as it can without any query being early.
func sink(t *testing.T, rate, n, names int) {
	socket, read := listenStamped(t)
	late, rounds := make([]time.Duration, 0, n), make([]int, names)
	out := json.NewEncoder(os.Stdout)
	_ = out.Encode(socket.LocalAddr().String())

	for len(late) < n {
		wire, came, _ := read()
		if wire == nil {
			break
		}
		if len(late) == 0 {
			_ = socket.SetReadDeadline(time.Now().Add(time.Duration(n/rate+2) * time.Second))
		}
		name, _ := strconv.Atoi(string(wire[headerSize+2:][:wire[headerSize]-1]))
		due := time.Duration(rounds[name]*names+name) * time.Second / time.Duration(rate)
		rounds[name]++
		late = append(late, time.Duration(came)-due)
	}
	if len(late) == 0 {
		t.Fatal("nothing arrived")
	}
	slices.Sort(late)
	onTime, _ := slices.BinarySearch(late, late[0]+time.Millisecond)
	_ = out.Encode(punctuality{len(late), onTime, late[len(late)/2] - late[0]})
}

// listenStamped returns a UDP socket, and a function that reads a datagram with the time of its arrival, or nil.
func listenStamped(t *testing.T) (*net.UDPConn, func() ([]byte, int64, netip.AddrPort)) {
	socket, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	_ = socket.SetReadBuffer(4 << 20)
	raw, _ := socket.SyscallConn()
	_ = raw.Control(stampArrivals)
	var stamp arrivalStamp
	wire, control := make([]byte, 512), unsafe.Slice((*byte)(unsafe.Pointer(&stamp)), unsafe.Sizeof(stamp))
	return socket, func() ([]byte, int64, netip.AddrPort) {
		n, _, _, from, err := socket.ReadMsgUDPAddrPort(wire, control)
		if err != nil {
			return nil, 0, from
		}
		return wire[:n], stamp.Nano(), from
	}
}
