package hierarchy

import (
	"context"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"dnslab/internal/workload"
)

// maxChain is more CNAMEs in a row than any of the resolvers follows.
const maxChain = 16

// evidence is what a capture shows of the names in it.
type evidence struct {
	names map[string]*sighting
	// apexes holds the zones that an SOA, NS or RRSIG record gave away.
	apexes map[string]*apex
	// responses counts all of class IN, also those whose code says nothing of the name.
	queries, responses int
}

// sighting is what is known of one name.
type sighting struct {
	// asked counts queries by type, and rcodes the responses to them.
	asked  map[uint16]int
	rcodes map[int]int
	// Responses vote on the name's state, as it may change during a capture.
	exists, missing, fails int
	// sets holds the first set seen of each type, with the highest TTL: a cache counts TTLs down.
	// A type that the name was shown to lack has an empty one.
	sets map[uint16][]dns.RR
}

type apex struct {
	signed bool
	// negativeTTL is -1 where no response shows it.
	negativeTTL int64
}

func readEvidence(ctx context.Context, path string) (*evidence, error) {
	e := &evidence{names: map[string]*sighting{}, apexes: map[string]*apex{}}
	reader, err := workload.Options{OnResponse: e.response}.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	return e, workload.Each(reader.Next, func(q workload.Query) {
		if q.Class() == dns.ClassINET {
			e.queries++
			e.of(q.Name).asked[q.Type]++
		}
	})
}

func (e *evidence) of(name string) *sighting {
	if e.names[name] == nil {
		e.names[name] = &sighting{asked: map[uint16]int{}, rcodes: map[int]int{}, sets: map[uint16][]dns.RR{}}
	}
	return e.names[name]
}

func (e *evidence) response(wire []byte) {
	var m dns.Msg
	// A response that the snap length cut short still has its code and its question.
	whole := m.Unpack(slices.Clone(wire)) == nil && !m.Truncated && len(m.Answer) == int(wire[6])<<8|int(wire[7])
	if len(m.Question) != 1 || m.Question[0].Qclass != dns.ClassINET || m.Opcode != dns.OpcodeQuery {
		return
	}
	name, qtype := workload.Canonical(m.Question[0].Name), m.Question[0].Qtype
	referral := len(m.Answer) == 0 && !m.Authoritative && len(m.Ns) > 0 && m.Ns[0].Header().Rrtype == dns.TypeNS
	if referral && m.Rcode == dns.RcodeSuccess {
		// It says nothing of the name itself.
		e.zones(&m, name)
		return
	}
	e.responses++
	e.of(name).rcodes[m.Rcode]++
	if m.Rcode == dns.RcodeServerFailure {
		e.of(name).fails++
	}
	if m.Rcode != dns.RcodeSuccess && m.Rcode != dns.RcodeNameError {
		return
	}

	sets := recordSets{}
	for _, rr := range m.Answer {
		rr.Header().Name = workload.Canonical(rr.Header().Name)
		if rr.Header().Class == dns.ClassINET && rr.Header().Rdlength > 0 {
			sets.add(rr)
		}
	}
	// The response code is about the end of a chain of CNAMEs (RFC 6604).
	for range maxChain {
		e.zones(&m, name)
		for rrtype, set := range sets[name] {
			e.of(name).keep(rrtype, set)
		}
		alias := sets[name][dns.TypeCNAME]
		if alias == nil {
			break
		}
		e.of(name).exists++
		name = workload.Canonical(alias[0].(*dns.CNAME).Target)
	}
	last := e.of(name)
	if m.Rcode == dns.RcodeNameError {
		last.missing++
		return
	}
	last.exists++
	if whole && last.sets[qtype] == nil {
		last.sets[qtype] = []dns.RR{}
	}
}

// zones notes the zones that a response shows a name to be in.
func (e *evidence) zones(m *dns.Msg, name string) {
	of := func(zone string) *apex {
		if zone = workload.Canonical(zone); !dns.IsSubDomain(zone, name) {
			return &apex{}
		}
		if e.apexes[zone] == nil {
			e.apexes[zone] = &apex{negativeTTL: -1}
		}
		return e.apexes[zone]
	}
	for _, rr := range slices.Concat(m.Answer, m.Ns) {
		switch rr := rr.(type) {
		case *dns.SOA:
			a := of(rr.Hdr.Name)
			a.negativeTTL = max(a.negativeTTL, int64(min(rr.Hdr.Ttl, rr.Minttl, maxTTL)))
		case *dns.NS:
			of(rr.Hdr.Name)
		case *dns.RRSIG:
			of(rr.SignerName).signed = true
		}
	}
}

// maxTTL is the most that resolvers keep a record for (RFC 8767).
const maxTTL = 7 * day

// keptTypes leaves out those that the lab makes itself, and those that would redirect other names.
var keptTypes = []uint16{
	dns.TypeA, dns.TypeAAAA, dns.TypeCNAME, dns.TypePTR, dns.TypeMX, dns.TypeTXT, dns.TypeSRV, dns.TypeNAPTR,
	dns.TypeHTTPS, dns.TypeSVCB, dns.TypeCAA, dns.TypeTLSA, dns.TypeSSHFP, dns.TypeHINFO, dns.TypeSPF,
}

func (s *sighting) keep(rrtype uint16, set []dns.RR) {
	if !slices.Contains(keptTypes, rrtype) {
		return
	}
	ttl := min(set[0].Header().Ttl, maxTTL)
	if kept := s.sets[rrtype]; len(kept) > 0 {
		set, ttl = kept, max(ttl, kept[0].Header().Ttl)
	} else if rrtype == dns.TypeCNAME {
		set = set[:1]
	}
	for _, rr := range set {
		rr.Header().Ttl = ttl
	}
	s.sets[rrtype] = set
}

// alias returns the target of the name's CNAME, or is empty.
func (s *sighting) alias() string {
	if s == nil || len(s.sets[dns.TypeCNAME]) == 0 {
		return ""
	}
	return workload.Canonical(s.sets[dns.TypeCNAME][0].(*dns.CNAME).Target)
}

// usable leaves out the lab's own names, and any that a zone file would take for a wildcard.
func usable(name string) bool {
	return !dns.IsSubDomain(Origin+".", name) && !dns.IsSubDomain("root.", name) && !strings.Contains(name, "*") && !strings.Contains(name, serverLabel)
}
