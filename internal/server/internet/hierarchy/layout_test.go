package hierarchy

import (
	"maps"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/miekg/dns"

	"dnslab/internal/workload"
)

var (
	testRoot  = sync.OnceValues(NewRootKey)
	testFirst = netip.MustParseAddr("198.18.0.64")
)

func options(zones int) Options {
	return Options{Seed: 1, Zones: zones, Signed: 0.5, CNAME: 0.25, Large: 0.1, Algorithm: "p256", MinTTL: 5, MaxTTL: 500}
}

// written is a layout's zone files, read back.
type written map[string]recordSets

func writeLayout(t *testing.T, l *Layout) written {
	t.Helper()
	root, err := testRoot()
	if err != nil {
		t.Fatal(err)
	}
	w, err := newWriter(t.TempDir(), l.Algorithm, root, testFirst)
	if err != nil {
		t.Fatal(err)
	}
	if err := w.writeStored(t.Context(), l.tree()); err != nil {
		t.Fatal(err)
	}
	zones := written{}
	for _, n := range l.tree() {
		if n.tier > deepest {
			continue
		}
		text, err := os.ReadFile(zoneFile(w.dir, n.Name))
		records, parseErr := parse(n.Name, string(text))
		if err != nil || parseErr != nil {
			t.Fatal(err, parseErr)
		}
		zones[n.Name] = recordSets{}
		zones[n.Name].add(records...)
	}
	return zones
}

// resolve follows delegations and CNAMEs through the files.
func (w written) resolve(name string, qtype uint16) (rcode int, answer []dns.RR) {
	zone, _ := closest(w, name)
	for at := name; zone[at][dns.TypeSOA] == nil; at = workload.Parent(at) {
		if zone[at][dns.TypeNS] != nil {
			return dns.RcodeServerFailure, nil
		}
	}
	if alias := zone[name][dns.TypeCNAME]; alias != nil {
		return w.resolve(workload.Canonical(alias[0].(*dns.CNAME).Target), qtype)
	}
	for owner := range zone {
		if dns.IsSubDomain(name, owner) {
			return dns.RcodeSuccess, zone[name][qtype]
		}
	}
	return dns.RcodeNameError, nil
}

func signedNames(l *Layout) (names []string) {
	for _, z := range l.Zones {
		if z.Rank > 0 && z.Signed {
			names = append(names, z.Name)
		}
	}
	return names
}

func TestTheSeedAloneDecidesALayout(t *testing.T) {
	o := options(200)
	first := Generate(o)
	if diff := cmp.Diff(first, Generate(o)); diff != "" {
		t.Error(diff)
	}
	if o.Seed++; slices.Equal(first.Queries, Generate(o).Queries) {
		t.Error("another seed gives the same queries")
	}
}

func TestALargerShareSignsTheSameZonesAndMore(t *testing.T) {
	for _, popularFirst := range []bool{false, true} {
		o := options(200)
		o.PopularFirst = popularFirst
		var before []string
		for _, o.Signed = range []float64{0, 0.25, 0.5, 1} {
			l := Generate(o)
			signed := signedNames(l)
			if len(signed) != int(200*o.Signed) || slices.ContainsFunc(before, func(name string) bool { return !slices.Contains(signed, name) }) {
				t.Errorf("%+v signs %d zones, or not all of the smaller share's", o, len(signed))
			}
			onlyPopular := !slices.ContainsFunc(l.Zones, func(z Zone) bool { return z.Signed && z.Rank > len(signed) })
			if o.Signed == 0.25 && onlyPopular != popularFirst {
				t.Errorf("popular first is %v, and only the popular are signed: %v", popularFirst, onlyPopular)
			}
			if before = signed; !slices.Equal(l.Queries, Generate(options(200)).Queries) {
				t.Errorf("%+v changes the queries", o)
			}
		}
	}
}

func TestQueriesFindEveryKindOfAnswer(t *testing.T) {
	t.Parallel()
	o := options(150)
	l := Generate(o)
	zones := writeLayout(t, l)
	seen := map[string]int{}
	for text := range strings.Lines(string(l.Queries)) {
		fields := strings.Fields(text)
		name := fields[0] + "."
		rcode, answer := zones.resolve(name, dns.StringToType[fields[1]])
		switch {
		case rcode != dns.RcodeSuccess:
			seen[dns.RcodeToString[rcode]]++
		case answer == nil:
			seen["no data"]++
		case answer[0].Header().Ttl < o.MinTTL || answer[0].Header().Ttl > o.MaxTTL:
			t.Errorf("the TTL of %v is out of range", answer[0])
		case dns.Len(answer[0]) > 1232:
			seen["large"]++
		case answer[0].Header().Name != name:
			seen["alias"]++
		default:
			seen["plain"]++
		}
	}
	if kinds := slices.Sorted(maps.Keys(seen)); !slices.Equal(kinds, []string{"NXDOMAIN", "alias", "large", "no data", "plain"}) {
		t.Errorf("the answers are %v", seen)
	}
	if first, _, _ := strings.Cut(string(l.Queries), "\n"); !strings.Contains(first, "-1.") {
		t.Errorf("the most popular question is %q, in another zone than the first", first)
	}
}

func TestNoServerHoldsAZoneAndItsChild(t *testing.T) {
	addresses := map[string]int{}
	for _, n := range Generate(options(2000)).tree() {
		if slices.ContainsFunc(n.children, func(child *node) bool { return child.tier <= n.tier }) {
			t.Errorf("%s has a child in its own tier, or above it", n.Name)
		}
		_, text := n.servers(testFirst, 1)
		for record := range strings.Lines(text) {
			address := strings.Fields(record)[3]
			if tier, used := addresses[address]; used && tier != n.tier {
				t.Errorf("%s is in two tiers", address)
			}
			addresses[address] = n.tier
		}
	}
	if _, last := addresses["198.18.0.127"]; len(addresses) < 50 || !last {
		t.Errorf("the zones are on %v", addresses)
	}
}
