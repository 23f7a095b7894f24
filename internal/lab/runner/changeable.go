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
	// SetReplicas leaves just these behind the Service of a CoreDNS pod, beside that. Packets follow a moment later.
	SetReplicas(ctx context.Context, pod string, addresses []netip.Addr) error
	// RemoveCopies removes the pods that have a CopyOf.
	RemoveCopies(ctx context.Context) error
}
