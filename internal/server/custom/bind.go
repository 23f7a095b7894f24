package custom

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/miekg/dns"
	"github.com/samber/lo"

	"dnslab/internal/record/counter"
	"dnslab/internal/server"
	"dnslab/internal/server/bind"
)

var bindSyntax = regexp.MustCompile(`(?s:/\*.*?\*/)|(?://|#).*|("(?:[^"\\]|\\.)*"|[{};]|(?:[^\s{};"#/]|/[^\s/*{};])+)`)

// statement is one of named.conf, with its semicolon.
type statement struct {
	*file
	tokens []token
	// body holds the statements between its braces, and open is where they begin.
	body []statement
	open int
}

// word is empty beyond the statement's end.
func (s statement) word(i int) string {
	if i >= len(s.tokens) {
		return ""
	}
	return s.tokens[i].text
}

// has returns the statement of its body that begins with a word, or an empty one.
func (s statement) has(word string) statement {
	for _, inner := range s.body {
		if inner.word(0) == word {
			return inner
		}
	}
	return statement{}
}

// parseBIND reads statements up to a closing brace, and says how many tokens they took. It takes any text, since
// mistakes are for named to report.
func parseBIND(f *file, tokens []token) (all []statement, i int) {
	s, start := statement{file: f}, 0
	for ; i < len(tokens) && f.text[tokens[i].from] != '}'; i++ {
		switch f.text[tokens[i].from] {
		case '{':
			body, taken := parseBIND(f, tokens[i+1:])
			s.body, s.open = append(s.body, body...), tokens[i].to
			i += taken + 1
		case ';':
			s.tokens = tokens[start : i+1]
			all, s, start = append(all, s), statement{file: f}, i+1
		}
	}
	return all, min(i, len(tokens))
}

// The lab's own statistics and its log of rate limiting are where the user's will not be.
const (
	statisticsPort = 18053
	limitLog       = "rate-limit.log"
)

// named is what has been found in a named.conf.
type named struct {
	*tree
	options, logging statement
	views            []statement
	// set holds the options that are given, and hinted the views that have root hints, with "" for none.
	set, hinted map[string]bool
	// secondaries holds the file of each such zone, which it may not have.
	secondaries [][2]string
	// zone is the last that began, and policies holds the statements that use policy zones.
	zone     string
	policies []string
	// anchors is set if it has any. ownAnchors means that it validates with those alone.
	anchors, ownAnchors, noRecursion bool
}

func (n *named) read(f *file, within []string, view string) {
	// named's own message would quote a word that looks right.
	if strings.HasPrefix(f.text, "\ufeff") || strings.Contains(f.text, "\x00") {
		n.err = fmt.Errorf("%s has a byte order mark or is UTF-16, which named refuses: save it as plain UTF-8", f.source)
	}
	all, _ := parseBIND(f, f.tokens(bindSyntax))
	n.walk(all, within, view)
}

func (n *named) walk(all []statement, within []string, view string) {
	for _, s := range all {
		key, inView := s.word(0), view
		switch {
		case key == "include" && len(s.tokens) == 3:
			n.include(s.file, s.tokens[1], func(f *file) { n.read(f, within, view) })
		case s.open > 0:
			n.block(s, within, view)
			if key == "view" {
				inView = s.word(1)
			}
			n.walk(s.body, append(slices.Clone(within), key), inView)
		default:
			n.setting(s, within)
		}
		if slices.Equal(within, []string{"options"}) || key == "allow-query" && slices.Equal(within, []string{"view"}) {
			n.set[key] = true
		}
	}
}

func (n *named) block(s statement, within []string, view string) {
	zone := lo.Ternary(slices.Contains(within, "zone"), n.zone, ".")
	if i := slices.IndexFunc(s.body, func(inner statement) bool { return strings.HasSuffix(words(inner.tokens), "localnets;") }); i >= 0 {
		n.localnets(s, s.body[i])
	}
	switch key := s.word(0); key {
	case "options":
		n.options = s
	case "logging":
		n.logging = s
	case "view":
		if s.word(2) == "{" || strings.EqualFold(s.word(2), "in") {
			n.views = append(n.views, s)
		}
	case "zone":
		n.readZone(s, view)
	case "key":
		n.standIn.Secrets[dns.CanonicalName(s.word(1))] = s.has("secret").word(1)
	case "listen-on", "listen-on-v6":
		note(&n.adapted.Untested, words(s.tokens))
	case "forwarders", "server-addresses", "server-names":
		n.forwards(zone, words(s.tokens))
	case "primaries", "masters", "remote-servers", "also-notify":
		n.outside(zone, words(s.tokens))
	case "validate-except", "deny-answer-addresses", "deny-answer-aliases":
		note(&n.adapted.Unknown, words(s.tokens))
	case "match-destinations":
		if s.has("any").file == nil {
			note(&n.adapted.Unlike, "a view has match-destinations, and the lab sends every query to one address")
		}
	case "response-policy", "catalog-zones":
		n.policies = append(n.policies, words(s.tokens))
		for _, zone := range s.body {
			n.standIn.Empty = append(n.standIn.Empty, dns.CanonicalName(zone.word(1)))
		}
	case "trust-anchors", "managed-keys", "trusted-keys":
		if s.word(len(s.tokens)-2) == "}" && len(within) < 2 {
			s.replace(s.tokens, "")
			n.anchors = true
			note(&n.adapted.Untested, words(s.tokens))
		}
	case "rate-limit":
		note(&n.adapted.Limits, words(s.tokens))
		n.say("Rate limits count, but drop nothing, since the load is far above real traffic.")
		if only := s.has("log-only"); len(only.tokens) == 3 {
			s.replace(only.tokens[1:2], "yes")
		} else {
			s.insert(s.open, " log-only yes;")
		}
	}
}

// private stands for the networks that the user's server is on, which no file names.
const private = "{ localhost; 10/8; 172.16/12; 192.168/16; fc00::/7; fe80::/10; }"

func (n *named) localnets(list, entry statement) {
	last := entry.tokens[len(entry.tokens)-2:][:1]
	entry.replace(last, strings.Replace(last[0].text, "localnets", private, 1))
	n.say("It takes every private address for localnets.")
	note(&n.adapted.Unknown, "localnets in "+words(list.tokens))
	if list.word(0) == "match-clients" {
		note(&n.adapted.Unlike, "a view matches localnets, and the lab cannot know them: name the networks in your copies")
	}
}

func (n *named) readZone(s statement, view string) {
	n.zone = s.word(1)
	switch file := s.has("file"); s.has("type").word(1) {
	case "hint":
		if n.hinted[view] = true; len(file.tokens) == 3 {
			n.supply(s.file, file.tokens[1], hintsFile)
			// So that the user's file is left unread.
			file.tokens[0].text = ""
		}
	case "secondary", "slave":
		n.secondaries = append(n.secondaries, [2]string{s.word(1), file.word(1)})
	}
}

func (n *named) setting(s statement, within []string) {
	key := s.word(0)
	switch {
	case key == "syslog" && slices.Contains(within, "channel") && len(s.tokens) <= 3:
		s.replace(s.tokens, "stderr;")
		n.say("What went to syslog goes to a file.")
	case len(s.tokens) < 3 || s.word(1) == "none":
	case key == "dnssec-validation" && s.word(1) == "auto":
		s.replace(s.tokens[1:2], "yes")
		n.anchors = true
	case key == "dnssec-validation":
		n.ownAnchors = true
	case key == "recursion" && slices.Equal(within, []string{"options"}):
		n.noRecursion = slices.Contains([]string{"no", "false", "0"}, s.word(1))
	case key == "directory":
		n.enter(s.file, s.tokens[1])
		n.folder = n.absolute(s.word(1))
		n.named = append(n.named, "K*+*")
	case key == "key-directory":
		n.enter(s.file, s.tokens[1])
		n.named = append(n.named, s.word(1)+"/K*+*")
	case strings.HasSuffix(key, "-directory"):
		n.enter(s.file, s.tokens[1])
		n.named = append(n.named, s.word(1)+"/*.mmdb")
	case key == "ca-file":
		n.supply(s.file, s.tokens[1], bundleFile)
		n.say("It trusts the lab's certificates.")
	case key == "dnstap-output" && len(s.tokens) > 3:
		n.move(s.file, s.tokens[2])
	case key == "file" && !slices.Contains(within, "logging"):
		n.take(s.file, s.tokens[1])
		// Updates to a dynamic zone.
		n.named = append(n.named, s.word(1)+".jnl")
	case slices.Contains([]string{"journal", "key-file", "cert-file", "dhparam-file", "tkey-gssapi-keytab"}, key):
		n.take(s.file, s.tokens[1])
	case key == "file" || strings.HasSuffix(key, "-file") || key == "session-keyfile":
		n.move(s.file, s.tokens[1])
	}
}

// add puts statements into a block, or into a new one at the end of the main file.
func (s statement) add(main *file, block, text string) {
	if s.file == nil {
		main.append(block + " {" + text + " };")
	} else {
		s.insert(s.open, text)
	}
}

func adaptBIND(t *tree, main *file, env server.Env) server.Config {
	n := &named{tree: t, set: map[string]bool{}, hinted: map[string]bool{}}
	n.read(main, nil, "")
	for _, zone := range n.secondaries {
		if zone[1] == "" || n.find(zone[1]) == nil {
			if n.madeUp(zone[0]); slices.Contains(n.standIn.Empty, dns.CanonicalName(zone[0])) {
				n.adapted.Unknown = lo.Union(n.adapted.Unknown, n.policies)
			}
		}
	}

	options := " listen-on port 53 { any; }; listen-on-v6 port 53 { any; };"
	for _, unset := range [][2]string{{"pid-file", "none"}, {"session-keyfile", "none"}, {"dnssec-validation", "yes"}} {
		if !n.set[unset[0]] {
			options += " " + unset[0] + " " + unset[1] + ";"
		}
	}
	if !n.noRecursion && !n.set["allow-recursion"] && !n.set["allow-query-cache"] && !n.set["allow-query"] {
		options += " allow-recursion " + private + ";"
		n.say("It takes every private address for localnets.")
		note(&n.adapted.Unknown, "localnets, which get recursion by default")
	}
	n.options.add(main, "options", options)
	t.say("It listens on port 53 of every address.")

	logging := " channel dnslab { stderr; severity info; print-severity yes; };"
	for _, category := range []string{"general", "config", "zoneload", "xfer-in"} {
		logging += " category " + category + " { dnslab; };"
	}
	if n.adapted.Limits != nil {
		// Each query that a limit would have dropped is logged as an error.
		logging += fmt.Sprintf(" channel dnslab-limits { file %q; }; category rate-limit { dnslab-limits; };"+
			" category query-errors { null; };", lab(limitLog))
	}
	n.logging.add(main, "logging", logging)
	main.append(fmt.Sprintf("statistics-channels { inet 127.0.0.1 port %d allow { 127.0.0.1; }; };", statisticsPort))
	t.ownPorts = append(t.ownPorts, statisticsPort)
	t.say("It gives dnslab its statistics and its start-up messages.")

	hints := fmt.Sprintf(` zone "." { type hint; file %q; };`, lab(hintsFile))
	for _, view := range n.views {
		if !n.hinted[view.word(1)] {
			view.insert(view.open, hints)
		}
	}
	if n.views == nil && !n.hinted[""] {
		main.append(hints)
	}
	if ds := t.standIn.Anchor(); n.anchors || !n.ownAnchors {
		main.append(fmt.Sprintf("trust-anchors { . static-ds %d %d %d %q; };", ds.KeyTag, ds.Algorithm, ds.DigestType, ds.Digest))
	}
	t.say("Its root hints and trust anchors are the lab's.")

	command := bind.Command(env.Cores, t.place(main.path))
	return server.Config{
		Command: slices.DeleteFunc(command, func(word string) bool { return word == "-4" }), VersionCommand: []string{"named", "-v"},
		LabImage: "bind", Counters: bindCounters, Zones: server.Zones{Failure: bind.Zones.Failure, Pending: bindPending},
	}
}

// atLabPort reads the lab's statistics channel.
func atLabPort(get server.Get) server.Get {
	return func(ctx context.Context, url string) ([]byte, error) {
		return get(ctx, strings.Replace(url, ":8053/", fmt.Sprintf(":%d/", statisticsPort), 1))
	}
}

func bindCounters(ctx context.Context, get server.Get) (counter.Values, error) {
	counters, err := bind.Kind.Counters(ctx, atLabPort(get))
	if err == nil {
		// There is no such file until a limit is reached.
		log, _ := get(ctx, "file://"+lab(limitLog))
		counters[counter.LimitsReached] = float64(bytes.Count(log, []byte("would limit")))
	}
	return counters, err
}

func bindPending(ctx context.Context, get server.Get, log string) ([]string, error) {
	return withoutRoot(bind.Zones.Pending(ctx, atLabPort(get), log))
}

// withoutRoot does not wait for a copy of the root zone, which a resolver can do without.
func withoutRoot(zones []string, err error) ([]string, error) {
	return slices.DeleteFunc(zones, func(zone string) bool { return zone == "." }), err
}
