//go:build e2e

package tests

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"dnslab/internal/lab/instance"
	"dnslab/internal/server"

	"github.com/miekg/dns"

	"dnslab/internal/catalog"
	"dnslab/internal/lab"
	"dnslab/internal/load"
	"dnslab/internal/workload/zone"
	"dnslab/internal/x/secret"
)

const (
	soa    = "$TTL 60\n@ SOA ns.invalid. admin.invalid. 1 60 60 60 60\n"
	apex   = soa + "@ NS ns.invalid.\n"
	policy = apex + "test-record-1." + zone.Origin + " CNAME .\n"
)

type lines = map[string]string

// startWith starts a server with a user's lines, and with a file named my.zone beside its configuration.
func startWith(t *testing.T, link *lab.Link, name string, own lines, file string) (server.Running, error) {
	t.Helper()
	settings, err := json.Marshal(own)
	must(t, err)
	settings = []byte(strings.ReplaceAll(string(settings), "BIND", link.State.Addresses["bind"]))
	in, err := link.Servers.Locate(t.Context(), server.ID{Kind: name})
	must(t, err)
	var behind server.Instance
	if path := catalog.Path(name, nil); len(path) > 1 {
		behind, err = link.Servers.Locate(t.Context(), server.ID{Kind: path[1]})
		must(t, err)
	}
	config, err := in.Kind.Render(settings, in.Env(behind, zone.Generate(), 1))
	must(t, err)
	config.Files["my.zone"] = file
	if file == "" || len(file) > 1<<20 {
		// So that a zone that never comes is soon given up, and a large one outlasts the wait.
		config.ReadyWithin = 3 * time.Second
	}
	return link.Servers.Start(t.Context(), in.ID, server.Launch{Config: config, CPUs: in.Machine.Cores[0][:1]}, false)
}

func bindZone(body string) lines { return lines{"config": `zone "my.example" { ` + body + ` };`} }

func bindPolicy(file string) lines {
	own := bindZone(`type primary; file "` + file + `";`)
	own["options"] = `response-policy { zone "my.example"; } recursive-only no;`
	return own
}

func knotZone(line string) lines {
	return lines{"config": "remote:\n  - id: far\n    address: BIND\nzone:\n  - domain: my.example\n    " + line}
}

func nsdZone(line string) lines { return lines{"config": "zone:\n  name: my.example\n  " + line} }

func unboundZone(clause, line string) lines {
	return lines{"options": `module-config: "respip iterator"`, "config": clause + ":\n name: my.example\n " + line}
}

func kresdPolicy(file string) lines {
	return lines{"config": "policy.add(policy.rpz(policy.DENY, '" + file + "', false))"}
}

func TestAZoneThatDoesNotLoadIsRejected(t *testing.T) {
	link := linkToLab(t)
	const broken = apex + "www A 300.1.1.1\n"
	primary := bindZone(`type primary; file "my.zone";`)
	silenced := bindPolicy("missing.zone")
	silenced["query_log"] = "null"
	for i, c := range []struct {
		server     string
		own        lines
		file, want string
	}{
		{"bind", bindPolicy("missing.zone"), "", "file not found"},
		{"bind", silenced, "", "file not found"},
		{"bind", primary, broken, "my.zone:4"},
		{"bind", primary, apex + "www NOSUCH 1\n", "my.zone:4"},
		{"bind", primary, soa, "has no NS records"},
		{"bind", primary, "$TTL 60\n@ NS ns.invalid.\n", "has 0 SOA records"},
		{"bind", lines{"options": `response-policy { zone "my.example"; };`}, "", "my.example"},
		{"bind", lines{"config": `view "v" { zone "my.example" { type primary; file "missing.zone"; }; };`}, "", "in views"},
		{"bind-resolver", bindPolicy("missing.zone"), "", "file not found"},
		{"bind-resolver", bindZone(`type secondary; primaries { BIND; };`), "", "my.example"},
		{"bind-resolver", bindZone(`type secondary; primaries { 127.0.0.99; };`), "", "my.example"},
		{"knot", knotZone("file: missing.zone"), "", "missing.zone"},
		{"knot", knotZone("file: /run/dnslab/my.zone"), broken, "line 4"},
		{"knot", knotZone("file: /run/dnslab/my.zone"), "www 60 A 192.0.2.1\n", "SOA"},
		{"knot", knotZone("master: far"), "", "my.example"},
		{"nsd", nsdZone("zonefile: missing.zone"), "", "missing.zone"},
		{"nsd", nsdZone("zonefile: my.zone"), broken, "my.zone:4"},
		{"nsd", nsdZone("request-xfr: BIND NOKEY"), "", "my.example"},
		{"unbound", unboundZone("auth-zone", "zonefile: missing.zone"), "", "missing.zone"},
		{"unbound", unboundZone("auth-zone", "zonefile: my.zone"), broken, "my.zone"},
		{"unbound", unboundZone("auth-zone", "zonefile: my.zone"), "", "my.example"},
		{"unbound", unboundZone("auth-zone", "primary: BIND"), "", "my.example"},
		{"unbound", unboundZone("rpz", "zonefile: missing.zone"), "", "missing.zone"},
		{"unbound", unboundZone("rpz", "zonefile: my.zone"), broken, "my.zone"},
		{"knot-resolver", kresdPolicy("missing.zone"), "", "missing.zone"},
		{"knot-resolver", kresdPolicy("my.zone"), broken, "my.zone:4"},
		{"knot-resolver", kresdPolicy("my.zone"), apex + "www CNAME garden.example.\n", "my.zone:4"},
		{"knot-resolver", lines{"config": "hints.add_hosts('missing.hosts')"}, "", "missing.hosts"},
		{"coredns", lines{"plugins": "hosts /missing.hosts"}, "", "missing.hosts"},
		{"node-local", lines{"plugins": "hosts /missing.hosts {\nfallthrough\n}"}, "", "missing.hosts"},
	} {
		t.Run(fmt.Sprint(i, "-", c.server), func(t *testing.T) {
			if c.server != "bind" {
				_, err := startWith(t, link, "bind", nil, "")
				must(t, err)
			}
			if c.server == "node-local" {
				_, err := startWith(t, link, "coredns", nil, "")
				must(t, err)
			}
			_, err := startWith(t, link, c.server, c.own, c.file)
			if !errors.Is(err, instance.ErrRejected) || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

// The rule that matters is the last of many, and is asked for the moment that the server counts as ready.
func TestAPolicyHoldsOnceItsServerIsReady(t *testing.T) {
	link := linkToLab(t)
	var rules strings.Builder
	for i := range 200_000 {
		fmt.Fprintf(&rules, "a%d.example CNAME .\n", i)
	}
	large := strings.Replace(policy, apex, apex+rules.String(), 1)
	for _, c := range []struct {
		server string
		own    lines
	}{
		{"bind", bindPolicy("my.zone")},
		{"bind-resolver", bindPolicy("my.zone")},
		{"unbound", unboundZone("rpz", "zonefile: my.zone")},
		{"knot-resolver", kresdPolicy("my.zone")},
	} {
		t.Run(c.server, func(t *testing.T) {
			_, err := startWith(t, link, "bind", nil, "")
			must(t, err)
			running, err := startWith(t, link, c.server, c.own, "$ORIGIN my.example.\n"+large)
			must(t, err)
			question := running.FromPods.Question(load.UDP, "test-record-1."+zone.Origin, dns.TypeA)
			question.Server = "127.0.0.1:53"
			reply, err := running.Agents[0].Ask(t.Context(), question)
			if err != nil || reply.Rcode != dns.RcodeNameError {
				t.Errorf("got %+v, %v, want NXDOMAIN", reply, err)
			}
		})
	}
}

func TestZonesThatLoadRaiseNoAlarm(t *testing.T) {
	link := linkToLab(t)
	// BIND complains of each of these records, and loads the zone.
	const untidy = "other.invalid. A 192.0.2.1\n@ MX 1 nowhere\n_a._tcp SRV 1 1 1 nowhere\nsub NS ns.sub\n"
	_, err := startWith(t, link, "bind", bindZone(`type primary; file "my.zone"; allow-transfer { any; };`), policy+untidy)
	must(t, err)
	for i, c := range []struct {
		server string
		own    lines
	}{
		{"bind-resolver", bindZone(`type secondary; primaries { BIND; };`)},
		{"bind-resolver", bindZone(`type static-stub; server-addresses { BIND; };`)},
		{"bind-resolver", bindZone(`type stub; primaries { BIND; };`)},
		{"bind-resolver", bindZone(`type forward; forwarders { BIND; };`)},
		{"bind-resolver", bindZone(`type primary; file "my.zone"; dnssec-policy default;`)},
		{"bind-resolver", lines{"options": "zone-statistics none;"}},
		{"knot", knotZone("master: far")},
		{"unbound", unboundZone("auth-zone", "primary: BIND")},
		{"unbound", unboundZone("rpz", "primary: BIND\n zonefile: /tmp/unwritable/copy.zone")},
		{"knot-resolver", lines{"config": "log_level('info')\n" + kresdPolicy("my.zone")["config"]}},
		{"coredns", lines{"plugins": "hosts {\n192.0.2.1 a.dnslab.test\nfallthrough\n}"}},
		{"bind", lines{"query_log": "null"}},
	} {
		t.Run(fmt.Sprint(i, "-", c.server), func(t *testing.T) {
			_, err := startWith(t, link, c.server, c.own, "$ORIGIN my.example.\n"+policy)
			must(t, err)
		})
	}
}

func TestAZoneThatDoesNotLoadStopsTheRun(t *testing.T) {
	_, state := theLab(t)
	const lines = `options: 'response-policy { zone "rpz.corp.example"; } recursive-only no;', ` +
		`config: 'zone "rpz.corp.example" { type primary; file "/etc/bind/rpz.zone"; };'`
	noNS := write(t, filepath.Join(t.TempDir(), "my.zone"), "$ORIGIN my.example.\n"+soa)
	for settings, want := range map[string]string{
		lines: "rpz.zone failed: file not found",
		lines + ", image: " + state.Images["bind"]: "rpz.zone failed: file not found",
		"zone_file: " + noNS:                       "has no NS records",
	} {
		dir := t.TempDir()
		output := dnslab(t, 2, "bench", "--out", dir, studyFile(t, `
		- id: plain
		- {id: broken, servers: {bind: {`+settings+`}}}`))
		trials, _ := filepath.Glob(filepath.Join(dir, "trials", "*"))
		if !strings.Contains(output, want) || len(trials) > 0 {
			t.Errorf("%s: want %q and no trial, got %v and:\n%s", settings, want, trials, output)
		}
	}
}

func TestARejectionQuotesNoKey(t *testing.T) {
	link := linkToLab(t)
	const key = "bm90LWEtcmVhbC1rZXktYXQtYWxs"
	for name, config := range map[string]string{
		"knot":    "key:\n  - id: k\n    algorithm: hmac-sha256\n    secret: " + key + "!",
		"dnsdist": `setKey("` + key + `" "` + key + `")`,
	} {
		_, err := startWith(t, link, name, lines{"config": config}, "")
		said := fmt.Sprint(err)
		if !errors.Is(err, instance.ErrRejected) || strings.Contains(said, key) || !strings.Contains(said, secret.Mark) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
