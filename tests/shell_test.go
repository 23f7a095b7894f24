//go:build e2e

package tests

import (
	"context"
	"errors"
	"strings"
	"testing"
)

func noLoadRuns(ctx context.Context) error {
	if loadRuns(ctx) == nil {
		return errors.New("dnsperf still runs")
	}
	return nil
}

func TestShell(t *testing.T) {
	output := dnslab(t, 1, "shell", "--", "sh", "-c", `
		dig @$COREDNS +short test-record-1.dnslab.test
		kdig @$BIND +tls-ca=$CA +tls-hostname=$TLS_NAME +short test-record-2.dnslab.test
		dnsperf -s $BIND -d $QUERIES -n 1 -q 10
		setsid dnsperf -s $BIND -d $QUERIES -Q 10 -l 60 >/dev/null 2>&1 </dev/null &
		exit 3`)
	for _, want := range []string{"192.0.2.2\n", "192.0.2.3\n", "NOERROR 1000 "} {
		if !strings.Contains(output, want) {
			t.Errorf("no %q in:\n%s", want, output)
		}
	}
	if err := noLoadRuns(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestAShellHoldsTheLabAndLeavesNoLoadWhenKilled(t *testing.T) {
	p := start(t, "shell", "--", "sh", "-c", "dnsperf -s $BIND -d $QUERIES -Q 10 -l 120")
	eventually(t, "the load", loadRuns)
	if output := dnslab(t, 1, "bench", "bind-coredns", "--profile", "smoke"); !strings.Contains(output, "in use by") {
		t.Error(output)
	}
	must(t, p.Process.Kill())
	eventually(t, "the load to end", noLoadRuns)
	_ = p.Wait()
}
