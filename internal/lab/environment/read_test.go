package environment

import (
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"dnslab/internal/unit"
	"dnslab/internal/x/document"
)

const twoHosts = `servers:
  docker: ssh://admin@vm-1
  address: 10.0.0.4
load:
  docker: ssh://admin@vm-2:2222
  from: [10.0.0.5, 10.0.1.0/24]
  nodes: 2
`

func readText(t testing.TB, text, runner string) (Environment, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "e.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read(path, runner)
}

func TestReadAsSaved(t *testing.T) {
	want := Environment{
		Servers: Servers{Docker: "ssh://admin@vm-1", Address: netip.MustParseAddr("10.0.0.4")},
		Load: Load{
			Runner: Kind, Docker: "ssh://admin@vm-2:2222", Nodes: 2,
			From: []netip.Prefix{netip.MustParsePrefix("10.0.0.5/32"), netip.MustParsePrefix("10.0.1.0/24")},
		},
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(twoHosts)
	for _, text := range []string{twoHosts, utf16, "\ufeff" + strings.ReplaceAll(twoHosts, "\n", "\r\n"), "---\n" + twoHosts + "  runner: Kind"} {
		if got, err := readText(t, text, ""); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %+v, %v", text, got, err)
		}
	}
}

func TestKubeconfigPath(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	want := filepath.Join(home, "config")
	for _, written := range []string{"config", "~/config"} {
		text := "servers: {address: 10.0.0.4}\nload: {context: prod, from: 10.0.0.0/24, kubeconfig: " + written + "}\n"
		path := filepath.Join(home, "e.yaml")
		if err := errors.Join(os.WriteFile(path, []byte(text), 0o600), os.WriteFile(want, nil, 0o600)); err != nil {
			t.Fatal(err)
		}
		if e, err := Read(path, ""); err != nil || e.Load.Kubeconfig != unit.File(want) || e.Load.Runner != Cluster {
			t.Errorf("%s gave %+v, %v", written, e.Load, err)
		}
	}
}

func TestRunnerFlag(t *testing.T) {
	for runner, want := range map[string]string{"": Kind, "Docker": Docker} {
		if e, err := Read("", runner); err != nil || e.Load.Runner != want {
			t.Errorf("%q gave %+v, %v", runner, e, err)
		}
	}
	for runner, want := range map[string]string{"dokcer": `did you mean "docker"?`, Cluster: "needs an environment file"} {
		if _, err := Read("", runner); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v", runner, err)
		}
	}
	if _, err := readText(t, twoHosts, Docker); err == nil || !strings.Contains(err.Error(), "7:10: load.nodes is for the runner kind") {
		t.Errorf("got %v", err)
	}
}

func TestOneMistakeOneProblem(t *testing.T) {
	with := func(old, text string) string { return strings.Replace(twoHosts, old, text, 1) }
	cluster := func(keys string) string {
		return "servers: {address: 10.0.0.4}\nload: {from: 10.0.0.5, " + keys + "}\n"
	}
	for _, c := range [][2]string{
		{"", "the file is empty"},
		{with("address", "adddress"), `3:3: unknown key "adddress" in servers: did you mean "address"?`},
		{with("  docker: ssh://admin@vm-2", "  dockre: ssh://admin@vm-2"), `did you mean "docker"?`},
		{with("  nodes", "nodes"), "it belongs under load"},
		{with("  address: 10.0.0.4\n", ""), "servers.address must give"},
		{with("10.0.0.4", "vm-1"), `3:12: address: "vm-1" is not an IP address`},
		{with("10.0.0.4", "203.0.113.4"), "not a private IPv4 address"},
		{with("10.0.0.4", "0.0.0.0"), "not a private IPv4 address"},
		{with("10.0.0.4", "127.0.0.1"), "not a private IPv4 address"},
		{with("10.0.0.4", "fd00::4"), "not a private IPv4 address"},
		{with("[10.0.0.5, 10.0.1.0/24]", "[]"), "load.from must give"},
		{with("[10.0.0.5, 10.0.1.0/24]", "[vm-2]"), "neither an IP address nor a network"},
		{with("10.0.1.0/24", "0.0.0.0/0"), "6:20: 0.0.0.0/0 is wider than the limit of /16"},
		{with("10.0.1.0/24", "10.0.0.0/8"), "wider than the limit"},
		{with("10.0.1.0/24", "10.0.1.7/24"), "two ways"},
		{with("10.0.1.0/24", "203.0.113.0/24"), "not in a private IPv4 network"},
		{with("10.0.1.0/24", "'::/0'"), "not in a private IPv4 network"},
		{with("nodes: 2", "nodes: 17"), "limit of 16"},
		{with("nodes: 2", "nodes: two"), "not a whole number"},
		{with("nodes: 2", "runner: k8s"), "choose from kind, docker, cluster"},
		{with("nodes: 2", "registry: r.example"), "for the runner cluster"},
		{with("ssh://admin@vm-1", "tcp://vm-1:2375"), "2:11: servers.docker is not an engine"},
		{with("ssh://admin@vm-1", "admin@vm-1"), "ssh://admin@vm-1"},
		{with("ssh://admin@vm-1", "ssh://-v"), "not an engine"},
		{with("ssh://admin@vm-1", "ssh://-v@vm-1"), "not an engine"},
		{with("ssh://admin@vm-1", "ssh://admin@-v"), "not an engine"},
		{with("ssh://admin@vm-1", "ssh://vm-1/a;b"), "not an engine"},
		{with("ssh://admin@vm-1", "unix://docker.sock"), "not an engine"},
		{"servers: {address: 10.0.0.4}\n", "has no effect"},
		{"servers: {address: 10.0.1.10}\nload: {context: c, from: [10.0.1.11]}\nown: {address: 10.0.1.10, max_rate: 5}\n", "3:16: own.address is also servers.address"},
		{"own: {address: 192.0.2.53, max_rate: 0.5}\n", "1:38: own.max_rate must be a whole number"},
		{"own: {address: 192.0.2.53, maxrate: 500}\n", `did you mean "max_rate"?`},
		{"own: {address: 192.0.2.53, max_rate: 1k, ca_file: none.pem}\n", "environment file's folder"},
		{cluster("runner: cluster"), "needs load.context"},
		{cluster("context: c, nodes: 2"), "for the runner kind"},
		{cluster("context: c, kubeconfig: none"), "environment file's folder"},
		{cluster("context: c, namespace: kube-system"), "the cluster's own"},
		{cluster("context: c, namespace: My_Lab"), "cannot name a namespace"},
		{cluster("context: c, registry: 'https://r.example'"), "no https://"},
	} {
		_, err := readText(t, c[0], "")
		var problems document.Problems
		if !errors.As(err, &problems) || len(problems) != 1 || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%s\ngot:\n%v\nwant one problem with: %s", c[0], err, c[1])
		}
	}
}

func FuzzEnvironment(f *testing.F) {
	f.Add(twoHosts)
	f.Add("servers: {address: 10.0.0.4}\nload: {context: c, from: 10.0.0.0/24, namespace: n, registry: r:1/a}\n")
	f.Fuzz(func(t *testing.T, text string) {
		e, err := readText(t, text, "")
		switch {
		case err != nil && !errors.As(err, new(document.Problems)):
			t.Fatalf("an error with no position: %v", err)
		case err == nil && e.Apart() && (!e.Servers.Address.Is4() || len(e.Load.From) == 0):
			t.Fatalf("accepted %+v", e)
		}
	})
}
