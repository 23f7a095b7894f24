package catalog

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"dnslab/internal/server"
	"dnslab/internal/workload/zone"
)

var resolvers = []string{"bind-resolver", "knot-resolver", "unbound"}

const digest = "0123456789ABCDEF0123456789ABCDEF0123456789ABCDEF0123456789ABCDEF"

func testEnv() server.Env {
	z := zone.Generate()
	z.Anchor = ".\t3600\tIN\tDS\t4242 8 2 " + digest
	return server.Env{Cores: 1, Zone: z, Addresses: map[string]string{"bind": "10.0.0.1", "dnsdist": "10.0.0.2", "internet": "10.0.0.64"}}
}

// render also returns the text of all the files.
func render(t *testing.T, name, settings string) (server.Config, string) {
	t.Helper()
	config, err := Servers[name].Render([]byte(settings), testEnv())
	if err != nil {
		t.Fatalf("%s %s: %v", name, settings, err)
	}
	return config, strings.Join(slices.Collect(maps.Values(config.Files)), "\n")
}

func TestSettingsReachTheConfiguration(t *testing.T) {
	for _, c := range []struct{ name, settings, want string }{
		{"bind", `{"tcp_clients":5000}`, "http-listener-clients 5000;"},
		{"bind-resolver", ``, "forwarders { 10.0.0.1; };"},
		{"bind-resolver", ``, "prefetch 0;"},
		{"bind-resolver", `{"idle_timeout":"20s"}`, "tcp-idle-timeout 200;"},
		{"bind-resolver", `{"rate_limit":10}`, "fetches-per-zone 10;"},
		{"bind-resolver", `{"cache_mb":64}`, "max-cache-size 64m;"},
		{"bind-resolver", `{"aggressive_nsec":false}`, "synth-from-dnssec no;"},
		{"bind-resolver", `{"options":"mine;"}`, "mine;\n};"},
		{"knot-resolver", ``, "policy.FORWARD('10.0.0.1')"},
		{"knot-resolver", `{"idle_timeout":"1500ms"}`, "net.tcp_in_idle(2 * sec)"},
		{"knot-resolver", `{"prefetch":true}`, "modules.load('predict')"},
		{"unbound", ``, "forward-addr: 10.0.0.1"},
		{"unbound", ``, "tcp-idle-timeout: 600000"},
		{"unbound", `{"tcp_clients":500}`, "incoming-num-tcp: 1002"},
		{"unbound", `{"cache_mb":64}`, "rrset-cache-size: 32768k"},
		{"unbound", `{"rate_limit":50}`, "ratelimit: 50"},
		{"dnsdist", ``, `address = "10.0.0.1:53"`},
		{"dnsdist", `{"idle_timeout":"0s"}`, `server.key", 65535`},
		{"dnsdist", `{"trace":true}`, "registerWebHandler"},
		{"haproxy", ``, "10.0.0.2:8080 proto h2"},
		{"haproxy", `{"requests_per_connection":10000}`, "max-total-streams 10000"},
		{"knot", `{"idle_timeout":"20s"}`, "quic-idle-close-timeout: 20"},
	} {
		if _, text := render(t, c.name, c.settings); !strings.Contains(text, c.want) {
			t.Errorf("%s %s lacks %q", c.name, c.settings, c.want)
		}
	}
	for _, name := range append([]string{"bind", "dnsdist", "haproxy", "knot"}, resolvers...) {
		if config, text := render(t, name, `{"key":"rsa","config":"{{my line}}"}`); config.Key != "rsa" || !strings.Contains(text, "{{my line}}") {
			t.Errorf("%s: the key is %q, or the user's line is missing", name, config.Key)
		}
	}
}

func TestConnectionLimitFollowsTheUsersLines(t *testing.T) {
	for _, c := range []struct {
		name, settings string
		want           int
	}{
		{"bind", `{"tcp_clients":7}`, 7},
		{"unbound", ``, 1000},
		{"unbound", `{"options":"incoming-num-tcp: 5\nincoming-num-tcp: 7\n# incoming-num-tcp: 9"}`, 7},
		{"unbound", `{"config":"server: incoming-num-tcp: 7"}`, 7},
		{"knot", ``, 0},
		{"knot", `{"config":"server:\n  tcp-max-clients: 7"}`, 7},
		{"dnsdist", `{"config":"setMaxTCPConnectionsPerClient(7)\n-- setMaxTCPConnectionsPerClient(9)"}`, 7},
		{"haproxy", `{"global":"maxconn 7"}`, 7},
		{"haproxy", `{"global":"maxconn 9","config":"maxconn 7"}`, 7},
	} {
		if config, _ := render(t, c.name, c.settings); config.ConnectionLimit != c.want {
			t.Errorf("%s %s: the limit is %d, want %d", c.name, c.settings, config.ConnectionLimit, c.want)
		}
	}
}

func TestResolversKnowOnlyTheLabsRoot(t *testing.T) {
	for _, name := range resolvers {
		for settings, want := range map[string]struct {
			root, upstream string
			validates      bool
		}{
			`{}`:                      {"127.0.0.99", "bind", false},
			`{"upstream":"internet"}`: {"10.0.0.64", "internet", true},
			`{"upstream":"internet","validate":false}`: {"10.0.0.64", "internet", false},
		} {
			config, text := render(t, name, settings)
			if !strings.HasSuffix(config.Files["root.hints"], " A "+want.root+"\n") || Servers[name].Upstream([]byte(settings)) != want.upstream ||
				config.Recursive != (want.upstream == "internet") || config.Recursive == strings.Contains(text, "10.0.0.1") ||
				config.Validates != want.validates || strings.Contains(text, digest) != want.validates {
				t.Errorf("%s %s: recursive %v, validates %v\n%s", name, settings, config.Recursive, config.Validates, text)
			}
		}
	}
}

func TestRenderRefusesWhatAServerCannotDo(t *testing.T) {
	for _, c := range []struct {
		name, settings string
		change         func(*server.Env)
		want           string
	}{
		{"knot-resolver", `{"rate_limit":10}`, nil, "remove rate_limit"},
		{"knot-resolver", `{"aggressive_nsec":false}`, nil, "remove aggressive_nsec"},
		{"knot-resolver", ``, func(e *server.Env) { e.Cores = 2 }, "cannot use 2 cores"},
		{"bind-resolver", `{"idle_timeout":"121s"}`, nil, "more than 2m0s"},
		{"bind-resolver", `{"idle_timeout":"0s"}`, nil, "more than 2m0s"},
		{"unbound", `{"validate":true}`, nil, "set upstream: internet"},
		{"unbound", `{"upstream":"internet"}`, func(e *server.Env) { e.Zone.Anchor = "" }, "not a DS record"},
	} {
		env := testEnv()
		if c.change != nil {
			c.change(&env)
		}
		if _, err := Servers[c.name].Render([]byte(c.settings), env); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %s: got %v, want %q", c.name, c.settings, err, c.want)
		}
	}
}

func TestAuthoritiesServeNamesOfEqualLength(t *testing.T) {
	for _, name := range []string{"bind", "knot"} {
		authority := Servers[name].(server.Authority)
		z, err := authority.Zone([]byte(`{"names":2000}`))
		lines := slices.Compact(slices.Collect(strings.Lines(string(z.Queries))))
		if err != nil || len(lines) != 2000 || len(lines[0]) != len(lines[1999]) || !strings.Contains(string(z.Text), "*.w A") {
			t.Errorf("%s: %d names, %v", name, len(lines), err)
		}
		if _, err := authority.Zone([]byte(`{"names":5,"zone_file":"my.zone"}`)); err == nil || !strings.Contains(err.Error(), "remove one") {
			t.Errorf("%s: got %v for two zones", name, err)
		}
	}
}

func TestPathFollowsTheSettings(t *testing.T) {
	settings := map[string]json.RawMessage{"unbound": []byte(`{"upstream":"bind"}`)}
	for name, want := range map[string]string{"haproxy": "haproxy dnsdist bind", "unbound": "unbound bind", "knot": "knot"} {
		if got := strings.Join(Path(name, settings), " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
