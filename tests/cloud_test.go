//go:build e2e && slow

package tests

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/miekg/dns"

	"dnslab/internal/lab"
	"dnslab/internal/lab/docker"
	"dnslab/internal/lab/image"
	"dnslab/internal/record"
	"dnslab/internal/workload/zone"
	"dnslab/internal/x/progress"
)

func init() {
	// Prints the transports over which BIND answers at an address, given the lab's authority.
	roles["ask"] = func(args []string) error {
		authority, err := os.ReadFile(args[1])
		config := &tls.Config{RootCAs: x509.NewCertPool()}
		config.RootCAs.AppendCertsFromPEM(authority)
		for _, way := range [][2]string{{"udp", "53"}, {"tcp", "53"}, {"tcp-tls", "853"}} {
			client := dns.Client{Net: way[0], TLSConfig: config, Timeout: time.Second}
			if _, _, err := client.Exchange(new(dns.Msg).SetQuestion(dns.Fqdn(zone.Origin), dns.TypeSOA), net.JoinHostPort(args[0], way[1])); err == nil {
				fmt.Print(way[0], " ")
			}
		}
		return err
	}
	// Prints how many series a Prometheus has for a query.
	roles["series"] = func(args []string) error {
		ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
		defer cancel()
		var reply struct{ Data struct{ Result []any } }
		err := getJSON(ctx, args[0]+"/api/v1/query?query="+args[1], &reply)
		fmt.Println(len(reply.Data.Result))
		return err
	}
}

// role runs one of this test program's roles inside the host.
func (h *host) role(t *testing.T, args ...string) string {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	return sh(t, h.command(append([]string{self}, args...)...)...)
}

// tunnels lists the ssh processes in the host.
func (h *host) tunnels() []int {
	return slices.DeleteFunc(h.processes(), func(pid int) bool {
		name, _ := os.ReadFile(fmt.Sprint("/proc/", pid, "/comm"))
		return string(name) != "ssh\n"
	})
}

func (h *host) cutTunnels(t *testing.T) {
	t.Helper()
	for _, pid := range h.tunnels() {
		must(t, syscall.Kill(pid, syscall.SIGKILL))
	}
}

func (h *host) awaitNoTunnel(t *testing.T) {
	t.Helper()
	eventually(t, "the tunnels to end", func(context.Context) error {
		if left := h.tunnels(); len(left) > 0 {
			return fmt.Errorf("ssh runs as %v", left)
		}
		return nil
	})
}

func (h *host) holdsNothing(t *testing.T) {
	t.Helper()
	if left := h.docker(t, "ps", "--all", "--quiet") + h.docker(t, "volume", "ls", "--quiet") +
		h.docker(t, "network", "ls", "--quiet", "--filter", "type=custom"); left != "" {
		t.Errorf("%s still has %s", h.Name, left)
	}
}

func cloudFile(t *testing.T, servers string, address any, load string, from any) string {
	t.Helper()
	return write(t, filepath.Join(t.TempDir(), "cloud.yaml"),
		fmt.Sprintf("servers:\n  docker: %s\n  address: %s\nload:\n  docker: %s\n  from: [%s]\n", servers, address, load, from))
}

// needImages has the shared engine hold every image that the papers' studies use, since no host can build one.
func needImages(t *testing.T) *image.Store {
	t.Helper()
	engine, err := docker.Connect(t.Context(), "")
	must(t, err)
	store := image.NewStore(engine, progress.New(t.Output()))
	for _, name := range []string{"gateway", "resolvers", "authorities", "clients"} {
		_, err := store.Build(t.Context(), name)
		must(t, err)
	}
	return store
}

func TestTwoHosts(t *testing.T) {
	n := newNetwork(t)
	servers, load := n.host(t, "servers", withEngine, withSSH), n.host(t, "load", withEngine, withSSH)
	stranger, user := n.host(t, "stranger"), n.host(t, "user", withEngine)
	needImages(t)
	for _, h := range []*host{servers, load, user} {
		h.seedLab(t)
	}
	// Each host lacks an image, which must come from the user's engine. All of them would take minutes.
	for h, name := range map[*host]string{servers: "dnslab/bind", load: "dnslab/load"} {
		h.docker(t, append([]string{"rmi"}, strings.Fields(h.docker(t, "images", "--format", "{{.Repository}}:{{.Tag}}", name))...)...)
	}
	// Something of the user's has Prometheus's usual port.
	new(listeners).start(t, user.command(), "127.0.0.1:9090")
	const prometheus = "http://127.0.0.1:9091"

	cloud := cloudFile(t, servers.SSH, servers.Address, load.SSH, load.Address)
	said := user.dnslab(t, 0, "up", "--env", cloud)
	t.Log(said)
	mentions(t, said, prometheus, servers.Address.String()+", from pods", "Copying dnslab/bind", "Copying dnslab/load")
	gateway := lab.Service("gateway")
	answers := func(t *testing.T, h *host, want string) {
		t.Helper()
		if got := h.role(t, "ask", servers.Address.String(), user.State+"/ca.crt"); got != want {
			t.Errorf("%s is answered over %q, want %q", h.Name, got, want)
		}
	}

	t.Run("only the load is answered", func(t *testing.T) {
		answers(t, load, "udp tcp tcp-tls")
		answers(t, stranger, "")
		answers(t, servers, "")
		for h, allowed := range map[*host]string{servers: servers.Address.String(), load: load.Address.String() + ":22"} {
			for line := range strings.Lines(sh(t, h.command("ss", "--no-header", "--listening", "--numeric", "--tcp", "--udp")...)) {
				if at := strings.Fields(line)[4]; !strings.HasPrefix(at, allowed) && !strings.HasPrefix(at, "127.0.0.1:") {
					t.Errorf("%s listens on %s", h.Name, at)
				}
			}
		}
		if on := servers.docker(t, "inspect", lab.Service("bind"), "--format", "{{range $name, $_ := .NetworkSettings.Networks}}{{$name}} {{end}}"); on != lab.SealedNetwork {
			t.Errorf("BIND is on %s", on)
		}
	})

	t.Run("pods take the ports in turn", func(t *testing.T) {
		o := user.bench(t, 0, studyFile(t, `
		- {id: pods, pods: 4, load: {engine: native, transport: dot, connections: 8, rate: 400}}`))
		agrees(t, o.scenario(t, "pods"), "bind")
		// The address that BIND replies to.
		seen := map[string]bool{}
		for _, match := range regexp.MustCompile(`dst=(\S+) sport=853 `).FindAllStringSubmatch(servers.docker(t, "exec", gateway, "conntrack", "--dump"), -1) {
			seen[match[1]] = true
		}
		if len(seen) != 4 {
			t.Errorf("BIND saw the four pods as %v", seen)
		}
		if samples := o.trial(t, "pods").Servers["bind"].Samples; len(samples) == 0 || samples[len(samples)-1].Conntrack < 8 {
			t.Errorf("BIND's samples lack the gateway's connections: %+v", samples)
		}
	})

	t.Run("instances", func(t *testing.T) { keepsInstancesApart(t, user.bench) })
	t.Run("blocks", func(t *testing.T) { measuresSideBySide(t, user.bench) })

	t.Run("the tunnels are made again", func(t *testing.T) {
		if len(user.tunnels()) != 2 {
			t.Errorf("ssh runs as %v, want one for each host", user.tunnels())
		}
		user.cutTunnels(t)
		user.awaitNoTunnel(t)
		mentions(t, user.dnslab(t, 0, "status"), prometheus, gateway, lab.Node)
		if got := user.role(t, "series", prometheus, "bind_up"); got != "1" {
			t.Errorf("Prometheus has %s series of bind_up", got)
		}
	})

	t.Run("a run outlasts its tunnels", func(t *testing.T) {
		dir := t.TempDir()
		running := user.start(t, "bench", "--out", dir, studyFile(t, `
		- {id: a, load: {engine: dnsperf, rate: 100, duration: 5s}}`))
		load.await(t, "dnsperf", "docker", "exec", lab.Node, "sh", "-c", findLoad)
		user.cutTunnels(t)
		t.Log(running.wait(t, 0))
		o := open(t, dir)
		if agrees(t, o.scenario(t, "a"), "bind"); len(o.run.Trials) != 2 {
			t.Errorf("%d trials, want one that failed and one more", len(o.run.Trials))
		}
	})

	for _, study := range []string{"bind-coredns", "transports", "dnssec-validation", "dnssec-ecc"} {
		t.Run(study, func(t *testing.T) {
			o := user.bench(t, 0, study, "--profile", "smoke")
			counted := 0
			for _, planned := range o.run.Plans[0].Scenarios {
				// Any other skip would hide a part that does not work across hosts.
				if len(planned.Host) > 0 || (planned.Metered || planned.Load.Engine == "flame") && slices.ContainsFunc(o.run.Skipped, func(s record.Skip) bool { return s.ID == planned.ID }) {
					continue
				}
				s := o.scenario(t, planned.ID)
				if !s.Valid {
					t.Errorf("%s is not valid: %v", s.ID, s.Warnings)
				}
				if s.Answered > 0 && len(planned.Loads) == 0 {
					agrees(t, s, planned.Load.Target)
					counted++
				}
			}
			if counted == 0 {
				t.Error("no count was compared")
			}
			if got := user.role(t, "series", prometheus, `count_over_time({study="`+study+`",__name__="dnslab_server_cpu_cores"}[1h])`); got == "0" {
				t.Error("no live figure reached Prometheus")
			}
		})
	}

	t.Run("a wrong source is named", func(t *testing.T) {
		// Docker relays its own containers' queries from an address on this network. They stay unanswered even so.
		access := servers.docker(t, "network", "inspect", lab.AccessNetwork, "--format", "{{(index .IPAM.Config 0).Subnet}}")
		wrong := cloudFile(t, servers.SSH, servers.Address, load.SSH, stranger.Address.String()+", "+access)
		mentions(t, user.dnslab(t, 1, "up", "--env", wrong), "The gateway refused queries from ["+load.Address.String()+"]")
		answers(t, load, "")
		answers(t, stranger, "udp tcp tcp-tls")
		_, usual := theLab(t)
		dig := exec.CommandContext(t.Context(), "docker", "--host", servers.Docker, "run", "--rm", usual.Images["load"],
			"dig", "+tries=1", "+time=1", "@"+servers.Address.String(), zone.Origin, "SOA")
		output, _ := dig.CombinedOutput()
		mentions(t, string(output), "no servers could be reached")
	})

	t.Run("a gateway that starts again is shut", func(t *testing.T) {
		servers.docker(t, "restart", "--time", "0", gateway)
		answers(t, load, "")
		answers(t, stranger, "")
	})

	t.Run("down with a host away", func(t *testing.T) {
		servers.stopEngine(t)
		mentions(t, user.dnslab(t, 1, "status"), "docker does not work there")
		mentions(t, user.dnslab(t, 1, "down"), "Part of the lab is left")
		load.holdsNothing(t)
		servers.startEngine(t)
		if running := servers.docker(t, "ps", "--quiet"); running != "" {
			t.Errorf("%s started with the engine", running)
		}
	})

	t.Log(user.dnslab(t, 0, "down"))
	servers.holdsNothing(t)
	load.holdsNothing(t)
	user.awaitNoTunnel(t)
	if left, _ := filepath.Glob(user.State + "/*"); len(left) != 1 {
		t.Errorf("the state folder holds %v, and not just the lock", left)
	}
}

func TestPlainContainersOverSSH(t *testing.T) {
	n := newNetwork(t)
	servers, load, user := n.host(t, "servers", withEngine, withSSH), n.host(t, "load", withEngine, withSSH), n.user(t)
	_, err := needImages(t).EnsureCoreDNS(t.Context())
	must(t, err)
	servers.seedLab(t)
	load.seedLab(t)
	for name, file := range map[string]string{
		"one host":  write(t, filepath.Join(t.TempDir(), "one.yaml"), "servers:\n  docker: "+servers.SSH),
		"two hosts": cloudFile(t, servers.SSH, servers.Address, load.SSH, load.Address),
	} {
		t.Run(name, func(t *testing.T) {
			t.Log(user.dnslab(t, 0, "up", "--env", file, "--runner", "docker"))
			o := user.bench(t, 0, "bind-coredns", "--profile", "smoke", "--only", "equal-rate-dot,coredns-udp-nocache")
			agrees(t, o.scenario(t, "equal-rate-dot"), "bind")
			agrees(t, o.scenario(t, "coredns-udp-nocache"), "bind")
			user.dnslab(t, 0, "down")
			servers.holdsNothing(t)
			load.holdsNothing(t)
			user.awaitNoTunnel(t)
		})
	}
}

func TestWrongHosts(t *testing.T) {
	n := newNetwork(t)
	servers, load := n.host(t, "servers", withEngine, withSSH), n.host(t, "load", withEngine, withSSH)
	bare, silent, user := n.host(t, "bare", withSSH), n.host(t, "silent"), n.user(t)
	doctor := func(status int, file string, texts ...string) {
		t.Helper()
		mentions(t, user.dnslab(t, status, "doctor", "--env", file), texts...)
		user.awaitNoTunnel(t)
	}
	right := cloudFile(t, servers.SSH, servers.Address, load.SSH, load.Address)
	doctor(0, right, servers.SSH+": Docker Engine", load.SSH+": Docker Engine")
	doctor(1, cloudFile(t, silent.SSH, servers.Address, load.SSH, load.Address), "Connection refused", "that the host is running")
	doctor(1, cloudFile(t, servers.SSH, servers.Address, bare.SSH, load.Address), bare.Address.String(), "docker does not work there")
	doctor(1, cloudFile(t, servers.SSH, servers.Address, "ssh://nobody@"+load.Address.String(), load.Address), "Permission denied", "ssh-add")
	doctor(1, cloudFile(t, servers.SSH, servers.Address, servers.SSH+":22", load.Address), "are the same engine")
	doctor(1, cloudFile(t, servers.SSH, silent.Address, load.SSH, load.Address), "the servers' host has ["+servers.Address.String()+"]")
	doctor(0, cloudFile(t, servers.SSH, servers.Address, load.SSH, silent.Address), "put it in load.from")
	doctor(2, cloudFile(t, servers.SSH, servers.Address, load.SSH, "0.0.0.0/0"), "wider than the limit")

	// No socket can have a path this long, so Docker's own transport is used.
	deep := filepath.Join(t.TempDir(), strings.Repeat("a long name ", 10))
	mentions(t, sh(t, user.command("XDG_STATE_HOME="+deep, program, "doctor", "--env", right)...), load.SSH+": Docker Engine")

	write(t, n.dir+"/known_hosts", "")
	doctor(1, right, "Host key verification failed", "Run that command yourself")
	mentions(t, user.dnslab(t, 1, "up", "--env", right), "Host key verification failed")
	servers.holdsNothing(t)
}
