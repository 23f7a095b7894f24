package kind

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"dnslab/internal/lab/kube"
	"dnslab/internal/lab/runner"
	"dnslab/internal/server"
)

var _ runner.Changeable = (*Runner)(nil)

var endpointSlices = schema.GroupVersionResource{Group: "discovery.k8s.io", Version: "v1", Resource: "endpointslices"}

// endpointValues fills in the manifests of a Service and of its endpoints.
type endpointValues struct {
	Name, Namespace, Service string
	Addresses                []netip.Addr
}

// SetServices implements runner.Changeable. The namespace stays, since deleting one takes many seconds.
func (r *Runner) SetServices(ctx context.Context, services []server.Service) error {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Minute)
	defer cancel()
	all, headless := map[string]endpointValues{}, map[string]endpointValues{}
	for _, s := range services {
		values := endpointValues{Name: s.Name, Namespace: server.ServiceNamespace}
		for i := range s.Endpoints {
			values.Addresses = append(values.Addresses, netip.AddrFrom4([4]byte{192, 0, 2, byte(i + 1)}))
		}
		if all[s.Name] = values; s.Endpoints > 0 {
			headless[s.Name] = values
		}
	}
	var err error
	if len(services) > 0 {
		err = r.cluster.Apply(ctx, "{apiVersion: v1, kind: Namespace, metadata: {name: "+server.ServiceNamespace+"}}")
	}
	if err == nil {
		err = r.leaveOnly(ctx, kube.Services, "kind/service.yaml", all)
	}
	if err == nil {
		err = r.leaveOnly(ctx, endpointSlices, "kind/service-endpoints.yaml", headless)
	}
	if err != nil {
		return fmt.Errorf("giving the cluster %d Services to look up: %w", len(services), err)
	}
	return nil
}

// leaveOnly deletes the objects of a kind that are not wanted, and makes those that are missing.
func (r *Runner) leaveOnly(ctx context.Context, kind schema.GroupVersionResource, manifest string, wanted map[string]endpointValues) error {
	found, err := kube.List[metav1.PartialObjectMetadata](ctx, r.cluster, kind, server.ServiceNamespace, "")
	if err != nil {
		return err
	}
	changing, ctx := errgroup.WithContext(ctx)
	changing.SetLimit(8)
	for _, object := range found {
		if _, stays := wanted[object.Name]; !stays {
			changing.Go(func() error { return r.cluster.Delete(ctx, kind, server.ServiceNamespace, object.Name) })
		}
		delete(wanted, object.Name)
	}
	for _, values := range wanted {
		changing.Go(func() error { return runner.Send(ctx, r.cluster.Create, manifest, values) })
	}
	return changing.Wait()
}

// SetReplicas implements runner.Changeable.
func (r *Runner) SetReplicas(ctx context.Context, pod string, addresses []netip.Addr) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	values := endpointValues{Service: pod, Addresses: addresses}
	if pod == runner.CoreDNS {
		values.Service = "kube-dns"
	}
	values.Name = values.Service + "-replicas"
	if len(addresses) == 0 {
		return r.cluster.Delete(ctx, endpointSlices, "kube-system", values.Name)
	}
	return runner.Send(ctx, r.cluster.Apply, "kind/coredns-replicas.yaml", values)
}

// API implements runner.Changeable.
func (*Runner) API(w runner.Wiring) netip.AddrPort {
	return netip.AddrPortFrom(runner.Host(w.Subnet, nodeHost), 6443)
}
