// Package hierarchy makes a miniature Internet, signs it, and serves it behind a link with delay and
// loss. dnslab makes the Layout, and the agent does the rest, so this package must not import the
// embedded files.
package hierarchy

import (
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"net/netip"
	"strings"

	"dnslab/internal/workload"
)

// Options decide a layout.
type Options struct {
	Seed  uint64
	Zones int
	// Signed, CNAME and Large are shares.
	Signed, CNAME, Large float64
	PopularFirst         bool
	Algorithm            string
	NSEC3                bool
	// MinTTL and MaxTTL are in seconds.
	MinTTL, MaxTTL uint32
}

// Layout is an Internet without its keys and addresses.
type Layout struct {
	Algorithm string
	Zones     []Zone
	// Queries is a query list, with the most popular question first.
	Queries []byte `json:"-"`
	// Notes say what a reader of the results should know of it.
	Notes []string `json:"-"`
}

// Zone is one zone of a layout.
type Zone struct {
	// Name ends in a dot.
	Name string
	// Rank is by popularity, from 1. The root, the TLDs and the lab's own zones have none.
	Rank          int
	Signed, NSEC3 bool
	Kind          Kind
	// ApexTTL is that of its NS and DNSKEY records.
	ApexTTL, NegativeTTL uint32
	// Records holds lines of a zone file, other than the SOA, delegations and DNSSEC's.
	Records string
}

// Kind is how a zone is served.
type Kind int

// The kinds.
const (
	// Stored is served from a file, with its signatures if it has any.
	Stored Kind = iota
	// Broken has one bit wrong in the signatures of www.
	Broken
	// Live is signed by Knot as it answers. An answer from its wildcard then needs no proof beside it.
	Live
	// Narrow is signed by PowerDNS as it answers, with NSEC3 records that cover one name each.
	Narrow
	// Lame is delegated to a server that refuses it, so that resolvers answer SERVFAIL.
	Lame
)

// The lab's own zones, which every layout has. Resolvers answer .test themselves, so it would not do.
const (
	Origin       = "dnslab"
	SignedZone   = "signed." + Origin
	UnsignedZone = "unsigned." + Origin
	BrokenZone   = "broken." + Origin
	NSEC3Zone    = "nsec3." + Origin
	OnlineZone   = "online." + Origin
	FreshZone    = "fresh." + Origin
)

// CachedNames is the number of names host-1, host-2 and so on in SignedZone. They outlast any trial.
const CachedNames = 10

const (
	hour = 3600
	day  = 24 * hour
)

// newLayout holds the root and the lab's own zones.
func newLayout(o Options) *Layout {
	l := &Layout{Algorithm: o.Algorithm}
	l.Zones = append(l.Zones, Zone{Name: ".", Signed: true, ApexTTL: 2 * day, NegativeTTL: day}, registry(Origin+".", o))
	hosts := func(n int) string {
		text := fmt.Sprintf("www %d A 192.0.2.1\n", day)
		for i := 1; i <= n; i++ {
			text += fmt.Sprintf("host-%d %d A 192.0.2.%d\n", i, day, i)
		}
		return text
	}
	for _, z := range []Zone{
		{Name: SignedZone, Signed: true, NSEC3: o.NSEC3, Records: hosts(CachedNames)},
		{Name: UnsignedZone, Records: hosts(0)},
		{Name: BrokenZone, Signed: true, NSEC3: o.NSEC3, Kind: Broken, Records: hosts(0)},
		{Name: NSEC3Zone, Signed: true, NSEC3: true, Records: hosts(100)},
		{Name: OnlineZone, Signed: true, Kind: Narrow, Records: hosts(100)},
		{Name: FreshZone, Signed: true, Kind: Live, Records: "* 300 A 192.0.2.1\n"},
	} {
		z.Name, z.ApexTTL, z.NegativeTTL = z.Name+".", day, hour
		l.Zones = append(l.Zones, z)
	}
	return l
}

// registry is a TLD, or a zone like co.uk.
func registry(name string, o Options) Zone {
	return Zone{Name: name, Signed: true, NSEC3: o.NSEC3, ApexTTL: day, NegativeTTL: 900}
}

// signedRanks says which of n zones, by rank, are signed. It has random numbers of its own, so a
// larger share signs the same zones and more, and changes nothing else.
func (o Options) signedRanks(n int) []bool {
	turns := rand.New(rand.NewPCG(o.Seed, 1)).Perm(n)
	signed := make([]bool, n)
	for i, turn := range turns {
		if o.PopularFirst {
			turn = i
		}
		signed[i] = float64(turn) < math.Round(o.Signed*float64(n))
	}
	return signed
}

// ttl draws from the range, evenly on a logarithmic scale.
func (o Options) ttl(random *rand.Rand) uint32 {
	return uint32(math.Round(float64(o.MinTTL) * math.Pow(float64(o.MaxTTL)/float64(o.MinTTL), random.Float64())))
}

// closest returns the value of a name, or else of the nearest name above it that has one.
func closest[T any](values map[string]T, name string) (T, bool) {
	for ; ; name = workload.Parent(name) {
		if value, ok := values[name]; ok || name == "." {
			return value, ok
		}
	}
}

// tier is one authoritative server, and a run of the Internet's addresses. Each depth has its own:
// a server that held a zone and its child would answer for the child, and save the referral.
type tier struct {
	name         string
	first, count int
}

// Addresses is the number of addresses that the Internet needs. The first is the root server's.
const Addresses = 64

// The first tiers are those of each depth.
var tiers = []tier{
	{"root", 0, 1}, {"tld", 1, 8}, {"second", 9, 45}, {"third", 54, 5}, {"fourth", 59, 3}, {"live", 62, 1}, {"narrow", 63, 1},
}

const (
	deepest = 4 + iota
	liveTier
	narrowTier
)

// address returns the tier's nth address.
func (t tier) address(first netip.Addr, n int) netip.Addr {
	for range t.first + n%t.count {
		first = first.Next()
	}
	return first
}

// node is a zone in the tree.
type node struct {
	Zone
	tier     int
	children []*node
}

// tree links the zones. A layout lists each zone after its parent.
func (l *Layout) tree() []*node {
	nodes := make([]*node, len(l.Zones))
	byName := make(map[string]*node, len(nodes))
	for i, z := range l.Zones {
		n := &node{Zone: z}
		if parent, ok := closest(byName, z.Name); ok {
			n.tier, parent.children = parent.tier+1, append(parent.children, n)
		}
		switch z.Kind {
		case Live:
			n.tier = liveTier
		case Narrow, Lame:
			n.tier = narrowTier
		}
		nodes[i], byName[z.Name] = n, n
	}
	return nodes
}

// serverLabel is unusual, so that no captured name is likely to have it.
const serverLabel = "lab-ns."

// servers returns the zone's NS record, and the addresses of the server that it names.
func (n *node) servers(first netip.Addr, ttl uint32) (ns, addresses string) {
	host := serverLabel + n.Name
	switch {
	case n.Name == ".":
		host = "a.root."
	case n.Kind == Lame:
		return fmt.Sprintf("%s %d NS %s.\n", n.Name, ttl, serverLabel+OnlineZone), ""
	}
	hash := fnv.New32a()
	hash.Write([]byte(n.Name))
	for i := range min(2, tiers[n.tier].count) {
		addresses += fmt.Sprintf("%s %d A %s\n", host, ttl, tiers[n.tier].address(first, int(hash.Sum32()>>8)+i))
	}
	return fmt.Sprintf("%s %d NS %s\n", n.Name, ttl, host), addresses
}

// size is about the number of a zone's own records.
func (z Zone) size() int { return 4 + strings.Count(z.Records, "\n") }
