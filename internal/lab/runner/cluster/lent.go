package cluster

import (
	"context"
	"errors"
	"fmt"

	core "k8s.io/api/core/v1"
	networking "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"dnslab/internal/lab/kube"
	"dnslab/internal/lab/runner"
	"dnslab/internal/x/await"
)

const (
	// markLabel holds a lab's mark. On a namespace that an administrator made from cluster/rights.yaml, it is "lent".
	markLabel = "dnslab/lab"
	// groupLabel is on each of the lab's Deployments and pods.
	groupLabel = "dnslab/group"
)

// isLent reports whether a namespace is there for dnslab to use, and not to delete. So its user needs no
// right outside it.
func isLent(found *core.Namespace) bool { return found != nil && found.Labels[markLabel] == "lent" }

// asHeld gives a lent namespace the mark of the lab that is in it, and returns nil while there is none.
// The mark is kept on the Service, which a lab makes first and removes last.
func (r *Runner) asHeld(ctx context.Context, found *core.Namespace) (*core.Namespace, error) {
	service, err := kube.Get[core.Service](ctx, r.api, kube.Services, r.site.Namespace, runner.CoreDNS)
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, r.explain(fmt.Errorf("looking into the namespace %s: %w", r.site.Namespace, err))
	}
	found.Labels[markLabel] = service.Labels[markLabel]
	return found, nil
}

// empty removes the lab from a lent namespace. The seal goes only after the pods.
func (r *Runner) empty(ctx context.Context) error {
	name := r.site.Namespace
	if err := r.api.Prune(ctx, name, groupLabel, nil); err != nil {
		return r.explain(err)
	}
	err := await.Until(ctx, "the pods in "+name+" to go", removalLimit, func(ctx context.Context) error {
		pods, err := kube.List[core.Pod](ctx, r.api, kube.Pods, name, groupLabel)
		if len(pods) > 0 {
			return errors.New(pods[0].Name + " is still there")
		}
		return err
	})
	if err == nil {
		err = r.api.Delete(ctx, networking.SchemeGroupVersion.WithResource("networkpolicies"), name, "seal")
	}
	if err == nil {
		err = r.api.Delete(ctx, kube.Services, name, runner.CoreDNS)
	}
	return r.explain(err)
}
