package hierarchy

import (
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/miekg/dns"

	"dnslab/internal/record"
	"dnslab/internal/unit"
)

// answer is an authority whose zone one.alpha is signed.
func answer(w dns.ResponseWriter, query *dns.Msg) {
	name, signature := query.Question[0].Name, " 5 RRSIG A 13 2 5 20300101000000 20200101000000 1 one.alpha. AAAA\n"
	reply := new(dns.Msg).SetReply(query)
	reply.Authoritative = true
	text := name + " 5 A 192.0.2.1\n"
	if query.Question[0].Qtype == dns.TypeNS {
		text = name + " 5 NS lab-ns.one.alpha.\n"
		reply.Extra, _ = parse(".", "lab-ns.one.alpha. 5 A 192.0.2.2\nlab-ns.one.alpha."+signature)
	}
	if strings.HasSuffix(strings.ToLower(name), "one.alpha.") {
		text += name + signature
	}
	reply.Answer, _ = parse(".", text)
	_ = w.WriteMsg(reply)
}

// relayed returns a relay in front of that authority, and its address.
func relayed(t *testing.T, link Link) (*relay, string) {
	t.Helper()
	loopback := netip.MustParseAddrPort("127.0.0.1:0")
	// The port that is free for TCP may be taken for UDP.
	for range 20 {
		tcp, err := net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(loopback))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { tcp.Close() })
		udp, err := net.ListenPacket("udp4", tcp.Addr().String())
		if err != nil {
			continue
		}
		t.Cleanup(func() { udp.Close() })
		go dns.ActivateAndServe(tcp, nil, dns.HandlerFunc(answer)) //nolint:errcheck // It ends when its socket closes.
		go dns.ActivateAndServe(nil, udp, dns.HandlerFunc(answer)) //nolint:errcheck // Likewise.
		r := newRelay(link, []Zone{{Name: "two.alpha.", Rank: 2}, {Name: "alpha."}, {Name: "one.alpha.", Rank: 1, Signed: true}})
		if address, err := r.listen(t.Context(), loopback, tcp.Addr().(*net.TCPAddr).AddrPort()); err == nil {
			return r, address.String()
		}
	}
	t.Fatal("no port is free for both UDP and TCP")
	return nil, ""
}

func ask(t *testing.T, network, address, name string, do bool) (*dns.Msg, time.Duration) {
	t.Helper()
	query := new(dns.Msg).SetQuestion(name, dns.TypeA).SetEdns0(1232, do)
	query.Id = 7 // Resolvers' ids collide too.
	reply, took, err := (&dns.Client{Net: network, Timeout: 20 * time.Second}).Exchange(query, address)
	if err != nil || reply.Question[0].Name != name {
		t.Errorf("%s over %s: %v, %v", name, network, reply, err)
		return new(dns.Msg), 0
	}
	return reply, took
}

func TestTheLinkIsCountedExactly(t *testing.T) {
	t.Parallel()
	r, address := relayed(t, Link{Delay: unit.Duration(5 * time.Millisecond)})
	want := Counters{Queries: 60, QueriesUDP: 30, QueriesTCP: 30, Responses: 60, SignedResponses: 20, Signatures: 20}
	var asking sync.WaitGroup
	var mu sync.Mutex
	for i := range 60 {
		asking.Go(func() {
			name := fmt.Sprint("host", i, []string{".ONE.alpha.", ".two.alpha.", ".alpha."}[i%3])
			reply, _ := ask(t, []string{"udp", "tcp"}[i%2], address, name, true)
			wire, _ := reply.Pack()
			mu.Lock()
			defer mu.Unlock()
			want.ResponseBytes += int64(len(wire))
		})
	}
	asking.Wait()
	if diff := cmp.Diff(want, r.counters()); diff != "" {
		t.Error(diff)
	}
	for _, queries := range []int64{20, 0} {
		if got := r.trace().Zones; len(got) != 2 || got[0] != (record.TracedZone{Rank: 1, Queries: queries, Signed: true, Name: "one.alpha."}) || got[1] != (record.TracedZone{Rank: 2, Queries: queries, Signed: false, Name: "two.alpha."}) {
			t.Errorf("the trace is %v, want %d queries for each", got, queries)
		}
	}
}

func TestTCPPaysForItsHandshake(t *testing.T) {
	t.Parallel()
	const delay = 100 * time.Millisecond
	_, address := relayed(t, Link{Delay: unit.Duration(delay)})
	for network, least := range map[string]time.Duration{"udp": delay, "tcp": 2 * delay} {
		began := time.Now()
		if ask(t, network, address, "one.alpha.", true); time.Since(began) < least {
			t.Errorf("%s took %v, want at least %v", network, time.Since(began), least)
		}
	}
}

func TestLossDropsUDPAndHoldsUpTCP(t *testing.T) {
	t.Parallel()
	r, address := relayed(t, Link{Loss: 1})
	if reply, _, err := (&dns.Client{Timeout: 200 * time.Millisecond}).Exchange(new(dns.Msg).SetQuestion("one.alpha.", dns.TypeA), address); err == nil {
		t.Errorf("a lost query got %v", reply)
	}
	began := time.Now()
	if ask(t, "tcp", address, "one.alpha.", true); time.Since(began) < resendSYN+resendData {
		t.Errorf("TCP took only %v", time.Since(began))
	}
	if got := r.counters(); got.Queries != 2 || got.Responses != 1 {
		t.Errorf("counted %+v", got)
	}
}

func TestFullAnswersCarryTheZonesServers(t *testing.T) {
	t.Parallel()
	r, address := relayed(t, Link{FullAnswers: true})
	if reply, _ := ask(t, "udp", address, "www.one.alpha.", true); len(reply.Ns) != 2 || len(reply.Extra) != 2 || r.counters().Signatures != 3 {
		t.Errorf("counted %+v for %v", r.counters(), reply)
	}
	if reply, _ := ask(t, "tcp", address, "www.one.alpha.", false); len(reply.Ns) != 1 || len(reply.Extra) != 1 {
		t.Errorf("without DO: %v", reply)
	}
	if reply, _ := ask(t, "udp", address, "alpha.", true); len(reply.Ns) != 0 {
		t.Errorf("a TLD's answer was changed: %v", reply)
	}
}
