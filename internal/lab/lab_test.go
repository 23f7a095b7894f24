package lab

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/api/types/system"
)

func TestTheSealedNetworkHasRoomForClients(t *testing.T) {
	for _, c := range [][3]string{
		{"10.53.52.0/22", "172.17.0.0/16", "10.32.0.0/12"},
		{"10.53.52.0/22", "10.42.0.0/16", "10.56.0.0/13"},
		{"10.53.56.0/22", "10.53.53.7/32", "invalid Prefix"},
		{"172.29.52.0/22", "172.17.0.0/16", "172.24.0.0/14"},
		{"192.168.52.0/22", "10.0.0.0/8", "192.168.128.0/17"},
	} {
		subnet := netip.MustParsePrefix(c[0])
		wide := widen(subnet, []netip.Prefix{netip.MustParsePrefix(c[1])})
		if home, clients := divide(network.IPAMConfig{Subnet: wide, IPRange: subnet}); home != subnet || clients.String() != c[2] {
			t.Errorf("%v: %v is divided into %v and %v", c, wide, home, clients)
		}
	}
}

func TestFreeSubnet(t *testing.T) {
	for taken, want := range map[string]string{
		"172.17.0.0/16":                           "10.53.52.0/22",
		"10.53.53.7/32 10.53.54.0/23":             "10.53.56.0/22",
		"10.0.0.0/8":                              "172.29.52.0/22",
		"10.0.0.0/8 172.16.0.0/12 192.168.0.0/16": "invalid Prefix",
	} {
		var prefixes []netip.Prefix
		for text := range strings.FieldsSeq(taken) {
			prefixes = append(prefixes, netip.MustParsePrefix(text))
		}
		got, err := freeSubnet(prefixes)
		if got.String() != want || !got.IsValid() && !strings.Contains(err.Error(), "172.16.0.0/12") {
			t.Errorf("with %s taken: %v, %v", taken, got, err)
		}
	}
}

func TestDoctorNamesEachProblemWithItsFix(t *testing.T) {
	for finding, edit := range map[string]func(*system.Info){
		"":                   func(*system.Info) {},
		"Docker Engine 20.1": func(i *system.Info) { i.ServerVersion = "20.10.24+dfsg1" },
		"windows containers": func(i *system.Info) { i.OSType = "windows" },
		"1.0 GB of memory":   func(i *system.Info) { i.MemTotal = gigabyte },
		"CPU cores: 1":       func(i *system.Info) { i.NCPU = 1 },
		"no cgroups":         func(i *system.Info) { i.CgroupDriver = "none" },
		"remaps user":        func(i *system.Info) { i.SecurityOptions = []string{"name=userns"} },
		"rootless":           func(i *system.Info) { i.SecurityOptions = []string{"name=rootless"} },
	} {
		info := system.Info{ServerVersion: "28.2.2", OSType: "linux", Architecture: "aarch64", MemTotal: 8 * gigabyte, NCPU: 4, CgroupVersion: "1"}
		edit(&info)
		found := slices.DeleteFunc(append(engineChecks(info), kindChecks(info)...), func(c Check) bool { return c.Level == OK })
		if finding == "" && len(found) == 0 {
			continue
		}
		if len(found) != 1 || finding == "" || found[0].Level != Problem || !strings.Contains(found[0].Finding, finding) || found[0].Fix == "" {
			t.Errorf("want only %q, got %v", finding, found)
		} else if suggests := strings.Contains(found[0].Fix, "RUNNER=docker"); suggests != (len(info.SecurityOptions) > 0) {
			t.Errorf("only what rules Kind out should suggest the other runner: %v", found)
		}
	}
	if checks := diskCheck(t.TempDir(), 1<<30); len(checks) != 1 || checks[0].Level != Problem {
		t.Errorf("an exabyte is said to be free: %v", checks)
	}
}

func TestHostSettingsArePutBackByTheNextCommand(t *testing.T) {
	former := sysctlRoot
	sysctlRoot = t.TempDir()
	t.Cleanup(func() { sysctlRoot = former })
	path := sysctlPath("net.core.busy_poll")
	if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte("7\n"), 0o644) != nil {
		t.Fatal("cannot write", path)
	}
	want := func(value string, err error) {
		t.Helper()
		if got, _ := os.ReadFile(path); err != nil || string(got) != value {
			t.Errorf("busy_poll is %q, want %s; %v", got, value, err)
		}
	}
	killed := &Lab{Dir: t.TempDir()}
	want("50", killed.SetHost(t.Context(), map[string]int{"net.core.busy_poll": 50}))
	want("60", killed.SetHost(t.Context(), map[string]int{"net.core.busy_poll": 60}))
	want("7", (&Lab{Dir: killed.Dir}).RestoreHost(t.Context()))
}

func TestStockLimitsAreTooLowForSeveralNodes(t *testing.T) {
	former := sysctlRoot
	sysctlRoot = t.TempDir()
	t.Cleanup(func() { sysctlRoot = former })
	if err := os.CopyFS(sysctlRoot, fstest.MapFS{"fs/inotify/max_user_instances": {Data: []byte("128\n")}}); err != nil {
		t.Fatal(err)
	}
	if one, two := inotifyCheck(1), inotifyCheck(2); one[0].Level != OK || two[0].Level != Warning || !strings.Contains(two[0].Fix, "instances=512") {
		t.Errorf("one node: %v\ntwo: %v", one, two)
	}
}

func TestABugReportNamesNoSecret(t *testing.T) {
	got := fmt.Sprint(engineFacts(system.Info{
		ServerVersion: "28.2.2", Name: "secret", HTTPProxy: "http://user:secret@proxy.example", DockerRootDir: "/home/secret/docker",
		SecurityOptions: []string{"name=seccomp,profile=/home/secret/profile.json"}, Labels: []string{"owner=secret"},
	}))
	if strings.Contains(got, "secret") || !strings.Contains(got, "28.2.2") || !strings.Contains(got, "proxy: true") || !strings.Contains(got, "seccomp") {
		t.Error(got)
	}
}

func TestGrafanaMustReachItsDataSource(t *testing.T) {
	for status, want := range map[int]string{http.StatusOK: "<nil>", http.StatusBadRequest: "proxyconnect"} {
		grafana := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var sent struct {
				Queries []struct{ Datasource struct{ UID string } }
			}
			if json.NewDecoder(r.Body).Decode(&sent) != nil || r.URL.Path != "/api/ds/query" || sent.Queries[0].Datasource.UID != "prometheus" {
				t.Errorf("Grafana was asked %s: %+v", r.URL, sent)
			}
			http.Error(w, "proxyconnect", status)
		}))
		if got := fmt.Sprint(queryGrafana(t.Context(), grafana.URL)); !strings.Contains(got, want) {
			t.Errorf("status %d gave %s", status, got)
		}
		grafana.Close()
	}
}
