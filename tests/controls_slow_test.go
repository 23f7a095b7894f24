//go:build e2e && slow

package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"dnslab/internal/analysis"
)

// A claim of no difference means something only if its experiment would see one. Each case makes a real
// difference in a built-in study, and wants the claims to notice.
func TestClaimsOfNoDifferenceCanFail(t *testing.T) {
	_, state := theLab(t)
	for _, c := range []struct {
		name, study, only string
		set, edits        []string
		// claims holds ids, each followed by the start of a part's text if it has parts.
		claims []string
	}{
		{"no cap, a window of one, and UDP for TCP", "bind-coredns", "ladder-4-*,ladder-200-*,ladder-log-*,window-*", []string{"repeats=6"}, []string{
			", cpu_share: \"${share}\"}\n    load: {connections: 4,", "}\n    load: {connections: 4,",
			"in_flight: [100, 1000]", "in_flight: [1, 1000]", "window-100]", "window-1]",
			"[window-1000, window-1]\n    given: [{text: BIND is saturated, limited_by: server-cpu", "[window-1000, window-1]\n    given: [{text: t, metric: qps, min: 1",
			"title: Log at notice\n", "title: t\n    load: {transport: udp}\n",
		}, []string{"more-clients-no-gain", "window-no-gain Throughput", "severity-equals-null"}},
		{"a handshake for each query", "bind-coredns", "coredns-*", []string{"forward_rate=200", "count_repeats=3"}, []string{
			`upstream: udp, cache: openshift`, `upstream: udp, cache: "off"`,
			"dot, cache: openshift}\n    load: {", `dot, cache: "off", forward: expire 1ms}` + "\n    rtt: 200ms\n    expect: {servfail: 100%}\n    load: {",
			`upstream: dot, cache: "off"}`, `upstream: dot, cache: "off", forward: expire 1ms}`,
		}, []string{"upstream-tls-free", "upstream-tls-free-uncached CoreDNS"}},
		{"DoH for DoT", "transports", "few-knot-resolver-tcp,few-knot-resolver-doh", nil, []string{
			"of: [few-knot-resolver-dot, few-knot-resolver-tcp]", "of: [few-knot-resolver-doh, few-knot-resolver-tcp]",
		}, []string{"dot-equals-tcp-knot"}},
		{"dearer connections", "transports", "fewest-dnsdist-tcp,many-dnsdist-tcp,churn-*s-dnsdist-tcp,many-dnsdist-doh,churn-30s-dnsdist-doh",
			[]string{"short_life=10ms", "many_repeats=6", "secure_repeats=6", "fewest_repeats=6", "warmup=800ms"}, []string{
				`"${fewest}", in_flight: "${window}", batch: "${batch}"`, `"${fewest}", in_flight: "${window}", queries_per_connection: 5`, `min: 200000, of: ["${widest}-*"]`, "min: 1, of: [many-dnsdist-tcp]", "max: 60", "max: 6000",
				`lifetime: 30s, warmup: "${long`, `lifetime: 1s, warmup: "${long`,
				// Handshakes cost the generator as much as the server.
				"limited_by: server-cpu", "metric: server_cpu_percent, min: 40%", "min: 80%", "min: 40%",
				"of: [churn-1s-knot-resolver-*, churn-1s-dnsdist-*]", "of: [churn-1s-dnsdist-tcp]",
			}, []string{"more-connections-cost dnsdist, TCP", "churn-30s dnsdist, DoH", "churn-1s dnsdist, TCP"}},
		{"a second socket for each client", "transports", "idle-dnsdist-tcp-*,buffers-dnsdist-dot-*", nil, []string{
			"servers: {dnsdist: {keep_buffers: true}}", fmt.Sprintf(`servers:
      bind: {tcp_clients: 5000, tcp_listen_queue: 1000, options: "listen-on port 54 proxy plain { any; }; allow-proxy { any; };"}
      dnsdist: {cache_entries: 0, config: 'rmServer(0) newServer({address="%s:54", tcpOnly=true, useProxyProtocol=true}):setUp()'}`,
				state.Addresses["bind"]),
		}, []string{"kernel-memory-equal dnsdist, DoT"}},
		{"short TTLs, and distant authorities over TCP", "dnssec-validation", "light-*,heavy-*", []string{"signed=100%", "zones=1000", "share=10%"}, []string{
			"group: light\n    servers: {target: {validate: true", "group: light\n    servers: {target: {validate: true, options: \"max-cache-ttl 0;\"",
			"group: heavy, servers: {target: {validate: true", `group: heavy, servers: {target: {validate: true, config: "server 0.0.0.0/0 { tcp-only yes; };"}, internet: {delay: 60ms, full_answers: true`,
			"cache_hit_percent, min: 90%", "cache_hit_percent, min: 50%", "min: 540000", "min: 1",
		}, []string{"latency-light Once warm", "latency-heavy Cache misses", "sockets-same TCP, heavy", "traffic-same Bytes", "cpu-converges Within the article's 0.02"}},
		{"other answers, and an outlier", "dnssec-ecc", "fit-period-60,fit-traffic-*,robust-*", nil, []string{
			"full_answers: true, trace: true, each_round: true, seed: 60000", "trace: true, each_round: true, seed: 60000",
			"group: traffic\n    matrix:", "group: traffic\n    loads: {outlier: {list: online, random_label: true, rate: 250, start: 6s, duration: 1s, expect: {rcodes: [], loss: 100%}}}\n    matrix:",
		}, []string{"model-stable Signatures per", "estimators-agree BIND"}},
		{"white lies for a chain", "dnssec-ecc", "nsec3-unbound", nil, []string{"list: nsec3", "list: online"}, []string{"nsec3-self-limiting Unbound"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			file, err := os.ReadFile("../studies/" + c.study + ".yaml")
			must(t, err)
			text := string(file)
			for edit := range slices.Chunk(c.edits, 2) {
				if !strings.Contains(text, edit[0]) {
					t.Fatalf("%s no longer has %q", c.study, edit[0])
				}
				text = strings.ReplaceAll(text, edit[0], edit[1])
			}
			args := []string{write(t, filepath.Join(t.TempDir(), "study.yaml"), text), "--only", c.only}
			for _, set := range c.set {
				args = append(args, "--set", set)
			}
			o := bench(t, 0, args...)
			for _, name := range c.claims {
				id, part, _ := strings.Cut(name, " ")
				got := o.Claims[slices.IndexFunc(o.Claims, func(c analysis.Claim) bool { return c.ID == id })]
				if part != "" {
					got = got.Parts[slices.IndexFunc(got.Parts, func(c analysis.Claim) bool { return strings.HasPrefix(c.Text, part) })]
				}
				if t.Logf("RESULT %s: %s, %s", name, got.Verdict, got.Here); got.Verdict != analysis.Differs {
					t.Errorf("%s is %s: %s", name, got.Verdict, got.Why)
				}
			}
		})
	}
}
