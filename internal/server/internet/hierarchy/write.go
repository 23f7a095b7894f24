package hierarchy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/miekg/dns"
	"golang.org/x/sync/errgroup"
)

// writer turns a layout into zone files.
type writer struct {
	dir   string
	first netip.Addr
	// The zones below the root share their keys: making RSA keys for each would take most of an hour.
	// A resolver gains nothing from that, since it verifies each zone's chain anew.
	root, below keyPair
	// online holds the DS records of the zones whose servers have their own keys.
	online map[string]*dns.DS
	now    time.Time
}

func newWriter(dir, algorithm string, root RootKey, first netip.Addr) (*writer, error) {
	w := &writer{dir: dir, first: first, online: map[string]*dns.DS{}, now: time.Now()}
	var errs [4]error
	w.root.ksk, errs[0] = root.key()
	w.root.zsk, errs[1] = newKey(rootAlgorithm, dns.ZONE, w.root.ksk.tag)
	w.below.ksk, errs[2] = newKey(algorithm, dns.ZONE|dns.SEP, 0)
	w.below.zsk, errs[3] = newKey(algorithm, dns.ZONE, w.below.ksk.tag)
	return w, errors.Join(errors.Join(errs[:]...), os.MkdirAll(dir, 0o700))
}

// zoneFile is where Knot looks for a zone. The root's is ".zone".
func zoneFile(dir, name string) string {
	return filepath.Join(dir, strings.TrimSuffix(name, ".")+".zone")
}

// writeStored writes the zones that are signed beforehand or not at all.
func (w *writer) writeStored(ctx context.Context, nodes []*node) error {
	group, working := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, n := range nodes {
		if n.tier <= deepest && working.Err() == nil {
			group.Go(func() error { return w.write(n) })
		}
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

func (w *writer) write(n *node) error {
	var text, glue strings.Builder
	ns, addresses := n.servers(w.first, n.ApexTTL)
	fmt.Fprintf(&text, "@ %[1]d SOA %[2]s hostmaster 1 7200 900 1209600 %[1]d\n", n.NegativeTTL, strings.Fields(ns)[3])
	text.WriteString(ns + addresses + n.Records)
	var delegated []dns.RR
	for _, child := range n.children {
		ns, addresses := child.servers(w.first, 2*day)
		text.WriteString(ns)
		glue.WriteString(addresses)
		if ds := w.online[child.Name]; ds != nil {
			delegated = append(delegated, ds)
		} else if child.Signed {
			delegated = append(delegated, w.below.ksk.ds(child.Name))
		}
	}
	records, err := parse(n.Name, text.String())
	records = append(records, delegated...)
	if err == nil && n.Signed && n.tier <= deepest {
		keys := w.below
		if n.Name == "." {
			keys = w.root
		}
		records, err = keys.sign(n.Zone, records, w.now)
	}
	if err != nil {
		return fmt.Errorf("making %s: %w", n.title(), err)
	}
	var file []byte
	for _, rr := range records {
		written, err := line(rr)
		if err != nil {
			return fmt.Errorf("making %s: %w", n.title(), err)
		}
		file = append(file, written...)
	}
	return os.WriteFile(zoneFile(w.dir, n.Name), append(file, glue.String()...), 0o600)
}

// title names a zone in an error, which a result may store. A name from a capture must stay out of that.
func (z Zone) title() string {
	if z.Rank > 0 {
		return fmt.Sprint("the zone of rank ", z.Rank)
	} else if z.Name != "." && !dns.IsSubDomain(Origin+".", z.Name) {
		return "a registry's zone"
	}
	return "the zone " + z.Name
}

// labels returns the bytes of a name's labels.
func labels(name string) []string {
	var wire [256]byte
	if _, err := dns.PackDomainName(name, wire[:], 0, nil, false); err != nil {
		return nil
	}
	var all []string
	for at := 0; wire[at] != 0; at += int(wire[at]) + 1 {
		all = append(all, string(wire[at+1:][:wire[at]]))
	}
	return all
}

// plain reports whether a name needs no escapes, in a zone file or as the name of a file.
func plain(name string) bool {
	return strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.") == ""
}

// line writes a record for a zone file. Parsers disagree on unusual bytes and newer types, so those
// take the form of RFC 3597, which all read alike.
func line(rr dns.RR) (string, error) {
	h := rr.Header()
	readable := false
	switch rr := rr.(type) {
	case *dns.A, *dns.SOA, *dns.NS, *dns.DS, *dns.DNSKEY, *dns.RRSIG, *dns.NSEC3, *dns.NSEC3PARAM:
		readable = true
	case *dns.AAAA:
		readable = rr.AAAA.To4() == nil
	case *dns.CNAME:
		readable = plain(rr.Target)
	case *dns.NSEC:
		readable = plain(rr.NextDomain)
	}
	if readable {
		// Neither the owner, in which it would be escaped, nor the next three fields hold a tab.
		return fmt.Sprintf("%s %d %s %s\n", h.Name, h.Ttl, dns.Type(h.Rrtype), strings.SplitN(rr.String(), "\t", 5)[4]), nil
	}
	var generic dns.RFC3597
	if err := generic.ToRFC3597(rr); err != nil {
		return "", fmt.Errorf("writing a %s record: %w", dns.Type(h.Rrtype), err)
	}
	return fmt.Sprintf("%s %d TYPE%d \\# %d %s\n", h.Name, h.Ttl, h.Rrtype, len(generic.Rdata)/2, generic.Rdata), nil
}

// parse reads the lines of a zone file.
func parse(origin, text string) ([]dns.RR, error) {
	var records []dns.RR
	parser := dns.NewZoneParser(strings.NewReader(text), origin, "")
	for rr, ok := parser.Next(); ok; rr, ok = parser.Next() {
		records = append(records, rr)
	}
	return records, parser.Err()
}
