package kind

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"
	"sigs.k8s.io/kind/pkg/cluster"
	"sigs.k8s.io/kind/pkg/cluster/nodeutils"
	kindexec "sigs.k8s.io/kind/pkg/exec"

	"dnslab/internal/agent"
	"dnslab/internal/lab/docker"
	"dnslab/internal/lab/image"
	"dnslab/internal/lab/runner"
	"dnslab/internal/server"
	"dnslab/internal/x/command"
)

// completed is written into each node last, with a hash of its configuration. A node without it was
// interrupted, or made another way.
const completed = "/dnslab/cluster"

// provider is Kind's library, which runs the docker command: see docker.Engine.AsDefault.
func provider() *cluster.Provider { return cluster.NewProvider(cluster.ProviderWithDocker()) }

// clusterValues fills in kind/cluster.yaml.
type clusterValues struct {
	image.Node
	Workers []string
}

// Start implements runner.Runner.
func (r *Runner) Start(ctx context.Context, w runner.Wiring) error {
	files, configErr := server.Fill(clusterValues{r.node, r.names()[1:]}, "kind/cluster.yaml")
	config := files["cluster.yaml"]
	program, programErr := r.Agent(r.Engine.Arch())
	if err := errors.Join(configErr, programErr); err != nil {
		return err
	}
	defer r.Engine.AsDefault()()
	mark := fmt.Sprintf("%x", sha256.Sum256([]byte(config+w.Subnet.String())))
	if slices.ContainsFunc(r.names(), func(name string) bool {
		found, _ := r.Engine.Run(ctx, "exec", name, "cat", completed)
		return found != mark
	}) {
		if err := r.create(ctx, config, w); err != nil {
			return err
		}
	} else if err := provider().ExportKubeConfig(docker.Project, Kubeconfig(r.Dir), false); err != nil {
		return fmt.Errorf("writing the lab's kubeconfig: %w", err)
	}
	for _, name := range r.names() {
		err := r.Engine.Copy(ctx, name,
			docker.File{Path: agent.Path, Mode: 0o755, Data: program},
			docker.File{Path: completed, Mode: 0o644, Data: []byte(mark)})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Runner) create(ctx context.Context, config string, w runner.Wiring) error {
	if err := r.Remove(ctx); err != nil {
		return err
	}
	// Left by a command that was killed while Kind wrote the file. The lab's lock covers it.
	_ = os.Remove(Kubeconfig(r.Dir) + ".lock")
	// Otherwise the node joins the network "kind", which the user's other clusters share.
	if err := os.Setenv("KIND_EXPERIMENTAL_DOCKER_NETWORK", docker.AccessNetwork); err != nil {
		return err
	}
	defer r.shieldKernel(ctx)(context.WithoutCancel(ctx))
	created := make(chan error, 1)
	go func() {
		created <- provider().Create(docker.Project, cluster.CreateWithRawConfig([]byte(config)), cluster.CreateWithKubeconfigPath(Kubeconfig(r.Dir)),
			cluster.CreateWithRetain(true))
	}()
	select {
	case <-ctx.Done():
		return fmt.Errorf("creating the Kind cluster: %w", ctx.Err())
	case err := <-created:
		if err != nil {
			var said []string
			if run := kindexec.RunErrorForError(err); run != nil {
				said = command.Tail(string(run.Output), 12)
			}
			return fmt.Errorf("creating the Kind cluster: %w\n    %s\nThe node is kept: see \"docker logs %s\". %s",
				err, strings.Join(said, "\n    "), Node, Instead)
		}
	}
	for i, name := range r.names() {
		if err := r.adopt(ctx, name, runner.Host(w.Subnet, byte(nodeHost+i))); err != nil {
			return err
		}
	}
	return r.link(ctx)
}

// adopt puts a new node on the sealed network.
func (r *Runner) adopt(ctx context.Context, name string, address netip.Addr) error {
	// The seal's rules do not outlive the node, so it must not start again by itself.
	_, err := r.Engine.ContainerUpdate(ctx, name, client.ContainerUpdateOptions{RestartPolicy: &container.RestartPolicy{Name: container.RestartPolicyDisabled}})
	if err != nil {
		return fmt.Errorf("turning off the node's restart: %w", err)
	}
	endpoint := network.EndpointSettings{IPAMConfig: &network.EndpointIPAMConfig{IPv4Address: address}}
	if name == Node {
		// The name that Prometheus scrapes.
		endpoint.Aliases = []string{"cluster"}
	}
	_, err = r.Engine.NetworkConnect(ctx, docker.SealedNetwork, client.NetworkConnectOptions{Container: name, EndpointConfig: &endpoint})
	if err != nil {
		return fmt.Errorf("joining the node to the lab's network: %w", err)
	}
	return nil
}

// Instead says what to do on a host where Kind cannot run.
const Instead = `Where Kind cannot run, "up" with RUNNER=docker or --runner docker uses plain containers`

// loadImage copies an image from the engine into a node, unless it is there.
func (r *Runner) loadImage(ctx context.Context, into, name string) error {
	held, err := r.Engine.Run(ctx, "exec", into, "ctr", "--namespace=k8s.io", "images", "list", "--quiet")
	if err != nil || strings.Contains(held, name) {
		return err
	}
	path := filepath.Join(r.Dir, "image.tar")
	defer os.Remove(path)
	if err := r.Store.Save(ctx, path, name); err != nil {
		return err
	}
	archive, err := os.Open(path)
	if err != nil {
		return err
	}
	defer archive.Close()
	defer r.Engine.AsDefault()()
	nodes, err := provider().ListNodes(docker.Project)
	for _, node := range nodes {
		if node.String() == into {
			err = nodeutils.LoadImageArchive(node, archive)
		}
	}
	if err != nil {
		return fmt.Errorf("loading %s into %s: %w", name, into, err)
	}
	return nil
}

// The kubelet sets these for the whole machine as it starts. The first two make it reboot on any kernel oops.
var kubeletSettings = []string{"kernel/panic", "kernel/panic_on_oops", "kernel/keys/root_maxkeys", "kernel/keys/root_maxbytes",
	"vm/overcommit_memory", "vm/panic_on_oom"}

// shieldKernel notes those settings, and returns a function that undoes what a new node did to them.
// The node does the writing, since it has the privilege. The built node never lets its kubelet at them.
func (r *Runner) shieldKernel(ctx context.Context) (undo func(context.Context)) {
	if r.node.Built != nil {
		return func(context.Context) {}
	}
	// The engine's machine may not be this one.
	read := func(ctx context.Context) map[string]string {
		listed, _ := r.Engine.Run(ctx, append([]string{"run", "--rm", "--network=none", "--cap-drop=ALL", "--workdir=/proc/sys",
			"--entrypoint=grep", r.node.Image, "-H", ""}, kubeletSettings...)...)
		values := map[string]string{}
		for line := range strings.Lines(listed) {
			key, value, _ := strings.Cut(strings.TrimSpace(line), ":")
			values[key] = value
		}
		return values
	}
	former := read(ctx)
	return func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
		defer cancel()
		now := read(ctx)
		for _, key := range slices.Sorted(maps.Keys(former)) {
			if now[key] == former[key] {
				continue
			}
			if _, err := r.Engine.Run(ctx, "exec", Node, "sh", "-c", `echo "$1" >"/proc/sys/$0"`, key, former[key]); err != nil {
				r.Progress.Say("       The kubelet changed %s on the engine's machine. To put it back: sudo sysctl %[1]s=%s", strings.ReplaceAll(key, "/", "."), former[key])
			}
		}
	}
}
