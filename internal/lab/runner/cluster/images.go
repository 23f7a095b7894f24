package cluster

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	core "k8s.io/api/core/v1"

	"dnslab/internal/lab/runner"
)

// podImage is an image of the engine's, as the cluster's nodes get it.
type podImage struct {
	local  string
	Name   string
	Policy core.PullPolicy
}

// Images implements runner.Runner.
func (r *Runner) Images(ctx context.Context) (map[string]string, error) {
	// A wrong context shows now, and not after minutes of building.
	if _, _, err := r.ours(ctx); err != nil {
		return nil, err
	}
	coreDNS, err := r.site.Store.EnsureCoreDNS(ctx)
	return map[string]string{runner.CoreDNS: coreDNS}, err
}

// standingImages finds the load image and CoreDNS's, which "up" has got before.
func (r *Runner) standingImages(ctx context.Context) (err error) {
	if r.coreDNSImage != "" {
		return nil
	}
	if r.loadImage, err = r.site.Store.Build(ctx, "load"); err == nil {
		r.coreDNSImage, err = r.site.Store.EnsureCoreDNS(ctx)
	}
	return err
}

func (r *Runner) podImage(local string) podImage {
	name, _, pinned := strings.Cut(local, "@")
	// From 1.34 CRI-O refuses a name with no registry, even for an image that it holds.
	full := local
	if first, _, _ := strings.Cut(name, "/"); !strings.ContainsAny(first, ".:") {
		full = "docker.io/" + local
	}
	switch {
	case r.site.Registry != "":
		// One level, since many registries allow no more below an account.
		return podImage{local, strings.TrimSuffix(r.site.Registry, "/") + "/dnslab-" + path.Base(name), core.PullIfNotPresent}
	case pinned:
		return podImage{local, full, core.PullIfNotPresent}
	}
	// Nodes would otherwise look on Docker Hub, where anyone may hold the name.
	return podImage{local, full, core.PullNever}
}

// push puts an image in the user's registry. The docker command does it, since it knows their credentials.
func (r *Runner) push(ctx context.Context, i podImage) error {
	if r.site.Registry == "" || r.pushed[i.Name] {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Hour)
	defer cancel()
	if _, err := r.site.Engine.Run(ctx, "tag", i.local, i.Name); err != nil {
		return err
	}
	defer func() { _, _ = r.site.Engine.Run(context.WithoutCancel(ctx), "rmi", i.Name) }()
	if _, err := r.site.Engine.Run(ctx, "push", "--quiet", i.Name); err != nil {
		host, _, _ := strings.Cut(r.site.Registry, "/")
		return fmt.Errorf("pushing an image for the cluster: %w\nCheck load.registry, and that \"docker login %s\" lets you write there", err, host)
	}
	r.pushed[i.Name] = true
	return nil
}

// imageAdvice says how to get a pod's images to the nodes.
func (r *Runner) imageAdvice(v podValues) string {
	if r.site.Registry != "" {
		return fmt.Sprintf(`The images were pushed to %s, and the nodes cannot pull them. If that takes a password, run these, then this command again:
    %s create secret docker-registry pull --docker-server HOST --docker-username USER --docker-password TOKEN
    %[2]s patch serviceaccount default --patch '{"imagePullSecrets": [{"name": "pull"}]}'`, r.site.Registry, r.kubectl())
	}
	save := []string{"docker"}
	if engine := r.site.Engine; engine != nil && engine.Host != "unix:///var/run/docker.sock" {
		save = append(save, "--host", engine.Host)
	}
	// All at once, so that the user goes round the nodes only once.
	images := slices.Compact(slices.Sorted(slices.Values([]string{r.loadImage, r.coreDNSImage, v.Main.local})))
	pinned := ""
	if i := slices.IndexFunc(images, func(name string) bool { return strings.Contains(name, "@") }); i >= 0 {
		pinned = "\nThe nodes pull " + images[i] + " themselves. If they cannot, only load.registry will do"
		images = slices.Delete(images, i, i+1)
	}
	return fmt.Sprintf(`Either set load.registry to a registry that you can push to and the nodes can pull from, or put the images on every node:
    %s
    ctr --namespace k8s.io images import dnslab-images.tar     on each node with containerd
    podman load --input dnslab-images.tar                      on each node with CRI-O, as on OpenShift
    kind load image-archive dnslab-images.tar --name CLUSTER   for Kind%s`,
		shellescape.QuoteCommand(slices.Concat(save, []string{"save", "--output", "dnslab-images.tar"}, images)), pinned)
}
