package cluster

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"
	"time"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"

	"dnslab/internal/agent"
	"dnslab/internal/lab/kube"
	"dnslab/internal/lab/runner"
	"dnslab/internal/x/await"
)

const (
	// startLimit leaves time to pull the browsers' image.
	startLimit = 8 * time.Minute
	onDemand   = "dnslab/on-demand"
)

// patience is how long a pod may be refused, find no node or fail to pull. Each can pass, as when a
// new namespace still lacks its service account. It is a variable for tests.
var patience = 45 * time.Second

// podValues fills in cluster/pod.yaml.
type podValues struct {
	runner.Pod
	Namespace, Group, Arch, Resolver, Revision string
	// Shell is the load image, which takes the agent in. Main may have no shell.
	Shell, Main podImage
	OpenShift   bool
}

func (v podValues) matches(pod core.Pod) bool {
	return pod.Annotations["dnslab/revision"] == v.Revision
}

// Provide implements runner.Runner.
func (r *Runner) Provide(ctx context.Context, _ runner.Wiring, pod runner.Pod) (runner.Container, error) {
	_, coreDNS, err := r.service(ctx, r.site.Namespace, runner.CoreDNS)
	if err != nil {
		return runner.Container{}, err
	}
	v := podValues{Pod: pod, Namespace: r.site.Namespace, Arch: r.site.Store.Arch, Resolver: coreDNS.String(), OpenShift: r.openShift}
	v.Group, _, _ = strings.Cut(pod.Name, "-")
	if pod.Image == "" {
		v.Resolver = "127.0.0.99"
	}
	if err := r.standingImages(ctx); err != nil {
		return runner.Container{}, err
	}
	v.Shell, v.Main = r.podImage(r.loadImage), r.podImage(cmp.Or(pod.Image, r.coreDNSImage))
	v.Revision = fmt.Sprintf("%.6x", sha256.Sum256(fmt.Append(nil, r.site.Revision, v)))
	found, err := r.api.ReadyPod(ctx, v.Namespace, v.Name, v.matches)
	if err != nil {
		if found, err = r.start(ctx, v); err != nil {
			return runner.Container{}, err
		}
	}
	c := runner.Container{
		Name:     fmt.Sprintf("the %s pod on %s", pod.Name, found.Spec.NodeName),
		Exec:     func(_ context.Context, argv ...string) (io.ReadWriteCloser, error) { return r.api.Exec(found, argv...) },
		Terminal: func(ctx context.Context, argv ...string) error { return r.api.Terminal(ctx, found, argv...) },
	}
	if c.Address, err = netip.ParseAddr(found.Status.PodIP); err != nil {
		return c, fmt.Errorf("reading the address of %s: %w", found.Name, err)
	}
	if pod.Name == runner.CoreDNS {
		c.Service = coreDNS
	} else if pod.Image == "" {
		c.Service, err = r.api.Expose(ctx, v.Namespace, v.Name)
	}
	return c, err
}

// obstacle is why a pod does not start, where waiting seldom helps.
type obstacle struct{ error }

func (r *Runner) start(ctx context.Context, v podValues) (found core.Pod, err error) {
	if err := errors.Join(r.push(ctx, v.Shell), r.push(ctx, v.Main)); err != nil {
		return found, err
	}
	if err := runner.Send(ctx, r.api.Apply, "cluster/pod.yaml", v); err != nil {
		return found, r.explain(err)
	}
	var blockedSince time.Time
	err = await.Until(ctx, "the "+v.Name+" pod", startLimit, func(ctx context.Context) (err error) {
		switch found, err = r.advance(ctx, v); {
		case !errors.As(err, new(obstacle)):
			blockedSince = time.Time{}
		case blockedSince.IsZero():
			blockedSince = time.Now()
		case time.Since(blockedSince) > patience:
			return await.Final(err)
		}
		return err
	})
	if errors.As(err, new(obstacle)) {
		// Kubernetes tries ever more seldom, and a pod keeps the pull secrets that it was made with.
		_ = r.api.Delete(ctx, kube.Deployments, v.Namespace, v.Name)
		return found, fmt.Errorf("starting the %s pod: %w", v.Name, err)
	} else if err != nil {
		return found, fmt.Errorf("%w\nTo look: %s describe pods", r.explain(err), r.kubectl())
	}
	if limit := found.Spec.Containers[0].Resources.Limits.Cpu(); !limit.IsZero() {
		r.site.Progress.Say("Warning: the cluster limits the %s pod to %s of CPU. A trial in which that binds says so.", v.Name, limit)
	}
	return found, nil
}

// advance returns the pod if it is ready, and otherwise gives it the agent or says what it waits for.
func (r *Runner) advance(ctx context.Context, v podValues) (core.Pod, error) {
	pods, err := r.api.Pods(ctx, v.Namespace, "k8s-app="+v.Name)
	if err != nil {
		return core.Pod{}, err
	}
	// An evicted pod stays listed beside the one that replaces it.
	i := slices.IndexFunc(pods, func(pod core.Pod) bool { return v.matches(pod) && pod.Status.Phase != core.PodFailed })
	if i < 0 {
		return core.Pod{}, r.whyNoPod(ctx, v)
	}
	pod := pods[i]
	why := kube.Unready(pod)
	switch init := pod.Status.InitContainerStatuses; {
	case why == "" && pod.Status.PodIP != "":
		return pod, nil
	case len(init) > 0 && init[0].State.Running != nil && r.sentTo != pod.Name:
		if err := r.sendAgent(ctx, pod); err != nil {
			return pod, fmt.Errorf("copying dnslab-agent into it: %w", err)
		}
	case strings.Contains(why, "ErrImageNeverPull"):
		return pod, await.Final(obstacle{fmt.Errorf("on the node %s, %s\n%s", pod.Spec.NodeName, why, r.imageAdvice(v))})
	case strings.Contains(why, "ErrImagePull"), strings.Contains(why, "ImagePullBackOff"), strings.Contains(why, "ImageInspectError"):
		return pod, obstacle{fmt.Errorf("on the node %s, %s\n%s", pod.Spec.NodeName, why, r.imageAdvice(v))}
	case pod.Spec.NodeName == "":
		return pod, obstacle{fmt.Errorf("%s\nIt needs a Linux node with 250m of CPU free, and of the architecture %s, as the engine that built its image is", why, v.Arch)}
	}
	return pod, errors.New(why)
}

// whyNoPod finds a refusal by a quota or a policy, which the API gives to the Deployment's controller.
func (r *Runner) whyNoPod(ctx context.Context, v podValues) error {
	deployment, err := kube.Get[apps.Deployment](ctx, r.api, kube.Deployments, v.Namespace, v.Name)
	if err != nil {
		return err
	}
	for _, condition := range deployment.Status.Conditions {
		if condition.Type != apps.DeploymentReplicaFailure || condition.Status != core.ConditionTrue {
			continue
		}
		advice := "Ask the cluster's administrator to admit pods like cluster/pod.yaml to the namespace " + v.Namespace
		if strings.Contains(condition.Message, "quota") {
			advice = "Each pod requests 250m of CPU and 128Mi, and sets no limits: use fewer pods, or ask the cluster's administrator to change the quota of the namespace " + v.Namespace
		}
		return obstacle{fmt.Errorf("the cluster refuses it: %s\n%s", condition.Message, advice)}
	}
	return errors.New("there is none yet")
}

// sendAgent lets the pod's init container end. gzip's checksum keeps a broken copy from being used.
func (r *Runner) sendAgent(ctx context.Context, pod core.Pod) error {
	if r.packedAgent == nil {
		program, err := r.site.Agent(r.site.Store.Arch)
		if err != nil {
			return await.Final(err)
		}
		var packed bytes.Buffer
		w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
		_, _ = w.Write(program) // A buffer takes everything.
		w.Close()
		r.packedAgent = packed.Bytes()
	}
	// Counting the bytes spares the need for an end of input, which not every proxy passes on.
	const script = `head -c "$1" | gzip -d >"$0.$$" && chmod 755 "$0.$$" && mv "$0.$$" "$0"`
	_, err := r.api.Run(ctx, pod, "agent", bytes.NewReader(r.packedAgent), "sh", "-c", script, agent.Path, fmt.Sprint(len(r.packedAgent)))
	if err == nil {
		r.sentTo = pod.Name
	}
	return err
}

// Prune implements runner.Runner.
func (r *Runner) Prune(ctx context.Context, keep []string) error {
	if err := r.api.Prune(ctx, r.site.Namespace, onDemand, keep); err != nil {
		return r.explain(err)
	}
	// Until they are marked for deletion too, Provide would take their pods for good ones.
	return await.Until(ctx, "pods to be deleted", time.Minute, func(ctx context.Context) error {
		pods, err := r.api.Pods(ctx, r.site.Namespace, onDemand)
		for _, pod := range pods {
			if !slices.Contains(keep, pod.Labels["k8s-app"]) {
				return fmt.Errorf("%s is still there", pod.Name)
			}
		}
		return err
	})
}

// Stopped implements runner.Runner. A pod that the cluster has replaced is not among them, since
// Provide gives it the agent again.
func (r *Runner) Stopped(ctx context.Context) ([]string, error) {
	made, found, err := r.find(ctx)
	if err != nil {
		return nil, err
	} else if !made.covers(found) || found.DeletionTimestamp != nil {
		return []string{"the namespace " + r.site.Namespace}, nil
	}
	var stopped []string
	for _, name := range []string{runner.CoreDNS, "load"} {
		if pods, err := r.api.Pods(ctx, r.site.Namespace, "k8s-app="+name); err != nil {
			return nil, r.explain(err)
		} else if len(pods) == 0 {
			stopped = append(stopped, "the "+name+" pod")
		}
	}
	return stopped, nil
}
