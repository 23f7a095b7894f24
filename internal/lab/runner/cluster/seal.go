package cluster

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	core "k8s.io/api/core/v1"

	"dnslab/internal/lab/kube"
	"dnslab/internal/lab/runner"
	"dnslab/internal/x/command"
)

// Seal implements runner.Runner. The lab tries whether the cluster enforces the policy, once there are pods.
func (r *Runner) Seal(ctx context.Context, w runner.Wiring) error {
	if _, found, err := r.ours(ctx); err != nil {
		return err
	} else if found == nil {
		return fmt.Errorf("the namespace %s is gone: run %q", r.site.Namespace, command.Self("up"))
	}
	values := struct {
		Namespace string
		Allowed   []netip.Addr
		DNS       *core.Service
	}{Namespace: r.site.Namespace, Allowed: w.Allowed}
	// Few users may read that Service, and only one who measures it needs to.
	if service, address, err := r.dnsService(ctx); err == nil && slices.Contains(w.Allowed, address) && len(service.Spec.Selector) > 0 {
		values.DNS = &service
	}
	return r.explain(runner.Send(ctx, r.api.Apply, "cluster/seal.yaml", values))
}

// dnsService is that of the cluster's own DNS.
func (r *Runner) dnsService(ctx context.Context) (core.Service, netip.Addr, error) {
	if r.openShift {
		return r.service(ctx, "openshift-dns", "dns-default")
	}
	return r.service(ctx, "kube-system", "kube-dns")
}

func (r *Runner) service(ctx context.Context, namespace, name string) (service core.Service, address netip.Addr, err error) {
	if service, err = kube.Get[core.Service](ctx, r.api, kube.Services, namespace, name); err == nil {
		address, err = netip.ParseAddr(service.Spec.ClusterIP)
	}
	if err != nil {
		err = r.explain(fmt.Errorf("reading the Service %s/%s: %w", namespace, name, err))
	}
	return service, address, err
}
