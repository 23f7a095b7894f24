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

// tryShell asks each server from a shell. It leaves a load running and fails, and wants the next
// shell to find that load gone.
func tryShell(t *testing.T, dnslab func(t *testing.T, status int, args ...string) string) {
	t.Helper()
	output := dnslab(t, 1, "shell", "--", "sh", "-c", `
		setsid dnsperf -s $BIND -d $QUERIES -Q 10 -l 60 >/dev/null 2>&1 </dev/null &
		dig @$COREDNS +short test-record-1.dnslab.test
		kdig @$BIND +tls-ca=$CA +tls-hostname=$TLS_NAME +short test-record-2.dnslab.test
		dnsperf -s $BIND -d $QUERIES -n 1 -q 10
		grep -qsx dnsperf /proc/[0-9]*/comm && echo "left one running"
		exit 3`)
	for _, want := range []string{"192.0.2.2\n", "192.0.2.3\n", "NOERROR 1000 ", "left one running"} {
		if !strings.Contains(output, want) {
			t.Errorf("no %q in:\n%s", want, output)
		}
	}
	dnslab(t, 0, "shell", "--", "sh", "-c", "! grep -sx dnsperf /proc/[0-9]*/comm")
}

func TestShell(t *testing.T) { tryShell(t, dnslab) }

func TestAShellHoldsTheLabAndLeavesNoLoadWhenKilled(t *testing.T) {
	must(t, noLoadRuns(t.Context()))
	p := start(t, "shell", "--", "sh", "-c", "dnsperf -s $BIND -d $QUERIES -Q 10 -l 120")
	eventually(t, "the load", loadRuns)
	if output := dnslab(t, 1, "bench", "bind-coredns", "--profile", "smoke"); !strings.Contains(output, "in use by") {
		t.Error(output)
	}
	must(t, p.Process.Kill())
	eventually(t, "the load to end", noLoadRuns)
	_ = p.Wait()
}
