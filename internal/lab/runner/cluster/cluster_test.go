package cluster

import (
	"fmt"
	"net/netip"
	"os"
	"strings"
	"testing"

	core "k8s.io/api/core/v1"

	"dnslab/internal/lab/runner"
)

var loadPod = runner.Pod{Name: "load", Image: "dnslab/load:1"}

func TestContextIsExplicit(t *testing.T) {
	site := newAPI(t).site(t)
	for _, site.Context = range []string{"", "stagin"} {
		fails(t, New(site).Start(t.Context(), runner.Wiring{}), "has no context", `"production" "staging"`)
		check(t, New(site).Remove(t.Context()))
	}
}

func TestNamespaceComesAndGoes(t *testing.T) {
	for _, openShift := range []bool{false, true} {
		t.Run(fmt.Sprint("OpenShift ", openShift), func(t *testing.T) {
			api := newAPI(t)
			api.openShift = openShift
			site := api.site(t)
			started(t, site)
			r := started(t, site)
			pod, err := r.Provide(t.Context(), runner.Wiring{}, runner.Pod{Name: runner.CoreDNS})
			check(t, err)
			if pod.Address.String() != "10.244.0.9" || pod.Service.String() != "10.96.7.7" {
				t.Errorf("CoreDNS is at %v, and its Service at %v", pod.Address, pod.Service)
			}
			spec := at(api.object(deploymentPath+"coredns"), "spec", "template", "spec")
			if user := at(spec, "securityContext", "runAsUser"); (user == nil) != openShift || at(spec, "securityContext", "runAsNonRoot") != true {
				t.Errorf("the pod runs with %v", at(spec, "securityContext"))
			}
			// Up to 4.20, OpenShift admits no pod that has this one.
			if sysctls := fmt.Sprint(at(spec, "securityContext", "sysctls")); strings.Contains(sysctls, "ip_local_reserved_ports") == openShift ||
				strings.Contains(sysctls, "32768 65535") != openShift {
				t.Errorf("the pod asks for %s", sysctls)
			}
			if got := at(spec, "nodeSelector", "kubernetes.io/arch"); got != "arm64" {
				t.Errorf("arm64 images go to nodes of %v", got)
			}
			for range 2 {
				check(t, New(site).Remove(t.Context()))
			}
			if left, _ := os.ReadDir(site.Dir); api.object(namespacePath) != nil || len(left) > 0 {
				t.Errorf("left the namespace %v and the files %v", api.object(namespacePath), left)
			}
		})
	}
}

func TestAnotherLabsNamespaceIsLeftAlone(t *testing.T) {
	api := newAPI(t)
	first, second := api.site(t), api.site(t)
	started(t, first)
	// Someone deletes it, and another lab takes the name.
	api.Lock()
	delete(api.objects, namespacePath)
	api.Unlock()
	started(t, second)

	fails(t, New(first).Start(t.Context(), runner.Wiring{}), "did not make", "load.namespace")
	fails(t, New(first).Seal(t.Context(), runner.Wiring{}), "did not make")
	check(t, New(first).Remove(t.Context()))
	if api.object(namespacePath) == nil {
		t.Error("the other lab's namespace was deleted")
	}
}

func TestMissingRights(t *testing.T) {
	api := newAPI(t)
	api.denied = []string{"create namespaces"}
	fails(t, New(api.site(t)).Start(t.Context(), runner.Wiring{}), "creating the Namespace dnslab", "administrator")
	api.denied = []string{"create pods", "patch networkpolicies"}
	fails(t, New(api.site(t)).Start(t.Context(), runner.Wiring{}), "may not patch networkpolicies.networking.k8s.io, create pods/exec:")
}

func TestFailedRemovalKeepsTheReceipt(t *testing.T) {
	api := newAPI(t)
	api.stuck = true
	site := api.site(t)
	r := started(t, site)
	fails(t, r.Remove(t.Context()), "still being deleted", "state is kept")

	elsewhere := newAPI(t).site(t)
	elsewhere.Dir = site.Dir
	fails(t, New(elsewhere).Remove(t.Context()), "was made at "+api.URL)

	api.Close()
	fails(t, New(site).Remove(t.Context()), "cannot be reached", r.receiptPath())
	if made, err := r.receipt(); err != nil || made.Mark == "" {
		t.Errorf("the receipt is %v: %v", made, err)
	}
}

func TestPodsThatCannotStart(t *testing.T) {
	waiting := "{phase: Pending, initContainerStatuses: [{state: {waiting: {reason: %s}}}]}"
	for name, c := range map[string]struct {
		registry, node, status string
		words                  []string
	}{
		"absent image": {"", "node-1", fmt.Sprintf(waiting, "ErrImageNeverPull"), []string{"node-1", "docker save --output dnslab-images.tar dnslab/coredns:2 dnslab/load:1\n"}},
		"failed pull":  {"registry.test/me", "node-1", fmt.Sprintf(waiting, "ImagePullBackOff"), []string{"registry.test/me", "create secret docker-registry"}},
		"no node":      {"", "", "{conditions: [{type: PodScheduled, message: 0/3 nodes are available}]}", []string{"0/3 nodes", "arm64"}},
		"quota":        {"", "", "", []string{"exceeded quota: small", "fewer pods"}},
	} {
		t.Run(name, func(t *testing.T) {
			api := newAPI(t)
			if api.podsBecome(c.node, c.status); c.status == "" {
				api.applied = func(_ string, deployment map[string]any) {
					deployment["status"] = parse(`conditions: [{type: ReplicaFailure, status: "True", message: "exceeded quota: small"}]`)
				}
			}
			site := api.site(t)
			site.Registry = c.registry
			r := started(t, site)
			r.pushed["registry.test/me/dnslab-load:1"] = true
			_, err := r.Provide(t.Context(), runner.Wiring{}, loadPod)
			fails(t, err, c.words...)
			if api.object(deploymentPath+"load") != nil {
				t.Error("the Deployment was left to try again by itself")
			}
		})
	}
}

func TestImageNames(t *testing.T) {
	const pinned = "registry.test/coredns/coredns:v1@sha256:00"
	for _, c := range []struct {
		registry string
		want     podImage
	}{
		{"", podImage{"dnslab/load:1", "docker.io/dnslab/load:1", core.PullNever}},
		{"", podImage{"coredns/coredns:1@sha256:00", "docker.io/coredns/coredns:1@sha256:00", core.PullIfNotPresent}},
		{"", podImage{pinned, pinned, core.PullIfNotPresent}},
		{"mine.test:5000/me/", podImage{pinned, "mine.test:5000/me/dnslab-coredns:v1", core.PullIfNotPresent}},
	} {
		var r Runner
		r.site.Registry = c.registry
		if got := r.podImage(c.want.local); got != c.want {
			t.Errorf("got %v, want %v", got, c.want)
		}
	}
}

func TestSealOpensOnlyWhatIsAllowed(t *testing.T) {
	api := newAPI(t)
	api.objects["/api/v1/namespaces/kube-system/services/kube-dns"] = parse(
		"{apiVersion: v1, kind: Service, metadata: {namespace: kube-system}, spec: {clusterIP: 10.96.0.10, selector: {k8s-app: kube-dns}, ports: [{port: 53, targetPort: 5353, protocol: UDP}]}}")
	r := started(t, api.site(t))
	for allowed, rules := range map[string]int{"192.0.2.1": 2, "10.96.0.10": 3} {
		check(t, r.Seal(t.Context(), runner.Wiring{Allowed: []netip.Addr{netip.MustParseAddr(allowed)}}))
		egress := at(api.object(sealPath), "spec", "egress").([]any)
		if text := fmt.Sprint(egress); len(egress) != rules || !strings.Contains(text, allowed+"/32") || strings.Contains(text, "port:5353") != (rules == 3) {
			t.Errorf("with %s allowed, the rules are %v", allowed, egress)
		}
	}
}
