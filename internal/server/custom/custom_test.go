package custom_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"dnslab/internal/agent"
	"dnslab/internal/server"
	"dnslab/internal/server/custom"
	"dnslab/internal/unit"
)

// render returns the configuration, with the text that the server gets for each of the user's files.
func render(t *testing.T, main string, files map[string]string) (server.Config, map[string]string) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte(text), 0o644) != nil {
			t.Fatal("cannot write", path)
		}
	}
	config, err := (&custom.Settings{Config: unit.File(filepath.Join(dir, main))}).Render(server.Env{Cores: 1})
	if err != nil {
		t.Fatal(err)
	}
	given := map[string]string{}
	for place, source := range config.Sources {
		if name, isFile := strings.CutPrefix(source, dir+"/"); isFile {
			given[name] = string(config.Data[strings.TrimPrefix(place, agent.Dir+"/")])
		}
	}
	return config, given
}

func TestOnlyWhatIsNamedIsTaken(t *testing.T) {
	for main, c := range map[string]struct {
		files map[string]string
		left  []string
	}{
		"named.conf": {map[string]string{
			"named.conf": `/* include "old.conf"; */ include "/etc/bind/zones.conf"; # include "old.conf";
				options { directory "/var/named"; }; logging { channel c { file "query.log"; }; };`,
			"zones.conf": `zone "a" { type primary; file "data/a"; }; zone "." { type hint; file "root"; };
				zone "b" { type primary; file "/etc/bind/missing/b"; }; include "/etc/bind/zones.conf";`,
			"data/a": "$include /srv/more ; comment", "data/a.jnl": "", "more": "$INCLUDE /srv/more",
			"Ka.+013+00001.key": "", "old.conf": "", "query.log": "", "root": "", "b": "",
		}, []string{"b", "old.conf", "query.log", "root"}},
		"unbound.conf": {map[string]string{
			"unbound.conf":          "include-toplevel: \"/etc/unbound/unbound.conf.d/*.conf\"\r\ninclude: /opt/none/*.conf",
			"unbound.conf.d/a.conf": "rpz:\n name: p\n zonefile:'p.zone'\n# zonefile: other.conf", "p.zone": "", "other.conf": "",
		}, []string{"other.conf"}},
		"Corefile": {map[string]string{
			"Corefile":          "\ufeff. {\r\n  import /etc/coredns/custom/*.override\r\n  hosts /etc/hosts.more { # file notes\r\n }\r\n}",
			"custom/a.override": "file db.a a", "db.a": "", "hosts.more": "", "notes": "",
		}, []string{"notes"}},
		"etc/bind/named.conf": {map[string]string{
			"etc/bind/named.conf": `zone "a" { type primary; file "/var/lib/bind/a"; };`, "var/lib/bind/a": "", "etc/bind/a": "",
		}, []string{"etc/bind/a"}},
	} {
		config, given := render(t, main, c.files)
		for name := range c.files {
			if _, taken := given[name]; taken == slices.Contains(c.left, name) {
				t.Errorf("%s: %s taken: %v", main, name, taken)
			}
		}
		if len(config.Files) > 0 {
			t.Errorf("%s: a result would hold %v", main, config.Files)
		}
	}
}

func TestEditsKeepTheLinesAndTheMistakes(t *testing.T) {
	_, given := render(t, "named.conf", map[string]string{"named.conf": `options {
	listen-on { 10.0.0.300; }
	rate-limit {
		responses-per-second 5; };
};
trust-anchors {
	. initial-ds 20326 8 2 "E06D";
};
mistake;`})
	lines := strings.Split(given["named.conf"], "\n")
	if lines[1] != "\tlisten-on { 10.0.0.300; }" || lines[8] != "mistake;" || strings.Contains(given["named.conf"], "20326") {
		t.Error(given["named.conf"])
	}
}

func TestAMessageHasTheUsersPathAndNoKey(t *testing.T) {
	const key = "c2hvcnQgYnV0IHNlY3JldA"
	config, _ := render(t, "named.conf", map[string]string{"named.conf": `key k { secret "` + key + `"; };`})
	main := config.Command[len(config.Command)-1]
	got := config.Redact(main + ":1: bad secret near '" + key + "'")
	if strings.Contains(got, key) || strings.Contains(got, agent.Dir) || !strings.HasPrefix(got, config.Sources[main]+":1:") {
		t.Error(got)
	}
}

func TestACorefileDecidesItsPortAndWhatItNeeds(t *testing.T) {
	config, _ := render(t, "Corefile", map[string]string{"Corefile": "(s) {\n prometheus 10.0.0.1:9253\n}\ntls://.:853 {\n import s\n}\n.:5353 {\n kubernetes\n}"})
	if e := config.Enclosure; e.Port != 5353 || !e.Kubernetes || !slices.Contains(e.OwnPorts, 9253) || config.Counters != nil {
		t.Errorf("%+v", e)
	}
}

// The stand-in answers alike whatever these say, so the sides would pass as the same.
func TestWhatTheLabCannotShowTellsTheSidesApart(t *testing.T) {
	const feed = `zone "feed" { type secondary; primaries { 192.0.2.1; }; };`
	for _, c := range []struct{ main, text, from, to string }{
		{"named.conf", `options { response-policy { zone "feed"; }; };` + feed, `"feed"; }`, `"feed" policy passthru; }`},
		{"named.conf", `zone "corp.example" { type forward; forwarders { 192.0.2.1; }; };`, "example", "elsewhere"},
		{"named.conf", `options { validate-except { corp; }; };`, "corp;", ""},
		{"named.conf", `options { allow-recursion { localnets; }; };`, "localnets", "10/8"},
		{"named.conf", `options { };`, "{", "{ allow-recursion { 10/8; };"},
		{"unbound.conf", "rpz:\n name: feed\n url: https://feed.example/key\n", "url", "rpz-action-override: disabled\n url"},
		{"unbound.conf", "forward-zone:\n name: corp.example\n forward-addr: 192.0.2.1", "example", "elsewhere"},
		{"Corefile", "corp.example:53 {\n forward . 192.0.2.1\n}", "example", "elsewhere"},
		{"Corefile", ". {\n kubernetes {\n ttl 30\n }\n}", "ttl 30", "ttl 30\n noendpoints"},
	} {
		a, _ := render(t, c.main, map[string]string{c.main: c.text})
		b, _ := render(t, c.main, map[string]string{c.main: strings.Replace(c.text, c.from, c.to, 1)})
		if slices.Equal(a.Adapted.Unknown, b.Adapted.Unknown) || strings.Contains(fmt.Sprint(a.Adapted), "/key") {
			t.Errorf("%s with %s: %+v", c.text, c.to, a.Adapted)
		}
	}
}

func TestEachRootOfACorefileHasItsFiles(t *testing.T) {
	_, given := render(t, "Corefile", map[string]string{
		"Corefile": "a {\n file db\n root one\n}\nb {\n root /etc/coredns/two\n file db\n}", "one/db": "a", "two/db": "b",
	})
	if given["one/db"] != "a" || given["two/db"] != "b" {
		t.Error(given)
	}
}

func TestAByteOrderMarkIsNamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "named.conf")
	if err := os.WriteFile(path, []byte("\ufeffoptions { };"), 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := (&custom.Settings{Config: unit.File(path)}).Inputs(); err == nil || !strings.Contains(err.Error(), "byte order mark") {
		t.Error(err)
	}
}
