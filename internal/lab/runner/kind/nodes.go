package kind

import (
	"context"
	"fmt"
	"net/netip"

	"dnslab/internal/lab/docker"
)

// names returns the nodes' containers, as Kind names them.
func (r *Runner) names() []string {
	names := []string{Node, docker.Project + "-worker"}
	for i := 2; i < r.Load.Nodes; i++ {
		names = append(names, fmt.Sprint(docker.Project, "-worker", i))
	}
	return names[:max(1, r.Load.Nodes)]
}

// podSubnet is a node's part of the podSubnet in kind/cluster.yaml.
func podSubnet(node int) string { return fmt.Sprintf("10.244.%d.0/24", node) }

// peers returns the addresses at which the nodes reach each other. Those are on the ordinary network:
// on an internal one, Docker drops packets for a pod's address.
func (r *Runner) peers(ctx context.Context) (addresses []netip.Addr, _ error) {
	for _, name := range r.names() {
		c, err := r.Engine.Container(ctx, name)
		if err != nil {
			return nil, err
		} else if c == nil || !c.State.Running || c.NetworkSettings.Networks[docker.AccessNetwork] == nil {
			return nil, fmt.Errorf("the node %s is gone from the network %s: run \"down\", then \"up\"", name, docker.AccessNetwork)
		}
		addresses = append(addresses, c.NetworkSettings.Networks[docker.AccessNetwork].IPAddress)
	}
	return addresses, nil
}

// link gives each new node a route to the others' pods, and the workers the address of the API.
func (r *Runner) link(ctx context.Context) error {
	names := r.names()
	if len(names) == 1 {
		return nil
	}
	peers, err := r.peers(ctx)
	if err != nil {
		return err
	}
	for i, name := range names {
		var script string
		if name != Node {
			// The seal shuts Docker's resolver, and under Docker's nftables back end a node never reaches it.
			script = fmt.Sprintf("echo %s %s >>/etc/hosts\n", peers[0], Node)
		}
		for j, peer := range peers {
			if j != i {
				script += fmt.Sprintf("ip route replace %s via %s\n", podSubnet(j), peer)
			}
		}
		if _, err := r.Engine.Run(ctx, "exec", name, "sh", "-ec", script); err != nil {
			return fmt.Errorf("linking %s to the other nodes: %w", name, err)
		}
	}
	return nil
}
