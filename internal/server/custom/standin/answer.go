package standin

import (
	"cmp"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/miekg/dns"
)

const (
	ttl        = 300
	nameServer = "stand-in.dnslab."
)

var (
	v4, v6 = net.ParseIP(Address), net.ParseIP("3fff::53")
	// types are those that every name has.
	types = []uint16{dns.TypeA, dns.TypeNS, dns.TypeSOA, dns.TypePTR, dns.TypeAAAA, dns.TypeRRSIG, dns.TypeNSEC, dns.TypeDNSKEY}
)

func header(name string, rrtype uint16) dns.RR_Header {
	return dns.RR_Header{Name: name, Rrtype: rrtype, Class: dns.ClassINET, Ttl: ttl}
}

// answer takes every name for a signed zone of its own. A resolver accepts that from the root, from the
// server of any zone and from a forwarder alike, so it need not know which of them it stands for.
func (s *standIn) answer(query *dns.Msg) *dns.Msg {
	reply := new(dns.Msg).SetReply(query)
	// CoreDNS sets AA on what it has cached, which would otherwise tell a hit from a miss.
	reply.Authoritative, reply.RecursionAvailable, reply.Compress = true, true, true
	name, rrtype := strings.ToLower(query.Question[0].Name), query.Question[0].Qtype
	switch record := s.record(name, rrtype); {
	case query.Opcode != dns.OpcodeQuery:
	case rrtype == dns.TypeAXFR || rrtype == dns.TypeIXFR:
		s.transfer(reply, query, name)
	case record != nil:
		reply.Answer = s.signed(query, record)
	default:
		// The proof covers no other name (RFC 4470).
		proof := &dns.NSEC{Hdr: header(name, dns.TypeNSEC), NextDomain: `\000.` + strings.TrimPrefix(name, "."), TypeBitMap: types}
		if reply.Ns = s.signed(query, s.record(name, dns.TypeSOA)); wantsSignatures(query) {
			reply.Ns = append(reply.Ns, s.signed(query, proof)...)
		}
	}
	if rrtype == dns.TypeNS {
		reply.Extra = []dns.RR{s.record(nameServer, dns.TypeA)}
	}
	if query.IsEdns0() != nil {
		reply.SetEdns0(1232, wantsSignatures(query))
	}
	return reply
}

// record returns nil for a type that no name has.
func (s *standIn) record(name string, rrtype uint16) dns.RR {
	h := header(name, rrtype)
	switch rrtype {
	case dns.TypeA:
		return &dns.A{Hdr: h, A: v4}
	case dns.TypeAAAA:
		return &dns.AAAA{Hdr: h, AAAA: v6}
	case dns.TypePTR:
		return &dns.PTR{Hdr: h, Ptr: nameServer}
	case dns.TypeNS:
		return &dns.NS{Hdr: h, Ns: nameServer}
	case dns.TypeSOA:
		return &dns.SOA{Hdr: h, Ns: nameServer, Mbox: nameServer, Serial: 1, Refresh: 86400, Retry: 7200, Expire: 2419200, Minttl: ttl}
	case dns.TypeDNSKEY:
		return s.keyOf(name)
	case dns.TypeDS:
		if ds := s.keyOf(name).ToDS(dns.SHA256); ds != nil {
			return ds
		}
	}
	return nil
}

// transfer leaves a secondary the zone that it has, and makes one up if it has none.
func (s *standIn) transfer(reply, query *dns.Msg, zone string) {
	soa := s.record(zone, dns.TypeSOA)
	switch {
	case zone == ".":
		// An unsigned copy of the root would fail every validation.
		reply.Rcode = dns.RcodeRefused
	case len(query.Ns) > 0:
		reply.Answer = query.Ns
	case slices.Contains(s.Empty, zone):
		reply.Answer = []dns.RR{soa, s.record(zone, dns.TypeNS), soa}
	default:
		reply.Answer = []dns.RR{soa, s.record(zone, dns.TypeNS), s.record("*."+zone, dns.TypeA), s.record("*."+zone, dns.TypeAAAA), soa}
	}
}

func wantsSignatures(query *dns.Msg) bool { return query.IsEdns0() != nil && query.IsEdns0().Do() }

// signed returns a record, with its signature if the query asks for that.
func (s *standIn) signed(query *dns.Msg, record dns.RR) []dns.RR {
	if !wantsSignatures(query) {
		return []dns.RR{record}
	}
	h := *record.Header()
	if made, ok := s.signatures.Load(h); ok {
		return []dns.RR{record, made.(dns.RR)}
	}
	signer := h.Name
	if h.Rrtype == dns.TypeDS {
		parent, _ := dns.NextLabel(signer, 0)
		signer = cmp.Or(signer[parent:], ".")
	}
	signature := &dns.RRSIG{
		Hdr: header(h.Name, dns.TypeRRSIG), Algorithm: dns.ECDSAP256SHA256, KeyTag: s.keyOf(signer).KeyTag(), SignerName: signer,
		Inception: uint32(time.Now().AddDate(0, 0, -1).Unix()), Expiration: uint32(time.Now().AddDate(0, 0, 7).Unix()),
	}
	if signature.Sign(s.key, []dns.RR{record}) != nil {
		return []dns.RR{record}
	}
	s.signatures.Store(h, signature)
	return []dns.RR{record, signature}
}
