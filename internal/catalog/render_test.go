package catalog

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"dnslab/internal/server/servertest"

	"dnslab/internal/server"
)

var resolvers = []string{"bind-resolver", "knot-resolver", "unbound"}

func TestTheKeyAndTheUsersLinesReachTheConfiguration(t *testing.T) {
	for _, name := range append([]string{"bind", "dnsdist", "haproxy", "knot"}, resolvers...) {
		if config, text := servertest.Render(t, Servers[name], `{"key":"rsa","config":"{{my line}}"}`); config.Key != "rsa" || !strings.Contains(text, "{{my line}}") {
			t.Errorf("%s: the key is %q, or the user's line is missing", name, config.Key)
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
			`{"upstream":"internet"}`: {"10.0.0.1", "internet", true},
			`{"upstream":"internet","validate":false}`: {"10.0.0.1", "internet", false},
		} {
			config, text := servertest.Render(t, Servers[name], settings)
			if !strings.HasSuffix(config.Files["root.hints"], " A "+want.root+"\n") || Path(name, map[string]json.RawMessage{name: []byte(settings)})[1] != want.upstream ||
				config.Recursive != (want.upstream == "internet") || config.Recursive == strings.Contains(strings.Replace(text, config.Files["root.hints"], "", 1), "10.0.0.1") ||
				config.Validates != want.validates || strings.Contains(text, servertest.Digest) != want.validates {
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
		env := servertest.Env()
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
		settings, _ := Servers[name].Decode([]byte(`{"names":2000}`))
		z, err := settings.(server.Authority).Load()
		lines := slices.Compact(slices.Collect(strings.Lines(string(z.Queries))))
		if err != nil || len(lines) != 2000 || len(lines[0]) != len(lines[1999]) || !strings.Contains(string(z.Text), "*.w A") {
			t.Errorf("%s: %d names, %v", name, len(lines), err)
		}
		if _, err := Servers[name].Decode([]byte(`{"names":5,"zone_file":"my.zone"}`)); err == nil || !strings.Contains(err.Error(), "remove one") {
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
