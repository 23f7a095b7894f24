package hierarchy

import (
	"slices"

	"github.com/miekg/dns"
)

// fill adds the zone's NS record and its server's addresses to a positive answer, where they fit. BIND
// does that as an authority and Knot does not, and it changes the number of signatures in a response.
func (r *relay) fill(e exchange, response *dns.Msg, wire []byte, b *backend) (*dns.Msg, []byte) {
	question := e.query.Question[0]
	z, ranked := closest(r.byName, dns.CanonicalName(question.Name))
	keysOrServers := question.Qtype == dns.TypeDNSKEY || question.Qtype == dns.TypeDS || question.Qtype == dns.TypeNS
	if !ranked || keysOrServers || !response.Authoritative || response.Truncated || len(response.Answer) == 0 || len(response.Ns) > 0 ||
		response.Answer[0].Header().Name == serverLabel+z.Name {
		return response, wire
	}
	stored, ok := r.apexes.Load(z.Name)
	if !ok {
		apex, err := dns.Exchange(new(dns.Msg).SetQuestion(z.Name, dns.TypeNS).SetEdns0(1232, true), b.address.String())
		if err != nil {
			return response, wire
		}
		stored, _ = r.apexes.LoadOrStore(z.Name, apex)
	}
	// Packing writes to the records.
	apex := stored.(*dns.Msg).Copy()
	opt := e.query.IsEdns0()
	unwanted := func(rr dns.RR) bool {
		return rr.Header().Rrtype == dns.TypeOPT || rr.Header().Rrtype == dns.TypeRRSIG && (opt == nil || !opt.Do())
	}
	full := *response
	full.Compress = true
	full.Ns = slices.DeleteFunc(apex.Answer, unwanted)
	full.Extra = append(slices.DeleteFunc(apex.Extra, unwanted), response.Extra...)
	if packed, err := full.Pack(); err == nil && len(packed) <= e.limit {
		return &full, packed
	}
	return response, wire
}
