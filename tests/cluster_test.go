//go:build e2e && slow && linux

package tests

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/registry"
	"k8s.io/client-go/tools/clientcmd"
	kind "sigs.k8s.io/kind/pkg/cluster"
	kindcmd "sigs.k8s.io/kind/pkg/cmd"

	"dnslab/internal/lab/docker"
	"dnslab/internal/lab/image"
	"dnslab/internal/x/command"
	"dnslab/internal/x/progress"
)

func init() {
	// Makes the cluster "theirs" from a configuration, and writes a kubeconfig.
	roles["kind"] = func(args []string) error {
		return kind.NewProvider(kind.ProviderWithDocker(), kind.ProviderWithLogger(kindcmd.NewLogger())).
			Create("theirs", kind.CreateWithRawConfig([]byte(args[0])), kind.CreateWithKubeconfigPath(args[1]))
	}
	roles["registry"] = func(args []string) error {
		return http.ListenAndServe(args[0], registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	}
}

// theirCluster takes the API's address, a folder with restricted.yaml and resolv.conf, and the node image.
const theirCluster = `
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
networking: {apiServerAddress: %[1]s, disableDefaultCNI: true}
nodes:
  - {role: control-plane, image: %[3]q, extraMounts: [{hostPath: %[2]s, containerPath: /policy}]}
  - {role: worker, image: %[3]q, extraMounts: [{hostPath: %[2]s, containerPath: /policy}]}
kubeadmConfigPatches:
  - "{kind: KubeletConfiguration, resolvConf: /policy/resolv.conf}"
  - |
    kind: ClusterConfiguration
    apiServer:
      extraArgs: {admission-control-config-file: /policy/restricted.yaml}
      extraVolumes: [{name: policy, hostPath: /policy, mountPath: /policy}]
    controllerManager: {extraArgs: {leader-elect: "false"}}
    scheduler: {extraArgs: {leader-elect: "false"}}
    etcd: {local: {extraArgs: {unsafe-no-fsync: "true"}}}
`

const restrictedEverywhere = `
apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
  - name: PodSecurity
    configuration:
      apiVersion: pod-security.admission.config.k8s.io/v1
      kind: PodSecurityConfiguration
      defaults: {enforce: restricted}
      exemptions: {namespaces: [kube-system]}
`

// theirNetwork takes a node's number, and the other node's number, address and name.
const theirNetwork = `
	echo "$2 $3" >>/etc/hosts
	ip route add "10.244.$1.0/24" via "$2"
	cat >/etc/cni/net.d/pods.conflist <<END
{"cniVersion": "0.3.1", "name": "pods", "plugins": [{"type": "ptp", "ipMasq": true,
 "ipam": {"type": "host-local", "subnet": "10.244.$0.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}
END`

var theirNodes = []string{"theirs-control-plane", "theirs-worker"}

// existingCluster is a two-node Kind cluster that dnslab did not make.
type existingCluster struct {
	*host
	// kubeconfig has the context "theirs", with the rights in cluster/rights.yaml, and "powerless". Neither is current.
	kubeconfig string
}

func (c existingCluster) kubectlCommand(args ...string) []string {
	return append([]string{"docker", "--host", c.Docker, "exec", theirNodes[0], "kubectl"}, args...)
}

func (c existingCluster) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	return sh(t, c.kubectlCommand(args...)...)
}

func newExistingCluster(t *testing.T, h *host, node image.Node) existingCluster {
	t.Helper()
	c, policy := existingCluster{h, h.Home + "/kubeconfig"}, h.Home+"/policy"
	must(t, os.Mkdir(policy, 0o755))
	write(t, policy+"/restricted.yaml", restrictedEverywhere)
	// The cluster's CoreDNS forwards to this host, where nothing listens.
	write(t, policy+"/resolv.conf", "nameserver "+h.Address.String()+"\n")
	sh(t, "cp", "../cluster/rights.yaml", policy)
	config := fmt.Sprintf(theirCluster, h.Address, policy, node.Image)
	if b := node.Built; b != nil {
		config += fmt.Sprintf(`  - "{kind: KubeletConfiguration, cgroupDriver: cgroupfs}"
  - "{kind: ClusterConfiguration, imageRepository: %s, etcd: {local: {imageTag: %s}}}"`, b.Repository, b.Etcd)
	}
	h.seed(t, node.Image)
	h.docker(t, "network", "create", "theirs")
	sh(t, h.command("KIND_EXPERIMENTAL_DOCKER_NETWORK=theirs", self(t), "kind", config, c.kubeconfig)...)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(c.kubectl(t, "get", "pods,events", "--all-namespaces", "--output=wide"))
			t.Log(c.kubectl(t, "logs", "--namespace=kube-system", "--selector=k8s-app in (kube-dns,kube-proxy)", "--prefix", "--ignore-errors"))
		}
	})
	if node.Built != nil {
		_, state := theLab(t)
		for _, name := range theirNodes {
			sh(t, "bash", "-o", "pipefail", "-c", `docker save "$0" | docker --host "$1" exec --interactive "$2" ctr --namespace k8s.io images import -`,
				state.Images["coredns"], h.Docker, name)
		}
		c.kubectl(t, "set", "image", "--namespace=kube-system", "deployment/coredns", "coredns="+state.Images["coredns"])
	}
	// The built CoreDNS lacks the official one's file capability for port 53.
	c.kubectl(t, "patch", "--namespace=kube-system", "deployment/coredns", "--patch",
		`{"spec": {"strategy": {"type": "Recreate", "rollingUpdate": null}, "template": {"spec": {"securityContext": {"sysctls": [{"name": "net.ipv4.ip_unprivileged_port_start", "value": "0"}]}}}}}`)
	for i, name := range theirNodes {
		other := theirNodes[1-i]
		address := h.docker(t, "inspect", other, "--format", "{{.NetworkSettings.Networks.theirs.IPAddress}}")
		h.docker(t, "exec", name, "sh", "-ec", theirNetwork, fmt.Sprint(i), fmt.Sprint(1-i), address, other)
	}
	c.kubectl(t, "delete", "pods", "--namespace=kube-system", "--selector=k8s-app=kube-proxy", "--field-selector=spec.nodeName="+theirNodes[1])
	c.kubectl(t, "taint", "node", theirNodes[0], "node-role.kubernetes.io/control-plane-")
	c.kubectl(t, "apply", "--filename", "/policy/rights.yaml")
	for _, namespace := range []string{"dnslab", "kube-system"} {
		c.kubectl(t, "create", "rolebinding", "dnslab", "--namespace", namespace, "--role", "dnslab", "--user", "theirs")
	}
	for _, workload := range []string{"daemonset/kube-proxy", "deployment/coredns"} {
		argv := c.kubectlCommand("rollout", "status", "--namespace=kube-system", "--timeout=1m", workload)
		if _, err := command.Run(t.Context(), argv[0], argv[1:]...); err != nil {
			t.Error(err)
		}
	}

	file, err := clientcmd.LoadFromFile(c.kubeconfig)
	must(t, err)
	for _, name := range []string{"theirs", "powerless"} {
		file.AuthInfos[name], file.Contexts[name] = file.AuthInfos["kind-theirs"].DeepCopy(), file.Contexts["kind-theirs"].DeepCopy()
		file.AuthInfos[name].Impersonate, file.Contexts[name].AuthInfo = name, name
	}
	file.CurrentContext = "none"
	must(t, clientcmd.WriteToFile(*file, c.kubeconfig))
	return c
}

// objects lists all that a workload could leave behind or change, and the DNS's objects in full.
func (c existingCluster) objects(t *testing.T) []string {
	t.Helper()
	return strings.Split(c.kubectl(t, "get", "--all-namespaces",
		"namespaces,deployments,replicasets,daemonsets,pods,services,configmaps,secrets,serviceaccounts,networkpolicies,roles,rolebindings,clusterroles,clusterrolebindings",
		`--output=jsonpath={range .items[*]}{.kind} {.metadata.namespace}/{.metadata.name} {.metadata.uid} {.metadata.generation}{"\n"}{end}`)+"\n"+c.dns(t), "\n")
}

func (c existingCluster) dns(t *testing.T) string {
	t.Helper()
	return c.kubectl(t, "get", "--namespace=kube-system", "deployment/coredns", "configmap/coredns", "service/kube-dns",
		`--output=jsonpath={range .items[*]}{.metadata.labels}{.metadata.annotations}{.spec}{.data}{"\n"}{end}`)
}

func self(t *testing.T) string {
	t.Helper()
	path, err := os.Executable()
	must(t, err)
	return path
}

// fourPods sends one load straight to BIND, and one through CoreDNS.
const fourPods = `
	- {id: direct, pods: 4, load: {engine: native, rate: 400, connections: 8, duration: 4s}}
	- {id: through, pods: 4, servers: {coredns: {cache: "off", upstream: dot}}, load: {engine: native, target: coredns, rate: 200, connections: 8}}`

// benchFourPods wants the pods' merged counts to agree with the servers', and two of them on each node.
func benchFourPods(t *testing.T, h *host, more string, listPods []string) outcome {
	t.Helper()
	dir := t.TempDir()
	running := h.start(t, "bench", "--out", dir, studyFile(t, fourPods+more))
	ended := make(chan string, 1)
	ctx, cancel := context.WithCancel(t.Context())
	// They are gone when bench ends.
	go func() {
		var most string
		for ctx.Err() == nil && len(strings.Fields(most)) < 4 {
			most, _ = command.Run(ctx, listPods[0], listPods[1:]...)
			time.Sleep(500 * time.Millisecond)
		}
		ended <- most
	}()
	defer cancel()
	t.Log(running.wait(t, 0))
	cancel()
	if nodes := slices.Sorted(strings.FieldsSeq(<-ended)); len(nodes) != 4 || nodes[0] != nodes[1] || nodes[1] == nodes[2] || nodes[2] != nodes[3] {
		t.Errorf("the load pods ran on %v", nodes)
	}
	o := open(t, dir)
	agrees(t, o.scenario(t, "direct"), "bind")
	agrees(t, o.scenario(t, "through"), "coredns")
	agrees(t, o.scenario(t, "through"), "bind")
	return o
}

// loadPodNodes are kubectl's arguments to list the node of each load pod.
var loadPodNodes = []string{"get", "pods", "--all-namespaces", "--selector=k8s-app in (load,load-2,load-3,load-4)", "--output=jsonpath={.items[*].spec.nodeName}"}

func TestExistingCluster(t *testing.T) {
	net := newNetwork(t)
	servers := net.host(t, "servers", withEngine)
	engine, err := docker.Connect(t.Context(), "")
	must(t, err)
	store := image.NewStore(engine, progress.New(t.Output()))
	node, err := store.EnsureNode(t.Context())
	must(t, err)
	coreDNS, err := store.EnsureCoreDNS(t.Context())
	must(t, err)
	_, err = store.Build(t.Context(), "gateway")
	must(t, err)
	servers.seed(t, coreDNS)
	servers.seedLab(t)
	c := newExistingCluster(t, net.host(t, "cluster", withEngine), node)
	privileged := c.kubectlCommand("run", "privileged", "--image=none", "--privileged")
	if _, err := command.Run(t.Context(), privileged[0], privileged[1:]...); err == nil || !strings.Contains(err.Error(), `violates PodSecurity "restricted`) {
		t.Fatalf("a privileged pod got: %v", err)
	}
	before, dns, kubeconfig := c.objects(t), c.dns(t), sh(t, "cat", c.kubeconfig)
	up := func(status int, keys string) string {
		t.Helper()
		output := servers.dnslab(t, status, "up", "--env", write(t, servers.Home+"/cluster.yaml", fmt.Sprintf(
			"servers: {address: %s}\nload: {from: [%s], kubeconfig: %s, %s}\n", servers.Address, c.Address, c.kubeconfig, keys)))
		t.Log(output)
		return output
	}
	down := func() {
		t.Helper()
		servers.dnslab(t, 0, "down")
		if diff := cmp.Diff(before, c.objects(t)); diff != "" {
			t.Errorf("after down, the cluster differs:\n%s", diff)
		}
	}

	if output := up(1, "context: powerless"); !strings.Contains(output, "ask its administrator") {
		t.Error("a user without rights is not told what to do")
	}
	down()

	// The nodes lack the images, and the error's own commands mend that.
	save := regexp.MustCompile(`docker .*save --output dnslab-images.tar .*`).FindString(up(1, "context: theirs"))
	if save == "" {
		t.Fatal("up does not say how to get the images to the nodes")
	}
	sh(t, servers.command("sh", "-c", save)...)
	for _, name := range theirNodes {
		sh(t, "sh", "-c", `docker --host "$0" exec -i "$1" ctr --namespace k8s.io images import - <"$2"`, c.Docker, name, servers.Home+"/dnslab-images.tar")
	}
	up(0, "context: theirs")
	servers.dnslab(t, 0, "status")

	// A pod that the cluster replaces gets the agent again.
	c.kubectl(t, "delete", "pods", "--namespace=dnslab", "--selector=k8s-app=coredns")
	o := benchFourPods(t, servers, `
	- {id: far, rtt: 20ms, load: {rate: 10}}
	- {id: churn, load: {engine: native, transport: tcp, rate: 2000, queries_per_connection: 1}}`, c.kubectlCommand(loadPodNodes...))
	if len(o.Skipped) != 2 {
		t.Errorf("want the round-trip time and the churn skipped, got %v", o.Skipped)
	}
	// This cluster's network plugin knows no policies.
	const unsealed = "does not enforce NetworkPolicy"
	mentions(t, up(0, "context: theirs"), unsealed)
	mentions(t, servers.dnslab(t, 1, "shell", "--", "true"), unsealed)
	forwarding := studyFile(t, "\n- {id: a, servers: {coredns: {plugins: import more}}, load: {target: coredns}}")
	mentions(t, servers.dnslab(t, 2, "bench", "--out", t.TempDir(), forwarding), unsealed)
	t.Run("instances", func(t *testing.T) { keepsInstancesApart(t, servers.bench) })
	t.Run("blocks", func(t *testing.T) { measuresSideBySide(t, servers.bench) })
	t.Run("its DNS", func(t *testing.T) { measureClusterDNS(t, c, servers) })
	if diff := cmp.Diff(dns, c.dns(t)); diff != "" {
		t.Errorf("the cluster's DNS was changed:\n%s", diff)
	}
	down()

	// Docker and containerd take a registry without TLS only on loopback, so the nodes' is led to the servers' host.
	defer servers.daemon(t, "registry", self(t), "registry", ":5000").kill()
	for _, name := range theirNodes {
		c.docker(t, "exec", name, "sh", "-ec", `
			echo 1 >/proc/sys/net/ipv4/conf/all/route_localnet
			iptables --wait -t nat -I OUTPUT -d 127.0.0.1 -p tcp --dport 5000 -j DNAT --to-destination "$0"
			iptables --wait -t nat -I POSTROUTING -s 127.0.0.1 -d "$0" -j MASQUERADE`, servers.Address.String())
	}
	up(0, "context: theirs, registry: '127.0.0.1:5000/team'")
	if images := c.kubectl(t, "get", "pods", "--namespace=dnslab", "--output=jsonpath={.items[*].spec.containers[*].image}"); strings.Count(images, "127.0.0.1:5000/team/dnslab-") < 2 {
		t.Errorf("the pods run %s", images)
	}
	down()
	if sh(t, "cat", c.kubeconfig) != kubeconfig {
		t.Error("the kubeconfig was written to")
	}
}
