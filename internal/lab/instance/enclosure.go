package instance

import (
	"bytes"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/samber/lo"

	"dnslab"
	"dnslab/internal/agent"
	"dnslab/internal/lab/docker"
	"dnslab/internal/lab/runner"
	"dnslab/internal/x/await"
)

// enclosedSysctls let a recorded client of either family ask from its own address.
var enclosedSysctls = map[string]string{
	"net.ipv6.conf.all.disable_ipv6": "0", "net.ipv6.ip_nonlocal_bind": "1", "net.ipv4.ip_nonlocal_bind": "1",
}

// enclose leads all that a server sends to the stand-in, which it starts in the instance's own container.
func (s *Servers) enclose(ctx context.Context, in *instance, server *agent.Agent) error {
	e := in.Config.Enclosure
	own := lo.Map(slices.Sorted(slices.Values(lo.Uniq(e.OwnPorts))), func(port, _ int) string { return fmt.Sprint(port) })
	args := []string{fmt.Sprint(e.Port), strings.Join(own, " "), lo.Ternary(in.FromClients, "inside", "pods")}
	if e.Kubernetes {
		api, err := s.admitToCluster(ctx, server)
		if err != nil {
			return fmt.Errorf("letting %s watch the cluster: %w", server.Name(), err)
		}
		args = append(args, api.String())
	}
	if set := "set -- " + shellescape.QuoteCommand(args) + "\n"; in.network != set {
		script, err := dnslab.Files.ReadFile("compose/custom/network.sh")
		if err == nil {
			err = s.configureNetwork(ctx, in.Home.Name(), set+string(script))
		}
		if err != nil {
			return fmt.Errorf("sealing %s: %w", in.Home.Name(), err)
		}
		in.network = set
	}
	const file = "stand-in.json"
	err := in.Home.Put(ctx, file, bytes.NewReader(e.StandIn))
	if err == nil {
		err = in.Home.Start(ctx, agent.Process{Command: []string{agent.Path, "stand-in", agent.Dir + "/" + file}, CPUs: s.spare[in.Machine.ID]})
	}
	if err != nil {
		return err
	}
	return await.Until(ctx, "the stand-in for other servers", startPatience, func(ctx context.Context) error {
		_, err := in.Kind.Counters(ctx, in.Home.Get)
		return err
	})
}

// admitToCluster gives a container the account of the cluster's own CoreDNS, and says where the API is.
func (s *Servers) admitToCluster(ctx context.Context, server *agent.Agent) (netip.AddrPort, error) {
	pod, err := s.pods.provide(ctx, runner.Pod{Name: runner.CoreDNS})
	if err != nil {
		return netip.AddrPort{}, err
	}
	var files []docker.File
	for _, name := range []string{"token", "ca.crt"} {
		file := docker.File{Path: "/var/run/secrets/kubernetes.io/serviceaccount/" + name, Mode: 0o644}
		if file.Data, err = pod.Get(ctx, "file://"+file.Path); err != nil {
			return netip.AddrPort{}, err
		}
		files = append(files, file)
	}
	return s.cluster().API(s.Wiring), s.Engine.Copy(ctx, server.Name(), files...)
}
