package coredns

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"dnslab"

	"dnslab/internal/load"
	"dnslab/internal/server"
	"dnslab/internal/server/servertest"
)

// render also returns the Corefile on one line, without its comments.
func render(t *testing.T, settings string) (server.Config, string) {
	t.Helper()
	env := servertest.Env()
	env.Cores = 4
	config, err := Kind.Render([]byte(settings), env)
	if err != nil {
		t.Fatalf("%s: %v", settings, err)
	}
	var words []string
	for line := range strings.Lines(config.Files["Corefile"]) {
		line, _, _ = strings.Cut(line, "#")
		words = append(words, strings.Fields(line)...)
	}
	return config, strings.Join(words, " ")
}

func TestCorefile(t *testing.T) {
	const kubeadm = ".:53 { prometheus :9153 errors kubernetes cluster.local in-addr.arpa ip6.arpa { "
	const cluster = " cluster.local:53 in-addr.arpa:53 ip6.arpa:53 { prometheus :9153 errors kubernetes cluster.local in-addr.arpa ip6.arpa { pods insecure } }"
	for settings, want := range map[string]string{
		``: "dnslab.test:53 { prometheus :9153 errors bufsize 1232 cache 900 { denial 9984 30 } forward . 10.0.0.1:53 { policy random } }" + cluster,
		`{"cache":"off","upstream":"tcp","sockets":2}`: "dnslab.test:53 { prometheus :9153 errors bufsize 1232 multisocket 2 forward . 10.0.0.1:53 { force_tcp policy random } }" + cluster,
		`{"layout":"kubeadm","cache":"kubeadm","cache_entries":2048}`: kubeadm + "pods insecure fallthrough in-addr.arpa ip6.arpa ttl 30 } loadbalance " +
			"cache 30 { disable success cluster.local disable denial cluster.local success 2048 } forward . 10.0.0.1:53 { max_concurrent 1000 } }",
		`{"layout":"kubeadm","cache":"off","autopath":true}`: kubeadm + "pods verified fallthrough in-addr.arpa ip6.arpa ttl 30 } autopath @kubernetes loadbalance " +
			"forward . 10.0.0.1:53 { max_concurrent 1000 } }",
	} {
		if _, got := render(t, settings); got != want {
			t.Errorf("%s:\n got %s\nwant %s", settings, got, want)
		}
	}
}

func TestThreadsFollowAReplicasShare(t *testing.T) {
	for settings, want := range map[string]string{``: "4", `{"replicas":2}`: "2", `{"replicas":8}`: "1", `{"cpu_limit":0.25}`: "1", `{"cpu_limit":2.5}`: "3"} {
		if config, _ := render(t, settings); config.Env[0] != "GOMAXPROCS="+want {
			t.Errorf("%s: got %v, want %s", settings, config.Env, want)
		}
	}
}

func TestListsAskForTheServicesThatAreMade(t *testing.T) {
	config, _ := render(t, `{"services":30,"headless_services":4}`)
	for list, want := range map[string]struct{ lines, made int }{"service": {30, 30}, "headless": {4, 4}, "missing": {30, 0}, "pod": {30, 0}, "mixed": {300, 120}} {
		lines, made := slices.Collect(strings.Lines(string(config.Lists[list]))), 0
		for _, line := range lines {
			if slices.ContainsFunc(config.Services, func(s server.Service) bool { return line == s.Domain()+" A\n" }) {
				made++
			}
		}
		if len(lines) != want.lines || made != want.made {
			t.Errorf("%s has %d queries, %d of them for Services: want %+v", list, len(lines), made, want)
		}
	}
	if config, _ := render(t, ``); config.Services != nil || config.Lists != nil || defaults().(server.Clustered).NeedsCluster() != "" {
		t.Errorf("the defaults change the cluster: %+v", config)
	}
}

func TestSettingsWithoutEffectAreRefused(t *testing.T) {
	for settings, want := range map[string]string{
		`{"autopath":true}`: "layout: kubeadm", `{"cache":"off","cache_entries":2048}`: "remove one", `{"cpu_limit":0.001}`: "250m is 0.25", `{"headless_services":1}`: "set services",
	} {
		if _, err := Kind.Render([]byte(settings), server.Env{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}

// The lab's own build of CoreDNS lacks these plugins, which the official image has.
func TestZonesOfPlugins(t *testing.T) {
	const secondary, auto = "secondary a.example {\n transfer from 127.0.0.1\n}", "auto {\n directory /zones\n}"
	for _, c := range []struct {
		plugins, log   string
		loaded, failed bool
	}{
		{"", ".:53\nCoreDNS-1.14.7\n", true, false},
		{"file a.zone", `[WARNING] plugin/file: Failed to open "open a.zone: no such file or directory"`, false, true},
		{auto, "[WARNING] plugin/auto: Directory does not exist: /zones", false, true},
		{auto, "", false, false},
		{auto, "[INFO] plugin/auto: Inserting zone `a.example.' from: /zones/db.a.example", true, false},
		{secondary, "", false, false},
		{secondary, "[WARNING] plugin/secondary: All 'a.example.' masters failed to transfer", false, true},
		{secondary, "[INFO] plugin/file: Transferred: a.example. from 127.0.0.1:53", true, false},
	} {
		get := func(context.Context, string) ([]byte, error) { return []byte(c.log), nil }
		err := Zones(c.plugins).Check(t.Context(), get)
		if (err == nil) != c.loaded || errors.Is(err, server.ErrZone) != c.failed {
			t.Errorf("%q with the log %q: %v", c.plugins, c.log, err)
		}
	}
}

func TestItForwardsToItsOwnBINDsPort(t *testing.T) {
	env := servertest.Env()
	env.Upstream.Ports = map[load.Transport]int{load.UDP: 8053, load.DoT: 8853}
	for settings, want := range map[string]string{`{}`: ". 10.0.0.1:8053", `{"upstream":"dot"}`: "tls://10.0.0.1:8853"} {
		if config, err := Kind.Render([]byte(settings), env); err != nil || !strings.Contains(config.Files["Corefile"], want) {
			t.Errorf("%s lacks %q: %v", settings, want, err)
		}
	}
	builtin := dnslab.Files
	defer func() { dnslab.Files = builtin }()
	dnslab.Files = fstest.MapFS{"kind/Corefile": {Data: []byte("forward . {{.BIND}}:53")}}
	if _, err := Kind.Render(nil, env); err == nil {
		t.Error("a Corefile with a fixed port was taken")
	}
}
