package lab

import (
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/moby/moby/api/types/system"
)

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

func TestLockNamesItsHolder(t *testing.T) {
	l := &Lab{Dir: filepath.Join(t.TempDir(), "state")}
	unlock, err := l.Lock()
	if err != nil {
		t.Fatal(err)
	}
	if _, err := l.Lock(); err == nil || !strings.Contains(err.Error(), os.Args[0]) {
		t.Errorf("a second lock gave %v", err)
	}
	unlock()
	if _, err := l.Lock(); err != nil {
		t.Error(err)
	}
}

// The official image cannot run where no registry answers, so its configuration is at least read.
