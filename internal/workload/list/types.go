package list

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/miekg/dns"
)

// typeNames holds IANA's mnemonics, of which miekg/dns lacks a few.
var typeNames, typeNumbers = func() (map[uint16]string, map[string]uint16) {
	names := map[uint16]string{
		11: "WKS", 22: "NSAP", 38: "A6", 40: "SINK", 66: "DSYNC", 67: "HHIT", 68: "BRID",
		259: "DOA", 262: "WALLET", 263: "CLA", 264: "IPN",
	}
	maps.Copy(names, dns.TypeToString)
	delete(names, dns.TypeNone)
	delete(names, dns.TypeReserved)
	numbers := map[string]uint16{}
	for t, name := range names {
		numbers[name] = t
	}
	return names, numbers
}()

// flameTypes are all that Flamethrower knows, by their names only.
var flameTypes = []uint16{1, 2, 5, 6, 12, 13, 15, 16, 17, 18, 28, 33, 35, 37, 38, 39, 43, 99, 255, 257}

// dnsperfTypes are the other common types that dnsperf 2.14 knows by name. It takes any as TYPE65.
var dnsperfTypes = []uint16{
	dns.TypeSSHFP, dns.TypeRRSIG, dns.TypeNSEC, dns.TypeDNSKEY, dns.TypeNSEC3, dns.TypeNSEC3PARAM,
	dns.TypeTLSA, dns.TypeCDS, dns.TypeCDNSKEY, dns.TypeSVCB, dns.TypeHTTPS,
}

// ParseType reads a mnemonic in any case, or the TYPE65 form of RFC 3597.
func ParseType(text string) (uint16, bool) {
	text = strings.ToUpper(text)
	if number, ok := strings.CutPrefix(text, "TYPE"); ok {
		n, err := strconv.ParseUint(number, 10, 16)
		return uint16(n), err == nil
	}
	t, ok := typeNumbers[text]
	return t, ok
}

func isType(text string) bool { _, ok := ParseType(text); return ok }

// isTypeNumber reports whether a text is the number of a type that clients often ask for.
func isTypeNumber(text string) bool {
	return slices.Contains([]string{"1", "2", "5", "6", "12", "15", "16", "28", "33", "43", "48", "64", "65", "255"}, text)
}

// TypeName writes a type for people.
func TypeName(t uint16) string { return cmp.Or(typeNames[t], "TYPE"+strconv.Itoa(int(t))) }

// FlameKnows reports whether Flamethrower can send a type. Any other makes it exit.
func FlameKnows(t uint16) bool { return slices.Contains(flameTypes, t) }

// ListedType writes a type for an engine's list.
func ListedType(t uint16) string {
	if FlameKnows(t) || slices.Contains(dnsperfTypes, t) {
		return typeNames[t]
	}
	return "TYPE" + strconv.Itoa(int(t))
}
