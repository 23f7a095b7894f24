//go:build e2e

package tests

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"dnslab/internal/record"
	"dnslab/internal/x/command"

	"github.com/samber/lo"
)

func awaitTrial(t *testing.T, dir string, number int) {
	t.Helper()
	eventually(t, fmt.Sprint("trial ", number), func(context.Context) error {
		_, err := os.Stat(fmt.Sprintf("%s/trials/%06d.json", dir, number))
		return err
	})
}

func mentions(t *testing.T, output string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(output, text) {
			t.Errorf("%q is not in:\n%s", text, output)
		}
	}
}

// wantWhole wants a finished run with one valid trial of "a" in each round, and from three rounds on, one of its twin.
func wantWhole(t *testing.T, dir string, rounds int) outcome {
	t.Helper()
	o := open(t, dir)
	completed := lo.CountBy(o.run.Trials, func(trial record.Trial) bool { return trial.Error == "" })
	if s := o.scenario(t, "a"); completed != lo.Ternary(rounds < 3, 1, 2)*rounds || s.Repeats != rounds || !s.Valid || o.run.Finished.IsZero() {
		t.Errorf("%d trials, of which %d count; finished at %v", len(o.run.Trials), s.Repeats, o.run.Finished)
	}
	return o
}

func TestStoppedRunKeepsItsTrialsAndGoesOn(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a rún")
	queries := write(t, filepath.Join(t.TempDir(), "queries.txt"), "test-record-1.dnslab.test A\n")
	file := studyFile(t, "\n- {id: a, repeats: 4, load: {rate: 100, duration: 1s, queries: "+queries+"}}")
	p := start(t, "bench", "--out", dir, file)
	awaitTrial(t, dir, 2)
	second := start(t, "bench", "--out", t.TempDir(), file)
	mentions(t, second.wait(t, 1), "in use by", dir, fmt.Sprint("process ", p.Process.Pid))
	must(t, p.Process.Signal(os.Interrupt))
	mentions(t, p.wait(t, 1), "bench --resume '"+dir+"'", "Partial run")
	stopped := open(t, dir)
	if s := stopped.scenario(t, "a"); !s.Valid || s.Repeats == 0 || s.Repeats == 4 {
		t.Fatalf("valid %v, %d repeats", s.Valid, s.Repeats)
	}

	changed := open(t, dir).run
	changed.Host.Cores++
	changed.Skipped = []record.Skip{{Study: "test", ID: "a"}}
	changed.Images["bind"] = "sha256:another"
	changed.Plans[0].Scenarios[0].Load.Rate++
	changed.Digests["configuration"] = "another"
	changed.Digests["environment"] = "another"
	must(t, changed.Save(dir))
	write(t, queries, "test-record-2.dnslab.test A\n")
	mentions(t, dnslab(t, 2, "bench", "--resume", dir), "the host was", "the image of bind", "the plan is not", "the configuration is not",
		"the environment is not", "queries.txt has changed", "a of test was skipped")
	must(t, stopped.run.Save(dir))
	write(t, queries, "test-record-1.dnslab.test A\n")

	mentions(t, dnslab(t, 0, "bench", "--resume", dir, "--dry-run"), fmt.Sprint("1 scenario, ", 4-stopped.scenario(t, "a").Repeats, " trial"))
	p = start(t, "bench", "--resume", dir)
	awaitTrial(t, dir, len(stopped.run.Trials)+1)
	must(t, p.Process.Kill())
	_ = p.Wait()
	dnslab(t, 0, "bench", "--resume", dir)
	if whole := wantWhole(t, dir, 4); !whole.run.Trials[0].Started.Equal(stopped.run.Trials[0].Started) {
		t.Error("the first trial was run again")
	}
}

// Plain "bench", with its output in a pipe whose reader Ctrl-C ends too.
func TestStoppedFirstPassLeavesAProvisionalReport(t *testing.T) {
	dir, files := t.TempDir(), t.TempDir()
	// The user's edits shrink the papers' studies.
	must(t, os.Mkdir(files+"/studies", 0o755))
	for _, name := range []string{"bind-coredns", "transports", "dnssec-validation", "dnssec-ecc"} {
		write(t, files+"/studies/"+name+".yaml", "study: "+name+"\nscenarios: [{id: unused}]\n")
	}
	write(t, files+"/studies/transports.yaml", `
study: transports
source: {title: A paper, authors: Its authors}
scenarios: [{id: a, repeats: 2, load: {rate: 100, warmup: 0s, duration: 3s}}]`)
	t.Setenv("DNSLAB_FILES", files)

	cmd := command.New(t.Context(), program, "bench", "--out", dir)
	reader, writer, err := os.Pipe()
	must(t, err)
	cmd.Stdout, cmd.Stderr = writer, writer
	must(t, errors.Join(cmd.Start(), writer.Close()))
	for lines := bufio.NewScanner(reader); lines.Scan() && !strings.Contains(lines.Text(), "has had its first round"); {
		t.Log(lines.Text())
	}
	must(t, errors.Join(reader.Close(), os.Remove(dir+"/summary.json"), cmd.Process.Signal(os.Interrupt)))
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 1 {
		t.Fatalf("it ended with %v", err)
	}
	if s := open(t, dir).scenario(t, "a"); s.Repeats != 1 {
		t.Errorf("after the first pass there are %d trials", s.Repeats)
	}
	dnslab(t, 0, "bench", "--resume", dir)
	wantWhole(t, dir, 2)
}

func TestLoadAndHostSettingsEndWithDnslab(t *testing.T) {
	const setting = "/proc/sys/net/core/busy_poll"
	read := func() string {
		value, _ := os.ReadFile(setting)
		return strings.TrimSpace(string(value))
	}
	former, host := read(), ""
	if former != "" && os.Geteuid() == 0 {
		host = "host: {net.core.busy_poll: 7}, "
	} else {
		t.Logf("no host setting is tried: that needs root and %s", setting)
	}
	for signal, status := range map[syscall.Signal]int{syscall.SIGINT: 1, syscall.SIGKILL: -1} {
		p := start(t, "bench", "--host-settings", "--out", t.TempDir(), studyFile(t, "\n- {id: a, "+host+"load: {engine: dnsperf, rate: 100, duration: 3m}}"))
		eventually(t, "the load", loadRuns)
		if host != "" && read() != "7" {
			t.Errorf("%s is %s under load", setting, read())
		}
		must(t, p.Process.Signal(signal))
		sent := time.Now()
		eventually(t, "the load to end", func(ctx context.Context) error {
			if loadRuns(ctx) == nil {
				return errors.New("dnsperf still runs")
			}
			return ctx.Err()
		})
		// The promise is 2 s. A busy machine takes its time to run the check as well.
		took := time.Since(sent)
		if t.Logf("%v: the load had ended after %v", signal, took); took > 10*time.Second {
			t.Error("that is too long")
		}
		if output := p.wait(t, status); signal == syscall.SIGINT {
			mentions(t, output, "--resume", "--host-settings", "report.html")
		} else {
			dnslab(t, 0, "up")
		}
		if now := read(); now != former {
			t.Errorf("%v: %s is %s, and was %s", signal, setting, now, former)
		}
	}
}

// ownDisk mounts a file system on a folder. It takes memory only for what is written.
func ownDisk(t *testing.T, dir string) {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("mounting a disk needs root")
	}
	must(t, os.MkdirAll(dir, 0o755))
	sh(t, "mount", "-t", "tmpfs", "-o", "size=16g", "small", dir)
	t.Cleanup(func() { sh(t, "umount", "--lazy", dir) })
}

// fillUp shrinks an ownDisk and takes what room is left, until the function that it returns is called.
func fillUp(t *testing.T, dir string) (free func()) {
	t.Helper()
	var disk syscall.Statfs_t
	must(t, syscall.Statfs(dir, &disk))
	sh(t, "mount", "-o", fmt.Sprint("remount,size=", (disk.Blocks-disk.Bfree)*uint64(disk.Bsize)+8<<20), dir)
	ballast, err := os.Create(filepath.Join(dir, "ballast"))
	must(t, err)
	defer ballast.Close()
	for block := make([]byte, 1<<20); err == nil; {
		_, err = ballast.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		t.Fatal(err)
	}
	return func() {
		must(t, os.Remove(ballast.Name()))
		sh(t, "mount", "-o", "remount,size=16g", dir)
	}
}

func TestFullDiskStopsTheRunAndDamagesNothing(t *testing.T) {
	disk := t.TempDir()
	ownDisk(t, disk)
	dir := filepath.Join(disk, "run")
	p := start(t, "bench", "--out", dir, studyFile(t, "\n- {id: a, repeats: 3, load: {rate: 100}}"))
	awaitTrial(t, dir, 1)
	free := fillUp(t, disk)
	mentions(t, p.wait(t, 1), "a disk is full", dir, "bench --resume")
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); err == nil && !entry.IsDir() && !json.Valid(data) {
			t.Errorf("%s was left, with %d bytes", path, len(data))
		}
		return err
	}))
	if run, err := record.Open(dir); err != nil || len(run.Trials) == 0 || !run.Finished.IsZero() {
		t.Fatalf("the stopped run: %v", err)
	}
	free()
	dnslab(t, 0, "bench", "--resume", dir)
	wantWhole(t, dir, 3)
}
