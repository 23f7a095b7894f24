package secret

import (
	"regexp"
	"strings"
)

// parts are what the patterns are made of.
var parts = strings.NewReplacer(
	// The end of a setting's name. That of a file which holds a secret, such as cookie-secret-file, ends otherwise.
	"NAME", `(?:secret(?:-seed)?|passw(?:or)?d|passphrase|credentials?|psk|[-_]token|(?:api|access|auth|cookie)[-_]?key)`,
	// These are ordinary words too, so they count only before an equals sign.
	"WORD", `(?:\b|_)(?:pass|pwd?|pin|pin-value|token|x-auth)`,
	// A message may have escaped the quotes. The brackets are Lua's long string.
	"QUOTED", `(?:"((?:[^"\\]|\\.)*)"|\\"([^"\\]*)\\"|'((?:[^'\\\n]|\\.)*)'|\[=*\[((?s:.*?)\]*)\]=*\])`,
	"BASE64", `[A-Za-z0-9+/]`,
	// Space, and the comments of named.conf.
	"GAP", `(?:\s|/\*(?s:.*?)\*/|(?://|#).*\n)`,
)

func pattern(text string) *regexp.Regexp { return regexp.MustCompile(parts.Replace(text)) }

// patterns match where the servers' languages put a secret. Each group of a pattern is one. Scanners for
// secrets know the tokens of web services, and none of these.
var patterns = []*regexp.Regexp{
	// BIND's secret and cookie-secret, and calls in Lua such as hashPassword and net.tls_sticket_secret.
	pattern(`(?i)NAMEGAP*\(?\s*QUOTED`),
	pattern(`(?i)secretGAP+(BASE64{8,}=*)GAP*;`),
	// Knot DNS and Unbound, and YAML or JSON anywhere.
	pattern(`(?i)NAME["']?[ \t]*:(?:\s*QUOTED|[ \t]*(\[.*\]|[^\s>|]\S*))`),
	// YAML's list or block of text, on the lines below.
	pattern(`(?im)NAME[ \t]*:[ \t]*[>|]?[-+]?\s*\n[ \t]+(?:- +)?([^\s:]+)\s*?$(?:\s+- +([^\s:]+)\s*?$)?`),
	// Lua's tables and variables, a URL's query and a database's connection string.
	pattern(`(?i)(?:NAME|WORD)["'\]]*\s*=\s*(?:QUOTED|([^\s"',;(){}&]+)(?:$|[\s"',;)}&]))`),
	// An argument of --set.
	pattern(`(?is)^(?:--set=)?[\w.-]*(?:NAME|WORD)=(.+)$`),
	// dnsdist's console, and its web server as older versions set it up.
	pattern(`(?i)set(?:Console)?Key\s*\(?\s*(?:QUOTED|(\w+)\s*\))`),
	pattern(`webserver\s*\([^,()]+,\s*QUOTED(?:\s*,\s*QUOTED)?`),
	// The last word of a line in a Corefile or of HAProxy's, as in "secret NAME KEY".
	pattern(`(?m)(?:^|[{=])[ \t]*(?:[a-z_-]*NAME|token)(?:[ \t]+[^\s#]+)??[ \t]+(?:QUOTED|([^\s#]*[^\s#;]))[ \t\r]*(?:$|[#}])`),
	// HAProxy's users, and headers that it or dnsdist adds.
	pattern(`\buser[ \t].*password[ \t]+(?:QUOTED|((?:\\ |\S)+))`),
	pattern(`\bstats[ \t]+auth[ \t]+(?:QUOTED|[^\s:]*:(?:QUOTED|((?:\\ |\S)+)))`),
	pattern(`(?i)(?:-header|\bhdr)[ \t(]+[\w-]*(?:NAME|authorization)\)?[ \t]+(?:-m \w+ )?` +
		`(?:QUOTED|((?:Bearer\\? |Basic\\? )?\S+))`),
	pattern(`(?i)authorization\W+(?:Bearer|Basic)\\? +([^\s"']+)`),
	// Credentials in a URL, and a TSIG key as dig and dnsperf take it.
	pattern(`://[^\s/:@"']*:([^\s/"']+)@|https?://([^\s/:@"']+)@`),
	pattern(`(?i)(?:\bhmac-[\w-]+:|-y +)[^\s:]+:(BASE64+=*)(?:$|[^:\w+/])`),
	// A database's account, as Go's drivers and BIND's LDAP driver take it.
	pattern(`\s\w+:([^\s@/]+)@(?:tcp\(|unix\(|/)|\bsimple\s+\{[^}]*\}\s+\{([^}]+)\}`),
	// Private keys in PEM, and in BIND's format for DNSSEC.
	pattern(`(?s)-----BEGIN [A-Z0-9 ]*PRIVATE KEY-----\s*(.*?)\s*(?:-----END|$)`),
	pattern(`\b(?:PrivateKey|PrivateExponent|Prime[12]|Exponent[12]|Coefficient): *(BASE64{16,}=*)`),
	// Whatever has the shape of a key: what is called one, and 128, 160, 224, 256 or 512 bits in base64.
	pattern(`(?i)(?:key|tsig)\s*[=:]\s*["']?([A-Za-z0-9+]BASE64{15,}=*)(?:$|["'\s])`),
	pattern(`[\s"'=:\[](BASE64{22}==|BASE64{27}=|BASE64{38}==|BASE64{43}=|BASE64{86}==)(?:$|[^\w+/=])`),
}

// assignment gives a variable of Lua its text.
var assignment = pattern(`(\w+)\s*=\s*QUOTED`)

// span is a part of a text, from one byte up to another.
type span struct{ from, to int }

// find returns the secrets that a text's syntax shows.
func find(text string) (found []span) {
	// Most of a record's texts are single names, which have no syntax.
	if !strings.ContainsAny(text, " \t\n=:(") {
		return nil
	}
	for _, syntax := range patterns {
		for _, match := range syntax.FindAllStringSubmatchIndex(text, -1) {
			found = append(found, groups(match[2:])...)
		}
	}
	if found == nil {
		return nil
	}
	// What stands in a secret's place may be a variable that holds it.
	values := map[string]bool{}
	for _, s := range found {
		values[text[s.from:s.to]] = true
	}
	for _, match := range assignment.FindAllStringSubmatchIndex(text, -1) {
		if values[text[match[2]:match[3]]] {
			found = append(found, groups(match[4:])...)
		}
	}
	return found
}

// groups returns those of a match's groups that hold something.
func groups(bounds []int) (found []span) {
	for i := 0; i < len(bounds); i += 2 {
		if bounds[i] < bounds[i+1] {
			found = append(found, span{bounds[i], bounds[i+1]})
		}
	}
	return found
}
