package kind

import (
	"context"
	"fmt"

	"k8s.io/client-go/tools/clientcmd"
)

// reachAPI points the lab's kubeconfig at this end of the tunnel, if the node is on another host.
func (r *Runner) reachAPI(ctx context.Context) error {
	if r.Engine.Tunnel == nil {
		return nil
	}
	address, err := r.Engine.Published(ctx, Node, 6443, 0)
	if err != nil {
		return err
	}
	config, err := clientcmd.LoadFromFile(Kubeconfig(r.Dir))
	if err != nil {
		return fmt.Errorf("reading the lab's kubeconfig: %w", err)
	}
	for _, cluster := range config.Clusters {
		if cluster.Server != "https://"+address {
			cluster.Server = "https://" + address
			return clientcmd.WriteToFile(*config, Kubeconfig(r.Dir))
		}
	}
	return nil
}
