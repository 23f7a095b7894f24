package hierarchy

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/miekg/dns"

	"dnslab/internal/workload"
)

// keyPair is a zone's key-signing and zone-signing keys.
type keyPair struct{ ksk, zsk key }

// recordSets holds records by owner and type.
type recordSets map[string]map[uint16][]dns.RR

func (s recordSets) add(records ...dns.RR) {
	for _, rr := range records {
		h := rr.Header()
		if s[h.Name] == nil {
			s[h.Name] = map[uint16][]dns.RR{}
		}
		s[h.Name][h.Rrtype] = append(s[h.Name][h.Rrtype], rr)
	}
}

// sign returns a zone's records with its keys, its chain of denial and its signatures. Glue must be left out.
func (p keyPair) sign(z Zone, records []dns.RR, now time.Time) ([]dns.RR, error) {
	sets := recordSets{}
	sets.add(records...)
	sets.add(p.ksk.dnskey(z.Name, z.ApexTTL), p.zsk.dnskey(z.Name, z.ApexTTL))
	if z.NSEC3 {
		sets.addNSEC3(z)
	} else {
		sets.addNSEC(z)
	}
	// Long enough that no resolver cuts a TTL to what is left of it.
	template := dns.RRSIG{SignerName: z.Name, Inception: uint32(now.Unix() - day), Expiration: uint32(now.Unix() + 90*day)}
	var signed []dns.RR
	for _, owner := range sets.owners() {
		for _, rrtype := range slices.Sorted(maps.Keys(sets[owner])) {
			set, k := sets[owner][rrtype], p.zsk
			signed = append(signed, set...)
			if rrtype == dns.TypeNS && owner != z.Name {
				continue // RFC 4035, 2.2: a delegation is the child's to sign.
			} else if rrtype == dns.TypeDNSKEY {
				k = p.ksk
			}
			sig, err := k.sign(template, set)
			if err != nil {
				return nil, fmt.Errorf("signing a set of %s records: %w", dns.Type(rrtype), err)
			}
			if z.Kind == Broken && owner == "www."+z.Name {
				raw, _ := base64.StdEncoding.DecodeString(sig.Signature)
				raw[len(raw)*3/4] ^= 1
				sig.Signature = base64.StdEncoding.EncodeToString(raw)
			}
			signed = append(signed, sig)
		}
	}
	return signed, nil
}

// owners lists the names in the order of RFC 4034, 6.1.
func (s recordSets) owners() []string {
	order := make(map[string][]string, len(s))
	for owner := range s {
		order[owner] = labels(owner)
		slices.Reverse(order[owner])
	}
	return slices.SortedFunc(maps.Keys(s), func(a, b string) int { return slices.Compare(order[a], order[b]) })
}

func (s recordSets) types(owner string, more ...uint16) []uint16 {
	types := slices.AppendSeq(more, maps.Keys(s[owner]))
	slices.Sort(types)
	return types
}

func header(owner string, rrtype uint16, ttl uint32) dns.RR_Header {
	return dns.RR_Header{Name: owner, Rrtype: rrtype, Class: dns.ClassINET, Ttl: ttl}
}

func (s recordSets) addNSEC(z Zone) {
	owners := s.owners()
	for i, owner := range owners {
		s.add(&dns.NSEC{
			Hdr:        header(owner, dns.TypeNSEC, z.NegativeTTL),
			NextDomain: owners[(i+1)%len(owners)], TypeBitMap: s.types(owner, dns.TypeRRSIG, dns.TypeNSEC),
		})
	}
}

// addNSEC3 follows RFC 9276: no salt, no further iterations and no opt-out.
func (s recordSets) addNSEC3(z Zone) {
	s.add(&dns.NSEC3PARAM{Hdr: header(z.Name, dns.TypeNSEC3PARAM, z.NegativeTTL), Hash: dns.SHA1})
	types := map[string][]uint16{}
	for owner, sets := range s {
		var more []uint16
		if unsignedDelegation := len(sets) == 1 && sets[dns.TypeNS] != nil; !unsignedDelegation {
			more = append(more, dns.TypeRRSIG)
		}
		types[dns.HashName(owner, dns.SHA1, 0, "")] = s.types(owner, more...)
		// RFC 5155, 7.1: an empty name between an owner and the apex has a record too.
		for name := workload.Parent(owner); len(name) > len(z.Name) && s[name] == nil; name = workload.Parent(name) {
			types[dns.HashName(name, dns.SHA1, 0, "")] = nil
		}
	}
	hashes := slices.Sorted(maps.Keys(types))
	for i, hash := range hashes {
		s.add(&dns.NSEC3{
			Hdr:  header(strings.ToLower(hash)+"."+z.Name, dns.TypeNSEC3, z.NegativeTTL),
			Hash: dns.SHA1, HashLength: 20, NextDomain: hashes[(i+1)%len(hashes)], TypeBitMap: types[hash],
		})
	}
}
