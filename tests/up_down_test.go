//go:build e2e

package tests

import (
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/moby/moby/api/types/container"

	"dnslab/internal/lab"
	"dnslab/internal/x/command"
)

func labContainers(t *testing.T) (all []container.InspectResponse) {
	t.Helper()
	ids := strings.Fields(sh(t, "docker", "ps", "--quiet", "--filter", "label=dnslab.lab"))
	if err := json.Unmarshal([]byte(sh(t, append([]string{"docker", "inspect", lab.Node}, ids...)...)), &all); err != nil || len(all) < 5 {
		t.Fatalf("%d containers, %v", len(all), err)
	}
	return all
}

func TestContainersAreConfined(t *testing.T) {
	published := 0
	for _, c := range labContainers(t) {
		for _, bindings := range c.HostConfig.PortBindings {
			for _, binding := range bindings {
				if published++; binding.HostIP.String() != "127.0.0.1" {
					t.Errorf("%s publishes a port on %s", c.Name, binding.HostIP)
				}
			}
		}
		for _, mount := range c.Mounts {
			// Kind gives its node the kernel's modules, and on some file systems /dev/mapper.
			if mount.Type == "bind" && !slices.Contains([]string{"/lib/modules", "/dev/mapper"}, mount.Destination) {
				t.Errorf("%s mounts the host's %s", c.Name, mount.Source)
			}
		}
		if c.Name != "/"+lab.Node && (c.HostConfig.Privileged || len(c.HostConfig.CapAdd) > 0 || len(c.HostConfig.CapDrop) == 0) {
			t.Errorf("%s has privileges", c.Name)
		}
	}
	if published < 2 {
		t.Errorf("%d published ports, want the API's and Prometheus's", published)
	}
}

func TestUpAgainChangesNothing(t *testing.T) {
	identities := func() (ids []string) {
		for _, c := range labContainers(t) {
			ids = append(ids, c.ID+c.State.StartedAt)
		}
		slices.Sort(ids)
		return append(ids, sh(t, inNode("kubectl", "get", "pods", "--all-namespaces", "--output", "name")...))
	}
	before := identities()
	if output := dnslab(t, 0, "up"); strings.Contains(output, "Building") {
		t.Errorf("an image was built again:\n%s", output)
	}
	if after := identities(); !slices.Equal(before, after) {
		t.Errorf("before: %v\nafter: %v", before, after)
	}
}

func TestUpRepairsStoppedServices(t *testing.T) {
	sh(t, "docker", "kill", lab.Service("bind"))
	dnslab(t, 1, "status")
	if output := dnslab(t, 1, "bench", "--out", t.TempDir()); !strings.Contains(output, "dnslab up") {
		t.Errorf("bench does not say what to do: %s", output)
	}
	dnslab(t, 0, "up")
	_, state := theLab(t)
	sh(t, inPod("bash", "-c", "for i in {1..50}; do : </dev/tcp/"+state.Addresses["bind"]+"/9119 && exit; sleep 0.2; done; exit 1")...)
}

// shut leaves a container running, with no program that its user may start.
func shut(t *testing.T, name string) {
	t.Helper()
	sh(t, "docker", "exec", "--user", "0", name, "chmod", "700", "/usr", "/dnslab")
	if _, err := command.Run(t.Context(), "docker", "exec", name, "true"); err == nil {
		t.Fatalf("%s can still be entered", name)
	}
}

func TestUpRepairsAContainerThatCannotBeEntered(t *testing.T) {
	shut(t, lab.Service("bind"))
	mentions(t, dnslab(t, 1, "bench", "--out", t.TempDir(), studyFile(t, " [{id: a}]")), "dnslab up")
	mentions(t, dnslab(t, 0, "up"), lab.Service("bind")+" runs but cannot be entered")
	_, state := theLab(t)
	sh(t, inPod("bash", "-c", "for i in {1..50}; do : </dev/tcp/"+state.Addresses["bind"]+"/9119 && exit; sleep 0.2; done; exit 1")...)
}

// confineDocker gives the test a docker that, like a snap, sees neither /tmp nor the state folder. Its
// configuration names a proxy for containers, at which nothing listens.
func confineDocker(t *testing.T, state string) {
	t.Helper()
	dir := t.TempDir()
	script := write(t, filepath.Join(dir, "docker"), `#!/bin/sh
[ -n "$CONFINED" ] || CONFINED=1 exec unshare --map-root-user --mount sh "$0" "$@"
set -e
mount -t tmpfs none /tmp
mount -t tmpfs none "$STATE"
[ "$(pwd -P)" != "$STATE" ]
echo '{"proxies": {"default": {"httpProxy": "http://127.0.0.1:9", "httpsProxy": "http://127.0.0.1:9"}}}' >/tmp/config.json
DOCKER_CONFIG=/tmp PATH=${PATH#*:} exec docker "$@"
`)
	must(t, os.Chmod(script, 0o755))
	t.Setenv("STATE", state)
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
}

func TestCoreDNSIsThePinnedOne(t *testing.T) {
	_, state := theLab(t)
	if got := sh(t, inNode("kubectl", "get", "deployment/coredns", "--namespace=kube-system", "--output=jsonpath={..image}")...); got != state.Images["coredns"] {
		t.Errorf("the cluster's CoreDNS runs in %s, and the lab has %s", got, state.Images["coredns"])
	}
	mentions(t, sh(t, "grep", "^COREDNS", "../images/pins.env"), ":"+strings.TrimPrefix(smoke(t).run.Versions["coredns"], "CoreDNS-")+"@")
}

// From Docker 28 on, an address that the engine chose would change at each start.
func TestNoProbeCanRestartTheControlPlane(t *testing.T) {
	manifests := sh(t, inNode("sh", "-c", "cat /etc/kubernetes/manifests/*")...)
	if strings.Count(manifests, "kind: Pod") != 4 || strings.Contains(manifests, "Probe:") {
		t.Errorf("the control plane is:\n%s", manifests)
	}
}

func TestAServersHardwareAddressIsTheLabsChoice(t *testing.T) {
	bench(t, 0, studyFile(t, " [{id: a, load: {target: echo, rate: 10, duration: 1s}}]"))
	sh(t, "docker", "start", lab.Service("echo"))
	defer sh(t, "docker", "kill", lab.Service("echo"))
	mentions(t, sh(t, "docker", "exec", lab.Service("echo"), "cat", "/sys/class/net/eth0/address"), "02:53:")
}

// This comes after the tests of monitoring, since it replaces the lab and with it Prometheus's data.
func TestDownAndUpLeaveTheUsersThingsAlone(t *testing.T) {
	remakesLab(t)
	l, state := theLab(t)
	const theirs = "dnslab-test-bystander"
	kubeconfig := write(t, filepath.Join(t.TempDir(), "config"), "the user's own")
	t.Setenv("KUBECONFIG", kubeconfig)
	// It looks like a node of another Kind cluster.
	sh(t, "docker", "run", "--detach", "--name", theirs, "--network", "none", "--label", "io.x-k8s.kind.cluster=theirs", state.Images["load"], "sleep", "600")
	t.Cleanup(func() { sh(t, "docker", "rm", "--force", theirs) })
	var volumes []string
	for _, c := range labContainers(t) {
		for _, mount := range c.Mounts {
			if mount.Type == "volume" {
				volumes = append(volumes, mount.Name)
			}
		}
	}

	dnslab(t, 0, "down")
	dnslab(t, 0, "down")
	left := strings.Fields(sh(t, "sh", "-c", "docker ps --all --format '{{.Names}}'; docker network ls --format '{{.Name}}'; docker volume ls --quiet"))
	for _, name := range append(volumes, lab.Node, lab.Service("bind"), lab.Service("prometheus"), lab.Service("node-exporter"), lab.SealedNetwork, lab.AccessNetwork) {
		if slices.Contains(left, name) {
			t.Errorf("down left %s", name)
		}
	}
	if files, _ := filepath.Glob(filepath.Join(l.Dir, "*")); len(files) > 1 {
		t.Errorf("down left more than its lock: %v", files)
	}

	// A network that has the lab's name, but is not the lab's, is neither used nor removed.
	sh(t, "docker", "network", "create", "--internal", lab.SealedNetwork)
	output := dnslab(t, 1, "up")
	dnslab(t, 0, "down")
	if sh(t, "docker", "network", "rm", lab.SealedNetwork); !strings.Contains(output, lab.SealedNetwork) {
		t.Errorf("up did not name the network:\n%s", output)
	}

	// The subnet and the port that the lab had are now taken.
	sh(t, "docker", "network", "create", "--internal", "--subnet", state.Subnet.String(), theirs)
	t.Cleanup(func() { sh(t, "docker", "network", "rm", theirs) })
	port, err := net.Listen("tcp", strings.TrimPrefix(state.Prometheus, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	defer port.Close()
	confineDocker(t, l.Dir)
	t.Log(dnslab(t, 0, "up"))
	if _, now := theLab(t); now.Subnet == state.Subnet || now.Prometheus == state.Prometheus {
		t.Errorf("the lab took %s and %s again", now.Subnet, now.Prometheus)
	}
	if text, _ := os.ReadFile(kubeconfig); string(text) != "the user's own" || sh(t, "docker", "inspect", theirs, "--format", "{{.State.Running}}") != "true" {
		t.Error("the user's kubeconfig or container was touched")
	}
	if smokeDir != "" {
		open(t, smokeDir)
	}
}
