package instance

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"dnslab/internal/lab/environment"
	"dnslab/internal/load"
	"dnslab/internal/plan"
	"dnslab/internal/unit"
)

func TestAnUnsealedClusterTakesOnlyHarmlessLines(t *testing.T) {
	servers, _ := New(&Site{Unsealed: true})
	for settings, refused := range map[string]bool{
		`{}`: false,
		`{"plugins": "# Ours\ncache 30 {\n  prefetch 10\n}\n", "forward": "expire 1ms"}`: false,
		`{"plugins": "forward example.org 192.0.2.1"}`:                                   true,
		`{"plugins": "log\nimport /run/dnslab/*.conf"}`:                                  true,
		`{"plugins": "}\nexample.org {\n  grpc . 192.0.2.1"}`:                            true,
		`{"forward": "expire 1s } forward example.org 192.0.2.1 {"}`:                     true,
	} {
		err := servers.Admit(t.Context(), plan.Scenario{Hops: []string{"coredns"}, Servers: map[string]json.RawMessage{"coredns": []byte(settings)}})
		if errors.Is(err, ErrUnsealed) != refused || !refused && err != nil {
			t.Errorf("%s: %v", settings, err)
		}
	}
}

func TestChurnWithoutPortReuse(t *testing.T) {
	single := load.Shape{Transport: load.DoT, Rate: 1200, QueriesPerConnection: 1}
	for _, c := range []struct {
		shape load.Shape
		pods  int
		want  string
	}{
		{single, 1, "pods: 3"},
		{single, 3, ""},
		{load.Shape{Transport: load.DoQ, Rate: 1200, QueriesPerConnection: 1}, 1, ""},
		{load.Shape{Transport: load.TCP, Connections: 1000, Lifetime: unit.Duration(time.Second)}, 1, "pods: 2"},
		{load.Shape{Transport: load.TCP, Connections: 10_000, Rate: 50_000}, 1, ""},
	} {
		s := plan.Scenario{Pods: c.pods}
		s.Load.Shape = c.shape
		if got := whyTooMuchChurn(s, new(Site).churnPerPod()); !strings.HasSuffix(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%+v on %d pods: %q", c.shape, c.pods, got)
		}
	}

	_, inCluster := New(&Site{})
	inCluster.Environment.Load.Runner = environment.Cluster
	var closedLoop load.Outcome
	closedLoop.Total.Seconds, closedLoop.Connections.Opened = 10, 20_000
	for pods, want := range map[int]int{1: 1, 4: 0} {
		if got := inCluster.Warnings(load.Spec{Shape: load.Shape{Transport: load.TCP, Connections: 10}}, closedLoop, pods); len(got) != want {
			t.Errorf("2,000 connections a second from %d pods: %q", pods, got)
		}
	}
}

func TestConnectionsThatTheMachineCannotHoldAreSkipped(t *testing.T) {
	servers, _ := New(&Site{})
	servers.machine.MemoryBytes, servers.machine.OpenFiles = 4e9, 65_536
	for _, c := range []struct {
		transport   load.Transport
		connections int
		want        string
	}{
		{load.DoH, 25_000, ""},
		{load.DoH, 50_000, "6.0 GB"},
		{load.TCP, 50_000, ""},
		{load.TCP, 100_000, "65536 files"},
		{load.UDP, 100_000, ""},
	} {
		s := plan.Scenario{Load: plan.Load{Target: "dnsdist", Shape: load.Shape{Transport: c.transport, Connections: c.connections}}}
		if got := servers.Lacks(s); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%d over %s: %q", c.connections, c.transport, got)
		}
	}
}
