// Package cluster runs pods in a cluster of the user's, OpenShift included. All that it makes is in
// one namespace, within the restricted Pod Security profile.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"

	"al.essio.dev/pkg/shellescape"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"dnslab/internal/lab/kube"
	"dnslab/internal/lab/runner"
)

// Runner implements runner.Runner. It is for one goroutine.
type Runner struct {
	site      runner.Site
	api       *kube.Cluster
	openShift bool
	// lent is set once the namespace is found to be an administrator's.
	lent bool
	// loadImage and coreDNSImage are in the engine.
	loadImage, coreDNSImage string
	// pushed holds the images that this command has put in the registry.
	pushed map[string]bool
	// packedAgent is the agent, compressed, and sentTo the pod that last got it.
	packedAgent []byte
	sentTo      string
}

// New returns the runner. It connects when it is first used.
func New(site runner.Site) runner.Runner {
	site.Namespace = cmp.Or(site.Namespace, "dnslab")
	return &Runner{site: site, pushed: map[string]bool{}}
}

func (r *Runner) connect(ctx context.Context) error {
	if r.api != nil {
		return nil
	}
	api, err := kube.Open(string(r.site.Kubeconfig), r.site.Context)
	if err != nil {
		return err
	}
	if r.openShift, err = api.Serves(ctx, "security.openshift.io"); err != nil {
		return r.explain(fmt.Errorf("connecting to %s: %w", api.Server(), err))
	}
	r.api = api
	return nil
}

// explain adds what the user can do about an error from the API.
func (r *Runner) explain(err error) error {
	advice := ""
	switch {
	case err == nil, errors.Is(err, context.Canceled):
		return err
	case apierrors.IsUnauthorized(err):
		advice = "The cluster did not accept the credentials of the context %s: log in again"
	case apierrors.IsForbidden(err):
		advice = "The cluster refused that to the context %s: ask its administrator for the rights in cluster/rights.yaml"
	case errors.As(err, new(*url.Error)):
		advice = `The cluster's API cannot be reached: check the network or VPN, with "kubectl --context %s version"`
	default:
		return err
	}
	return fmt.Errorf("%w\n"+advice, err, r.site.Context)
}

// kubectl is the start of a command for the user to paste.
func (r *Runner) kubectl() string {
	command := []string{"kubectl", "--context", r.site.Context, "--namespace", r.site.Namespace}
	if r.site.Kubeconfig != "" {
		command = append(command, "--kubeconfig", string(r.site.Kubeconfig))
	}
	return shellescape.QuoteCommand(command)
}

// Nodes implements runner.Runner. The nodes are not the lab's to enter.
func (r *Runner) Nodes() []runner.Container { return nil }

// Versions implements runner.Runner.
func (r *Runner) Versions(ctx context.Context) (map[string]string, error) {
	version, err := r.api.Version(ctx)
	return map[string]string{"kubernetes": version}, r.explain(err)
}

// OpenShift reports whether the cluster is one. It is known once the lab is sealed.
func (r *Runner) OpenShift() bool { return r.openShift }
