package hierarchy

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/miekg/dns"

	"dnslab/internal/server/internet/hierarchytest"
	"dnslab/internal/workload"
)

func rebuild(t *testing.T, signed float64, exchanges []hierarchytest.Exchange) *Layout {
	t.Helper()
	o := options(1)
	o.Signed, o.NSEC3 = signed, true
	l, err := FromCapture(t.Context(), hierarchytest.Capture(t, exchanges), o)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestCapturedNamesKeepTheirResponseCodes(t *testing.T) {
	t.Parallel()
	l := rebuild(t, 1, hierarchytest.Varied)
	zones := writeLayout(t, l)
	for _, e := range hierarchytest.Varied {
		q := e.Query().Question[0]
		rcode, answer := zones.resolve(workload.Canonical(q.Name), q.Qtype)
		if wantsData := strings.Contains(e.Answer, " "+dns.Type(q.Qtype).String()+" "); rcode != e.Rcode || (answer != nil) != wantsData {
			t.Errorf("%s: got %s with %v", e.Question, dns.RcodeToString[rcode], answer)
		}
	}
	if len(l.Notes) != 1 {
		t.Errorf("nothing was lost, but the notes are %q", l.Notes)
	}
}

func TestCapturedZonesAndTTLsAreKept(t *testing.T) {
	t.Parallel()
	l := rebuild(t, 0, hierarchytest.Varied)
	byName := map[string]Zone{}
	for _, z := range l.Zones {
		byName[z.Name] = z
	}
	for name, want := range map[string]Zone{
		"com.":              {Signed: true, NegativeTTL: 900},
		"shop.com.":         {Rank: 1, NegativeTTL: 77},
		"edge.net.":         {Rank: 2, NegativeTTL: 900},
		"eu.edge.net.":      {Rank: 4, NegativeTTL: 30},
		"bank.co.uk.":       {Rank: 3, NegativeTTL: 900, Signed: true},
		"www.dead.org.":     {Kind: Lame},
		"198.in-addr.arpa.": {Rank: 7, NegativeTTL: 900},
	} {
		got := byName[name]
		if got.Name == "" || got.Rank != want.Rank || got.Signed != want.Signed || got.Kind != want.Kind || got.NegativeTTL != want.NegativeTTL {
			t.Errorf("%s is %+v, want %+v", name, got, want)
		}
	}
	if title := byName["corp."].title(); byName["corp."].Name == "" || strings.Contains(title, "corp") {
		t.Errorf("an error would call the capture's own TLD %q", title)
	}
	if _, answer := writeLayout(t, l).resolve("www.shop.com.", dns.TypeA); len(answer) != 2 || answer[1].Header().Ttl != 60 {
		t.Errorf("want both addresses with the highest TTL seen, got %v", answer)
	}
	if !strings.HasPrefix(string(l.Queries), "www.shop.com A\n") {
		t.Errorf("the queries are\n%s", l.Queries)
	}
	if diff := cmp.Diff(l, rebuild(t, 0, hierarchytest.Varied)); diff != "" {
		t.Error(diff)
	}
}

func TestWhatCannotBeRepeatedIsCounted(t *testing.T) {
	t.Parallel()
	const deep = "a.b.c.d.e.deep.org."
	exchanges := []hierarchytest.Exchange{
		{Question: "secret.shop.com. A", Rcode: dns.RcodeRefused},
		{Question: "printer.local. A", Answer: "@ 5 A 192.0.2.9"},
		{Question: "flips.shop.com. A", Rcode: dns.RcodeNameError},
		{Question: "flips.shop.com. A", Answer: "@ 5 A 192.0.2.9"},
		{Question: "*.shop.com. A", Answer: "@ 5 A 192.0.2.9"},
		{Question: "www." + SignedZone + ". A", Answer: "@ 5 CNAME shop.com."},
		{Question: "silent.shop.com. A", Unanswered: true},
		{Question: "silent.notatld. A", Unanswered: true},
		{Question: "loop.shop.com. A", Answer: "@ 5 CNAME loop.shop.com."},
	}
	for zone := deep; zone != "org."; zone = workload.Parent(zone) {
		exchanges = append(exchanges, hierarchytest.Exchange{Question: zone + " A", Authority: zone + " 9 SOA a. b. 1 1 1 1 9"})
	}
	l := rebuild(t, 1, exchanges)
	zones := writeLayout(t, l)
	for name, want := range map[string]int{
		"silent.shop.com.": dns.RcodeSuccess, "silent.notatld.": dns.RcodeNameError, "other.shop.com.": dns.RcodeNameError, deep: dns.RcodeSuccess,
	} {
		if rcode, _ := zones.resolve(name, dns.TypeA); rcode != want {
			t.Errorf("%s gives %s", name, dns.RcodeToString[rcode])
		}
	}
	if _, answer := zones.resolve("www."+SignedZone+".", dns.TypeA); len(answer) != 1 || answer[0].Header().Ttl != day {
		t.Errorf("the capture changed a name of the lab's: %v", answer)
	}
	for _, want := range []string{"the names of 2 queries", "1 captured queries are for private", "6 of the capture's 13 responses", "3 zones of the capture lie too deep"} {
		if !slices.ContainsFunc(l.Notes, func(note string) bool { return strings.Contains(note, want) }) {
			t.Errorf("no note says %q: %q", want, l.Notes)
		}
	}
}

func TestAQueryListMakesAnInternetToo(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "names.txt")
	if _, err := FromCapture(t.Context(), path, options(1)); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("for a missing file: %v", err)
	}
	if err := os.WriteFile(path, []byte("www.shop.com A\r\nshop.com MX\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	l, err := FromCapture(t.Context(), path, options(1))
	if err != nil {
		t.Fatal(err)
	}
	if _, answer := writeLayout(t, l).resolve("shop.com.", dns.TypeMX); len(answer) != 1 {
		t.Errorf("the answer is %v", answer)
	}
}
