//go:build e2e

package tests

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"dnslab/internal/analysis"
	"dnslab/internal/lab"
	"dnslab/internal/record/counter"
)

// files are a copy of a server's folder. The one named main is its configuration.
type files map[string]string

func (f files) write(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range f {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		write(t, filepath.Join(dir, name), text)
	}
	return dir
}

// edited returns the files with one text in place of another.
func (f files) edited(t *testing.T, name, from, to string) files {
	t.Helper()
	if !strings.Contains(f[name], from) {
		t.Fatalf("%s has no %q", name, from)
	}
	f = maps.Clone(f)
	f[name] = strings.Replace(f[name], from, to, 1)
	return f
}

func filesIn(t *testing.T, dir string) files {
	t.Helper()
	found := files{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			data, _ := os.ReadFile(filepath.Join(dir, name))
			found[name] = string(data)
		}
		return err
	}))
	return found
}

// queryLog writes BIND's log of queries that are each given as "CLIENT NAME TYPE".
func queryLog(t *testing.T, queries ...string) string {
	t.Helper()
	var log strings.Builder
	for _, q := range queries {
		f := strings.Fields(q)
		fmt.Fprintf(&log, "29-Dec-2026 09:00:00.501 client @0x1 %s#4000 (%s): query: %[2]s IN %s +E(0)D (10.0.0.53)\n", f[0], f[1], f[2])
	}
	return write(t, filepath.Join(t.TempDir(), "query.log"), log.String())
}

// ab runs one round, unless further arguments give it more time, and wants the user's files left as they were.
func ab(t *testing.T, status int, main string, a, b files, log string, args ...string) (analysis.Change, outcome) {
	t.Helper()
	dirA, dirB, out := a.write(t), b.write(t), t.TempDir()
	p := start(t, slices.Concat([]string{"ab", filepath.Join(dirA, main), filepath.Join(dirB, main),
		"--queries", log, "--out", out, "--json", "--within", "1s"}, args)...)
	t.Log(p.wait(t, status))
	var change analysis.Change
	must(t, json.Unmarshal(p.stdout.Bytes(), &change))
	if !maps.Equal(filesIn(t, dirA), a) || !maps.Equal(filesIn(t, dirB), b) {
		t.Error("the user's files have changed")
	}
	return change, open(t, out)
}

// differences lists each example as "KIND: QUESTION NETWORK".
func differences(c analysis.Change) (all []string) {
	for _, d := range c.Answers.Differences {
		for _, e := range d.Examples {
			all = append(all, fmt.Sprintf("%s: %s %s", d.Kind, e.Question, e.Network))
		}
	}
	return slices.Sorted(slices.Values(all))
}

const tsigSecret = "dGhpcyBpcyBub3QgYSByZWFsIGtleSwgbm90IGF0IGFsbA=="

const zoneHead = "$TTL 300\n@ SOA ns h 1 1h 15m 30d 2h\n NS ns\nns A 192.0.2.1\n"

var withViews = files{
	"named.conf": `include "/etc/bind/keys.conf";
options {
	directory "/var/cache/bind";
	listen-on port 5353 { 10.0.0.53; };
	recursion no;
	rate-limit { responses-per-second 5; };
};
logging { channel own { file "/var/log/named/all.log"; }; category default { own; }; };
view "office" {
	match-clients { 10.53.0.0/16; 2001:db8:1::/48; };
	response-policy { zone "policy"; } recursive-only no;
	zone "corp.example" { type primary; file "/etc/bind/office/corp.zone"; };
	zone "policy" { type primary; file "/var/lib/bind/policy.zone"; };
};
view "world" {
	match-clients { any; };
	zone "corp.example" { type primary; file "world/corp.zone"; };
	zone "partner.example" { type secondary; primaries { 192.0.2.7 key transfer; }; };
};`,
	"keys.conf":        `key transfer { algorithm hmac-sha256; secret "` + tsigSecret + `"; };`,
	"office/corp.zone": zoneHead + "$GENERATE 1-9 host$ A 10.1.0.$\n$INCLUDE /etc/bind/office/more.inc\n",
	"office/more.inc":  "www A 10.1.1.1\nwww A 10.1.1.2\n",
	"world/corp.zone":  zoneHead + "www A 192.0.2.80\n",
	"policy.zone":      zoneHead + "host3.corp.example CNAME .\n",
}

func viewsLog(t *testing.T) string {
	var queries []string
	// The first is within the lab's own network.
	for _, client := range []string{"10.53.53.53", "2001:db8:1::9", "198.51.100.9", "2001:db8:2::9"} {
		queries = append(queries, client+" www.corp.example A", client+" host3.corp.example A", client+" www.partner.example A")
	}
	return queryLog(t, queries...)
}

func TestABFindsEachDifferenceInItsClientsView(t *testing.T) {
	b := withViews.edited(t, "world/corp.zone", "192.0.2.80", "192.0.2.81").
		edited(t, "named.conf", `response-policy { zone "policy"; } recursive-only no;`, "").
		edited(t, "office/more.inc", "www A 10.1.1.1\nwww A 10.1.1.2", "www A 10.1.1.2\nwww A 10.1.1.1")
	c, o := ab(t, 1, "named.conf", withViews, b, viewsLog(t), "--fail-if-slower", "5%", "--cpu-profile")
	want := []string{"NXDOMAIN becomes NOERROR: host3.corp.example A 10.53.53.0/24", "The A records change: www.corp.example A 198.51.100.0/24"}
	if c.Verdict != analysis.DifferentAnswers || !slices.Equal(differences(c), want) {
		t.Errorf("%s: %q", c.Verdict, differences(c))
	}
	// Each in both families. The office is refused the partner's zone.
	if a := c.Answers; a.Questions != 3 || a.Asked != 12 || a.Differing() != 4 || a.LeftOut != 2 {
		t.Errorf("%+v", a)
	}
	s := o.scenario(t, "a")
	if agrees(t, s, "custom"); s.Lost > 0 || s.Rcodes["SERVFAIL"] > 0 || s.Servers["custom"].Counters[counter.LimitsReached] == 0 {
		t.Errorf("%d lost, with %v and %v", s.Lost, s.Rcodes, s.Servers["custom"].Counters)
	}
	kept := filesIn(t, o.dir)
	for name, text := range kept {
		if strings.Contains(text, tsigSecret[:20]) || strings.Contains(text, "198.51.100.9") {
			t.Errorf("%s has the key or a client's address", name)
		}
	}
	if !strings.Contains(kept["change.md"], "**different-answers**") {
		t.Errorf("change.md:\n%s", kept["change.md"])
	}
	if len(o.Profiles) != 2 {
		t.Fatalf("profiles: %+v", o.Profiles)
	} else if problem := o.Profiles[1].Problem; problem != "" {
		t.Logf("this host forbids a profile: %s", problem)
	} else if !strings.Contains(kept["figures/change-profile-b.svg"], "ns_client_request") {
		t.Error("the flame graph lacks BIND's functions")
	}
	dnslab(t, 0, "validate", filepath.Join(o.dir, "study.yaml"))
}

func TestABGivesTheServersOwnMessage(t *testing.T) {
	for want, b := range map[string]files{
		"named.conf:5: unknown option 'recursoin'": withViews.edited(t, "named.conf", "recursion", "recursoin"),
		// The lab's image has a file of this name.
		"named.conf:1: parsing failed: file not found": withViews.edited(t, "named.conf", "keys.conf", "named.conf.local"),
		"corp.zone:5: ": withViews.edited(t, "world/corp.zone", "192.0.2.80", "192.0.2.800"),
	} {
		dir := b.write(t)
		out := dnslab(t, 2, "ab", filepath.Join(withViews.write(t), "named.conf"), filepath.Join(dir, "named.conf"), "--queries", viewsLog(t))
		if !strings.Contains(out, want) || strings.Contains(out, "Trials:") {
			t.Errorf("want %q before any trial:\n%s", want, out)
		}
	}
}

// The caches keep next to nothing. The first forwarder is a listener outside the lab. The second is the lab's own BIND, which every other server can reach.
func TestABContactsNoServerThatAConfigurationNames(t *testing.T) {
	_, state := theLab(t)
	makeOutside(t)
	var l listeners
	l.start(t, asRoot("ip", "netns", "exec", outside), outsideAddress+":53")
	l.probe(t, func(argv ...string) []string {
		return slices.Concat([]string{"docker", "run", "--rm", "--network", lab.AccessNetwork, state.Images["load"]}, argv)
	}, "control", true, "@"+outsideAddress)
	fill := strings.NewReplacer("OUTSIDE", outsideAddress, "BIND", state.Addresses["bind"])
	log := queryLog(t, "10.1.1.1 a.probe.test A", "10.1.1.1 b.near.test AAAA", "10.1.1.1 c.tls.test MX", "10.1.1.1 d.local.test A", "10.1.1.1 e.elsewhere.example A")
	for main, text := range map[string]string{
		"named.conf": `options { allow-recursion { any; }; dnssec-validation auto; max-cache-ttl 1; max-ncache-ttl 1; };
			zone "probe.test" { type forward; forward only; forwarders { OUTSIDE; }; };
			zone "near.test" { type forward; forward only; forwarders { BIND; }; };
			zone "local.test" { type forward; forward only; forwarders { 127.0.0.1 port 5353; }; };
			zone "tls.test" { type forward; forward only; forwarders { 2001:db8::53; }; };`,
		"unbound.conf": `server:
				access-control: 10.0.0.0/8 allow
				auto-trust-anchor-file: "/var/lib/unbound/root.key"
				tls-cert-bundle: /etc/ssl/certs/ca-certificates.crt
				local-zone: test. nodefault
				do-not-query-localhost: no
				cache-max-ttl: 1
			forward-zone:
				name: probe.test
				forward-addr: OUTSIDE
			stub-zone:
				name: near.test
				stub-addr: BIND
			forward-zone:
				name: local.test
				forward-addr: ::1@5353
			forward-zone:
				name: tls.test
				forward-tls-upstream: yes
				forward-addr: OUTSIDE@853#dns.example`,
		"Corefile": `.:1053 {
				kubernetes cluster.local
				forward near.test BIND
				forward local.test 127.0.0.1:53
				forward tls.test tls://OUTSIDE
				forward . OUTSIDE /etc/resolv.conf
				loop
			}`,
	} {
		t.Run(main, func(t *testing.T) {
			config := files{main: fill.Replace(text)}
			// One round cannot pass the gate.
			c, o := ab(t, 3, main, config, config, log, "--fail-if-slower", "5%")
			s := o.scenario(t, "a")
			used := s.Servers["custom"]
			if c.Answers.Differing() > 0 || s.Measured.Answered == 0 || s.Rcodes["NOERROR"] != s.Measured.Answered || used.Counters[counter.Forwarded] < 5 {
				t.Errorf("%q, with the codes %v and the counts %v", differences(c), s.Rcodes, used.Counters)
			}
			// The Corefile's watch of the cluster, and the link's own discovery, take a few.
			if used.PacketsOut > 4 {
				t.Errorf("%d packets left the server's network", used.PacketsOut)
			}
		})
	}
	l.heard.Range(func(name, _ any) bool {
		if name != "control.probe.test." {
			t.Errorf("%s left the lab", name)
		}
		return true
	})
}

func TestAStudyDescribesAServerThatDnslabDoesNotKnow(t *testing.T) {
	l, _ := theLab(t)
	store, err := l.OwnStore(t.Context())
	must(t, err)
	image, err := store.Build(t.Context(), "authorities")
	must(t, err)
	example, _ := filepath.Abs("../examples/other-server.yaml")
	o := bench(t, 0, example, "--set", "image="+image, "--profile", "smoke")
	for _, s := range o.Scenarios {
		// One of the five names does not exist.
		if share := float64(s.Rcodes["NXDOMAIN"]) / float64(s.Measured.Answered); share < 0.19 || share > 0.21 || s.Value("cpu_us_per_answer") == nil {
			t.Errorf("%s: %v", s.ID, s.Rcodes)
		}
	}
	if s := o.scenario(t, "powerdns"); len(s.Received) > 0 || o.run.Images[image] == "" {
		t.Errorf("it keeps no count, and yet received %v. The images: %v", s.Received, o.run.Images)
	}
}
