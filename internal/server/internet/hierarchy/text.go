package hierarchy

import (
	"fmt"
	"strings"

	"github.com/miekg/dns"
)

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
