//go:build benchmark

package native

import (
	"cmp"
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"dnslab/internal/load"
)

// measurement is what a generator process reports.
type measurement struct {
	Outcome      load.Outcome
	CPUSeconds   float64
	PeakRSSBytes uint64
}

// TestReplayHolds50000QPS replays ten seconds of 1,000 clients.
func TestReplayHolds50000QPS(t *testing.T) {
	const rate, seconds = 50_000, 10
	m := replayOnOneCore(t, load.Shape{Replay: &load.Replay{}}, func() string { return captureOf(t, rate*seconds, 1000, every(time.Second/rate)) })
	total := m.Outcome.Total
	equal(t, "sent", total.Sent, rate*seconds)
	within(t, "answers a second", total.QPS(), 0.99*rate, 1.01*rate)
	for _, i := range m.Outcome.Intervals[:min(seconds-1, len(m.Outcome.Intervals))] {
		within(t, "sent in one second", i.Sent, 0.99*rate, 1.01*rate)
	}
}

// TestReplayStreamsFromDisk takes 200 s. It has more clients than sockets, which is the dearest case.
func TestReplayStreamsFromDisk(t *testing.T) {
	const n = 10_000_000
	m := replayOnOneCore(t, load.Shape{Replay: &load.Replay{Speed: 5}}, func() string { return captureOf(t, n, 100_000, every(100*time.Microsecond)) })
	equal(t, "intended", m.Outcome.Total.Intended, n)
	within(t, "sent", m.Outcome.Total.Sent, 0.99*n, n)
	within(t, "peak resident MB", float64(m.PeakRSSBytes)/1e6, 1, 300)
}

// TestSyntheticHolds135000QPS makes up ten seconds of 50,000 clients.
func TestSyntheticHolds135000QPS(t *testing.T) {
	const rate = 135_000
	m := replayOnOneCore(t, load.Shape{Duration: 10 * second, Replay: &load.Replay{Synthetic: &load.Synthetic{Rate: rate, Clients: 50_000}}},
		func() string { return listOf(t) })
	within(t, "sent", m.Outcome.Total.Sent, 0.99*10*rate, 1.01*10*rate)
}

// replayOnOneCore pins a generator process to one core and a reflector to another.
// Those processes come through here as well, and do not return.
func replayOnOneCore(t *testing.T, shape load.Shape, queries func() string) (m measurement) {
	switch role := os.Getenv("DNSLAB_TEST_ROLE"); role {
	case "":
	case "reflector":
		reflectQueries(t)
	default:
		generate(t, role)
		syscall.Exit(0)
	}
	cores := twoCores(t)
	shape.Transport = load.UDP
	spec := load.Spec{Shape: shape, Queries: queries()}
	_, next := child(t, t.Name(), "reflector", "taskset", "-c", cores[0])
	next(&spec.Server)
	m = generateOn(t, os.Args[0], cores[1], spec)
	total := m.Outcome.Total
	t.Logf("%d sent and %d answered of %d in %.2f s (%.0f QPS), p50 %.3f ms, p99 %.3f ms, mean burst %.1f, %.1f CPU-seconds, peak %.0f MB resident, warnings %q",
		total.Sent, total.Answered, total.Intended, total.Seconds, total.QPS(), quantile(total, 0.5), quantile(total, 0.99),
		m.Outcome.Burst.Mean, m.CPUSeconds, float64(m.PeakRSSBytes)/1e6, m.Outcome.Warnings)
	return m
}

// twoCores names one core for a server and one for a generator.
func twoCores(t *testing.T) []string {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil || runtime.NumCPU() < 2 {
		t.Skip("this needs two cores")
	}
	var cores []string
	for core := 0; len(cores) < 2; core++ {
		if allowed.IsSet(core) {
			cores = append(cores, strconv.Itoa(core))
		}
	}
	return cores
}

// generateOn sends a load from a process of a test binary's, which is pinned to a core.
func generateOn(t *testing.T, binary, core string, spec load.Spec) (m measurement) {
	role, _ := json.Marshal(spec)
	cmd := exec.CommandContext(t.Context(), "taskset", "-c", core, binary, "-test.run=^TestReplayHolds50000QPS$")
	cmd.Env, cmd.Stderr = append(os.Environ(), "DNSLAB_TEST_ROLE="+string(role)), os.Stderr
	out, err := cmd.Output()
	if err := cmp.Or(err, json.Unmarshal(out, &m)); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	m.CPUSeconds = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	return m
}

func generate(t *testing.T, specJSON string) {
	var spec load.Spec
	if err := json.Unmarshal([]byte(specJSON), &spec); err != nil {
		t.Fatal(err)
	}
	o := send(t, spec)
	self, _ := procfs.Self()
	status, _ := self.NewStatus()
	_ = json.NewEncoder(os.Stdout).Encode(measurement{Outcome: o, PeakRSSBytes: status.VmHWM})
}

// reflectQueries is the cheapest server there is, so that the generator is what gets measured.
func reflectQueries(t *testing.T) {
	socket, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	_ = socket.SetReadBuffer(4 << 20)
	_ = json.NewEncoder(os.Stdout).Encode(socket.LocalAddr().String())
	for wire := make([]byte, 512); ; {
		n, from, err := socket.ReadFromUDPAddrPort(wire)
		if err != nil {
			t.Fatal(err)
		}
		wire[2] |= flagQR
		_, _ = socket.WriteToUDPAddrPort(wire[:n], from)
	}
}
