package runner

import (
	"context"
	"net/netip"

	"dnslab/internal/server"
)

// Changeable is a Runner whose Kubernetes cluster is the lab's own, so that a study may change its DNS.
type Changeable interface {
	// SetServices leaves just these in server.ServiceNamespace.
	SetServices(ctx context.Context, services []server.Service) error
	// Copy has a pod running that is like the standing one named pod.CopyOf. A copy of CoreDNS starts no server.
	Copy(ctx context.Context, pod Pod) (Container, error)
	// SetReplicas leaves just these behind the cluster's DNS Service, beside its own pod, and reports
	// whether that is a change. Packets follow a moment later.
	SetReplicas(ctx context.Context, addresses []netip.Addr) (changed bool, err error)
	// RemoveCopies removes all that Copy made.
	RemoveCopies(ctx context.Context) error
}

// The copies that differ from their pod. Both are on the first load pod's node.
const (
	// NodeLocal is CoreDNS in the node's own network, at NodeLocalAddress.
	NodeLocal = "node-local"
	// NodeLocalClient is a load pod whose resolv.conf names that address.
	NodeLocalClient = "node-local-client"
)

// NodeLocalAddress is inside the seal, and in no node's range of pods.
const NodeLocalAddress = "10.244.255.10"
