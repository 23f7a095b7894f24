package hierarchy

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/miekg/dns"
	"golang.org/x/net/publicsuffix"

	"dnslab/internal/workload"
	"dnslab/internal/x/check"
)

const (
	// maxCapturedZones bounds the time and memory that Knot needs.
	maxCapturedZones = 50_000
	// maxZoneName leaves room in a name for an NSEC3 hash.
	maxZoneName = 200
)

// answeredLocally matches the names that resolvers never ask for (RFCs 6303, 6761, 7686, 7793 and 8375).
var answeredLocally = regexp.MustCompile(`(^|\.)(localhost|invalid|test|onion|local|(home|resolver|service)\.arpa|` +
	`(0|10|127|254\.169|168\.192|(1[6-9]|2\d|3[01])\.172|(6[4-9]|[7-9]\d|1[01]\d|12[0-7])\.100|2\.0\.192|100\.51\.198|113\.0\.203)\.in-addr\.arpa|` +
	`(d\.f|[89ab]\.e\.f|8\.b\.d\.0\.1\.0\.0\.2)\.ip6\.arpa)\.$`)

// rebuilder makes a layout from evidence.
type rebuilder struct {
	Options
	*evidence
	// sorted holds the evidence's names, each after those above it.
	sorted []string
	// present holds the names that exist and all above them, and lame those that fail.
	present, lame map[string]bool
	zones         map[string]*Zone
	folded        int
}

// FromCapture makes a layout in which the names of a capture, or of a query list, resolve as they did there.
func FromCapture(ctx context.Context, path string, o Options) (*Layout, error) {
	e, err := readEvidence(ctx, path)
	if err != nil {
		return nil, err
	}
	b := &rebuilder{Options: o, evidence: e, present: map[string]bool{".": true}, lame: map[string]bool{}, zones: map[string]*Zone{}}
	b.sorted = slices.SortedFunc(maps.Keys(e.names), parentsFirst)
	b.decideNames()
	l := newLayout(o)
	b.fill(l, b.cutZones())
	l.Queries, l.Notes = b.queryList(), b.notes()
	return l, nil
}

func parentsFirst(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }

// suffix returns the name under which a name's domain is registered, such as co.uk, and whether the
// real Internet has it. The list's private part is left aside: its entries are ordinary zones.
func suffix(name string) (string, bool) {
	for {
		found, icann := publicsuffix.PublicSuffix(strings.TrimSuffix(name, "."))
		if name = found + "."; icann || workload.Parent(name) == "." {
			return name, icann
		}
		name = workload.Parent(name)
	}
}

func (b *rebuilder) add(name string) {
	for ; !b.present[name]; name = workload.Parent(name) {
		b.present[name] = true
	}
}

// decideNames settles which names exist, and which fail.
func (b *rebuilder) decideNames() {
	missing := map[string]bool{}
	var failing, unknown []string
	for _, name := range b.sorted {
		switch s := b.names[name]; {
		case !usable(name):
		case s.exists+s.missing+s.fails == 0:
			unknown = append(unknown, name)
		case s.exists >= max(s.missing, s.fails):
			b.add(name)
		case s.missing >= s.fails:
			missing[name] = true
		default:
			failing = append(failing, name)
		}
	}
	for name := range b.apexes {
		if _, gone := closest(missing, name); usable(name) && !gone {
			b.add(name)
		}
	}
	// A name with others below it cannot fail alone.
	for _, name := range failing {
		if _, covered := closest(b.lame, name); !covered && !b.present[name] {
			b.lame[name] = true
			b.add(workload.Parent(name))
		}
	}
	// A name that got no answer is taken to exist, unless something speaks against it.
	for _, name := range unknown {
		_, gone := closest(missing, name)
		_, fails := closest(b.lame, name)
		if top, public := suffix(name); !gone && !fails && (public || b.present[top]) {
			b.add(name)
		}
	}
}

// cutZones chooses the zones, ranks them and decides which are signed. It lists parents first.
func (b *rebuilder) cutZones() []*Zone {
	queries := map[string]int{}
	for name := range b.present {
		if name == "." || !plain(name) || len(name) > maxZoneName || b.names[name].alias() != "" {
			continue
		}
		parent := workload.Parent(name)
		if top, _ := suffix(name); b.apexes[name] != nil || parent == "." || parent == top {
			queries[name] = 0
		}
	}
	// A query counts for each zone on its way, so no zone is more popular than its parent.
	for name, s := range b.names {
		for _, count := range s.asked {
			for hop, hops := name, 0; hop != "" && hops < maxChain; hop, hops = b.names[hop].alias(), hops+1 {
				for at := hop; at != "."; at = workload.Parent(at) {
					if _, cut := queries[at]; cut {
						queries[at] += count
					}
				}
			}
		}
	}
	var zones, ranked []*Zone
	depths := map[string]int{}
	for _, name := range slices.SortedFunc(maps.Keys(queries), func(x, y string) int { return cmp.Or(queries[y]-queries[x], parentsFirst(x, y)) }) {
		depth, _ := closest(depths, name)
		if depth == deepest || len(zones) == maxCapturedZones {
			b.folded++
			continue
		}
		z := registry(name, b.Options)
		if top, _ := suffix(name); top != name {
			ranked = append(ranked, &z)
			z.Rank, z.Signed, z.ApexTTL = len(ranked), false, b.MaxTTL
		}
		zones, b.zones[name], depths[name] = append(zones, &z), &z, depth+1
	}
	for name, a := range b.apexes {
		if z := b.zones[name]; z != nil && a.negativeTTL >= 0 {
			z.NegativeTTL = uint32(a.negativeTTL)
		}
		for ; a.signed && name != "."; name = workload.Parent(name) {
			if z := b.zones[name]; z != nil {
				z.Signed = true
			}
		}
	}
	// Below an unsigned zone there is no chain of trust.
	for i, chosen := range b.signedRanks(len(ranked)) {
		if parent, ok := closest(b.zones, workload.Parent(ranked[i].Name)); chosen && (!ok || parent.Signed) {
			ranked[i].Signed = true
		}
	}
	return zones
}

// madeUp is the answer to a question that has none in the capture.
var madeUp = map[uint16]string{
	dns.TypeA: "A 192.0.2.1", dns.TypeAAAA: "AAAA 2001:db8::1", dns.TypeTXT: `TXT "v=spf1 -all"`,
	dns.TypePTR: "PTR www." + UnsignedZone + ".", dns.TypeMX: "MX 10 www." + UnsignedZone + ".",
}

// fill adds the zones to a layout, each with the records of its names, and then the lame ones.
func (b *rebuilder) fill(l *Layout, zones []*Zone) {
	random := rand.New(rand.NewPCG(b.Seed, 0))
	texts := map[*Zone][]string{}
	var lame []Zone
	for _, name := range b.sorted {
		if b.lame[name] {
			lame = append(lame, Zone{Name: name, Kind: Lame})
		} else if z, _ := closest(b.zones, name); b.present[name] && name != "." {
			texts[z] = append(texts[z], b.records(name, b.ttl(random)))
		}
	}
	// A TLD that could not be a zone of its own stays in the root.
	l.Zones[0].Records = strings.Join(texts[nil], "")
	for _, z := range zones {
		z.Records = strings.Join(texts[z], "")
		l.Zones = append(l.Zones, *z)
	}
	l.Zones = append(l.Zones, lame...)
}

// records returns a name's lines. Those that are made up have the given TTL.
func (b *rebuilder) records(name string, ttl uint32) (text string) {
	s := b.names[name]
	for _, rrtype := range keptTypes {
		if s.alias() != "" && rrtype != dns.TypeCNAME {
			continue
		}
		set, shown := s.sets[rrtype]
		if !shown && s.asked[rrtype] > 0 && madeUp[rrtype] != "" {
			text += fmt.Sprintf("%s %d %s\n", name, ttl, madeUp[rrtype])
		}
		for _, rr := range dns.Dedup(set, nil) {
			// A record that does not read back would cost its whole zone.
			if written, err := line(rr); err == nil {
				if _, err := parse(".", written); err == nil {
					text += written
				}
			}
		}
	}
	// A name needs some record to exist. Nobody asks for this type, which is for private use.
	return cmp.Or(text, fmt.Sprintf("%s %d TYPE65280 \\# 1 00\n", name, ttl))
}

func (b *rebuilder) queryList() []byte {
	var questions []question
	for _, name := range b.sorted {
		for _, qtype := range slices.Sorted(maps.Keys(b.names[name].asked)) {
			if text, ok := workload.ListLine(name, qtype); ok {
				questions = append(questions, question{text, float64(b.names[name].asked[qtype])})
			}
		}
	}
	return byPopularity(questions)
}

// rcode is what a resolver in the lab should answer for a name.
func (b *rebuilder) rcode(name string) int {
	for range maxChain {
		_, fails := closest(b.lame, name)
		switch {
		case dns.IsSubDomain("localhost.", name) || name == "1.0.0.127.in-addr.arpa.":
			return dns.RcodeSuccess
		case answeredLocally.MatchString(name):
			return dns.RcodeNameError
		case fails:
			return dns.RcodeServerFailure
		case !b.present[name]:
			return dns.RcodeNameError
		}
		if name = b.names[name].alias(); name == "" {
			return dns.RcodeSuccess
		}
	}
	return dns.RcodeServerFailure
}

// notes give counts only: names stay out of results.
func (b *rebuilder) notes() []string {
	var ranked, signed, unanswered, local, differing int
	for _, z := range b.zones {
		if z.Rank > 0 {
			ranked++
			if z.Signed {
				signed++
			}
		}
	}
	for name, s := range b.names {
		for rcode, count := range s.rcodes {
			if rcode != b.rcode(name) {
				differing += count
			}
		}
		for _, count := range s.asked {
			if answeredLocally.MatchString(name) {
				local += count
			} else if len(s.rcodes) == 0 {
				unanswered += count
			}
		}
	}
	var notes check.Notes
	notes.Add("The Internet was rebuilt from %d captured queries. Signed zones: %d of %d, "+
		"which are those with signatures in the capture and the study's share of all.", b.queries, signed, ranked)
	notes.If(unanswered > 0,
		"The capture has no response for the names of %d queries, so their answers and TTLs are made up.", unanswered)
	notes.If(local > 0,
		"%d captured queries are for private or special names, which resolvers may answer without asking.", local)
	notes.If(differing > 0, "%d of the capture's %d responses have a code that the lab cannot repeat, "+
		"such as REFUSED, or one that changed with time.", differing, b.responses)
	notes.If(b.folded > 0, "%d zones of the capture lie too deep, or beyond the %d most popular, "+
		"and are served as part of their parents.", b.folded, maxCapturedZones)
	return notes
}
