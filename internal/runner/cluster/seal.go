package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	core "k8s.io/api/core/v1"

	"dnslab/internal/command"
	"dnslab/internal/kube"
	"dnslab/internal/runner"
)

// metricsPort is that of kind/Corefile.
const metricsPort = "9153"

// Seal implements runner.Runner.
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
	if err := send(ctx, r.api.Apply, "seal.yaml", values); err != nil {
		return r.explain(err)
	}
	if r.leaks(ctx) {
		r.site.Progress.Say("Warning: this cluster does not enforce NetworkPolicy, so the pods are not sealed. " +
			"A forwarder or a name server that a study names would be reached.")
	}
	return nil
}

// leaks reports whether the load pod can reach a port of the lab's own CoreDNS that the seal shuts.
// Until both run, there is no telling.
func (r *Runner) leaks(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	anyPod := func(core.Pod) bool { return true }
	from, fromErr := r.api.ReadyPod(ctx, r.site.Namespace, "load", anyPod)
	to, toErr := r.api.ReadyPod(ctx, r.site.Namespace, runner.CoreDNS, anyPod)
	if errors.Join(fromErr, toErr) != nil {
		return false
	}
	_, err := r.api.Run(ctx, from, "main", strings.NewReader(""), "timeout", "2", "bash", "-c", `: <"/dev/tcp/$0/$1"`, to.Status.PodIP, metricsPort)
	return err == nil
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
