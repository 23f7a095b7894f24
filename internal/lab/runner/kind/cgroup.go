package kind

import (
	"context"
	"fmt"
	"strings"

	core "k8s.io/api/core/v1"
)

// inCgroup runs a script in the folder of a pod's container's CPU controller, with one argument.
func (r *Runner) inCgroup(ctx context.Context, pod core.Pod, script, argument string) error {
	const enter = `
		cd /sys/fs/cgroup/cpu 2>/dev/null || cd /sys/fs/cgroup
		group=$(find . -type d -name "*$2*" 2>/dev/null | head -n 1)
		cd "${group:?the container has no cgroup}"`
	_, id, _ := strings.Cut(pod.Status.ContainerStatuses[0].ContainerID, "://")
	if _, err := r.Engine.Run(ctx, "exec", pod.Spec.NodeName, "sh", "-ec", enter+script, "sh", argument, id); err != nil {
		return fmt.Errorf("setting the CPU share or limit of %s: %w", pod.Name, err)
	}
	return nil
}

// limitCPU writes what the kubelet does for resources.limits.cpu: a quota in each 100 ms. Through the API
// a limit could not be lifted again without a new pod.
func (r *Runner) limitCPU(ctx context.Context, pod core.Pod, cores float64) error {
	quotaUS := ""
	if cores > 0 {
		quotaUS = fmt.Sprintf("%.0f", cores*100_000)
	}
	return r.inCgroup(ctx, pod, `
		if [ -e cpu.max ]; then
			echo "${1:-max} 100000" >cpu.max
		elif [ -n "$1" ] || [ -e cpu.cfs_quota_us ]; then
			echo 100000 >cpu.cfs_period_us
			echo "${1:--1}" >cpu.cfs_quota_us
		fi`, quotaUS)
}

// weighAsFirst gives a further load pod the weight that the kubelet gives to the first one's request of 400m,
// for which the node has no room. A lighter pod would wait longer for its core, and its arm would read slower.
func (r *Runner) weighAsFirst(ctx context.Context, pod core.Pod) error {
	return r.inCgroup(ctx, pod, `
		if [ -e ../cpu.weight ]; then
			echo 16 >../cpu.weight
		elif [ -e ../cpu.shares ]; then
			echo 409 >../cpu.shares
		fi`, "")
}
