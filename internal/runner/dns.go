package runner

import (
	"context"
	"net/netip"
)

// WithDNS is a Runner on a cluster that has a DNS service of its own, which dnslab never changes.
// Pods can reach it only while Wiring.Allowed holds its Service's address.
type WithDNS interface {
	ClusterDNS(ctx context.Context) (DNS, error)
}

// DNS is where pods find a cluster's own DNS.
type DNS struct {
	Service netip.Addr
	// Metrics holds each of its pods' Prometheus endpoints, over plain HTTP. It is empty where they
	// want a token, as on OpenShift, or where the user may not list those pods.
	Metrics []netip.AddrPort
}
