package kind

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"
	"time"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"

	"dnslab/internal/lab/kube"
	"dnslab/internal/lab/runner"
)

const (
	system = "kube-system"
	// stockLabel holds the name of the pod that a stock Deployment stands in for.
	stockLabel = "dnslab/stock"
)

// deployment implements runner.Deployment.
type deployment struct {
	cluster *kube.Cluster
	name    string
	service netip.Addr
}

// Deploy implements runner.Changeable. Each has a new name, so that it need not wait for the last one's pods to end.
func (r *Runner) Deploy(ctx context.Context, owner string, replicas int, corefile, ca string) (runner.Deployment, error) {
	original, err := kube.Get[apps.Deployment](ctx, r.cluster, kube.Deployments, system, runner.CoreDNS)
	if err != nil {
		return nil, fmt.Errorf("reading the Deployment of CoreDNS: %w", err)
	}
	d := &deployment{cluster: r.cluster, name: fmt.Sprintf("stock-%s-%06x", owner, rand.N(1<<24))}
	err = runner.Send(ctx, r.cluster.Apply, "kind/coredns-stock.yaml", map[string]any{
		"Name": d.name, "Owner": owner, "Replicas": replicas, "Corefile": corefile, "CA": ca,
		"Node": Node, "Image": original.Spec.Template.Spec.Containers[0].Image,
	})
	if err == nil {
		d.service, err = r.cluster.Expose(ctx, system, d.name)
	}
	return d, err
}

// Undeploy implements runner.Changeable.
func (r *Runner) Undeploy(ctx context.Context, owner string) error {
	return r.cluster.Prune(ctx, system, stockLabel+"="+owner, nil)
}

func (d *deployment) Service() netip.Addr { return d.service }

func (d *deployment) Replicas(ctx context.Context) (running []runner.Replica, unsettled string, _ error) {
	now, err := kube.Get[apps.Deployment](ctx, d.cluster, kube.Deployments, system, d.name)
	if err != nil {
		return nil, "", err
	}
	pods, err := kube.List[core.Pod](ctx, d.cluster, kube.Pods, system, "k8s-app="+d.name)
	live := 0
	for _, pod := range pods {
		// One whose container has ended for good stays listed a while.
		if pod.Status.Phase == core.PodSucceeded || pod.Status.Phase == core.PodFailed {
			continue
		}
		live++
		if why := kube.Unready(pod); why != "" {
			unsettled = why
		}
		address, _ := netip.ParseAddr(pod.Status.PodIP)
		for _, c := range pod.Status.ContainerStatuses {
			if _, id, _ := strings.Cut(c.ContainerID, "://"); c.State.Running != nil && address.IsValid() {
				running = append(running, runner.Replica{Name: pod.Name, Container: id, Address: address})
			}
		}
	}
	wanted := *now.Spec.Replicas
	if unsettled == "" && (now.Status.ObservedGeneration < now.Generation || now.Status.UpdatedReplicas != wanted || live != int(wanted)) {
		unsettled = fmt.Sprintf("it has %d pods, of which %d are new, and wants %d", live, now.Status.UpdatedReplicas, wanted)
	}
	return running, unsettled, err
}

// Roll does what "kubectl rollout restart" does.
func (d *deployment) Roll(ctx context.Context) error {
	const patch = `spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: %q}}}}`
	return d.cluster.Patch(ctx, system, d.name, fmt.Sprintf(patch, time.Now().Format(time.RFC3339Nano)))
}

func (d *deployment) Scale(ctx context.Context, replicas int) error {
	return d.cluster.Patch(ctx, system, d.name, fmt.Sprintf("spec: {replicas: %d}", replicas))
}

func (d *deployment) Delete(ctx context.Context, pod runner.Replica) error {
	return d.cluster.Delete(ctx, kube.Pods, system, pod.Name)
}
