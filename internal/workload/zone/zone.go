// Package zone makes the lab's test zone, and reads the zone files that users bring.
package zone

import (
	"bytes"
	"fmt"

	"dnslab/internal/x/check"
)

// Origin is the generated zone's name. With it, queries are as long as the article's: 44 bytes.
const Origin = "dnslab.test"

const records = 1000

// Zone is a zone file with the questions that it answers.
type Zone struct {
	// Origin has no final dot.
	Origin string
	Text   []byte
	// Queries is a cleaned query list with each record set once.
	Queries []byte
	// Lists holds further query lists, which a load chooses by name.
	Lists map[string][]byte

	// Anchor is the DS record of a signed root, in presentation form. Only a whole hierarchy has one.
	Anchor string
	// Proofs are questions whose answers show whether a resolver validates.
	Proofs []Proof
	// Notes are sentences for the results, such as what was left out of a user's file.
	Notes check.Notes
	// Private is set where the names come from a user's traffic. No text that may quote them is stored.
	Private bool
}

// Proof is a name with an A record. A validating resolver answers a signed one with AD, an unsigned
// one without, and a broken one with SERVFAIL. Any other resolver answers all three without AD.
type Proof struct {
	Name           string
	Signed, Broken bool
}

// Generate makes the default zone: 1,000 A records.
func Generate() Zone { return generate("test-record-%d", records) }

// OfEqualNames makes a zone of n A records whose queries are all of one size, as are its answers.
func OfEqualNames(n int) Zone { return generate("name-%07d", n) }

func generate(label string, n int) Zone {
	var text, queries bytes.Buffer
	// The TTL outlasts CoreDNS's 900 s cap, so that the cap alone decides when an entry expires.
	fmt.Fprintf(&text, "$ORIGIN %s.\n$TTL 86400\n", Origin)
	text.WriteString("@ SOA ns hostmaster 1 3600 900 604800 3600\n@ NS ns\nns A 192.0.2.53\n")
	// For clients that need a new name each time. A browser that then connects is refused at once.
	text.WriteString("*.w A 127.0.0.1\n")
	for i := 1; i <= n; i++ {
		name := fmt.Sprintf(label, i)
		fmt.Fprintf(&text, "%s A 192.0.2.%d\n", name, i%250+1)
		fmt.Fprintf(&queries, "%s.%s A\n", name, Origin)
	}
	return Zone{Origin: Origin, Text: text.Bytes(), Queries: queries.Bytes()}
}
