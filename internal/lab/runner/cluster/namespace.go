package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/moby/sys/atomicwriter"
	core "k8s.io/api/core/v1"
	networking "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"dnslab/internal/lab/kube"
	"dnslab/internal/lab/runner"
	"dnslab/internal/x/await"
)

// removalLimit is how long a namespace may take to go. It is a variable for tests.
var removalLimit = 3 * time.Minute

// receipt is written to the state folder before the namespace is made, and removed after it has gone.
// Its mark tells this lab's namespace from that of another user of dnslab.
type receipt struct {
	Server    string `json:"server"`
	Namespace string `json:"namespace"`
	Mark      string `json:"mark"`
}

func (r *Runner) receiptPath() string { return filepath.Join(r.site.Dir, "cluster.json") }

// receipt is empty if no namespace was made.
func (r *Runner) receipt() (made receipt, err error) {
	data, err := os.ReadFile(r.receiptPath())
	if errors.Is(err, fs.ErrNotExist) {
		return made, nil
	} else if err == nil {
		err = json.Unmarshal(data, &made)
	}
	if err != nil {
		return made, fmt.Errorf("reading %s: %w", r.receiptPath(), err)
	}
	return made, nil
}

func (made receipt) covers(found *core.Namespace) bool {
	return found != nil && made.Mark != "" &&
		(found.Labels[markLabel] == made.Mark || found.Annotations["openshift.io/description"] == "dnslab "+made.Mark)
}

// namespace returns nil if there is none. OpenShift hides from ordinary users whether one that is not theirs exists.
func (r *Runner) namespace(ctx context.Context) (*core.Namespace, error) {
	found, err := kube.Get[core.Namespace](ctx, r.api, kube.Namespaces, "", r.site.Namespace)
	if apierrors.IsNotFound(err) || r.openShift && apierrors.IsForbidden(err) {
		return nil, nil
	} else if err != nil {
		return nil, r.explain(fmt.Errorf("looking for the namespace %s: %w", r.site.Namespace, err))
	}
	return &found, nil
}

// find returns the receipt and the namespace of its name, whoever made that.
func (r *Runner) find(ctx context.Context) (receipt, *core.Namespace, error) {
	made, err := r.receipt()
	if err == nil {
		err = r.connect(ctx)
	}
	if err != nil {
		return made, nil, err
	}
	found, err := r.namespace(ctx)
	r.lent = isLent(found)
	if r.lent {
		found, err = r.asHeld(ctx, found)
	}
	if err == nil && made.Mark != "" && !made.covers(found) && made.Server != r.api.Server() {
		err = fmt.Errorf("the lab's namespace was made at %s, and the context %s now leads to %s: point it back, or if that cluster is gone, delete %s",
			made.Server, r.site.Context, r.api.Server(), r.receiptPath())
	}
	return made, found, err
}

// ours is find, but refuses a namespace that this lab did not make.
func (r *Runner) ours(ctx context.Context) (receipt, *core.Namespace, error) {
	made, found, err := r.find(ctx)
	if err == nil && found != nil && !made.covers(found) {
		err = r.taken()
	}
	return made, found, err
}

func (r *Runner) taken() error {
	return fmt.Errorf("the context %s has a namespace %s that this lab did not make, or that another lab is in: "+
		"set load.namespace to a name that is free", r.site.Context, r.site.Namespace)
}

// Start implements runner.Runner.
func (r *Runner) Start(ctx context.Context, _ runner.Wiring) error {
	made, found, err := r.ours(ctx)
	if err == nil && found != nil && found.DeletionTimestamp != nil {
		found, err = nil, r.awaitRemoval(ctx)
	}
	if err == nil && found == nil {
		made = receipt{r.api.Server(), r.site.Namespace, cmp.Or(made.Mark, rand.Text())}
		err = r.makeNamespace(ctx, made)
	}
	if err != nil {
		return err
	}
	if err := r.checkRights(ctx); err != nil {
		return err
	}
	if _, address, err := r.dnsService(ctx); err == nil {
		r.site.Progress.Say("       The cluster's own DNS is at %s: to measure it, see docs/elsewhere.md.", address)
	}
	return r.explain(runner.Send(ctx, r.api.Apply, "cluster/coredns-service.yaml", made))
}

func (r *Runner) makeNamespace(ctx context.Context, made receipt) error {
	data, err := json.Marshal(made)
	if err == nil {
		err = atomicwriter.WriteFile(r.receiptPath(), data, 0o600)
	}
	if err != nil {
		return fmt.Errorf("noting the lab's namespace: %w", err)
	}
	if r.lent {
		return nil
	}
	err = runner.Send(ctx, r.api.Create, "cluster/namespace.yaml", made)
	if r.openShift && apierrors.IsForbidden(err) {
		err = runner.Send(ctx, r.api.Create, "cluster/project.yaml", made)
	}
	if apierrors.IsAlreadyExists(err) {
		return r.taken()
	}
	return r.explain(err)
}

// rights are all that the lab needs within its namespace.
var rights = []struct{ resource, verbs string }{
	{"deployments.apps", "get list create patch delete"},
	{"networkpolicies.networking.k8s.io", "create patch"},
	{"services", "get create patch"},
	{"pods", "list"},
	{"pods/exec", "create"},
}

// checkRights names every missing right at once, so that the administrator is asked only once.
func (r *Runner) checkRights(ctx context.Context) error {
	var missing []string
	for _, right := range rights {
		for verb := range strings.FieldsSeq(right.verbs) {
			if allowed, err := r.api.May(ctx, r.site.Namespace, verb, right.resource); err != nil {
				return r.explain(fmt.Errorf("checking your rights: %w", err))
			} else if !allowed {
				missing = append(missing, verb+" "+right.resource)
			}
		}
	}
	if missing != nil {
		return fmt.Errorf("in the namespace %s, the context %s may not %s: "+
			"ask the cluster's administrator for the role in cluster/rights.yaml",
			r.site.Namespace, r.site.Context, strings.Join(missing, ", "))
	}
	return nil
}

// Remove implements runner.Runner. If it fails, the receipt stays for the next try.
func (r *Runner) Remove(ctx context.Context) error {
	// An "up" that never reached the cluster needs none to be undone.
	if made, err := r.receipt(); err != nil || made.Mark == "" {
		return err
	}
	if err := r.removeNamespace(ctx); err != nil {
		return fmt.Errorf("%w\nThe namespace %s may still be there, so the lab's state is kept: run \"down\" again later. If the cluster is gone for good, first delete %s",
			err, r.site.Namespace, r.receiptPath())
	}
	return os.Remove(r.receiptPath())
}

func (r *Runner) removeNamespace(ctx context.Context) error {
	made, found, err := r.find(ctx)
	if err != nil || !made.covers(found) {
		return err
	}
	if r.lent {
		return r.empty(ctx)
	}
	if found.DeletionTimestamp == nil {
		err = r.api.Delete(ctx, kube.Namespaces, "", r.site.Namespace)
	}
	if r.openShift && apierrors.IsForbidden(err) {
		err = r.api.Delete(ctx, kube.Projects, "", r.site.Namespace)
	}
	if err != nil {
		return r.explain(fmt.Errorf("deleting the namespace %s: %w", r.site.Namespace, err))
	}
	return r.awaitRemoval(ctx)
}

func (r *Runner) awaitRemoval(ctx context.Context) error {
	return await.Until(ctx, "the namespace "+r.site.Namespace+" to go", removalLimit, func(ctx context.Context) error {
		found, err := r.namespace(ctx)
		if err != nil || found == nil {
			return err
		}
		why := "it is still being deleted"
		for _, condition := range found.Status.Conditions {
			if condition.Status == core.ConditionTrue {
				why += ": " + condition.Message
			}
		}
		return errors.New(why)
	})
}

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
