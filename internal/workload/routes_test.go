package workload

import (
	"encoding/binary"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/miekg/dns"
)

// between is a query from one host to another, each named by a letter.
func between(from, to byte, port layers.UDPPort, recursive bool) []byte {
	ip := &layers.IPv4{Version: 4, Protocol: layers.IPProtocolUDP, SrcIP: net.IP{192, 0, 2, from}, DstIP: net.IP{192, 0, 2, to}}
	wire := message(string([]byte{from, to, '.'}), func(m *dns.Msg) { m.RecursionDesired = recursive })
	return serialize(ip, gopacket.Payload(udp(4000, port, wire)))
}

func TestAResolversOwnQueriesAreLeftOut(t *testing.T) {
	// c>r asks for recursion, and r-a does not.
	for name, c := range map[string]struct{ packets, want string }{
		"resolver":                       {"r-a c>r r-b d>r", "cr dr"},
		"forwarder":                      {"c>r r>f", "cr"},
		"resolver with a second address": {"c>r s-a s-b", "cr"},
		"resolver asked on its own host": {"r>r r-a", "rr"},
		"servers that ask each other":    {"c>r f>r r>f", "cr fr"},
		"authoritative server":           {"r-a s-a c>a a>f", "ra sa ca"},
		"authoritative with one client":  {"r-a a>f", "ra af"},
		"proxy for an authoritative":     {"r-p p-a", "rp"},
		"cold resolver":                  {"c>r r-a r-a r-b r-b r-d r-e", "cr"},
		"client that is scanned":         {"c>r c>r c>r s>c", "cr cr cr sc"},
		"load balancer beside a stub":    {"l-a l-a c>r", "la la cr"},
		"load balancer of two servers":   {"l-a l-b l-a c>r", "la lb la cr"},
		"client that traces":             {"c>r c-a c-b d>r", "cr ca cb dr"},
		"one client":                     {"c>r c-r c-a", "cr cr ca"},
		"ring":                           {"a>b b>c c>a", "ab bc ca"},
	} {
		var packets [][]byte
		for p := range strings.FieldsSeq(c.packets) {
			packets = append(packets, between(p[0], p[2], 53, p[1] == '>'))
		}
		queries, report, err := readAll(t, Options{}, rawFile(999, packets...))
		var got []string
		for _, q := range queries {
			got = append(got, q.Name[:2])
		}
		if err != nil || strings.Join(got, " ") != c.want || report.Reasons[skipUpstream] != len(packets)-len(got) {
			t.Errorf("%s: got %q, %q, %v", name, got, report.Warnings(), err)
		}
	}
}

func TestAPacketSeenOnTwoInterfacesCountsOnce(t *testing.T) {
	query := between('c', 'r', 53, true)
	packets := []timed{{0, query}, {20 * time.Microsecond, query}, {time.Second, query}}
	for _, l := range links {
		repeats := 0
		if l.kind == layers.LinkTypeLinuxSLL || l.kind == layers.LinkTypeLinuxSLL2 {
			repeats = 1
		}
		_, report, err := readAll(t, Options{}, pcapFile(binary.LittleEndian, time.Microsecond, l, 999, packets))
		if err != nil || report.Queries != 3-repeats || report.Reasons[skipRepeat] != repeats {
			t.Errorf("%v: got %+v, %v", l.kind, report, err)
		}
	}
}

func TestOtherPacketsAreCounted(t *testing.T) {
	_, report, err := readAll(t, Options{}, rawFile(999,
		between('c', 'r', 53, true), between('c', 'r', 853, true), between('c', 'r', 4789, true), between('c', 'r', 5353, true)))
	warnings := strings.Join(report.Warnings(), "\n")
	if err != nil || report.OtherPackets != 3 ||
		!strings.Contains(warnings, "1 packets of encrypted DNS") || !strings.Contains(warnings, "1 packets of a tunnel") {
		t.Errorf("got %+v, %v", report, err)
	}
}
