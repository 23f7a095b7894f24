package hierarchy

import (
	"bytes"
	"crypto"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cloudflare/circl/sign/ed448"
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

type algorithm struct {
	number uint8
	bits   int
	// powerDNS is pdnsutil's name for it.
	powerDNS string
}

var algorithms = map[string]algorithm{
	"rsa1024": {dns.RSASHA256, 1024, "rsasha256"},
	"rsa2048": {dns.RSASHA256, 2048, "rsasha256"},
	"p256":    {dns.ECDSAP256SHA256, 256, "ecdsa256"},
	"p384":    {dns.ECDSAP384SHA384, 384, "ecdsa384"},
	"ed25519": {dns.ED25519, 256, "ed25519"},
	"ed448":   {dns.ED448, 456, "ed448"},
}

// The root has the real root's algorithm, whatever the zones below it have.
const rootAlgorithm = "rsa2048"

// key is a key pair that any zone can use.
type key struct {
	public  dns.DNSKEY
	private crypto.Signer
	tag     uint16
}

// newKey makes a key whose tag is not otherTag: a validator would try both keys, and verify twice.
func newKey(name string, flags, otherTag uint16) (key, error) {
	a, ok := algorithms[name]
	if !ok {
		return key{}, fmt.Errorf("there is no algorithm %q", name)
	}
	for {
		k := key{public: dns.DNSKEY{Flags: flags, Protocol: 3, Algorithm: a.number}}
		if a.number == dns.ED448 {
			public, private, err := ed448.GenerateKey(rand.Reader)
			if err != nil {
				return k, err
			}
			k.public.PublicKey, k.private = base64.StdEncoding.EncodeToString(public), ed448Signer{private}
		} else {
			private, err := k.public.Generate(a.bits)
			if err != nil {
				return k, fmt.Errorf("making a key for %s: %w", name, err)
			}
			k.private = private.(crypto.Signer)
		}
		// miekg/dns takes a tag of zero for none.
		k.tag = k.public.KeyTag()
		if k.tag != 0 && k.tag != otherTag {
			return k, nil
		}
	}
}

func (k key) dnskey(zone string, ttl uint32) *dns.DNSKEY {
	k.public.Hdr = header(zone, dns.TypeDNSKEY, ttl)
	return &k.public
}

func (k key) ds(zone string) *dns.DS { return k.dnskey(zone, day).ToDS(dns.SHA256) }

// sign completes a signature that has its signer's name and its times.
func (k key) sign(sig dns.RRSIG, set []dns.RR) (*dns.RRSIG, error) {
	sig.Hdr.Ttl, sig.KeyTag, sig.Algorithm = set[0].Header().Ttl, k.tag, k.public.Algorithm
	if sig.Algorithm == dns.ED448 {
		sig.Algorithm = dns.ED25519
	}
	err := sig.Sign(k.private, set)
	sig.Algorithm = k.public.Algorithm
	return &sig, err
}

// ed448Signer lets miekg/dns, which lacks Ed448, put the signed data in canonical form. It is told
// that the key is Ed25519, for which it also hands that data over whole.
type ed448Signer struct{ ed448.PrivateKey }

func (s ed448Signer) Sign(_ io.Reader, data []byte, _ crypto.SignerOpts) ([]byte, error) {
	data = bytes.Clone(data)
	data[2] = dns.ED448 // RFC 4034, 3.1: the algorithm follows the type covered.
	return ed448.Sign(s.PrivateKey, data, ""), nil
}

// RootKey is the root's key-signing key, as text.
type RootKey struct {
	// Anchor is its DS record.
	Anchor          string
	Public, Private string
}

// NewRootKey makes one.
func NewRootKey() (RootKey, error) {
	k, err := newKey(rootAlgorithm, dns.ZONE|dns.SEP, 0)
	if err != nil {
		return RootKey{}, err
	}
	ds := k.ds(".")
	return RootKey{
		Anchor: fmt.Sprintf(". IN DS %d %d %d %s", ds.KeyTag, ds.Algorithm, ds.DigestType, strings.ToUpper(ds.Digest)),
		Public: k.public.PublicKey, Private: k.public.PrivateKeyString(k.private),
	}, nil
}

func (r RootKey) key() (key, error) {
	k := key{public: dns.DNSKEY{Flags: dns.ZONE | dns.SEP, Protocol: 3, Algorithm: algorithms[rootAlgorithm].number, PublicKey: r.Public}}
	private, err := k.public.NewPrivateKey(r.Private)
	if err != nil {
		return k, fmt.Errorf("reading the root's key: %w", err)
	}
	k.private, k.tag = private.(crypto.Signer), k.public.KeyTag()
	return k, nil
}
