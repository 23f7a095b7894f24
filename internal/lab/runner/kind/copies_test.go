package kind

import (
	"net/netip"
	"testing"

	apps "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"

	"dnslab/internal/lab/runner"
)

func TestCopiesAreApartFromTheirPod(t *testing.T) {
	var original apps.Deployment
	err := yaml.Unmarshal([]byte(`
metadata: {name: coredns, namespace: kube-system, resourceVersion: "7"}
spec:
  template:
    metadata: {labels: {k8s-app: kube-dns}}
    spec:
      priorityClassName: system-cluster-critical
      securityContext: {sysctls: [{name: net.ipv4.ip_unprivileged_port_start, value: "0"}]}
      containers: [{name: coredns, args: [-conf, Corefile], resources: {requests: {cpu: 100m}}}]`), &original)
	if err != nil {
		t.Fatal(err)
	}
	replica := copyOf(original, runner.Pod{Name: "coredns-2", CopyOf: runner.CoreDNS}, "node")
	if pod := replica.Spec.Template; replica.ResourceVersion != "" || pod.Labels["k8s-app"] != "coredns-2" || pod.Spec.PriorityClassName != "" ||
		pod.Spec.Containers[0].Args != nil || pod.Spec.Containers[0].Resources.Requests.Cpu().String() != "100m" || pod.Spec.NodeName != "" {
		t.Errorf("the replica is %+v", replica)
	}
	address := netip.MustParseAddr("10.244.255.10")
	cache := copyOf(original, runner.Pod{Name: "cache", CopyOf: runner.CoreDNS, OnNode: address}, "node").Spec.Template.Spec
	if !cache.HostNetwork || cache.SecurityContext.Sysctls != nil || cache.NodeName != "node" {
		t.Errorf("the node-local cache is %+v", cache)
	}
	original.Name = runner.Load
	client := copyOf(original, runner.Pod{Name: "client", CopyOf: runner.Load, Resolver: address}, "node").Spec.Template.Spec
	if client.DNSConfig.Nameservers[0] != address.String() || client.NodeName != "node" || client.HostNetwork {
		t.Errorf("its client is %+v", client)
	}
}
