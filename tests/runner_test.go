//go:build e2e && slow

package tests

import (
	"net/netip"
	"strings"
	"testing"

	"dnslab/internal/lab"
	"dnslab/internal/lab/docker"
)

func TestDockerRunner(t *testing.T) {
	_, err := needImages(t).EnsureCoreDNS(t.Context())
	must(t, err)
	net := newNetwork(t)
	h, neighbour := net.host(t, "laptop", withEngine), net.host(t, "neighbour")
	h.seedLab(t)
	t.Log(h.dnslab(t, 0, "up", "--runner", "docker"))
	if nodes := h.docker(t, "ps", "--all", "--quiet", "--filter", "label="+docker.KindLabel); nodes != "" {
		t.Errorf("there is a Kind node: %s", nodes)
	}

	o := h.bench(t, 0, "bind-coredns", "--profile", "smoke")
	if o.run.Runner != "docker" || o.run.Versions["kubernetes"] != "" || len(o.Scenarios) != len(smoke(t).Scenarios) {
		t.Errorf("%d scenarios ran under %q, with %v", len(o.Scenarios), o.run.Runner, o.run.Versions)
	}
	agrees(t, o.scenario(t, "direct-dot"), "bind")
	agrees(t, o.scenario(t, "coredns-dot-nocache"), "coredns")

	t.Run("a shell", func(t *testing.T) { tryShell(t, h.dnslab) })

	t.Run("instances", func(t *testing.T) { keepsInstancesApart(t, h.bench) })
	t.Run("blocks", func(t *testing.T) { measuresSideBySide(t, h.bench) })

	t.Run("several pods, and a round-trip time", func(t *testing.T) {
		o := h.bench(t, 0, studyFile(t, `
		- {id: far, pods: 3, rtt: 40ms, load: {engine: native, transport: tcp, rate: 300, connections: 6}}`))
		agrees(t, o.scenario(t, "far"), "bind")
		outcome := o.trial(t, "far").Outcome
		if len(outcome.Together.Sent) != 3 || outcome.Measured.Latency[0].HighUS < 40_000 {
			t.Errorf("%+v, and the fastest answer took %d µs", outcome.Together, outcome.Measured.Latency[0].HighUS)
		}
	})

	t.Run("the seal", func(t *testing.T) {
		var l listeners
		l.start(t, neighbour.command(), netip.AddrPortFrom(neighbour.Address, 53).String())
		for _, pod := range []string{"dnslab-load", "dnslab-coredns"} {
			// Even on an ordinary network, the firewall holds.
			h.docker(t, "network", "connect", lab.AccessNetwork, pod+"-network")
			from := func(argv ...string) []string {
				return append([]string{"docker", "--host", h.Docker, "run", "--rm", "--network", "container:" + pod + "-network", loadImage(t)}, argv...)
			}
			l.probe(t, from, "sealed."+pod, false, "@"+neighbour.Address.String())
			h.docker(t, "exec", pod+"-network", "iptables", "-P", "OUTPUT", "ACCEPT")
			l.probe(t, from, "open."+pod, true, "@"+neighbour.Address.String())
			h.dnslab(t, 0, "up")
			l.probe(t, from, "sealed-again."+pod, false, "@"+neighbour.Address.String())
		}
	})

	if said := h.dnslab(t, 2, "up", "--runner", "kind"); !strings.Contains(said, `run "down" first`) {
		t.Errorf("a change of runner gave: %s", said)
	}
	h.dnslab(t, 0, "down")
	if left := h.docker(t, "ps", "--all", "--quiet") + h.docker(t, "network", "ls", "--quiet", "--filter", "label="+docker.Label); left != "" {
		t.Errorf("down left %s", left)
	}
}

func loadImage(t *testing.T) string {
	t.Helper()
	_, state := theLab(t)
	return state.Images["load"]
}
