// Package zone makes the lab's test zone, and reads the zone files that users bring.
package zone

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/miekg/dns"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"dnslab/internal/workload/list"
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

// The limits on a user's zone. One line of $GENERATE stands for up to 65,536, so size alone is no bound.
const (
	maxBytes = 256 << 20
	maxLines = 5_000_000
)

// Read reads a zone file. origin may be empty if the file names its own.
func Read(path, origin string) (Zone, error) {
	file, err := os.Open(path)
	if err != nil {
		return Zone{}, fmt.Errorf("reading the zone file: %w", err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > maxBytes {
		return Zone{}, fmt.Errorf("%s is larger than the limit of 256 MiB for a zone: use a part of it", path)
	}
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(file, maxBytes), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return Zone{}, fmt.Errorf("reading the zone file: %w", err)
	}
	return parse(path, []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))+"\n"), origin, maxLines)
}

func parse(path string, text []byte, origin string, limit int) (Zone, error) {
	if countLines(text) > limit {
		return Zone{}, fmt.Errorf("%s has more than the limit of %d lines for a zone, with those that $GENERATE stands for: use a part of it", path, limit)
	}
	type question struct {
		name   string
		rrtype uint16
	}
	var questions []question
	z, seen, apex := Zone{Text: text}, map[question]bool{}, ""
	parser := dns.NewZoneParser(bytes.NewReader(text), origin, path)
	// BIND falls back on the SOA's minimum where a file gives no TTL.
	parser.SetDefaultTTL(3600)
	for rr, ok := parser.Next(); ok; rr, ok = parser.Next() {
		q := question{dns.CanonicalName(rr.Header().Name), rr.Header().Rrtype}
		switch q.rrtype {
		case dns.TypeSOA:
			if apex != "" && apex != q.name {
				return Zone{}, fmt.Errorf("%s has SOA records for both %s and %s: keep one zone in a file", path, apex, q.name)
			}
			apex = q.name
		case dns.TypeRRSIG, dns.TypeNSEC, dns.TypeNSEC3:
			continue
		}
		if !seen[q] {
			seen[q], questions = true, append(questions, q)
		}
	}
	if err := parser.Err(); err != nil {
		return Zone{}, explain(err, origin)
	}
	z.Origin = strings.TrimSuffix(apex, ".")
	if err := checkOrigin(z.Origin, origin); err != nil {
		return Zone{}, fmt.Errorf("%s: %w", path, err)
	}
	var outside, odd int
	for _, q := range questions {
		switch {
		case !dns.IsSubDomain(apex, q.name):
			// Servers drop such records as they load the zone, and would refuse the question.
			outside++
		case !plainName.MatchString(q.name):
			odd++
		default:
			z.Queries = fmt.Appendf(z.Queries, "%s %s\n", strings.TrimSuffix(q.name, "."), list.ListedType(q.rrtype))
		}
	}
	z.Notes.If(outside > 0,
		"Record sets of the zone file that lie outside %s, and were not asked for: %d.", z.Origin, outside)
	z.Notes.If(odd > 0, "Record sets of the zone file that were not asked for, "+
		"since their names hold spaces or other special characters: %d.", odd)
	return z, nil
}

var generator = regexp.MustCompile(`\$(?i:GENERATE)(?:[ \t]+(\d{1,9})-(\d{1,9})[ \t/])?`)

// countLines bounds the number of records in a small part of the time that parsing them takes.
func countLines(text []byte) int {
	lines := bytes.Count(text, []byte("\n"))
	for _, found := range generator.FindAllSubmatch(text, maxLines) {
		from, _ := strconv.Atoi(string(found[1]))
		if to, err := strconv.Atoi(string(found[2])); err == nil {
			lines += max(0, to-from)
		} else {
			lines += math.MaxUint16
		}
	}
	return lines
}

// plainName is what every engine reads alike in a query list. A DNS-SD name with a space is not.
var plainName = regexp.MustCompile(`^[\w*./-]+$`)

func explain(err error, origin string) error {
	switch text := err.Error(); {
	case origin == "" && strings.Contains(text, "bad owner name"):
		return fmt.Errorf("%w: if names are relative, add $ORIGIN to the file or set zone beside zone_file", err)
	case strings.Contains(text, "$INCLUDE"):
		return fmt.Errorf(`%w: join the files into one, as "named-compilezone" does`, err)
	}
	return err
}

// safeOrigin needs no quoting in a server's configuration, and no program takes it for an option.
var safeOrigin = regexp.MustCompile(`^\w[\w.-]*$`)

func checkOrigin(found, asked string) error {
	switch {
	case found == "":
		return errors.New("no SOA record for a zone below the root: add one")
	case !safeOrigin.MatchString(found):
		return fmt.Errorf("the zone's name %q may hold only letters, digits, _ and, after its start, -", found)
	case asked != "" && dns.CanonicalName(asked) != dns.CanonicalName(found):
		return fmt.Errorf("the SOA record is for %s, but zone is set to %s", found, asked)
	}
	return nil
}
