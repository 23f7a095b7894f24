//go:build e2e

package tests

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"dnslab/internal/analysis"
	"dnslab/internal/record"
	"dnslab/internal/record/counter"
)

func TestSmokeRunsEveryScenario(t *testing.T) {
	o := smoke(t)
	for _, id := range []string{
		"ladder-4-clients", "ladder-200-clients", "ladder-tcp-clients", "ladder-window", "ladder-log-null", "ladder-log-notice",
		"direct-udp", "direct-tcp", "direct-dot", "equal-rate-udp", "equal-rate-tcp", "equal-rate-dot",
		"coredns-udp", "coredns-dot", "coredns-udp-nocache", "coredns-dot-nocache",
	} {
		s := o.scenario(t, id)
		if !s.Valid || s.Repeats != 1 || s.QPS.Median == nil || s.LatencyMS.P50 == nil || s.Sent != s.Answered+s.Lost || s.Limit.Text == nil {
			t.Errorf("%s: %+v", id, s)
		}
		trial := o.trial(t, id)
		for name, process := range trial.Servers {
			last := process.Samples[len(process.Samples)-1]
			if process.After.CPUSeconds <= process.Before.CPUSeconds || last.RSSBytes == 0 || last.Sockets["udp"] == 0 || last.ConntrackMax == 0 {
				t.Errorf("%s: %s was not read: %+v", id, name, last)
			}
		}
		plan, _ := o.run.Plans[0].Scenario(id)
		for _, cpu := range trial.Servers[plan.Load.Target].CPUs {
			if slices.Contains(trial.Generator.CPUs, cpu) {
				t.Errorf("%s: the server and the generator share CPU %d", id, cpu)
			}
		}
	}
	if !slices.ContainsFunc(o.Skipped, func(s record.Skip) bool {
		return s.ID == "ladder-busy-poll" && strings.Contains(s.Reason, "--host-settings")
	}) {
		t.Errorf("busy polling is not skipped with the way to run it: %v", o.Skipped)
	}
	if len(o.Claims) != 15 {
		t.Errorf("%d claims, want 15", len(o.Claims))
	}
	for _, name := range []string{"run.json", "summary.csv", "report.html", "report.md", "figures"} {
		if _, err := os.Stat(filepath.Join(o.dir, name)); err != nil {
			t.Error(err)
		}
	}
	for _, name := range []string{"bind", "coredns", "dnsperf", "kubernetes", "docker", "dnslab"} {
		if o.run.Versions[name] == "" {
			t.Errorf("run.json has no version of %s", name)
		}
	}
}

func TestServersCountWhatTheGeneratorCounts(t *testing.T) {
	o := smoke(t)
	for _, id := range []string{"direct-udp", "direct-tcp", "direct-dot", "equal-rate-udp", "equal-rate-tcp", "equal-rate-dot"} {
		agrees(t, o.scenario(t, id), "bind")
	}
	for _, upstream := range []string{"udp", "dot"} {
		cached, uncached := o.scenario(t, "coredns-"+upstream), o.scenario(t, "coredns-"+upstream+"-nocache")
		agrees(t, cached, "coredns")
		if got, present := cached.Received["bind"]; !present || got*20 >= cached.Answered || !cached.Warned(analysis.WarnCache) {
			t.Errorf("%s: BIND received %d of %d answered; warnings %q", cached.ID, got, cached.Answered, cached.Warnings)
		}
		if got := uncached.Received["bind"]; got*100 < uncached.Answered*95 || uncached.Warned(analysis.WarnCache) {
			t.Errorf("%s: BIND received %d of %d answered; warnings %q", uncached.ID, got, uncached.Answered, uncached.Warnings)
		}
	}
}

func TestLadderRungsAreApplied(t *testing.T) {
	// A connection that waits in the listen queue is established too, so the queue's 10 are allowed for.
	for id, want := range map[string][2]int{"ladder-4-clients": {4, 10}, "ladder-200-clients": {140, 190}, "ladder-tcp-clients": {200, 210}} {
		samples := smoke(t).trial(t, id).Servers["bind"].Samples
		if got := samples[len(samples)-1].Sockets["established"]; got < want[0] || got > want[1] {
			t.Errorf("%s: BIND held %d connections, want %v", id, got, want)
		}
	}
	for id, want := range map[string]int{"ladder-tcp-clients": 100, "ladder-window": 1000} {
		command := smoke(t).trial(t, id).Outcome.Command
		if got := command[slices.Index(command, "-q")+1]; got != strconv.Itoa(want) {
			t.Errorf("%s: -q %s, want %d", id, got, want)
		}
	}
	for mode, logs := range map[string]bool{"file": true, "null": false, "notice": false} {
		sh(t, inBIND("sh", "-c", "rm -f /var/log/named/query.log*")...)
		s := bench(t, 0, studyFile(t, `
		- {id: a, servers: {bind: {query_log: "`+mode+`"}}, load: {rate: 200, duration: 1s}}`)).scenario(t, "a")
		want := "0"
		if logs {
			want = strconv.FormatInt(s.Received["bind"], 10)
		}
		if got := sh(t, inBIND("sh", "-c", "cat /var/log/named/query.log | grep test-record | wc -l")...); got != want {
			t.Errorf("query_log %s: %s queries in the log, want %s", mode, got, want)
		}
	}
}

func TestColdStartBeginsWithAnEmptyCache(t *testing.T) {
	o := bench(t, 0, studyFile(t, `
	- {id: cold, repeats: 2, cold_start: true, load: {target: coredns, rate: 1000}}`))
	// Each trial asks the 1,000 names twice.
	if s := o.scenario(t, "cold"); s.Measured.Sent != s.Sent || s.Received["bind"] < 1900 || s.Received["bind"] > 2100 {
		t.Errorf("%d of %d queries were measured, and BIND received %d", s.Measured.Sent, s.Sent, s.Received["bind"])
	}
}

func TestClusterNamesResolve(t *testing.T) {
	if got := sh(t, inPod("dig", "+short", "+search", "+ndots=5", "kubernetes.default")...); got != "10.96.0.1" {
		t.Errorf("kubernetes.default is %q", got)
	}
}

func TestExamplesRun(t *testing.T) {
	examples, _ := filepath.Glob("../examples/*.yaml")
	if len(examples) < 3 {
		t.Fatalf("examples: %v", examples)
	}
	// That one names an image from a registry, and a test of its own runs it with Debian's PowerDNS.
	for _, example := range slices.DeleteFunc(examples, func(path string) bool { return filepath.Base(path) == "other-server.yaml" }) {
		t.Run(filepath.Base(example), func(t *testing.T) {
			path, _ := filepath.Abs(example)
			dir := t.TempDir()
			p := start(t, "bench", path, "--profile", "smoke", "--out", dir)
			// A threshold may break on a slow machine, and that is no fault of the example.
			_ = p.Wait()
			t.Log(p.stderr.String(), p.stdout.String())
			o := open(t, dir)
			if len(o.Scenarios) != len(o.run.Plans[0].Scenarios) || slices.ContainsFunc(o.Scenarios, func(s analysis.Scenario) bool { return !s.Valid }) {
				t.Error("a scenario is missing or invalid")
			}
		})
	}
}

func TestOwnZoneAndImage(t *testing.T) {
	_, state := theLab(t)
	// A stand-in for another release: the same named, which gives itself another version.
	const image = "dnslab-test/other-bind"
	folder := t.TempDir()
	write(t, filepath.Join(folder, "named"), "#!/bin/sh\n[ \"$1\" != -v ] || exec echo BIND other\necho other named\nexec /usr/sbin/named \"$@\"\n")
	write(t, filepath.Join(folder, "Dockerfile"), "FROM "+state.Images["bind"]+"\nCOPY named /usr/local/sbin/\nRUN chmod 755 /usr/local/sbin/named\n")
	sh(t, "docker", "build", "--tag", image, folder)
	t.Cleanup(func() { sh(t, "docker", "rmi", image) })
	zone := write(t, filepath.Join(folder, "my zone.db"), "\ufeff$ORIGIN shop.example.\r\n$TTL 60\r\n@ SOA ns me 1 1 1 1 1\r\n@ NS ns\r\nns A 192.0.2.1\r\nwww TXT hello")

	o := bench(t, 0, studyFile(t, `
	- {id: own, repeats: 2, servers: {bind: {image: `+image+`, query_log: "null"}}, load: {transport: dot, rate: 200, duration: 1s}}
	- {id: zone, repeats: 2, servers: {bind: {zone_file: "`+zone+`"}, coredns: {cache: "off"}}, load: {target: coredns, rate: 200, duration: 1s}}`))
	agrees(t, o.scenario(t, "own"), "bind")
	agrees(t, o.scenario(t, "zone"), "bind")
	if got := o.run.Versions["bind in "+image]; got != "BIND other" || o.run.Images[image] == "" {
		t.Errorf("versions %v, images %v", o.run.Versions, o.run.Images)
	}
	if got := o.trial(t, "zone").Servers["bind"].Counters["rcode_NOERROR"]; got == 0 {
		t.Error("the zone's own names were not answered")
	}
	if left := sh(t, "docker", "ps", "--all", "--quiet", "--filter", "ancestor="+image); left != "" {
		t.Errorf("the image's container was left: %s", left)
	}
}

func TestWrongFragmentStopsBeforeAnyLoad(t *testing.T) {
	for settings, message := range map[string]string{
		`{bind: {options: "no-such-option yes;"}}`: "unknown option 'no-such-option'",
		`{coredns: {plugins: "no_such_plugin"}}`:   "Unknown directive 'no_such_plugin'",
	} {
		dir := filepath.Join(t.TempDir(), "run")
		output := dnslab(t, 2, "bench", "--out", dir, studyFile(t, `
		- {id: good, load: {rate: 100}}
		- {id: bad, servers: `+settings+`, load: {target: coredns}}`))
		if _, err := os.Stat(dir); err == nil || !strings.Contains(output, message) {
			t.Errorf("want %q and no run; got:\n%s", message, output)
		}
	}
	if got := sh(t, inPod("dig", "+short", "test-record-1.dnslab.test.")...); got == "" {
		t.Error("the lab does not answer afterwards")
	}
}

func TestFromRepeatsThePlan(t *testing.T) {
	first := bench(t, 0, studyFile(t, `
	- {id: "a-${n}", matrix: {n: [100, 200, 300]}, load: {rate: "${n}", duration: 1s}}`))
	first.run.Versions["bind"] = "BIND 9.0.0"
	if err := first.run.Save(first.dir); err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if output := dnslab(t, 0, "bench", "--from", first.dir, "--out", dir); strings.Count(output, "Changed since") != 1 || !strings.Contains(output, `bind was "BIND 9.0.0"`) {
		t.Errorf("want the one changed version named; got:\n%s", output)
	}
	second := open(t, dir)
	if diff := cmp.Diff(first.run.Plans, second.run.Plans); diff != "" {
		t.Error(diff)
	}
	if second.trial(t, "a-200").Servers["bind"].Counters[counter.Queries] == 0 {
		t.Error("nothing was sent")
	}
	dnslab(t, 0, "compare", first.dir, dir)
}

func TestBrokenThresholdFailsTheCommand(t *testing.T) {
	o := bench(t, 1, studyFile(t, `
	- {id: a, load: {rate: 100, duration: 1s}}
	thresholds:
	- {scenario: a, metric: qps, min: 1000}`))
	if !o.scenario(t, "a").Valid || len(o.Thresholds) != 1 || o.Thresholds[0].Status == analysis.Held {
		t.Errorf("thresholds: %+v", o.Thresholds)
	}
}
