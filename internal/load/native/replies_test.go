package native

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/miekg/dns"

	"dnslab/internal/load"
	"dnslab/internal/load/loadtest"
)

func TestAHeaderAloneIsAnAnswer(t *testing.T) {
	t.Parallel()
	codes := []int{dns.RcodeRefused, dns.RcodeFormatError, dns.RcodeNotImplemented, dns.RcodeServerFailure}
	together(t, load.Transports, func(t *testing.T, transport load.Transport) {
		server := loadtest.Start(t, loadtest.Options{Fault: func(q loadtest.Query) loadtest.Fault {
			return loadtest.Fault{HeaderOnly: true, Rcode: codes[number(q)%4], Truncate: number(q) == 0}
		}})
		o := send(t, server.Spec(load.Shape{Transport: transport, Rate: 100, Duration: 200 * ms}))
		equal(t, "total", countsOf(o.Total), allAnswered(20))
		equal(t, "rcodes", fmt.Sprint(o.Total.Rcodes), "map[FORMERR:5 NOTIMP:5 REFUSED:5 SERVFAIL:5]")
		equal(t, "asked again over TCP", o.Truncated == 1, transport == load.UDP)
	})

	query := message(t, "a.test.", dns.TypeA)
	header := asResponse(query)[:headerSize]
	equal(t, "a success that says nothing", answers(header, query), false)
	header[3] = dns.RcodeRefused
	equal(t, "a refusal that still counts the question", answers(header, query), true)
}

// records makes an SOA record of each serial, and an A record of each zero.
func records(serials ...uint32) (all []dns.RR) {
	for _, serial := range serials {
		text := fmt.Sprintf("lab.test. SOA ns.lab.test. host.lab.test. %d 1 1 1 1", serial)
		if serial == 0 {
			text = "www.lab.test. A 192.0.2.1"
		}
		record, _ := dns.NewRR(text)
		all = append(all, record)
	}
	return all
}

func transferOf(t *testing.T, transport load.Transport, messages ...[]dns.RR) load.Outcome {
	server := loadtest.Start(t, loadtest.Options{Fault: func(loadtest.Query) loadtest.Fault {
		return loadtest.Fault{Transfer: messages, Gap: 100 * time.Millisecond}
	}})
	spec := server.Spec(load.Shape{Transport: transport, Rate: 1, Duration: 10 * ms, Timeout: 3 * second})
	spec.Queries = filepath.Join(t.TempDir(), "axfr.txt")
	if err := os.WriteFile(spec.Queries, []byte("lab.test AXFR\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return send(t, spec)
}

func TestATransferIsTimedToItsClosingSOA(t *testing.T) {
	t.Parallel()
	together(t, load.Transports, func(t *testing.T, transport load.Transport) {
		equal(t, "in one message", countsOf(transferOf(t, transport, records(7, 0, 7)).Total), allAnswered(1))
		o := transferOf(t, transport, records(7), records(0), records(7))
		if transport == load.DoH || transport == load.DoH3 {
			equal(t, "total", countsOf(o.Total), counts{Intended: 1, Sent: 1, Aborted: 1})
			warned(t, o, "a zone transfer did not fit")
			return
		}
		equal(t, "total", countsOf(o.Total), allAnswered(1))
		equal(t, "ignored", o.Ignored, 0)
		within(t, "latency", o.Total.MeanLatencyMS, 200, 3000)
	})
}

func TestAnUnfinishedTransferIsNoAnswer(t *testing.T) {
	t.Parallel()
	o := transferOf(t, load.TCP, records(7), records(0))
	equal(t, "total", countsOf(o.Total), counts{Intended: 1, Sent: 1, Lost: 1})
	warned(t, o, "did not reach their closing SOA")
}

func TestWhereAnIncrementalTransferEnds(t *testing.T) {
	for name, c := range map[string]struct {
		has      uint32
		messages [][]uint32
	}{
		"up to date":        {7, [][]uint32{{7}}},
		"ahead, by a wrap":  {2, [][]uint32{{1<<32 - 1}}},
		"the whole zone":    {5, [][]uint32{{7}, {0, 0}, {7}}},
		"an empty zone":     {5, [][]uint32{{7}, {7}}},
		"one difference":    {6, [][]uint32{{7}, {6, 0}, {7}, {0}, {7}}},
		"two differences":   {5, [][]uint32{{7, 5, 0, 6, 0}, {6, 7}, {0, 7}}},
		"no transfer after": {5, [][]uint32{{}}},
	} {
		query, _ := new(dns.Msg).SetIxfr("lab.test.", c.has, "ns.lab.test.", "host.lab.test.").Pack()
		var state transfer
		for i, serials := range c.messages {
			reply, _ := (&dns.Msg{Answer: records(serials...)}).Pack()
			last, err := state.ends(reply, query)
			if err != nil || last != (i == len(c.messages)-1) {
				t.Errorf("%s: message %d is the last: %t, %v", name, i, last, err)
			}
		}
	}
}
