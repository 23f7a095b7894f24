package kube

import (
	"context"
	"fmt"
	"net/netip"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
)

// The owner has Kubernetes remove the Service with its Deployment.
const dnsService = `apiVersion: v1
kind: Service
metadata:
  name: %[1]s
  namespace: %[2]q
  ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: %[1]s, uid: %[3]q}]
spec:
  selector: {k8s-app: %[1]s}
  ports: [{name: dns, port: 53, protocol: UDP}, {name: dns-tcp, port: 53, protocol: TCP}]
`

// Expose gives a Deployment's pods a Service of the same name for DNS, and returns its address.
func (c *Cluster) Expose(ctx context.Context, namespace, name string) (netip.Addr, error) {
	owner, err := Get[apps.Deployment](ctx, c, Deployments, namespace, name)
	if err == nil {
		err = c.Apply(ctx, fmt.Sprintf(dnsService, name, namespace, owner.UID))
	}
	var service core.Service
	if err == nil {
		service, err = Get[core.Service](ctx, c, Services, namespace, name)
	}
	if err != nil {
		return netip.Addr{}, fmt.Errorf("giving %s a Service: %w", name, err)
	}
	return netip.ParseAddr(service.Spec.ClusterIP)
}
