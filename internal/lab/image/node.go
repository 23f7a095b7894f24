package image

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"dnslab/internal/x/command"
)

// Node is a Kind node image.
type Node struct {
	Image string
	// Built is nil for the official image.
	Built *Contents
}

// Contents says under which names kubeadm finds the images inside a built node.
type Contents struct {
	Repository, Kubernetes, Etcd string
}

// etcd's version is Debian 13's.
var built = Contents{Repository: "localhost/dnslab", Kubernetes: "v1.34.3", Etcd: "3.5.16-0"}

// EnsureNode pulls Kind's official node image, or builds one.
func (s *Store) EnsureNode(ctx context.Context) (node Node, err error) {
	ours := func(at *Store) string { return at.nodeTag(ctx) }
	build := func(at *Store, whyNotPulled error) (string, error) { return at.makeNode(ctx, whyNotPulled) }
	node.Image, err = s.officialOrOurs(ctx, "NODE", ours, build)
	if err != nil {
		return node, err
	}
	// A pin may name a built node too.
	found, err := s.Engine.ImageInspect(ctx, node.Image)
	if err == nil && found.Config != nil && found.Config.Labels["dnslab.node"] == "built" {
		node.Built = &built
	}
	return node, err
}

func (s *Store) nodeTag(ctx context.Context) string {
	return s.tag(ctx, "node", fmt.Sprint(built), "node", "control-plane")
}

func (s *Store) makeNode(ctx context.Context, whyNotPulled error) (string, error) {
	s.Progress.Say("       Kind's node image cannot be pulled, so one is built from packages. This is done once.")
	if err := canBuildNode(whyNotPulled); err != nil {
		return "", err
	}
	if err := s.makeBase(ctx, false); err != nil {
		return "", err
	}
	tag := s.nodeTag(ctx)
	return tag, inCopy(func(dir string) error { return s.buildNode(ctx, dir, tag) })
}

func canBuildNode(whyNotPulled error) error {
	if _, err := exec.LookPath("micromamba"); err != nil {
		return fmt.Errorf("%w.\nWithout a registry, Kubernetes comes from conda-forge: install micromamba, then run this again, or load a bundle with %q", whyNotPulled, command.Self("images", "load", "FILE"))
	}
	return nil
}

func (s *Store) buildNode(ctx context.Context, dir, tag string) error {
	if err := s.Progress.Step("Fetching Kubernetes", func() error { return s.fetchKubernetes(ctx, dir) }); err != nil {
		return err
	}
	return s.Progress.Step("Building the node image", func() error {
		inner := []string{built.Repository + "/pause:latest", built.Repository + "/etcd:" + built.Etcd}
		for _, name := range controlPlane {
			inner = append(inner, built.Repository+"/"+name+":"+built.Kubernetes)
		}
		// They live on inside the node image only.
		defer func() { _, _ = s.Engine.Run(context.WithoutCancel(ctx), append([]string{"rmi"}, inner...)...) }()
		var aliases []string
		for _, name := range inner[1:] {
			aliases = append(aliases, "--tag", name)
		}
		if err := s.build(ctx, dir, "control-plane", inner[0], aliases...); err != nil {
			return err
		}
		archive, err := os.Create(filepath.Join(dir, "images/node/images.tar"))
		if err != nil {
			return err
		}
		if err := errors.Join(s.save(ctx, archive, inner...), archive.Close()); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, "images/node/version"), []byte(built.Kubernetes), 0o644); err != nil {
			return err
		}
		return s.build(ctx, dir, "node", tag)
	})
}

var controlPlane = []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy"}

func (s *Store) fetchKubernetes(ctx context.Context, dir string) error {
	platform := map[string]string{"amd64": "linux-64", "arm64": "linux-aarch64"}[s.Arch]
	prefix, version := filepath.Join(dir, "kubernetes"), "="+built.Kubernetes[1:]
	cmd := command.New(ctx, "micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--root-prefix", filepath.Join(dir, "mamba"),
		"--platform", platform, "--channel", "conda-forge", "--always-copy",
		"kubernetes-server"+version, "kubernetes-node"+version, "kubernetes-client"+version)
	// The programs will run on Debian 13, whatever this machine is.
	cmd.Env = append(os.Environ(), "CONDA_OVERRIDE_GLIBC=2.41")
	if _, err := command.Output(cmd); err != nil {
		return err
	}
	for folder, programs := range map[string][]string{"control-plane": controlPlane, "node": {"kubeadm", "kubelet", "kubectl"}} {
		for _, program := range programs {
			if err := os.Rename(filepath.Join(prefix, "bin", program), filepath.Join(dir, "images", folder, program)); err != nil {
				return err
			}
		}
	}
	return nil
}

// EnsureCoreDNS returns an image that holds /coredns: its makers' image, or one that is built.
func (s *Store) EnsureCoreDNS(ctx context.Context) (string, error) {
	ours := func(at *Store) string { return at.tag(ctx, "coredns", "", "coredns") }
	return s.officialOrOurs(ctx, "COREDNS", ours, func(at *Store, _ error) (string, error) {
		return at.buildWith(ctx, "coredns", "", func(folder string) error { return at.compileCoreDNS(ctx, filepath.Join(folder, "../..")) })
	})
}

func (s *Store) compileCoreDNS(ctx context.Context, dir string) error {
	module := filepath.Join(dir, "images/coredns")
	err := errors.Join(
		os.Rename(filepath.Join(module, "coredns.mod"), filepath.Join(module, "go.mod")),
		os.Rename(filepath.Join(module, "coredns.sum"), filepath.Join(module, "go.sum")))
	if err != nil {
		return err
	}
	cmd := command.New(ctx, "bash", filepath.Join(dir, "scripts/go.sh"), "build", "-trimpath", "-ldflags=-s -w", "-o", "coredns", "main.go")
	// A user who drives other hosts is given no engine here unasked.
	cmd.Dir, cmd.Env = module, append(os.Environ(), "GOOS=linux", "GOARCH="+s.Arch, "GOWORK=off", "DNSLAB_INSTALL=no")
	if _, err = command.Output(cmd); err != nil {
		return fmt.Errorf("%w\nWithout a registry CoreDNS is compiled, which needs a Go module proxy, and Go or a Docker engine on this machine", err)
	}
	return nil
}
