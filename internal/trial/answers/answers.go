// Package answers tells whether two servers answer alike. It is given replies, and sends nothing.
package answers

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/miekg/dns"

	"dnslab/internal/agent"
	"dnslab/internal/workload"
)

// aspect is a way in which replies can differ. They are in order of weight.
type aspect int

const (
	code aspect = iota
	presence
	data
	flags
	serial
	ttl
)

var sections = []string{"answer", "authority", "additional"}

// part is one thing to compare: the code, the flags, or an aspect of one type's records in one section.
type part struct {
	aspect  aspect
	section int
	rrtype  uint16
}

func (p part) compare(q part) int {
	// Flags come after the answer section, and before the others.
	rank := func(p part) []int { return []int{int(p.aspect / serial), p.section, int(p.aspect), int(p.rrtype)} }
	return slices.Compare(rank(p), rank(q))
}

const silence = "no answer"

// Reply is an answer, taken apart. The order of its records is gone.
type Reply map[part]string

// Read takes a reply apart. What the OPT record holds, such as cookies, is left out.
func Read(r agent.RawReply) Reply {
	var m dns.Msg
	if r.Wire == nil {
		return Reply{{}: silence}
	} else if m.Unpack(r.Wire) != nil {
		return Reply{{}: "a malformed answer"}
	}
	var set []string
	for name, on := range map[string]bool{
		"aa": m.Authoritative, "ra": m.RecursionAvailable, "ad": m.AuthenticatedData, "cd": m.CheckingDisabled, "tc": r.Truncated,
	} {
		if on {
			set = append(set, name)
		}
	}
	lists := map[part][]string{{}: {workload.RcodeName(m.Rcode)}, {aspect: flags}: set}
	for section, records := range [][]dns.RR{m.Answer, m.Ns, m.Extra} {
		for _, record := range records {
			h := *record.Header()
			add := func(a aspect, values ...any) {
				p := part{a, section, h.Rrtype}
				lists[p] = append(lists[p], strings.TrimSpace(fmt.Sprintln(values...)))
			}
			name := strings.ToLower(h.Name) + " " + dns.Type(h.Rrtype).String()
			text := strings.TrimPrefix(record.String(), h.String())
			switch r := record.(type) {
			case *dns.OPT:
				continue
			case *dns.SOA:
				// CoreDNS takes the time of its start for the serial of a cluster's zone.
				if time.Since(time.Unix(int64(r.Serial), 0)).Abs() > time.Hour {
					add(serial, name, "serial", r.Serial)
				}
				text = fmt.Sprint(r.Ns, " ", r.Mbox, " … ", r.Refresh, r.Retry, r.Expire, r.Minttl)
			case *dns.RRSIG:
				// A server that signs makes new times and signatures at each start.
				text = fmt.Sprint(dns.Type(r.TypeCovered), " by key ", r.KeyTag, " of ", r.SignerName)
			}
			add(presence)
			add(data, name, text)
			add(ttl, name, "TTL", h.Ttl)
		}
	}
	reply := Reply{}
	for p, list := range lists {
		slices.Sort(list)
		if reply[p] = strings.Join(slices.Compact(list), ", "); p.aspect == presence {
			reply[p] = "present"
		}
	}
	return reply
}

// Samples are the replies to one question: From those of the first side and its twin, and To those of the second.
type Samples struct{ From, To []Reply }

// heard leaves out the silences of a side that answered at other times, as a server that limits its errors does.
func (s Samples) heard() Samples {
	answered := func(replies []Reply) []Reply {
		if some := slices.DeleteFunc(slices.Clone(replies), func(r Reply) bool { return r[part{}] == silence }); len(some) > 0 {
			return some
		}
		return replies
	}
	return Samples{answered(s.From), answered(s.To)}
}

// TurnedAway reports whether a side refused the question, or was silent.
func (s Samples) TurnedAway() bool {
	s = s.heard()
	return slices.ContainsFunc(slices.Concat(s.From, s.To), func(r Reply) bool { return r[part{}] == silence || r[part{}] == "REFUSED" })
}

func steady(replies []Reply, p part) bool {
	return !slices.ContainsFunc(replies, func(r Reply) bool { return r[p] != replies[0][p] })
}

func (s Samples) parts() []part {
	all := map[part]string{}
	for _, r := range slices.Concat(s.From, s.To) {
		maps.Copy(all, r)
	}
	return slices.SortedFunc(maps.Keys(all), part.compare)
}

// Unsteady reports whether the first side differed from itself in more than TTLs.
func (s Samples) Unsteady() bool {
	s = s.heard()
	return slices.ContainsFunc(s.parts(), func(p part) bool { return p.aspect != ttl && !steady(s.From, p) })
}

// Difference names the weightiest part on which the first side always agreed with itself, and the second
// did not always agree with it. It also gives that part of both replies. A TTL that moved on either side is ageing.
func (s Samples) Difference() (kind, from, to string) {
	s = s.heard()
	for _, p := range s.parts() {
		a := s.From[0]
		i := slices.IndexFunc(s.To, func(b Reply) bool { return b[p] != a[p] })
		if i < 0 || !steady(s.From, p) || p.aspect == ttl && !steady(s.To, p) {
			continue
		}
		b := s.To[i]
		// Records that come and go on the first side have no data to hold the second to.
		if p.aspect > flags && (a[p] == "" || b[p] == "") {
			continue
		}
		return p.describe(a, b), a.show(p), b.show(p)
	}
	return "", "", ""
}

func (p part) describe(a, b Reply) string {
	records := "The " + dns.Type(p.rrtype).String() + " records"
	if p.section > 0 {
		records += " in the " + sections[p.section] + " section"
	}
	switch {
	case p.aspect == code:
		return a[p] + " becomes " + b[p]
	case p.aspect == flags:
		return "The flags change from " + a.show(p) + " to " + b.show(p)
	case p.aspect == serial:
		return "Only a zone's serial changes"
	case p.aspect == ttl:
		return records + " get another TTL"
	case p.aspect == data:
		return records + " change"
	case b[p] == "":
		return records + " go missing"
	}
	return records + " appear"
}

// show writes a part. A code comes with the answer's records.
func (r Reply) show(p part) string {
	const most = 300
	text := r[p]
	switch p.aspect {
	case presence:
		text = r[part{data, p.section, p.rrtype}]
	case code:
		for _, other := range slices.SortedFunc(maps.Keys(r), part.compare) {
			if other.aspect == data && other.section == 0 {
				text += ", " + r[other]
			}
		}
	}
	if runes := []rune(text); len(runes) > most {
		text = string(runes[:most]) + "…"
	}
	return cmp.Or(text, "none")
}
