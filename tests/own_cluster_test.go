//go:build e2e && slow && linux

package tests

import (
	"fmt"
	"strings"
	"testing"
)

// measureClusterDNS gives a lab that is up on an existing cluster that cluster's DNS as the user's own server.
func measureClusterDNS(t *testing.T, c existingCluster, servers *host) {
	service := c.kubectl(t, "get", "--namespace=kube-system", "service/kube-dns", "--output=jsonpath={.spec.clusterIP}")
	up := func(keys string) string {
		return servers.dnslab(t, 0, "up", "--env", write(t, servers.Home+"/cluster-dns.yaml", fmt.Sprintf(
			"servers: {address: %s}\nload: {from: [%s], kubeconfig: %s, context: theirs}\nown: {address: %s, max_rate: 100, zone: cluster.local, %s}\n",
			servers.Address, c.Address, c.kubeconfig, service, keys)))
	}
	if output := up(""); !strings.Contains(output, "own DNS is at "+service) {
		t.Errorf("up does not give the Service's address:\n%s", output)
	}
	servers.dnslab(t, 2, "bench", "own-server", "--profile", "smoke")

	up("confirm: " + service)
	names := write(t, servers.Home+"/names.txt", "kubernetes.default.svc.cluster.local A\n")
	o := servers.bench(t, 0, "own-server", "--profile", "smoke", "--only", "steady-*", "--set", "queries="+names)
	// The lab's own CoreDNS knows no Service, so only the cluster's can have answered so.
	for _, id := range []string{"steady-udp", "steady-tcp"} {
		if s := o.scenario(t, id); s.Rcodes["NOERROR"] == 0 || len(s.Rcodes) != 1 || len(s.Received) > 0 {
			t.Errorf("%s: answers %v, received %v", id, s.Rcodes, s.Received)
		}
	}
	if len(o.Skipped) != 1 {
		t.Errorf("want DoT skipped, got %v", o.Skipped)
	}
}
