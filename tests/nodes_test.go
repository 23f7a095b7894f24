//go:build e2e && slow && linux

package tests

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"dnslab/internal/lab"
	"dnslab/internal/x/command"
)

func TestSeveralNodes(t *testing.T) {
	net := newNetwork(t)
	h, beyond := net.host(t, "lab", withEngine), net.host(t, "beyond")
	h.seedLab(t)
	nodes := []string{lab.Node, "dnslab-worker"}
	kubectl := func(args ...string) []string {
		return append([]string{"docker", "--host", h.Docker, "exec", lab.Node, "kubectl"}, args...)
	}
	t.Cleanup(func() {
		if argv := kubectl("get", "pods,nodes,events", "--all-namespaces", "--output=wide"); t.Failed() {
			t.Log(command.Run(context.Background(), argv[0], argv[1:]...))
		}
	})
	t.Log(h.dnslab(t, 0, "up", "--env", write(t, h.Home+"/nodes.yaml", "load: {nodes: 2}\n")))

	o := benchFourPods(t, h, `
	- {id: far, pods: 2, rtt: 40ms, load: {engine: native, rate: 50, connections: 2}}`, kubectl(loadPodNodes...))
	// Half of the queries come from each node, so one without the delay would show.
	if least, _ := o.trial(t, "far").Outcome.Total.Latency.QuantileMS(0.05, 0); least < 39 {
		t.Errorf("with a round-trip time of 40 ms, some answers took %v ms", least)
	}
	var sources []string
	for _, node := range nodes {
		// The second destination in a line is the address that BIND replies to.
		flows := h.docker(t, "exec", node, "conntrack", "--dump", "--proto", "udp", "--dport", "53", "--src-nat")
		for _, match := range regexp.MustCompile(`src=\S+\.53 dst=(\S+) sport=53 `).FindAllStringSubmatch(flows, -1) {
			sources = append(sources, match[1])
		}
	}
	if slices.Sort(sources); len(slices.Compact(sources)) != 4 {
		t.Errorf("four pods asked BIND from %v", sources)
	}

	// The probes aim at listeners of this test: on the lab's host, and on another.
	gateway := h.docker(t, "network", "inspect", lab.AccessNetwork, "--format", "{{(index .IPAM.Config 0).Gateway}}")
	var l listeners
	l.start(t, h.command(), gateway+":"+probePort)
	l.start(t, beyond.command(), beyond.Address.String()+":"+probePort)
	image := sh(t, kubectl("get", "deploy/load", "--output=jsonpath={.spec.template.spec.containers[0].image}")...)
	for _, node := range nodes {
		sh(t, kubectl("run", node, "--image", image, "--image-pull-policy=Never", fmt.Sprintf(`--overrides={"spec": {"nodeName": %q}}`, node), "--", "sleep", "600")...)
		sh(t, kubectl("wait", "--for=condition=Ready", "--timeout=1m", "pod/"+node)...)
	}
	for _, open := range []bool{false, true} {
		for _, node := range nodes {
			if open {
				h.docker(t, "exec", node, "iptables", "--wait", "-t", "mangle", "-F", "DNSLAB-SEAL")
			}
			inItsPod := func(argv ...string) []string { return kubectl(append([]string{"exec", node, "--"}, argv...)...) }
			for _, target := range []string{gateway, beyond.Address.String()} {
				l.probe(t, inItsPod, fmt.Sprintf("%v.%s.%s", open, node, target), open, "@"+target, "-p", probePort)
			}
		}
	}

	h.docker(t, "kill", nodes[1])
	if output := h.dnslab(t, 1, "status"); !strings.Contains(output, nodes[1]) {
		t.Errorf("status does not miss the worker:\n%s", output)
	}
	h.dnslab(t, 0, "down")
	if left := h.docker(t, "ps", "--all", "--format", "{{.Names}}"); left != "" {
		t.Errorf("down left %s", left)
	}
}
