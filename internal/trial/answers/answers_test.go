package answers_test

import (
	"strings"
	"testing"

	"github.com/miekg/dns"

	"dnslab/internal/agent"
	"dnslab/internal/trial/answers"
)

// replies reads each as words and records with "|" between. The words are a code, aa, tc or silent.
func replies(t *testing.T, texts ...string) (all []answers.Reply) {
	t.Helper()
	for _, text := range texts {
		var m dns.Msg
		var raw agent.RawReply
		for part := range strings.SplitSeq(text, "|") {
			record, _ := dns.NewRR(part)
			switch code, isCode := dns.StringToRcode[part]; {
			case isCode:
				m.Rcode = code
			case part == "aa":
				m.Authoritative = true
			case part == "tc":
				raw.Truncated = true
			case record != nil && record.Header().Rrtype == dns.TypeSOA:
				m.Ns = append(m.Ns, record)
			case record != nil:
				m.Answer = append(m.Answer, record)
			case part != "silent":
				t.Fatalf("%q is neither a word nor a record", part)
			}
		}
		if text != "silent" {
			raw.Wire, _ = m.Pack()
		}
		all = append(all, answers.Read(raw))
	}
	return all
}

func TestDifference(t *testing.T) {
	const one, two, three = "a. 60 A 192.0.2.1", "a. 60 A 192.0.2.2", "a. 60 A 192.0.2.3"
	const signature = "a. 60 RRSIG A 13 1 60 20270101000000 20260101000000 7 a. "
	for name, c := range map[string]struct {
		from, to []string
		want     string
	}{
		"order and case":         {[]string{one + "|" + two}, []string{two + "|A. 60 A 192.0.2.1"}, ""},
		"a record":               {[]string{one, one}, []string{two}, "The A records change"},
		"a code":                 {[]string{one}, []string{"NXDOMAIN"}, "NOERROR becomes NXDOMAIN"},
		"a flag":                 {[]string{"aa|" + one}, []string{one}, "The flags change from aa to none"},
		"truncation":             {[]string{one}, []string{"tc|" + one}, "The flags change from none to tc"},
		"a TTL":                  {[]string{one, one}, []string{"a. 5 A 192.0.2.1", "a. 5 A 192.0.2.1"}, "The A records get another TTL"},
		"ageing before":          {[]string{one, "a. 59 A 192.0.2.1"}, []string{"a. 300 A 192.0.2.1"}, ""},
		"ageing after":           {[]string{one, one}, []string{one, "a. 59 A 192.0.2.1"}, ""},
		"twins that differ":      {[]string{one, two}, []string{three}, ""},
		"but agree on having it": {[]string{one, two}, []string{"NOERROR"}, "The A records go missing"},
		"or on their code":       {[]string{one, two}, []string{"SERVFAIL"}, "NOERROR becomes SERVFAIL"},
		"wrong now and then":     {[]string{one, one}, []string{one, two, one}, "The A records change"},
		"silent now and then":    {[]string{"REFUSED", "silent"}, []string{"silent", "REFUSED"}, ""},
		"always silent":          {[]string{one, "silent"}, []string{"silent", "silent"}, "NOERROR becomes no answer"},
		"signed anew":            {[]string{signature + "AAAA"}, []string{signature + "BBBB"}, ""},
		"no longer signed":       {[]string{one + "|" + signature + "AAAA"}, []string{one}, "The RRSIG records go missing"},
		"a serial":               {[]string{"a. 60 SOA n. h. 1 2 3 4 5"}, []string{"a. 60 SOA n. h. 2 2 3 4 5"}, "Only a zone's serial changes"},
		"a serial and a record":  {[]string{one + "|a. 60 SOA n. h. 1 2 3 4 5"}, []string{two + "|a. 60 SOA n. h. 2 2 3 4 5"}, "The A records change"},
	} {
		kind, from, to := answers.Samples{From: replies(t, c.from...), To: replies(t, c.to...)}.Difference()
		if kind != c.want || kind != "" && from == to {
			t.Errorf("%s: %q, from %q to %q", name, kind, from, to)
		}
	}
}
