package hierarchy

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"dnslab/internal/workload"
)

// Half of all zones are under the first. None is a real TLD, or one that a resolver answers itself.
var tlds = []string{"alpha.", "alpha.", "alpha.", "alpha.", "alpha.", "beta.", "beta.", "gamma.", "kappa.", "sigma."}

// networkEvery makes every so many of the most popular zones a content network, which CNAMEs lead to.
const (
	networkEvery = 10
	maxNetworks  = 20
)

type question struct {
	line   string
	weight float64
}

type generator struct {
	Options
	random    *rand.Rand
	zones     []Zone
	records   []strings.Builder
	questions []question
}

// Generate makes a layout up. The same options always give the same one.
func Generate(o Options) *Layout {
	g := generator{Options: o, random: rand.New(rand.NewPCG(o.Seed, 0)), records: make([]strings.Builder, o.Zones)}
	for i, signed := range o.signedRanks(o.Zones) {
		g.zones = append(g.zones, Zone{
			Name: fmt.Sprintf("%s-%d.%s", g.word(), i+1, tlds[g.random.IntN(len(tlds))]), Rank: i + 1,
			Signed: signed, NSEC3: o.NSEC3, ApexTTL: o.MaxTTL, NegativeTTL: min(o.ttl(g.random), max(hour, o.MinTTL)),
		})
	}
	for i := range g.zones {
		g.fill(i)
	}

	l := newLayout(o)
	for _, tld := range slices.Compact(slices.Clone(tlds)) {
		l.Zones = append(l.Zones, registry(tld, o))
	}
	for i, z := range g.zones {
		z.Records = g.records[i].String()
		l.Zones = append(l.Zones, z)
	}
	l.Queries = byPopularity(g.questions)
	return l
}

func byPopularity(questions []question) (list []byte) {
	slices.SortStableFunc(questions, func(a, b question) int { return cmp.Compare(b.weight, a.weight) })
	for _, q := range questions {
		list = append(list, q.line...)
	}
	return list
}

func (g *generator) chance(share float64) bool { return g.random.Float64() < share }

func (g *generator) word() string {
	word := make([]byte, 4+g.random.IntN(6))
	for i := range word {
		word[i] = byte('a' + g.random.IntN(26))
	}
	return string(word)
}

func (g *generator) add(zone int, owner, data string) {
	fmt.Fprintf(&g.records[zone], "%s %d %s\n", owner, g.ttl(g.random), data)
}

func (g *generator) ask(name, qtype string, weight float64) {
	g.questions = append(g.questions, question{strings.TrimSuffix(name, ".") + " " + qtype + "\n", weight})
}

// fill gives a zone its records, and the questions that clients ask of it.
func (g *generator) fill(zone int) {
	apex, weight := g.zones[zone].Name, 1/float64(zone+1)
	g.addresses(zone, apex)
	g.askAddresses(apex, weight/2)
	// Popular zones have more names in use: 31 in the first, and one beyond rank 900.
	for i := range 1 + int(30/math.Sqrt(float64(zone+1))) {
		name := "www." + apex
		if i > 0 {
			name = fmt.Sprintf("%s%d.%s", g.word(), i, apex)
		}
		g.host(zone, name)
		g.askAddresses(name, weight/float64(i+1))
	}
	if g.chance(0.1) {
		g.add(zone, apex, "MX 10 "+apex)
		g.ask(apex, "MX", weight/4)
	}
	if g.chance(g.Large) {
		// 1,500 bytes: more than the 1,232 that go over UDP.
		g.add(zone, apex, "TXT"+strings.Repeat(" "+strings.Repeat("x", 249), 6))
		g.ask(apex, "TXT", weight/4)
	} else if g.chance(0.1) {
		g.add(zone, apex, `TXT "v=spf1 -all"`)
		g.ask(apex, "TXT", weight/4)
	}
	// Names that do not exist: in the zone, under its TLD, and under no TLD at all.
	for _, missing := range []struct {
		parent string
		share  float64
	}{{apex, 0.25}, {workload.Parent(apex), 0.05}, {"", 0.05}} {
		if g.chance(missing.share) {
			g.ask(fmt.Sprintf("%s-%dx.%s", g.word(), zone+1, missing.parent), "A", weight/2)
		}
	}
}

// host gives a name its addresses, or a chain of up to three CNAMEs through content networks.
func (g *generator) host(zone int, name string) {
	networks := min(maxNetworks, 1+(len(g.zones)-1)/networkEvery)
	for hops, share := 0, g.CNAME; hops < 3 && g.chance(share); hops, share = hops+1, 0.3 {
		network := g.random.IntN(networks) * networkEvery
		target := fmt.Sprintf("%s-%d-%d.%s", g.word(), len(g.questions), hops, g.zones[network].Name)
		g.add(zone, name, "CNAME "+target)
		zone, name = network, target
	}
	g.addresses(zone, name)
}

func (g *generator) addresses(zone int, name string) {
	g.add(zone, name, fmt.Sprintf("A 192.0.2.%d", 1+g.random.IntN(254)))
	if g.chance(0.4) {
		g.add(zone, name, fmt.Sprintf("AAAA 2001:db8::%x", 1+g.random.IntN(0xffff)))
	}
}

// askAddresses asks as browsers do, whether or not the name has the type.
func (g *generator) askAddresses(name string, weight float64) {
	g.ask(name, "A", weight)
	if g.chance(0.6) {
		g.ask(name, "AAAA", weight*0.7)
	}
	if g.chance(0.25) {
		g.ask(name, "HTTPS", weight*0.6)
	}
}
