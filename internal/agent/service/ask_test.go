//go:build linux

package service

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/miekg/dns"

	"dnslab/internal/agent"
	"dnslab/internal/load"
	"dnslab/internal/load/loadtest"
)

func TestTap(t *testing.T) {
	server, a := loadtest.Start(t, loadtest.Options{}), &Agent{ctx: t.Context()}
	for transport, want := range map[load.Transport]struct{ queryBytes, leastPackets int }{
		// A length adds 2 bytes, and a TLS 1.3 record 22.
		load.UDP: {29, 2}, load.TCP: {31, 5}, load.DoT: {53, 8},
	} {
		spec := server.Spec(load.Shape{Transport: transport})
		var wire agent.Wire
		err := a.Tap(agent.Question{Server: spec.Server, Transport: transport, CAFile: spec.CAFile, ServerName: "127.0.0.1",
			Name: "secret.test", Type: dns.TypeA, Timeout: 20 * time.Second}, &wire)
		if err != nil {
			t.Fatal(err)
		}
		query := wire.Flights[slices.IndexFunc(wire.Flights, func(f agent.Flight) bool { return !f.Handshake })]
		shook, readable := wire.Flights[0].Handshake, bytes.Contains(query.Data, []byte("secret"))
		if len(query.Data) != want.queryBytes || wire.Packets < want.leastPackets || shook != transport.Encrypted() || readable == shook {
			t.Errorf("%s: %+v", transport, wire)
		}
	}
}
