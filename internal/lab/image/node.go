package image

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/sync/errgroup"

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
	Repository, Kubernetes, CoreDNS, Etcd string
}

// CoreDNS's version is the one in images/coredns/coredns.mod, and etcd's is Debian 13's.
var built = Contents{Repository: "localhost/dnslab", Kubernetes: "v1.34.3", CoreDNS: "v1.14.7", Etcd: "3.5.16-0"}

// EnsureNode pulls Kind's official node image, or builds one.
func (s *Store) EnsureNode(ctx context.Context) (node Node, err error) {
	ours := func(at *Store) string { return at.nodeTag(ctx) }
	build := func(at *Store, whyNotPulled error) (string, error) { return at.makeNode(ctx, whyNotPulled) }
	node.Image, err = s.officialOrOurs(ctx, "NODE", ours, build)
	if node.Image != s.Pins["NODE"] && node.Image != alias(s.Pins["NODE"]) {
		node.Built = &built
	}
	return node, err
}

func (s *Store) nodeTag(ctx context.Context) string {
	return s.tag(ctx, "node", fmt.Sprint(built), "node", "control-plane", "coredns")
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
	err := s.Progress.Step("Fetching Kubernetes and compiling CoreDNS", func() error {
		both, ctx := errgroup.WithContext(ctx)
		both.Go(func() error { return s.fetchKubernetes(ctx, dir) })
		both.Go(func() error { return s.compileCoreDNS(ctx, dir) })
		return both.Wait()
	})
	if err != nil {
		return err
	}
	return s.Progress.Step("Building the node image", func() error {
		inner := []string{
			built.Repository + "/coredns:" + built.CoreDNS,
			built.Repository + "/pause:latest",
			built.Repository + "/etcd:" + built.Etcd,
		}
		for _, name := range controlPlane {
			inner = append(inner, built.Repository+"/"+name+":"+built.Kubernetes)
		}
		// They live on inside the node image only.
		defer func() { _, _ = s.Engine.Run(context.WithoutCancel(ctx), append([]string{"rmi"}, inner...)...) }()
		var aliases []string
		for _, name := range inner[2:] {
			aliases = append(aliases, "--tag", name)
		}
		if err := errors.Join(s.build(ctx, dir, "coredns", inner[0]), s.build(ctx, dir, "control-plane", inner[1], aliases...)); err != nil {
			return err
		}
		if err := s.Save(ctx, filepath.Join(dir, "images/node/images.tar"), inner...); err != nil {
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

// EnsureCoreDNS returns an image that holds /coredns, for a runner whose CoreDNS does not come with
// a Kind node: its makers' image, or one that is built.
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
