package hierarchy

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cloudflare/circl/sign/ed448"
	"github.com/miekg/dns"

	"dnslab/internal/workload"
)

// verified reports whether a set has a valid signature by one of its zone's keys.
func verified(zone recordSets, apex, owner string, rrtype uint16) bool {
	for _, rr := range zone[owner][dns.TypeRRSIG] {
		sig := rr.(*dns.RRSIG)
		for _, k := range zone[apex][dns.TypeDNSKEY] {
			if sig.TypeCovered == rrtype && sig.ValidityPeriod(time.Now()) && sig.Verify(k.(*dns.DNSKEY), zone[owner][rrtype]) == nil {
				return true
			}
		}
	}
	return false
}

func TestTheChainOfTrustHolds(t *testing.T) {
	for _, algorithm := range []string{"rsa1024", "p256", "ed25519"} {
		t.Run(algorithm, func(t *testing.T) {
			t.Parallel()
			o := options(10)
			o.Algorithm, o.NSEC3 = algorithm, algorithm == "p256"
			l := Generate(o)
			zones := writeLayout(t, l)
			root, _ := testRoot()
			anchor, _ := dns.NewRR(root.Anchor)
			for _, z := range l.Zones {
				if z.Kind > Broken {
					continue
				}
				zone, ds := zones[z.Name], []dns.RR{anchor}
				if parent, _ := closest(zones, workload.Parent(z.Name)); z.Name != "." {
					ds = parent[z.Name][dns.TypeDS]
				}
				trusted := ds != nil && slices.ContainsFunc(zone[z.Name][dns.TypeDNSKEY], func(k dns.RR) bool {
					return strings.EqualFold(k.(*dns.DNSKEY).ToDS(dns.SHA256).Digest, ds[0].(*dns.DS).Digest)
				})
				if trusted != z.Signed || (ds != nil) != z.Signed {
					t.Errorf("%s: signed is %v, with the DS records %v", z.Name, z.Signed, ds)
				}
				for owner, sets := range zone {
					for rrtype := range sets {
						childs := rrtype == dns.TypeNS && owner != z.Name || strings.HasPrefix(owner, serverLabel) && owner != serverLabel+z.Name
						want := z.Signed && rrtype != dns.TypeRRSIG && !childs && owner != "www."+BrokenZone+"."
						if got := verified(zone, z.Name, owner, rrtype); got != want {
							t.Errorf("%s %s in %s: verified is %v", owner, dns.Type(rrtype), z.Name, got)
						}
					}
				}
			}
		})
	}
}

// The example of RFC 8080, whose signature is always the same.
func TestEd448SignsAsTheRFCDoes(t *testing.T) {
	seed, _ := base64.StdEncoding.DecodeString("xZ+5Cgm463xugtkY5B0Jx6erFTXp13rYegst0qRtNsOYnaVpMx0Z/c5EiA9x8wWbDDct/U3FhYWA")
	k := key{public: dns.DNSKEY{Algorithm: dns.ED448}, private: ed448Signer{ed448.NewKeyFromSeed(seed)}, tag: 9713}
	mx, _ := dns.NewRR("example.com. 3600 IN MX 10 mail.example.com.")
	sig, err := k.sign(dns.RRSIG{SignerName: "example.com.", Inception: 1438207200, Expiration: 1440021600}, []dns.RR{mx})
	if err != nil || sig.Algorithm != dns.ED448 || !strings.HasPrefix(sig.Signature, "3cPAHkmlnxcDHMyg7vFC34l0blBhuG1qpwLmjInI8w1CMB29FkEA") {
		t.Errorf("got %v, %v", sig, err)
	}
}

func TestDenialCoversEveryNameOnce(t *testing.T) {
	// In the order of RFC 4034, 6.1.
	owners := []string{"example.", "a.example.", "yljkjljk.a.example.", "z.a.example.", "x.empty.example.", "z.example.", `\001.z.example.`, `\200.z.example.`}
	zone := func() recordSets {
		sets := recordSets{}
		for _, owner := range owners {
			sets.add(&dns.TXT{Hdr: header(owner, dns.TypeTXT, 1)})
		}
		return sets
	}
	sets := zone()
	sets.addNSEC(Zone{Name: "example."})
	for i, owner := range owners {
		if next := sets[owner][dns.TypeNSEC][0].(*dns.NSEC).NextDomain; next != owners[(i+1)%len(owners)] {
			t.Errorf("after %s comes %s", owner, next)
		}
	}

	sets = zone()
	sets.addNSEC3(Zone{Name: "example."})
	for _, name := range append(owners, "empty.example.", "missing.example.") {
		var matches, covers int
		for set := range maps.Values(sets) {
			for _, rr := range set[dns.TypeNSEC3] {
				if rr.(*dns.NSEC3).Match(name) {
					matches++
				} else if rr.(*dns.NSEC3).Cover(name) {
					covers++
				}
			}
		}
		if matches+covers != 1 || (covers == 1) != (name == "missing.example.") {
			t.Errorf("%d NSEC3 records match %s, and %d cover it", matches, name, covers)
		}
	}
}
