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
)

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
