package docker

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"

	"dnslab/internal/lab/tunnel"
	"dnslab/internal/x/command"
)

// Open is Connect, but it keeps a tunnel to an ssh:// engine, with its files in dir, and calls made
// with a tunnel that is new.
//
// Docker's own SSH transport logs in anew for every docker command and every exec. That is slow, and
// an sshd refuses more than ten logins at once. So the engine's socket goes through the tunnel too,
// and that transport is for where it cannot.
func Open(ctx context.Context, endpoint, dir string, made func(*tunnel.Tunnel)) (*Engine, error) {
	host, err := (&Engine{environ: environ(endpoint)}).endpoint(ctx)
	if err != nil {
		return nil, err
	}
	u, err := url.Parse(host)
	if err != nil || u.Scheme != "ssh" {
		return Connect(ctx, endpoint)
	}
	t, err := tunnel.New(dir, host)
	if err != nil {
		return nil, err
	}
	fresh, err := t.Open(ctx)
	if fresh || err != nil {
		made(t)
	}
	if err != nil {
		return nil, err
	}
	socket := u.Path
	if strings.Trim(socket, "/") == "" {
		if socket, err = findSocket(ctx, t); err != nil {
			return nil, err
		}
	}
	e, err := throughSocket(ctx, t, socket)
	if err != nil {
		if e, err = Connect(ctx, host); err != nil {
			return nil, fmt.Errorf("%s: %w", host, err)
		}
	}
	e.Host, e.Tunnel = host, t
	return e, nil
}

func findSocket(ctx context.Context, t *tunnel.Tunnel) (string, error) {
	said, err := t.Run(ctx, "docker version >/dev/null && docker context inspect --format '{{.Endpoints.docker.Host}}'")
	if err != nil {
		return "", fmt.Errorf("%q works, but docker does not work there (%w). Install Docker and add the user to the group docker, "+
			`as scripts/cloud-init.yaml does; on a new VM, "cloud-init status --wait" returns when that is done`, t, err)
	}
	// A login script may have printed something first.
	return strings.TrimPrefix(said[strings.LastIndex(said, "\n")+1:], "unix://"), nil
}

func throughSocket(ctx context.Context, t *tunnel.Tunnel, remote string) (*Engine, error) {
	path, err := t.Socket(ctx, remote)
	if err != nil {
		return nil, err
	}
	e := &Engine{environ: environ("unix://" + path), forwards: true}
	return e, e.greet(ctx, client.WithHost("http://docker.invalid"), client.WithDialContext(func(ctx context.Context, _, _ string) (net.Conn, error) {
		if conn, err := new(net.Dialer).DialContext(ctx, "unix", path); err == nil {
			return conn, nil
		}
		// A run of many hours outlasts a lost connection.
		if _, err := t.Open(ctx); err != nil {
			return nil, err
		}
		return new(net.Dialer).DialContext(ctx, "unix", path)
	}))
}

// Published returns the address on this machine's loopback of a TCP port that a container publishes
// on its engine's. Through a tunnel it has the usual port if that is free, or for zero the engine's own.
func (e *Engine) Published(ctx context.Context, name string, port, usual int) (string, error) {
	c, err := e.Container(ctx, name)
	if err != nil {
		return "", err
	}
	key := network.MustParsePort(strconv.Itoa(port))
	if c == nil || len(c.NetworkSettings.Ports[key]) == 0 {
		return "", fmt.Errorf("%s is not running, or does not publish its port %d: %q repairs the lab", name, port, command.Self("up"))
	}
	remote, err := strconv.Atoi(c.NetworkSettings.Ports[key][0].HostPort)
	if err != nil || e.Tunnel == nil {
		return fmt.Sprint("127.0.0.1:", remote), err
	}
	if !e.forwards && !e.Tunnel.Reaches(ctx, remote) {
		return "", fmt.Errorf("%q cannot forward the port of %s: set AllowTcpForwarding to yes or local in that host's sshd_config", e.Tunnel, name)
	}
	if usual == 0 {
		usual = remote
	}
	return e.Tunnel.Port(ctx, name, remote, usual)
}
