package lab

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"dnslab/internal/lab/docker"
	"dnslab/internal/lab/environment"
	"dnslab/internal/lab/runner"
	"dnslab/internal/lab/tunnel"
	"dnslab/internal/x/command"
)

// open connects to an engine, through a tunnel if it is on another host.
func (l *Lab) open(ctx context.Context, endpoint string) (*docker.Engine, error) {
	return docker.Open(ctx, endpoint, l.Dir, func(t *tunnel.Tunnel) { l.opened = append(l.opened, t) })
}

// Release ends the tunnels that this command made, unless there is a lab to keep them for.
func (l *Lab) Release(ctx context.Context) {
	if _, err := os.Stat(l.environmentPath()); err != nil {
		for _, t := range l.opened {
			t.Close(context.WithoutCancel(ctx))
		}
	}
}

// Forward brings Prometheus and Grafana from another host to this machine's loopback address, and
// puts into the state where they now are.
func (l *Lab) Forward(ctx context.Context, state *State) error {
	if err := l.connect(ctx); err != nil || l.engine.Tunnel == nil {
		return err
	}
	forward := func(service string, port int, url *string) error {
		if *url == "" {
			return nil
		}
		// What fails to be forwarded must not be mistaken for whatever else has its former port.
		*url = published + "0"
		address, err := l.engine.Published(ctx, Service(service), port, port)
		if err == nil {
			*url = "http://" + address
		}
		return err
	}
	return errors.Join(forward("prometheus", 9090, &state.Prometheus), forward("grafana", 3000, &state.Grafana))
}

// hostPort is the port of the engine's host for a service's URL. Behind a tunnel, the engine picks one.
func (l *Lab) hostPort(url string) string {
	if l.engine.Tunnel != nil {
		return ""
	}
	return strings.TrimPrefix(url, published)
}

// downInPart is for when an engine cannot be reached. It clears the other one or the cluster, and keeps the state for a second try.
func (l *Lab) downInPart(ctx context.Context, why error) error {
	defer tunnel.CloseAll(ctx, l.Dir)
	e := l.Environment
	engine := l.engine
	if engine == nil && e.Load.Docker != "" && e.Apart() {
		engine, _ = l.open(ctx, e.Load.Docker)
	}
	if e.Load.Runner == environment.Cluster {
		why = errors.Join(why, l.Progress.Step("Removing the lab from your cluster", func() error {
			return runners[e.Load.Runner](runner.Site{Load: e.Load, Dir: l.Dir, Progress: l.Progress}).Remove(ctx)
		}))
	}
	if engine != nil {
		why = errors.Join(why, l.Progress.Step("Removing the lab from "+engine.Host, func() error { return removeFrom(ctx, engine) }))
	}
	return fmt.Errorf("%w\nPart of the lab is left (%s). Run %q again once its host answers. If that is gone for good, forget the lab with: rm -r %s",
		why, e, command.Self("down"), shellescape.Quote(l.Dir))
}

// kindNetworks are the podSubnet and the serviceSubnet of kind/cluster.yaml.
var kindNetworks = []netip.Prefix{netip.MustParsePrefix("10.244.0.0/16"), netip.MustParsePrefix("10.96.0.0/16")}

// hostChecks find what is wrong with hosts that are reached over SSH, and with the addresses given for them.
func (l *Lab) hostChecks(ctx context.Context) (checks []Check) {
	for _, engine := range l.engines() {
		if engine.Tunnel == nil {
			continue
		}
		said, _ := engine.Tunnel.Run(ctx, "df -Pk "+shellescape.Quote(engine.System.DockerRootDir)+" | awk 'END { print $4 }'")
		if kB, err := strconv.ParseFloat(said, 64); err == nil {
			checks = append(checks, check(kB*1024 >= 8*gigabyte, Warning, fmt.Sprintf("%s: %.1f GB free for Docker", engine.Host, kB*1024/gigabyte),
				"The lab's images need up to 8 GB. Give the host a larger disk."))
		}
	}
	if !l.Environment.Apart() {
		return checks
	}
	if servers, load := l.engine.System, l.loadEngine.System; l.engine != l.loadEngine && servers.ID == load.ID && servers.Name == load.Name {
		return append(checks, Check{Problem, "servers.docker and load.docker are the same engine",
			"Name two hosts, or to run all of the lab on this one, give servers.docker alone."})
	}
	var load []netip.Addr
	if l.engine != l.loadEngine {
		load = addressesOf(ctx, l.loadEngine)
	}
	return append(checks, addressChecks(l.Environment, addressesOf(ctx, l.engine), load)...)
}

// addressesOf returns a remote host's IPv4 addresses but for Docker's own, or none if it cannot tell.
func addressesOf(ctx context.Context, engine *docker.Engine) (addresses []netip.Addr) {
	if engine.Tunnel == nil {
		return nil
	}
	said, _ := engine.Tunnel.Run(ctx, `PATH=$PATH:/usr/sbin:/sbin ip -4 -oneline address show scope global | awk '$2 !~ /^(docker0|br-[0-9a-f]+)$/ { print $4 }'`)
	for field := range strings.FieldsSeq(said) {
		text, _, _ := strings.Cut(field, "/")
		if address, err := netip.ParseAddr(text); err == nil {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// addressChecks sets an environment against the addresses that its two hosts are known to have.
func addressChecks(e environment.Environment, servers, load []netip.Addr) (checks []Check) {
	if len(servers) > 0 {
		checks = append(checks, check(slices.Contains(servers, e.Servers.Address), Problem,
			fmt.Sprintf("servers.address is %s, and the servers' host has %v", e.Servers.Address, servers), "Give the private address that the load can reach it at."))
	}
	if len(load) > 0 {
		allowed := slices.ContainsFunc(e.Load.From, func(p netip.Prefix) bool { return slices.ContainsFunc(load, p.Contains) })
		checks = append(checks, check(allowed, Warning, fmt.Sprintf("load.from is %v, and the load's host has %v", e.Load.From, load),
			"Unless its address is translated on the way, no query will be answered: put it in load.from."))
	}
	if pods := kindNetworks[0]; e.Load.Runner == environment.Kind && pods.Contains(e.Servers.Address) {
		finding := fmt.Sprintf("servers.address is in %s, which Kind gives to its pods", pods)
		checks = append(checks, Check{Problem, finding, "Use another network, or RUNNER=docker."})
	}
	return checks
}
