//go:build e2e && slow

package tests

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"dnslab/internal/analysis"
	"dnslab/internal/lab"
	"dnslab/internal/lab/pki"
	"dnslab/internal/server"
	"dnslab/internal/x/command"
)

const theirConfig = `
options {
	directory "/tmp"; pid-file none; session-keyfile none;
	recursion no; dnssec-validation no; notify no; querylog yes;
	listen-on { any; }; listen-on port 853 tls theirs { any; }; listen-on-v6 { none; };
};
controls {};
tls theirs { key-file "/theirs/server.key"; cert-file "/theirs/server.crt"; };
statistics-channels { inet 127.0.0.1 port 8053; };
zone "." { type hint; file "/theirs/nowhere.hints"; };
zone "corp.example" { type primary; file "/theirs/corp.zone"; };
`

// theirBIND is a server that the lab did not start, on a host of its own.
type theirBIND struct {
	*host
	// files holds its configuration and its authority.
	files string
}

func startTheirBIND(t *testing.T, net *network) theirBIND {
	t.Helper()
	_, state := theLab(t)
	b := theirBIND{net.host(t, "theirs", withEngine), t.TempDir()}
	b.seed(t, state.Images["bind"], state.Images["monitoring"])
	_, err := pki.Ensure(b.files, time.Now())
	must(t, err)
	write(t, b.files+"/named.conf", theirConfig)
	write(t, b.files+"/nowhere.hints", ". 3600 NS root.invalid.\nroot.invalid. 3600 A 127.0.0.99\n")
	// The TXT record does not fit into 512 bytes.
	write(t, b.files+"/corp.zone", "$TTL 60\n@ SOA ns hostmaster 1 3600 900 604800 60\n@ NS ns\nns A 192.0.2.53\nwww A 192.0.2.80\nlong TXT"+
		strings.Repeat(" "+strings.Repeat("x", 250), 3)+"\n")
	b.docker(t, "create", "--name", "named", "--network", "host", state.Images["bind"], "named", "-g", "-4", "-n", "1", "-c", "/theirs/named.conf")
	b.docker(t, "cp", b.files+"/.", "named:/theirs")
	b.docker(t, "start", "named")
	b.docker(t, "run", "--detach", "--network", "host", state.Images["monitoring"],
		"prometheus-bind-exporter", "--bind.stats-url=http://127.0.0.1:8053/", "--bind.stats-groups=server,view")
	b.await(t, "their BIND", "docker", "exec", "named", "dig", "+tls", "+tries=1", "@127.0.0.1", "corp.example", "SOA")
	return b
}

// queries counts those in its query log, which dnslab never sees.
func (b theirBIND) queries(t *testing.T) int64 {
	t.Helper()
	return int64(strings.Count(sh(t, "sh", "-c", `docker --host "$0" logs named 2>&1`, b.Docker), " query: "))
}

// countPackets returns a function that says how many have come in for the host since it was last called.
func countPackets(t *testing.T, h *host) func() int {
	t.Helper()
	sh(t, h.command("iptables", "-t", "mangle", "-I", "PREROUTING", "-i", "eth0", "-d", h.Address.String())...)
	before := 0
	return func() int {
		t.Helper()
		total, err := strconv.Atoi(strings.Fields(sh(t, h.command("iptables", "-t", "mangle", "-nvxL", "PREROUTING", "1")...))[0])
		must(t, err)
		defer func() { before = total }()
		return total - before
	}
}

func TestOwnServer(t *testing.T) {
	for runner, inPod := range map[string][]string{
		"kind":   {lab.Node, "kubectl", "exec", "deploy/load", "--"},
		"docker": {"dnslab-load"},
	} {
		t.Run(runner, func(t *testing.T) { testOwnServer(t, runner, inPod) })
	}
}

func testOwnServer(t *testing.T, runner string, inPod []string) {
	net := newNetwork(t)
	theirs, neighbour, user := startTheirBIND(t, net), net.host(t, "neighbour"), net.host(t, "lab", withEngine)
	user.seedLab(t)
	atTheirs, atNeighbour := countPackets(t, theirs.host), countPackets(t, neighbour)
	names := write(t, user.Home+"/names.txt", "www.corp.example A\nnone.corp.example A\n")

	up := func(keys string) string {
		file := write(t, user.Home+"/own.yaml", fmt.Sprintf("own: {address: %s, max_rate: 200, zone: corp.example, ca_file: %s/ca.crt, %s}\n", theirs.Address, theirs.files, keys))
		output := user.dnslab(t, 0, "up", "--env", file, "--runner", runner)
		t.Log(output)
		return output
	}
	says := func(output, want string) {
		t.Helper()
		if !strings.Contains(output, want) {
			t.Errorf("want %q in:\n%s", want, output)
		}
	}
	// dig's status 9 is for no reply. Any other failure would prove nothing.
	digFromPod := func(to *host) {
		user.docker(t, append(append([]string{"exec"}, inPod...), "sh", "-c",
			`for how in +notcp +tcp; do dig $how +tries=1 +time=1 "@$0" corp.example SOA; s=$?; [ $s = 0 ] || [ $s = 9 ] || exit 1; done`, to.Address.String())...)
	}
	confirm, exporter := "confirm: "+theirs.Address.String(), "exporter: 'http://"+theirs.Address.String()+":9119/metrics'"
	const tlsName = "tls_name: " + server.TLSName

	unconfirmed := func() {
		t.Helper()
		says(user.dnslab(t, 2, "bench", "own-server", "--profile", "smoke"), confirm)
		says(user.dnslab(t, 2, "load", "--server", theirs.Address.String()+":53", "--queries", names, "--rate", "10"), "--allow")
		digFromPod(theirs.host)
		if n := atTheirs(); n != 0 {
			t.Fatalf("%d packets reached a server that was not confirmed", n)
		}
	}
	says(up(tlsName+", "+exporter), "is not confirmed")
	unconfirmed()

	says(up(confirm+", "+tlsName+", "+exporter), "confirmed for 200 queries/s")
	digFromPod(theirs.host)
	if atTheirs() == 0 {
		t.Fatal("no packet was counted at the confirmed server")
	}
	digFromPod(neighbour)
	if n := atNeighbour(); n != 0 {
		t.Errorf("%d packets reached the host next to it", n)
	}
	user.docker(t, "exec", lab.Service("prometheus"), "bash", "-c", `! : 2>/dev/null <"/dev/tcp/$0/53"`, neighbour.Address.String())
	if atNeighbour() == 0 {
		t.Error("the neighbour's counter misses even what comes from outside the seal")
	}

	logged := theirs.queries(t)
	says(user.dnslab(t, 2, "bench", studyFile(t, `
		- {id: fine, load: {target: own, rate: 10}}
		- {id: together, load: {target: own, rate: 150}, loads: {more: {rate: 51}}}`)), "together ask for 201")
	if n := theirs.queries(t) - logged; n != 0 {
		t.Errorf("a run over the cap sent %d queries", n)
	}

	o := user.bench(t, 0, "own-server", "--profile", "smoke", "--set", "queries="+names)
	if own := o.run.Own; own == nil || own.Address != theirs.Address.String() || own.MaxRate != 200 || len(o.Scenarios) != 9 {
		t.Errorf("the run's record has %+v, and %d scenarios", own, len(o.Scenarios))
	}
	o.scenario(t, "sweep-dot@200")
	var sent int64
	for _, s := range o.Scenarios {
		agrees(t, s, "own")
		sent += s.Sent
	}
	// Up to three tries prove each transport.
	if more := theirs.queries(t) - logged - sent; more < 3 || more > 9 {
		t.Errorf("its log has %d queries more than the %d that were sent", more, sent)
	}
	eventually(t, "Prometheus to have the exporter's counts", func(ctx context.Context) error {
		argv := user.command("curl", "--silent", "--noproxy", "*", "http://127.0.0.1:9090/api/v1/query?query=own_bind_incoming_requests_total")
		if output, err := command.Run(ctx, argv[0], argv[1:]...); !strings.Contains(output, `"job":"own"`) {
			return fmt.Errorf("it has %s: %w", output, err)
		}
		return nil
	})

	// Each answer is truncated and asked for again, so with no cap BIND would count 400 a second.
	o = user.bench(t, 0, studyFile(t, strings.ReplaceAll(`
		- id: doubled
		  pods: 2
		  load: {target: own, rate: 150, connections: 2, duration: 4s, queries: LONG}
		  loads: {more: {rate: 50, queries: LONG}}
		- id: search
		  load: {target: own, duration: 1s}
		  search: {from: 100, loss: 50%, p99: 1s}`, "LONG", write(t, user.Home+"/long.txt", "long.corp.example TXT\n"))))
	// The margin is for retries of queries that were under way when the cap was reached.
	if s := o.scenario(t, "doubled"); s.Received["own"] <= s.Sent || s.Received["own"] > 4*200*5/4 || !s.Warned(analysis.WarnRateCapped) || s.Limit.Kind != analysis.LimitRateCap {
		t.Errorf("BIND counted %d in 4 s under a cap of 200 a second, with %d sent: %v %q", s.Received["own"], s.Sent, s.Limit, s.Warnings)
	}
	if search := o.trial(t, "search").Search; search.CapacityQPS != 200 || !search.AtCeiling {
		t.Errorf("the search did not end at the cap: %+v", search)
	}

	// A production server's counters never stand still.
	theirs.docker(t, "exec", "--detach", "named", "sh", "-c", "until [ -e /tmp/enough ]; do dig @127.0.0.1 www.corp.example; done")
	o = user.bench(t, 0, "own-server", "--profile", "smoke", "--only", "steady-udp", "--set", "rate=10", "--set", "duration=3s")
	theirs.docker(t, "exec", "named", "touch", "/tmp/enough")
	if s := o.scenario(t, "steady-udp"); !s.Valid || !s.Warned(analysis.WarnOtherTraffic) {
		t.Errorf("with other clients: valid %v, warnings %q", s.Valid, s.Warnings)
	}

	up(confirm + ", tls_name: another.corp.example")
	says(user.dnslab(t, 1, "bench", "own-server", "--only", "steady-dot"), "certificate is for another name")
	o = user.bench(t, 0, "own-server", "--profile", "smoke", "--only", "steady-udp")
	if s := o.scenario(t, "steady-udp"); s.Answered == 0 || len(s.Received)+len(s.Servers) > 0 || s.Value("server_cpu_percent") != nil {
		t.Errorf("with no exporter: %d answered, received %v, servers %v", s.Answered, s.Received, s.Servers)
	}
	report, err := os.ReadFile(filepath.Join(o.dir, "report.md"))
	must(t, err)
	says(string(report), "side was not seen")

	up(tlsName + ", " + exporter)
	atTheirs()
	unconfirmed()
	user.dnslab(t, 0, "down")
}
