package custom

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"github.com/miekg/dns"

	"dnslab/internal/server"
	"dnslab/internal/server/custom/standin"
	"dnslab/internal/server/unbound"
)

var unboundSyntax = regexp.MustCompile(`#.*|("[^"\n]*"|'[^'\n]*'|(?:[a-z]+-[a-z0-9-]+|include|zonefile|directory|name|primary|master|url|interface|port|ratelimit):|\S+)`)

// unboundLines come last, and so override the user's.
const unboundLines = `server:
	username: ""
	chroot: ""
	directory: %q
	use-syslog: no
	logfile: ""
	interface-automatic: yes
	port: 53
	extended-statistics: yes
	root-hints: %q
remote-control:
	control-enable: yes
	control-use-cert: no
	control-interface: %q`

// unboundZone is an auth-zone or an rpz clause.
type unboundZone struct {
	name, file string
	policy     bool
	// rules holds its rpz- settings.
	rules []string
}

func readUnbound(t *tree, f *file, zones *[]unboundZone) {
	tokens, inZone, zone := f.tokens(unboundSyntax), false, ""
	for i := 0; i+1 < len(tokens); i++ {
		key, isKey := strings.CutSuffix(tokens[i].text, ":")
		pair, value := tokens[i:i+2], tokens[i+1]
		if !isKey {
			continue
		}
		switch key {
		case "include", "include-toplevel":
			t.include(f, value, func(f *file) { readUnbound(t, f, zones) })
		case "directory":
			t.enter(f, value)
			t.folder = t.absolute(value.text)
		case "auth-zone", "rpz", "server", "forward-zone", "stub-zone", "view":
			if inZone = key == "auth-zone" || key == "rpz"; inZone {
				*zones = append(*zones, unboundZone{policy: key == "rpz"})
			}
		case "rpz-action-override", "rpz-cname-override", "tags":
			if inZone {
				(*zones)[len(*zones)-1].rules = append((*zones)[len(*zones)-1].rules, words(pair))
			}
		case "module-config":
			if strings.Contains(value.text, "ipsecmod") {
				f.replace(pair[1:], fmt.Sprintf("%q", strings.TrimSpace(strings.Replace(value.text, "ipsecmod", "", 1))))
				t.say("It runs without ipsecmod.")
			}
		case "domain-insecure", "private-domain", "private-address":
			note(&t.adapted.Unknown, words(pair))
		case "name":
			if zone = value.text; inZone {
				(*zones)[len(*zones)-1].name = dns.CanonicalName(value.text)
			}
		case "zonefile":
			if t.take(f, value); inZone {
				(*zones)[len(*zones)-1].file = value.text
			}
		case "tls-service-key", "tls-service-pem", "tls-session-ticket-keys", "python-script", "dynlib-file", "cookie-secret-file":
			t.take(f, value)
		case "control-interface", "dnstap-socket-path":
			if strings.HasPrefix(value.text, "/") {
				t.move(f, value)
			}
		case "root-hints":
			t.supply(f, value, hintsFile)
		case "auto-trust-anchor-file", "trust-anchor-file", "trust-anchor", "trusted-keys-file":
			ds := t.standIn.Anchor()
			f.replace(pair, fmt.Sprintf(`trust-anchor: ". DS %d %d %d %s"`, ds.KeyTag, ds.Algorithm, ds.DigestType, ds.Digest))
			t.say("Its trust anchors are the lab's.")
			note(&t.adapted.Untested, words(pair))
		case "tls-cert-bundle":
			t.supply(f, value, bundleFile)
			t.say("It trusts the lab's certificates.")
		case "interface", "port":
			note(&t.adapted.Untested, words(pair))
		case "interface-automatic-ports":
			f.replace(pair[1:], `"53"`)
		case "interface-action", "interface-view", "interface-tag", "interface-tag-action", "interface-tag-data":
			// Unbound refuses it for an interface that it does not listen on by name.
			rest, _, _ := strings.Cut(f.text[pair[0].from:], "\n")
			f.edits[span{pair[0].from, pair[0].from + len(rest)}] = ""
			note(&t.adapted.Unlike, "it has "+key+", and the lab sends every query to one address")
		case "forward-addr", "forward-host", "stub-addr", "stub-host":
			t.forwards(zone, words(pair))
		case "primary", "master":
			t.outside(zone, words(pair))
		case "url":
			// The stand-in serves no HTTP, and a feed's address may hold its key.
			f.replace(pair, "primary: "+standin.Address)
			t.outside(zone, fmt.Sprintf("url: with the hash %.4x", sha256.Sum256([]byte(value.text))))
		case "ratelimit", "ip-ratelimit", "ip-ratelimit-cookie":
			if strings.Trim(value.text, "0123456789") == "" && value.text != "0" {
				f.replace(pair[1:], "1000000000")
				note(&t.adapted.Limits, words(pair))
				t.say("Rate limits count, but drop nothing, since the load is far above real traffic.")
			}
		}
	}
}

func adaptUnbound(t *tree, main *file, _ server.Env) server.Config {
	var zones []unboundZone
	readUnbound(t, main, &zones)
	for _, zone := range zones {
		if zone.policy {
			t.standIn.Empty = append(t.standIn.Empty, zone.name)
		}
		if zone.name != "." && (zone.file == "" || t.find(zone.file) == nil) {
			t.madeUp(zone.name)
			t.adapted.Unknown = append(t.adapted.Unknown, zone.rules...)
		}
	}
	main.append(fmt.Sprintf(unboundLines, t.place(t.folder), lab(hintsFile), lab("unbound.sock")))
	t.say("It listens on port 53 of every address, with no chroot and no change of user.")
	t.say("It gives dnslab its statistics, and logs to a file.")
	t.say("Its root hints are the lab's.")
	pending := func(ctx context.Context, get server.Get, log string) ([]string, error) {
		return withoutRoot(unbound.Zones.Pending(ctx, get, log))
	}
	return server.Config{
		Command: unbound.Command(t.place(main.path)), VersionCommand: []string{"unbound", "-V"},
		LabImage: "resolvers", Counters: unbound.Counters, Zones: server.Zones{Failure: unbound.Zones.Failure, Pending: pending},
	}
}
