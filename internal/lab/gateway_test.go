package lab

import (
	"net/netip"
	"strings"
	"testing"

	"dnslab/internal/lab/environment"
	"dnslab/internal/lab/instance"
	"dnslab/internal/load"
	"dnslab/internal/server"
)

func apart() environment.Environment {
	return environment.Environment{
		Servers: environment.Servers{Docker: "ssh://a", Address: netip.MustParseAddr("10.0.0.4")},
		Load:    environment.Load{Runner: environment.Kind, Docker: "ssh://b", From: []netip.Prefix{netip.MustParsePrefix("10.0.0.5/32")}},
	}
}

func TestEveryPodsPortLeadsToItsServer(t *testing.T) {
	subnet := netip.MustParsePrefix("10.53.52.0/22")
	gateway := apart().Servers.Address
	all, pool := routes(subnet, gateway), instance.NewPool(subnet, gateway)
	for _, c := range []struct {
		server       string
		further      int
		transport    load.Transport
		pod          int
		port, target string
	}{
		{"bind", 0, load.UDP, 0, "53/udp", "10.53.53.53:53/10.53.53.2-10.53.53.13"},
		{"bind", 0, load.DoT, 1, "863/tcp", "10.53.53.53:853/10.53.53.14-10.53.53.25"},
		{"dnsdist", 0, load.DoH, 3, "2473/tcp", "10.53.53.55:443/10.53.53.38-10.53.53.49"},
		{"haproxy", 0, load.DoH3, 4, "5443/udp", "10.53.53.58:443/10.53.53.2-10.53.53.13"},
		{"knot", 0, load.DoQ, 0, "6853/udp", "10.53.53.59:853/10.53.53.2-10.53.53.13"},
		{"internet", 0, load.TCP, 0, "11053/tcp", "10.53.53.64:53/10.53.53.2-10.53.53.13"},
		{"bind", 1, load.DoT, 1, "8863/tcp", "10.53.53.61:853/10.53.53.14-10.53.53.25"},
		{"haproxy", 1, load.DoH3, 0, "9443/udp", "10.53.53.62:443/10.53.53.2-10.53.53.13"},
	} {
		located, err := pool.Locate(server.ID{Kind: c.server, Further: c.further})
		if err != nil {
			t.Fatal(err)
		}
		part := located.FromPods.Aim(load.Spec{Part: c.pod, Shape: load.Shape{Transport: c.transport}})
		number, _, _ := strings.Cut(c.port, "/")
		if part.Server != "10.0.0.4:"+number || part.Ports[c.transport] != int(netip.MustParseAddrPort(part.Server).Port()) || all[c.port] != c.target {
			t.Errorf("%+v: the pod asks %s (%v), and the port leads to %q", c, part.Server, part.Ports, all[c.port])
		}
	}
	// Two servers on one port would be one route.
	want := 0
	for _, offer := range pool.Offers() {
		want += len(offer.FromPods.Ports) * len(offer.FromPods.Offsets)
	}
	if len(all) != want {
		t.Errorf("%d routes, want %d", len(all), want)
	}
}

func TestAddressChecks(t *testing.T) {
	host := func(address string) []netip.Addr { return []netip.Addr{netip.MustParseAddr(address)} }
	inPods := apart()
	inPods.Servers.Address = netip.MustParseAddr("10.244.0.4")
	for name, c := range map[string]struct {
		e             environment.Environment
		servers, load []netip.Addr
		want          Level
	}{
		"right":           {apart(), host("10.0.0.4"), host("10.0.0.5"), OK},
		"unknown":         {apart(), nil, nil, OK},
		"another address": {apart(), host("10.0.0.9"), host("10.0.0.5"), Problem},
		"another source":  {apart(), host("10.0.0.4"), host("10.0.0.9"), Warning},
		"the pods' range": {inPods, nil, nil, Problem},
	} {
		got := OK
		for _, check := range addressChecks(c.e, c.servers, c.load) {
			if check.Level != OK {
				got = check.Level
			}
		}
		if got != c.want {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
	}
}
