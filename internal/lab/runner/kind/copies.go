package kind

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"time"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"dnslab/internal/agent"
	"dnslab/internal/lab/kube"
	"dnslab/internal/lab/runner"
	"dnslab/internal/x/await"
)

const (
	copyLabel     = "dnslab/copy"
	onDemandLabel = "dnslab/on-demand"
	// addressLabel holds the address of a copy in its node's network.
	addressLabel = "dnslab/address"
)

// copy has a pod running that is like a standing one. With no CopyOf it is a further CoreDNS.
func (r *Runner) copy(ctx context.Context, pod runner.Pod) (runner.Container, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	namespace, name := "default", cmp.Or(pod.CopyOf, runner.CoreDNS)
	if name == runner.CoreDNS {
		namespace = "kube-system"
	}
	original, err := kube.Get[apps.Deployment](ctx, r.cluster, kube.Deployments, namespace, name)
	if err != nil {
		return runner.Container{}, fmt.Errorf("reading the Deployment %s: %w", name, err)
	}
	load, err := r.cluster.ReadyPod(ctx, "default", runner.Load, func(core.Pod) bool { return true })
	if err != nil {
		return runner.Container{}, err
	}
	copied := copyOf(original, pod, load.Spec.NodeName)
	manifest, err := json.Marshal(copied)
	if err == nil {
		err = r.cluster.Apply(ctx, string(manifest))
	}
	if err == nil && pod.OnNode.IsValid() {
		err = r.routeOnNode(ctx, load.Spec.NodeName, pod.OnNode.String(), "add")
	}
	if err != nil {
		return runner.Container{}, err
	}
	var found core.Pod
	values := podValues{Pod: runner.Pod{Image: copied.Spec.Template.Spec.Containers[0].Image}, Revision: r.Revision}
	err = await.Until(ctx, "the "+pod.Name+" pod", 2*time.Minute, func(ctx context.Context) (err error) {
		found, err = r.cluster.ReadyPod(ctx, namespace, pod.Name, func(p core.Pod) bool {
			return values.matches(p) && reflect.DeepEqual(p.Spec.DNSConfig, copied.Spec.Template.Spec.DNSConfig)
		})
		return err
	})
	if err != nil {
		return runner.Container{}, err
	}
	c, err := r.container(pod.Name, found)
	if pod.OnNode.IsValid() {
		c.Service = pod.OnNode
	} else if pod.CopyOf == "" && err == nil {
		c.Service, err = r.cluster.Expose(ctx, namespace, pod.Name)
	}
	return c, err
}

// copyOf gives the copy a label of its own, so that the original's Service does not select it.
func copyOf(original apps.Deployment, pod runner.Pod, loadNode string) apps.Deployment {
	labels, class := map[string]string{"k8s-app": pod.Name}, copyLabel
	if pod.OnDemand {
		class = onDemandLabel
	}
	d := apps.Deployment{
		TypeMeta: original.TypeMeta, Spec: *original.Spec.DeepCopy(),
		ObjectMeta: metav1.ObjectMeta{Name: pod.Name, Namespace: original.Namespace, Labels: map[string]string{class: "true"}},
	}
	d.Spec.Selector, d.Spec.Template.Labels = &metav1.LabelSelector{MatchLabels: labels}, labels
	spec := &d.Spec.Template.Spec
	container := &spec.Containers[0]
	// With CoreDNS's priority, a copy that finds no room would evict the load pod.
	spec.PriorityClassName = ""
	container.Command, container.Args, container.Ports = []string{agent.Path, "keep"}, nil, nil
	// A replica keeps its request, and so has the same weight as the first on cores that they share.
	if original.Name == runner.CoreDNS && !pod.OnNode.IsValid() {
		return d
	}
	spec.NodeName, spec.NodeSelector, spec.Affinity, spec.TopologySpreadConstraints = loadNode, nil, nil, nil
	container.Resources.Requests = core.ResourceList{core.ResourceCPU: resource.MustParse("25m")}
	switch {
	case pod.OnNode.IsValid():
		d.Labels[addressLabel] = pod.OnNode.String()
		// In the node's network no sysctl may open port 53 to other users. Root keeps only NET_BIND_SERVICE.
		spec.HostNetwork, spec.SecurityContext = true, &core.PodSecurityContext{RunAsUser: new(int64(0))}
		spec.AutomountServiceAccountToken = new(false)
	case pod.Resolver.IsValid():
		// What the kubelet writes when its clusterDNS is that address.
		spec.DNSPolicy, spec.DNSConfig = core.DNSNone, &core.PodDNSConfig{
			Nameservers: []string{pod.Resolver.String()},
			Searches:    []string{original.Namespace + ".svc.cluster.local", "svc.cluster.local", "cluster.local"},
			Options:     []core.PodDNSConfigOption{{Name: "ndots", Value: new("5")}},
		}
	}
	return d
}

// routeOnNode adds or removes a cache's address, whose packets skip connection tracking as NodeLocal DNSCache's do.
func (r *Runner) routeOnNode(ctx context.Context, node, address, verb string) error {
	const script = `
		ip address delete "$1/32" dev lo 2>/dev/null || true
		[ "$2" = remove ] || ip address add "$1/32" dev lo
		for rule in "PREROUTING -d $1" "OUTPUT -s $1"; do
			iptables --wait -t raw -D $rule -j NOTRACK 2>/dev/null || true
			[ "$2" = remove ] || iptables --wait -t raw -A $rule -j NOTRACK
		done`
	if _, err := r.Engine.Run(ctx, "exec", node, "sh", "-ec", script, "sh", address, verb); err != nil {
		return fmt.Errorf("having %s %s the node-local cache's address: %w", node, verb, err)
	}
	return nil
}

// RemoveCopies implements runner.Changeable.
func (r *Runner) RemoveCopies(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	caches, err := kube.List[apps.Deployment](ctx, r.cluster, kube.Deployments, "kube-system", addressLabel)
	for _, cache := range caches {
		err = errors.Join(err, r.routeOnNode(ctx, cache.Spec.Template.Spec.NodeName, cache.Labels[addressLabel], "remove"))
	}
	// Before the pods go, or their share of the queries would be lost.
	const ours = "endpointslice.kubernetes.io/managed-by=dnslab"
	replicas, listErr := kube.List[metav1.PartialObjectMetadata](ctx, r.cluster, endpointSlices, "kube-system", ours)
	for _, slice := range replicas {
		err = errors.Join(err, r.cluster.Delete(ctx, endpointSlices, "kube-system", slice.Name))
	}
	return cmp.Or(err, listErr, r.prune(ctx, copyLabel, nil))
}
