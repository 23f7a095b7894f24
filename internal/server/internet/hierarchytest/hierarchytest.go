// Package hierarchytest makes captures with queries and their responses, for tests.
package hierarchytest

import (
	"bytes"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
	"github.com/miekg/dns"
)

// ClientNetwork starts the address of every client.
const ClientNetwork = "198.51.77."

// Gap is the time between queries.
const Gap = 10 * time.Millisecond

// Exchange is a query and its response.
type Exchange struct {
	// Question is a name and a type.
	Question string
	Rcode    int
	// Answer and Authority are lines of a zone file, in which @ is the question's name.
	Answer, Authority string
	Unanswered        bool
}

// Varied has one of each kind of response that a rebuilt Internet must repeat.
var Varied = []Exchange{
	{Question: "www.shop.com. A", Answer: "@ 300 CNAME shop.eu.Edge.net.\nshop.eu.edge.net. 20 A 192.0.2.1\nshop.eu.edge.net. 20 A 192.0.2.2"},
	{Question: "WWW.Shop.com. A", Answer: "@ 290 CNAME shop.eu.edge.net.\nshop.eu.edge.net. 60 A 192.0.2.3"},
	{Question: "www.shop.com. AAAA", Answer: "@ 280 CNAME shop.eu.edge.net.", Authority: "eu.edge.net. 30 SOA a. b. 1 1 1 1 60"},
	{Question: "shop.com. MX", Answer: "@ 600 MX 10 Mail.Shop.com."},
	{Question: "shop.com. HTTPS", Answer: `@ 600 HTTPS 1 . alpn="h3,h2" ipv4hint=192.0.2.1`},
	{Question: "shop.com. TXT", Answer: "@ 600 TXT" + strings.Repeat(` "\"; `+strings.Repeat("x", 240)+`"`, 6)},
	{Question: "typo.shop.com. A", Rcode: dns.RcodeNameError, Authority: "shop.com. 77 SOA a. b. 1 1 1 1 3600"},
	{Question: "dangling.shop.com. A", Rcode: dns.RcodeNameError, Answer: "@ 60 CNAME gone.edge.net."},
	{Question: "empty.below.shop.com. AAAA"},
	{Question: `a=b\032c\.d.shop.com. A`, Answer: "@ 0 A 192.0.2.4"},
	{Question: "_sip._tcp.bank.co.uk. SRV", Answer: "@ 60 SRV 1 1 5060 sip.bank.co.uk."},
	{Question: "bank.co.uk. A", Answer: "@ 60 A 192.0.2.5\n@ 60 RRSIG A 13 3 60 20300101000000 20200101000000 1 bank.co.uk. AAAA"},
	{Question: "apex-alias.org. A", Answer: "@ 60 CNAME bank.co.uk.\nbank.co.uk. 50 A 192.0.2.5"},
	{Question: "9.0.18.198.in-addr.arpa. PTR", Answer: "@ 60 PTR host.isp.net."},
	{Question: "www.dead.org. A", Rcode: dns.RcodeServerFailure},
	{Question: "unregistered.com. A", Rcode: dns.RcodeNameError, Authority: "com. 900 SOA a. b. 1 1 1 1 86400"},
	{Question: "wpad. A", Rcode: dns.RcodeNameError},
	{Question: "wiki.corp. A", Answer: "@ 60 A 192.0.2.6"},
}

// Query returns the exchange's query.
func (e Exchange) Query() *dns.Msg {
	name, qtype, _ := strings.Cut(e.Question, " ")
	return new(dns.Msg).SetQuestion(name, dns.StringToType[qtype]).SetEdns0(1232, false)
}

// Capture writes a pcap file in which up to 200 clients take turns, and returns its path.
func Capture(t testing.TB, exchanges []Exchange) string {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	var file bytes.Buffer
	packets := pcapgo.NewWriter(&file)
	must(packets.WriteFileHeader(65535, layers.LinkTypeRaw))
	for i, e := range exchanges {
		ip := layers.IPv4{Version: 4, TTL: 64, Protocol: layers.IPProtocolUDP, SrcIP: net.ParseIP(ClientNetwork + "0").To4(), DstIP: net.IP{192, 0, 2, 53}}
		ip.SrcIP[3] = byte(1 + i%200)
		udp := layers.UDP{SrcPort: 40000, DstPort: 53}
		send := func(m *dns.Msg) {
			wire, err := m.Pack()
			packet := gopacket.NewSerializeBuffer()
			must(errors.Join(err, gopacket.SerializeLayers(packet, gopacket.SerializeOptions{FixLengths: true}, &ip, &udp, gopacket.Payload(wire))))
			size := len(packet.Bytes())
			must(packets.WritePacket(gopacket.CaptureInfo{Timestamp: time.Unix(1e9, int64(i)*int64(Gap)), CaptureLength: size, Length: size}, packet.Bytes()))
			ip.SrcIP, ip.DstIP, udp.SrcPort, udp.DstPort = ip.DstIP, ip.SrcIP, udp.DstPort, udp.SrcPort
		}
		query := e.Query()
		send(query)
		if e.Unanswered {
			continue
		}
		records := func(text string) (all []dns.RR) {
			parser := dns.NewZoneParser(strings.NewReader(text+"\n"), query.Question[0].Name, "")
			for rr, ok := parser.Next(); ok; rr, ok = parser.Next() {
				all = append(all, rr)
			}
			must(parser.Err())
			return all
		}
		response := new(dns.Msg).SetRcode(query, e.Rcode)
		response.RecursionAvailable, response.Answer, response.Ns = true, records(e.Answer), records(e.Authority)
		send(response)
	}
	path := filepath.Join(t.TempDir(), "capture.pcap")
	must(os.WriteFile(path, file.Bytes(), 0o600))
	return path
}
