// Package docker talks to a Docker engine, here or over SSH.
package docker

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"

	"dnslab/internal/lab/tunnel"
)

// Engine is a connection to an engine.
type Engine struct {
	*client.Client
	// System is what the engine said of itself on connecting.
	System system.Info
	// Host is its endpoint, such as unix:///var/run/docker.sock.
	Host string
	// Tunnel leads to its host, if Open reached that over SSH.
	Tunnel *tunnel.Tunnel

	environ []string
	// forwards means that the host's sshd has been seen to pass connections on.
	forwards bool
}

// ErrNoEngine means that no engine answers.
var ErrNoEngine = errors.New("no Docker engine answers")

// Connect reaches the engine at an endpoint. Given none, it finds one as the docker command does,
// through DOCKER_HOST or the current context.
func Connect(ctx context.Context, endpoint string) (*Engine, error) {
	e := &Engine{environ: environ(endpoint)}
	var err error
	if e.Host, err = e.endpoint(ctx); err != nil {
		return nil, err
	}
	options := []client.Opt{client.WithHost(e.Host)}
	if !strings.HasPrefix(e.Host, "unix://") {
		options = []client.Opt{client.WithHost("http://docker.invalid"), client.WithDialContext(e.dialThroughCLI)}
	}
	if err := e.greet(ctx, options...); err != nil {
		return nil, err
	}
	return e, nil
}

func (e *Engine) endpoint(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	host, err := e.Run(ctx, "context", "inspect", "--format", "{{.Endpoints.docker.Host}}")
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrNoEngine, err)
	}
	return host, nil
}

// greet makes the client, and asks the engine about itself.
func (e *Engine) greet(ctx context.Context, options ...client.Opt) (err error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	if e.Client, err = client.New(options...); err != nil {
		return fmt.Errorf("using the engine at %s: %w", e.Host, err)
	}
	info, err := e.Info(ctx, client.InfoOptions{})
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNoEngine, err)
	}
	e.System = info.Info
	return nil
}

// Arch is the engine's architecture, as Go names it.
func (e *Engine) Arch() string {
	return strings.NewReplacer("x86_64", "amd64", "aarch64", "arm64").Replace(e.System.Architecture)
}

// Local reports whether the engine runs on this very kernel, and not in a virtual machine or elsewhere.
func (e *Engine) Local() bool {
	release, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	return strings.HasPrefix(e.Host, "unix://") && e.System.KernelVersion == strings.TrimSpace(string(release)) &&
		e.System.OperatingSystem != "Docker Desktop"
}

// dialThroughCLI leaves SSH and TLS, with their keys and settings, to the docker command.
func (e *Engine) dialThroughCLI(context.Context, string, string) (net.Conn, error) {
	ours, theirs := net.Pipe()
	cmd := exec.Command("docker", "system", "dial-stdio")
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.WaitDelay = e.Environ(), theirs, theirs, time.Second
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // The closed connection reports the failure.
		theirs.Close()
	}()
	return ours, nil
}

// Container inspects a container. It returns nil if there is none of that name.
func (e *Engine) Container(ctx context.Context, name string) (*container.InspectResponse, error) {
	found, err := e.ContainerInspect(ctx, name, client.ContainerInspectOptions{})
	if errdefs.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("inspecting the container %s: %w", name, err)
	}
	return &found.Container, nil
}

// Remove removes a container with its anonymous volumes, if it exists.
func (e *Engine) Remove(ctx context.Context, name string) error {
	_, err := e.ContainerRemove(ctx, name, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
	if err != nil && !errdefs.IsNotFound(err) {
		return fmt.Errorf("removing the container %s: %w", name, err)
	}
	return nil
}

// ImageID returns an image's id, or nothing if the engine does not hold it.
func (e *Engine) ImageID(ctx context.Context, name string) string {
	image, err := e.ImageInspect(ctx, name)
	if err != nil {
		return ""
	}
	return image.ID
}

// File is a file to copy into a container, or a folder if its path ends in a slash.
type File struct {
	Path string
	Mode int64
	Data []byte
}

// Copy puts files into a container, which need not be running.
func (e *Engine) Copy(ctx context.Context, name string, files ...File) error {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, f := range files {
		header := &tar.Header{Name: strings.TrimPrefix(f.Path, "/"), Mode: f.Mode, Size: int64(len(f.Data)), ModTime: time.Now()}
		if err := w.WriteHeader(header); err != nil {
			return err
		}
		if _, err := w.Write(f.Data); err != nil {
			return err
		}
	}
	if err := w.Close(); err != nil {
		return err
	}
	if _, err := e.CopyToContainer(ctx, name, client.CopyToContainerOptions{DestinationPath: "/", Content: &archive}); err != nil {
		return fmt.Errorf("copying files into %s: %w", name, err)
	}
	return nil
}

// Exec starts a command in a container and returns its standard input and output. When the command
// ends, reading fails with what it wrote to standard error.
func (e *Engine) Exec(ctx context.Context, name string, argv ...string) (io.ReadWriteCloser, error) {
	created, err := e.ExecCreate(ctx, name, client.ExecCreateOptions{Cmd: argv, AttachStdin: true, AttachStdout: true, AttachStderr: true})
	if err != nil {
		return nil, fmt.Errorf("starting %s in %s: %w", argv[0], name, err)
	}
	attached, err := e.ExecAttach(ctx, created.ID, client.ExecAttachOptions{})
	if err != nil {
		return nil, fmt.Errorf("attaching to %s in %s: %w", argv[0], name, err)
	}
	output, sink := io.Pipe()
	go func() {
		var stderr strings.Builder
		_, err := stdcopy.StdCopy(sink, &stderr, attached.Reader)
		sink.CloseWithError(errors.Join(fmt.Errorf("%s in %s ended %s", argv[0], name, stderr.String()), err))
	}()
	return struct {
		io.Reader
		io.WriteCloser
	}{output, attached.Conn}, nil
}

// The names by which the lab's parts are known in an engine.
const (
	// Project names the Compose project and the Kind cluster.
	Project = "dnslab"
	// SealedNetwork has no way out. AccessNetwork is an ordinary one, for what publishes a port.
	SealedNetwork = "dnslab-lab"
	AccessNetwork = "dnslab-access"
	// Label is on each network and container that the lab made, but for the nodes, which have KindLabel.
	Label     = "dnslab.lab"
	KindLabel = "io.x-k8s.kind.cluster"
)

// Containers splits the engine's containers into the lab's and the rest.
func (e *Engine) Containers(ctx context.Context) (ours, others []container.Summary, err error) {
	all, err := e.ContainerList(ctx, client.ContainerListOptions{All: true})
	if err != nil {
		return nil, nil, fmt.Errorf("listing containers: %w", err)
	}
	for _, c := range all.Items {
		if c.Labels[Label] != "" || c.Labels[KindLabel] == Project && c.HostConfig.NetworkMode == AccessNetwork {
			ours = append(ours, c)
		} else {
			others = append(others, c)
		}
	}
	return ours, others, nil
}

// Name is a container's name.
func Name(c container.Summary) string {
	if len(c.Names) == 0 {
		return c.ID
	}
	return strings.TrimPrefix(c.Names[0], "/")
}
