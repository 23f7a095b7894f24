//go:build e2e && linux

package tests

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/miekg/dns"

	"dnslab/internal/lab"
	"dnslab/internal/x/command"
)

// Every probe here aims at a listener that the test starts, in a namespace that it makes or on the
// lab's own bridge. The routed addresses are from TEST-NET-3.
const (
	outside         = "dnslab-outside"
	outsideHostSide = "203.0.113.253"
	outsideAddress  = "203.0.113.254"
	// This one looks like a pod's, and no pod has it.
	outsidePodAddress = "10.244.7.7"
	probePort         = "15353"
)

func init() {
	// Answers on an address, over UDP and TCP, and prints each name asked, until standard input ends.
	roles["listen"] = func(args []string) error {
		handler := dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
			fmt.Println(query.Question[0].Name)
			_ = w.WriteMsg(new(dns.Msg).SetReply(query))
		})
		for _, address := range args {
			udp, err := net.ListenPacket("udp", address)
			if err != nil {
				return err
			}
			tcp, err := net.Listen("tcp", address)
			if err != nil {
				return err
			}
			go func() { _ = dns.ActivateAndServe(nil, udp, handler) }()
			go func() { _ = dns.ActivateAndServe(tcp, nil, handler) }()
		}
		fmt.Println("listening")
		_, err := io.Copy(io.Discard, os.Stdin)
		return err
	}
}

func asRoot(argv ...string) []string {
	if os.Geteuid() != 0 {
		return append([]string{"sudo"}, argv...)
	}
	return argv
}

// listeners collects the names that reached any listener.
type listeners struct{ heard sync.Map }

func (l *listeners) start(t *testing.T, prefix []string, addresses ...string) {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	argv := append(append(prefix, self, "listen"), addresses...)
	cmd := command.New(context.Background(), argv[0], argv[1:]...)
	cmd.Stderr = t.Output()
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		stdin.Close()
		_ = cmd.Wait()
	})
	lines := bufio.NewScanner(stdout)
	if !lines.Scan() {
		t.Fatalf("%v did not start", argv)
	}
	go func() {
		for lines.Scan() {
			l.heard.Store(lines.Text(), true)
		}
	}()
}

// probe sends one query with dig, and wants it to arrive or not.
func (l *listeners) probe(t *testing.T, from func(...string) []string, name string, arrives bool, options ...string) {
	t.Helper()
	name += ".probe.test."
	argv := from(append([]string{"dig", "+tries=1", "+time=1", name}, options...)...)
	send := func(ctx context.Context) error {
		output, err := command.Run(ctx, argv[0], argv[1:]...)
		if _, heard := l.heard.Load(name); !heard {
			return fmt.Errorf("%s did not arrive: %s %w", name, output, err)
		}
		return nil
	}
	if arrives {
		eventually(t, "a probe", send)
	} else if send(t.Context()) == nil {
		t.Errorf("%s left the lab", name)
	}
}

func makeOutside(t *testing.T) {
	t.Helper()
	remove := asRoot("sh", "-c", "ip link delete "+outside+"; ip netns delete "+outside+"; true")
	sh(t, remove...)
	t.Cleanup(func() { sh(t, remove...) })
	sh(t, asRoot("sh", "-ec", fmt.Sprintf(`
		ip netns add %[1]s
		ip link add %[1]s type veth peer name eth0 netns %[1]s
		ip address add %[2]s/30 dev %[1]s
		ip link set %[1]s up
		ip -n %[1]s address add %[3]s/30 dev eth0
		ip -n %[1]s link set eth0 up
		ip -n %[1]s route add default via %[2]s
		ip -n %[1]s address add %[4]s/32 dev eth0
		ip route add %[4]s via %[3]s`, outside, outsideHostSide, outsideAddress, outsidePodAddress))...)
}

func TestSeal(t *testing.T) {
	_, state := theLab(t)
	gateway := sh(t, "docker", "network", "inspect", lab.AccessNetwork, "--format", "{{(index .IPAM.Config 0).Gateway}}")
	makeOutside(t)
	var l listeners
	l.start(t, asRoot("ip", "netns", "exec", outside), outsideAddress+":"+probePort, outsideAddress+":53", outsidePodAddress+":"+probePort)
	l.start(t, nil, gateway+":"+probePort)

	// Docker's resolver answers for a container's name by itself, so this asks nobody else. It is the
	// one in the node's resolv.conf, whose address the official image changes.
	embeddedResolverAnswers := func() bool {
		_, err := command.Run(t.Context(), "docker", "run", "--rm", "--network", "container:"+lab.Node, state.Images["load"],
			"dig", "+tries=1", "+time=1", lab.Node)
		return err == nil
	}
	all := func(when string, arrives bool) {
		for source, from := range map[string]func(...string) []string{"pod": inPod, "bind": inBIND} {
			for target, address := range map[string]string{"routed": outsideAddress, "gateway": gateway, "pod-range": outsidePodAddress} {
				for _, transport := range []string{"notcp", "tcp"} {
					l.probe(t, from, strings.Join([]string{when, source, target, transport}, "."), arrives, "@"+address, "-p", probePort, "+"+transport)
				}
			}
		}
		if embeddedResolverAnswers() != arrives {
			t.Errorf("%s: the node's embedded resolver answers: %v", when, !arrives)
		}
	}
	all("sealed", false)

	t.Run("a configuration that forwards outside", func(t *testing.T) {
		queries := write(t, t.TempDir()+"/queries.txt", "forwarded.probe.test A\n")
		o := bench(t, 1, studyFile(t, `
		- id: leak
		  servers: {coredns: {plugins: "}\nprobe.test:53 {\nerrors\nforward . `+outsideAddress+`"}}
		  load: {target: coredns, queries: `+queries+`, rate: 5, duration: 1s, timeout: 8s}
		  expect: {rcodes: [NOERROR]}`))
		if _, heard := l.heard.Load("forwarded.probe.test."); heard {
			t.Error("a forwarded query left the lab")
		}
		if log := strings.Join(o.trial(t, "leak").Servers["coredns"].Log, "\n"); !strings.Contains(log, outsideAddress+":53: i/o timeout") {
			t.Errorf("CoreDNS did not try:\n%s", log)
		}
	})

	t.Run("the embedded resolver passes nothing on", func(t *testing.T) {
		for network, arrives := range map[string]bool{lab.SealedNetwork: false, lab.AccessNetwork: true} {
			l.probe(t, func(argv ...string) []string {
				return append([]string{"docker", "run", "--rm", "--network", network, "--dns", outsideAddress, state.Images["load"]}, argv...)
			}, "resolver."+network, arrives)
		}
		if got := sh(t, "docker", "inspect", lab.Service("bind"), "--format", "{{.HostConfig.Dns}}"); got != "[127.0.0.99]" {
			t.Errorf("BIND's resolver would pass names on to %s", got)
		}
	})

	t.Run("the host has no address on the lab's network", func(t *testing.T) {
		id := sh(t, "docker", "network", "inspect", lab.SealedNetwork, "--format", "{{.Id}}")
		if got := sh(t, "ip", "-4", "-oneline", "address", "show", "br-"+id[:12]); got != "" {
			t.Error(got)
		}
	})

	t.Run("IPv6", func(t *testing.T) {
		for name, from := range map[string]func(...string) []string{"BIND": inBIND, "the node": inNode, "the pod": inPod} {
			for line := range strings.Lines(sh(t, from("cat", "/proc/net/if_inet6")...)) {
				// A pod's only neighbour is the node, so its link-local address leads nowhere.
				if strings.Fields(line)[5] != "lo" && (name != "the pod" || !strings.HasPrefix(line, "fe80")) {
					t.Errorf("%s has the IPv6 address %s", name, line)
				}
			}
		}
	})

	t.Cleanup(func() { sh(t, program, "up") })
	sh(t, inNode("iptables", "-t", "mangle", "-F", "DNSLAB-SEAL")...)
	sh(t, inNode("ip", "route", "delete", "blackhole", "10.244.0.0/16")...)
	sh(t, "docker", "network", "connect", lab.AccessNetwork, lab.Service("bind"))
	all("open", true)

	// bench trusts no earlier "up".
	bench(t, 0, studyFile(t, `
	- {id: a, load: {rate: 10, duration: 1s}}`))
	all("sealed-again", false)
}
