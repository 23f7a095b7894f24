//go:build e2e && linux

package tests

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"dnslab/internal/lab"
	"dnslab/internal/record/counter"
	"dnslab/internal/x/command"
)

// wire counts the packets to BIND, by what they carry.
type wire struct{ Readable, TLSRecords int }

func init() {
	// Watches the node's link to the lab until standard input ends.
	roles["watch"] = func(args []string) error {
		link, err := pcapgo.NewEthernetHandle(args[0])
		if err != nil {
			return err
		}
		var mu sync.Mutex
		var seen wire
		go func() {
			for packet := range gopacket.NewPacketSource(link, layers.LayerTypeEthernet).Packets() {
				transport := packet.TransportLayer()
				if transport == nil || packet.NetworkLayer().NetworkFlow().Dst().String() != args[1] {
					continue
				}
				mu.Lock()
				if payload := transport.LayerPayload(); bytes.Contains(payload, []byte("test-record")) {
					seen.Readable++
				} else if transport.TransportFlow().Dst().String() == "853" && bytes.HasPrefix(payload, []byte{23, 3, 3}) {
					seen.TLSRecords++
				}
				mu.Unlock()
			}
		}()
		os.Stdout.WriteString("watching\n")
		_, _ = io.Copy(io.Discard, os.Stdin)
		mu.Lock()
		defer mu.Unlock()
		return json.NewEncoder(os.Stdout).Encode(seen)
	}
}

// watch returns what went from the cluster to BIND during work.
func watch(t *testing.T, work func()) (seen wire) {
	t.Helper()
	_, state := theLab(t)
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	sh(t, "docker", "cp", self, lab.Node+":/watch")
	route := strings.Fields(sh(t, inNode("ip", "route", "get", state.Addresses["bind"])...))
	cmd := command.New(t.Context(), "docker", "exec", "--interactive", lab.Node, "/watch", "watch", route[2], state.Addresses["bind"])
	cmd.Stderr = t.Output()
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	output := bufio.NewReader(stdout)
	if _, err := output.ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	work()
	stdin.Close()
	if err := json.NewDecoder(output).Decode(&seen); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Wait(); err != nil {
		t.Fatal(err)
	}
	return seen
}

func TestDoTIsEncryptedOnTheWire(t *testing.T) {
	for id, encrypted := range map[string]bool{
		"direct-dot": true, "coredns-dot": true, "coredns-dot-nocache": true,
		// These show that the watcher can see a plain query.
		"direct-tcp": false, "coredns-udp-nocache": false,
	} {
		seen := watch(t, func() { bench(t, 0, "bind-coredns", "--profile", "smoke", "--only", id) })
		if encrypted && (seen.Readable > 0 || seen.TLSRecords < 100) || !encrypted && (seen.Readable < 100 || seen.TLSRecords > 0) {
			t.Errorf("%s: %+v", id, seen)
		}
	}
}

func TestCoreDNSRefusesAWrongCA(t *testing.T) {
	// The cluster's own authority is a real one, which did not sign BIND's certificate.
	o := bench(t, 1, studyFile(t, `
	- id: wrong
	  servers: {coredns: {upstream: dot, cache: "off", forward: "tls /var/run/secrets/kubernetes.io/serviceaccount/ca.crt"}}
	  load: {target: coredns, rate: 20, duration: 1s}`))
	servers := o.trial(t, "wrong").Servers
	if s := o.scenario(t, "wrong"); s.Valid || servers["bind"].Counters[counter.Queries] != 0 {
		t.Errorf("valid %v, BIND's counters %v", s.Valid, servers["bind"].Counters)
	}
	if log := strings.Join(servers["coredns"].Log, "\n"); !strings.Contains(log, "unknown authority") {
		t.Errorf("CoreDNS did not name the certificate:\n%s", log)
	}
}
